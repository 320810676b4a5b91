import importlib.util
import random
import re

import pytest
from conftest import DEVICE

PASSES = ["forward", "dgrad", "wgrad", "one_shot"]
CLOUDS = {
    "ball": {"generate": "shell", "resolution": 8},
    "moved": {"generate": "uniform", "size": [60, 0, 40], "offset": [-37, 5, -1000], "order": "shuffled"},
}


def random_case(seed):
    chance = random.Random(seed)

    def axes(*values):
        return "x".join(str(chance.choice(values)) for _ in range(3))

    support = ["submanifold", "cover", "inverse", "generate"][seed % 4]
    case = {
        "cloud": chance.choice(list(CLOUDS)),
        "support": support,
        "pass": PASSES,
        "bias": chance.random() < 0.5,
    }
    case |= {"channels": f"{chance.choice([3, 8])}->{chance.choice([5, 16])}", "dilation": axes(1, 1, 2)}
    if support == "submanifold":
        return case | {"kernel": axes(1, 3, 3) if seed else 1}
    case |= {"kernel": axes(2, 3), "stride": axes(1, 2, 3), "padding": axes(0, 1)}
    if case["cloud"] == "ball" and support != "inverse" and seed % 8 < 4:
        case |= {"extent": 8, "dilation": 1}
    return case | ({} if support == "cover" else {"op": "conv_transposed"})


def of_peer(results, name):
    return [result for result in results if result["variant"] == name]


@pytest.mark.parametrize(("peer", "dtype"), [("spconv", "fp32"), ("pytorch", "fp32"), ("pytorch", "bf16")])
def test_a_peer_passes_on_random_layers(desk, peer, dtype):
    desk.sweep(*(random_case(seed) | {"dtype": dtype} for seed in range(16)), clouds=CLOUDS)
    results = of_peer(desk.run("--peer", peer, "--variants", "auto", "--check-only"), peer)
    declined = {(one["support"], one["pass"]) for one in results if one["status"] != "passed"}
    assert declined == ({("inverse", "one_shot")} if peer == "spconv" else set())
    assert len(results) >= 64
    assert all(("roundings" in result) == (dtype == "bf16") for result in results)


def test_pytorch_has_every_support_and_an_fp16_weight_gradient_of_many_rows(desk):
    clouds = CLOUDS | {"large": {"generate": "shell", "resolution": 200}}
    large = {"cloud": "large", "kernel": 1, "channels": 4, "pass": "wgrad", "dtype": ["fp16", "bf16"]}
    desk.sweep({"support": "floor", "stride": 2}, {"target": "ball", "kernel": 2}, large, clouds=clouds)
    results = desk.run("--peer", "pytorch", "--variants", "pytorch", "--check-only")
    assert [result["status"] for result in results] == ["passed"] * 4


def test_peers_stand_beside_the_sweeps_own_variants_and_are_compared_by_one_method(desk):
    desk.sweep({"channels": 8, "pass": PASSES, "variants": "auto"})
    results = desk.run("--peer", "spconv", "--peer", "pytorch", OMP_NUM_THREADS="2")
    algorithms = 3 if DEVICE == "cuda" else 1
    assert [result["variant"] for result in results] == ["auto", *["spconv"] * algorithms, "pytorch"] * 4
    assert {result["status"] for result in results} == {"passed"}
    assert all(("activity" in result) == (DEVICE == "cuda") for result in results)
    assert of_peer(results, "spconv")[0]["peer"] == "spconv 2.3.8"
    assert {result["pass"] for result in results if result.get("both_gradients")} == {"dgrad", "wgrad"}

    forward = [
        one["activity"]["gpu_us"] if DEVICE == "cuda" else one["time_us"]["median"]
        for one in results
        if one["pass"] == "forward"
    ]
    shown = re.search(r"^forward +1 of 1 +([\d.]+)x", desk.last.stdout, re.MULTILINE)
    assert float(shown[1]) == pytest.approx(min(forward[1:]) / forward[0], abs=0.01)
    assert "| backward | 1 of 1 |" in desk.type("report", "r.json").stdout


def test_a_wrong_peer_is_reported_with_a_command_that_shows_it_again(desk):
    (desk.path / "site").mkdir()
    desk.write("site/sitecustomize.py", "import torch\ntorch.Tensor.index_add_ = torch.Tensor.index_copy_")
    broken = {"PYTHONPATH": str(desk.path / "site"), "status": 3}
    assert of_peer(desk.run("--peer", "pytorch", **broken), "pytorch")[0]["status"] == "wrong"
    desk.type(*re.search(r"reproduce: \S+ (.*--peer pytorch)", desk.last.stderr)[1].split(), **broken)


def test_all_is_the_installed_ones_and_another_is_refused_with_its_pip_name(desk):
    listed = desk.type("list", "--peer", "all").stdout
    for name, package in {
        "spconv": "spconv",
        "spconv-triton": "spconv_triton",
        "flexgemm": "flex_gemm",
    }.items():
        is_installed = importlib.util.find_spec(package) is not None
        assert (f"\n{name} (" in listed) == is_installed
        if not is_installed:
            message = desk.type("run", "sweep.json", "--peer", name, status=2).stderr
            assert re.search(f"{name} is not installed .*: pip install ({name}|{package})", message)
