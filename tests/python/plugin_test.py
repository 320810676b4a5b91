import os
import re

import numpy as np
import pytest
from conftest import BALL, DEVICE, ROOT

CONDUCT = ("--plugin", ROOT / "tests/python/plugins/conduct.py")
EXAMPLE = ("--plugin", ROOT / "examples/plugin_torch.py")


def by_variant(results):
    return {result["variant"]: result for result in results}


def test_fair_variants_pass_and_their_steps_are_timed(desk):
    clouds = {"ball": BALL, "scan": {"generate": "street", "size": [200, 100], "voxel": 1}}
    convs = {"channels": 4, "pass": ["forward", "one_shot"]}
    desk.sweep(convs, {"op": "map"}, {"cloud": "scan", "op": "voxelize"}, clouds=clouds)
    results = desk.run(*CONDUCT, "--variants", "fair_*")
    assert [result["status"] for result in results] == ["passed"] * 12
    steps = {result["pass"]: result for result in results if result["variant"] == "fair_steps"}
    assert set(steps["forward"]["tried_us"]) == {"1", "2"}
    assert steps["forward"]["pack_us"] > 0
    assert steps["forward"]["schedule_us"] > 0 == steps["one_shot"]["schedule_us"]
    assert steps["one_shot"]["time_us"]["median"] > 2 * steps["forward"]["time_us"]["median"]
    assert "a launch may print" in desk.last.stderr
    assert "a launch may print" not in desk.last.stdout
    if DEVICE == "cuda":
        assert "synchronises" not in steps["forward"]
        assert steps["forward"]["schedule_bytes"] >= 27 * 8 * steps["forward"]["rows_out"]
        assert steps["forward"]["workspace_bytes"] >= 27 * 16 * steps["forward"]["rows_out"]


def test_wrong_variants_are_wrong(desk):
    results = by_variant(desk.run(*CONDUCT, "--variants", "wrong_*", status=3))
    assert [result["status"] for result in results.values()] == ["wrong"] * 4
    assert "the taps are mirrored" in results["wrong_mirrored"]["reason"]


def test_a_failure_costs_one_result_and_has_its_traceback(desk):
    results = by_variant(desk.run(*CONDUCT, "--variants", "[cd][re][ac]*", status=3))
    assert [result["status"] for result in results.values()] == ["crashed"] * 4 + ["unsupported"]
    frames = r"conduct.py line \d+ in crash_raises; conduct.py line \d+ in helper_that_raises"
    assert re.fullmatch(f"ValueError: no such tile. Traceback: {frames}", results["crash_raises"]["reason"])
    assert "raise ValueError" in desk.last.stderr
    assert "Aborted" in results["crash_aborts"]["reason"]
    assert "must be torch.float32" in results["crash_returns_doubles"]["reason"]
    assert results["declining"]["reason"] == "dislikes 4 channels"


def test_compiling_is_outside_the_clock_and_the_time_out(desk):
    compiled, hung = desk.run(*CONDUCT, "--variants", "slow_*", "--timeout", 2, status=3)
    assert compiled["status"] == "passed"
    assert max(compiled["time_us"]["samples"]) < 1e6
    assert (hung["status"], hung["reason"]) == ("timeout", "no progress in 2 s (see --timeout)")


def test_a_setting_is_declined_unless_it_is_named(desk):
    desk.sweep({"channels": 4, "activation": "relu", "bias": True})
    (result,) = desk.run(*EXAMPLE, "--device", "cpu", "--variants", "example_torch", status=3)
    assert (result["status"], result["reason"]) == ("unsupported", "does not handle relu")


def test_a_scale_a_shift_and_a_residual_go_only_to_a_variant_that_names_them(desk):
    desk.write(
        "fused.py",
        """
        import latticebench, torch

        @latticebench.variant(device="cpu", dtypes="fp32", settings="scale_shift residual")
        def fused(features, packed, channel_shift, residual, table):
            rows = torch.cat([features, features.new_zeros(1, features.shape[1])])[table.long()]
            return (rows @ packed).sum(0) + channel_shift + residual

        @fused.pack
        def fold(weights, channel_scale):
            return weights * channel_scale
        """,
    )
    desk.sweep({"channels": "4->6", "scale_shift": True, "residual": True})
    results = by_variant(desk.run(*EXAMPLE, "--plugin", "fused.py", "--peer", "pytorch", "--device", "cpu"))
    assert results["fused"]["status"] == "passed"
    for name in ("example_torch", "pytorch"):
        assert results[name]["status"] == "unsupported"
        assert results[name]["reason"] == "does not handle residual or scale_shift"


def test_the_example_conforms(desk):
    assert re.search(r"example_torch +passed +\d{3}", desk.type("conform", *EXAMPLE).stdout)


def test_every_command_takes_a_python_file(desk):
    mine = (*EXAMPLE, "--device", "cpu", "--variants", "example_torch")
    assert "example_torch (cpu): a gather" in desk.type("list", *EXAMPLE).stdout
    assert "example_torch" in desk.type("run", "sweep.json", *mine, "--dry-run").stdout
    assert desk.run(*mine, "--in-process")[0]["status"] == "passed"

    layers = [{"channels": 8}, {"kernel": 2, "stride": 2}, {"op": "conv_transposed"}]
    desk.sweep(networks={"n": {"cloud": "ball", "channels": 4, "step": "training", "layers": layers}})
    desk.type("tune", "sweep.json", *mine, "-o", "table.json")
    tuned = desk.run(*EXAMPLE, "--device", "cpu", "--tuning", "table.json")
    assert {result["config"] for result in tuned} == {"example_torch-default"}
    assert desk.read("r.json")["networks"][0]["replayed_us"] > 0

    (desk.path / "case").mkdir()
    desk.write("case/layer.json", '{"kernel": "3x1x1"}')
    arrays = {
        "coords": [[0, 0, 0], [1, 0, 0]],
        "features": [[1.0], [10.0]],
        "weights": [[[1.0]], [[2.0]], [[3.0]]],
    }
    for name, values in arrays.items():
        np.save(desk.path / "case" / name, values)
    desk.type("apply", "case", "--out", "out", *EXAMPLE, "--variant", "example_torch")
    assert np.load(desk.path / "out/features.npy").tolist() == [[32], [21]]


def test_a_gate_sees_a_slower_python_kernel(desk):
    source = EXAMPLE[1].read_text()
    desk.write(
        "slow.py", source.replace("    output[:] =", "    __import__('time').sleep(0.005)\n    output[:] =")
    )
    sides = ("--base", "/proc/self/exe", "--base-plugin", EXAMPLE[1], "--new-plugin", "slow.py")
    desk.type(
        "gate",
        "sweep.json",
        "--device",
        "cpu",
        "--variants",
        "example_torch",
        *sides,
        "-o",
        "v.json",
        status=1,
    )
    assert desk.read("v.json")["verdict"] == "regressed"


HEAD = "import latticebench\n@latticebench.variant(device='cpu', "


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "mine.py: no such file"),
        ("", "has no variants"),
        ("def (:", "SyntaxError"),
        ("import absent_module", "No module named 'absent_module'"),
        (HEAD + "dtypes='half')\ndef k(): ...", '"half" is not one of'),
        (HEAD + "dtypes='fp32', determinstic=1)\ndef k(): ...", '"determinstic" is not one of'),
        (HEAD + "dtypes='fp32')\ndef k(feats): ...", 'the parameters of k: "feats" is not one of'),
        (HEAD + "dtypes='fp32')\ndef k(packed): ...", "has no step that makes it"),
        (HEAD + "dtypes='fp32')\ndef k(): ...\n@k.pack\ndef p(table): ...", 'of p: "table" is not'),
        (HEAD + "dtypes='fp32')\ndef cpu_pool(): ...", "a variant named cpu_pool already"),
    ],
)
def test_a_malformed_file_is_refused_with_its_mistake(desk, source, cause):
    if source is not None:
        desk.write("mine.py", source)
    assert cause in desk.type("run", "sweep.json", "--plugin", "mine.py", status=2).stderr


def test_only_python_plug_ins_need_python_and_the_working_folder_is_not_imported(desk):
    desk.type("run", "sweep.json", "--device", "cpu", LATTICEBENCH_PYTHON="/absent")
    assert (
        "LATTICEBENCH_PYTHON"
        in desk.type("run", "sweep.json", *EXAMPLE, status=2, LATTICEBENCH_PYTHON="/absent").stderr
    )
    desk.write("torch.py", "raise SystemExit(9)")
    desk.type("list", *EXAMPLE)


def test_a_command_in_python_does_not_write_over_the_executable(desk):
    (desk.path / "out").mkdir()
    (desk.path / "out/features.npy").symlink_to(os.environ["LATTICEBENCH_BINARY"])
    # With no case there, nothing is written even if the guard fails.
    assert "this program" in desk.type("apply", "absent", "--out", "out", *EXAMPLE, status=2).stderr
