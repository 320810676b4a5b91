"""Fused and frozen models, and the loop of capture, tune and use_tuning."""

import collections
import copy
import json
import pickle

import latticebench
import latticebench.spconv as sp
import pytest
import torch
from conftest import DEVICE
from latticebench.spconv import native
from sparse import assert_near, assert_same_results, cloud, results_of, unet, unit
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode


class Calls(TorchDispatchMode):
    """Counts PyTorch's arithmetic, and the calls of the library."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.counts = collections.Counter()
        for name in "forward", "count_distinct", "start_search", "run_steps":
            monkeypatch.setattr(native, name, self.counting(name, getattr(native, name)))

    def counting(self, name, function):
        def counted(*arguments):
            self.counts[name] += 1
            return function(*arguments)

        return counted

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        for name in "batch_norm", "relu", "add":
            self.counts[name] += name in function.__name__
        return function(*arguments, **keywords or {})

    def of(self, model, x):
        self.counts.clear()
        with self, torch.no_grad():
            model(x)
        return +self.counts


@pytest.fixture
def calls(monkeypatch):
    return Calls(monkeypatch)


@pytest.mark.parametrize(
    ("dtype", "share"), [(torch.float32, 2e-5), (torch.float16, 4e-3), (torch.bfloat16, 3e-2)]
)
@pytest.mark.parametrize("width", [5, 16, 64])
def test_fused_and_frozen_models_agree_with_the_plain_one_on_clouds_of_any_size(width, dtype, share):
    model = unet(width=width).to(dtype).eval()
    exact, frozen = copy.deepcopy(model).float(), sp.freeze(model)
    for rows in 400, 3, 30_000 if DEVICE == "cuda" else 3000, 400:
        x = cloud(rows, (40, 40, 16), rows=rows, dtype=dtype)
        wanted = exact(x.replace_feature(x.features.float()))
        with torch.no_grad(), torch.autocast(DEVICE, dtype, dtype != torch.float32):
            cast = [run(x.replace_feature(x.features.float())) for run in (exact, sp.freeze(exact))]
        with torch.inference_mode():
            for got in model(x), frozen(x), *cast:
                assert got.features.dtype == dtype
                assert_near(got.features, wanted.features, share)
                assert torch.equal(got.indices, x.indices)
                assert got.indice_dict.keys() == wanted.indice_dict.keys()


def test_a_layer_is_one_call_and_freezing_leaves_no_arithmetic_to_pytorch(calls):
    model, rows = unet().eval(), {"count_distinct": 1, "start_search": 1}
    model(cloud())  # or the first call would also search for another model's levels
    assert calls.of(model, cloud()) == rows | {"forward": 6, "batch_norm": 1, "add": 2, "relu": 2}
    assert calls.of(sp.freeze(model), cloud()) == rows | {"run_steps": 2}
    assert calls.of(model.train(), cloud())["batch_norm"] == 6
    assert calls.of(torch.enable_grad()(model.forward), cloud())["batch_norm"] == 1


@pytest.mark.parametrize("watched", ["stem.0", "stem.1", "stem.2", "stem", "middle.norm", "middle", "", None])
def test_a_hook_sees_what_it_would_without_fusion(watched):
    model, seen = unet().eval(), []

    def hook(module, _, output):
        if watched is not None or isinstance(module, nn.BatchNorm1d):
            seen.append(getattr(output, "features", output).detach().clone())

    everywhere = nn.modules.module.register_module_forward_hook
    with everywhere(hook) if watched is None else model.get_submodule(watched).register_forward_hook(hook):
        frozen = sp.freeze(model)
        model(cloud())
        wanted = seen.copy()
        for run in model, frozen:
            seen.clear()
            with torch.no_grad():
                run(cloud())
            assert len(seen) == len(wanted) > 0
            for pair in zip(seen, wanted, strict=True):
                assert_near(*pair)


def unfused(model):
    """With its norm in double precision: on the CPU, PyTorch's sums in fp32 drift."""
    model[1].double().register_forward_pre_hook(lambda _, given: given[0].double())
    model[1].register_forward_hook(lambda _, __, made: made.float())
    return model


def trained_twice(model, x):
    results_of(model, x.replace_feature(2 * x.features))
    return results_of(model, x) | dict(model.named_buffers())


@pytest.mark.parametrize(
    ("dtype", "share"), [(torch.float32, 3e-5), (torch.float16, 3e-3), (torch.bfloat16, 3e-2)]
)
@pytest.mark.parametrize(("rows", "channels"), [(3, 8), (300, 1), (1500, 13), (900, 264), (40_000, 24)])
@pytest.mark.parametrize("relu", [False, True])
def test_a_fused_norm_trains_as_pytorchs(calls, relu, rows, channels, dtype, share):
    torch.manual_seed(0)
    model = unit(sp, sp.SubMConv3d(4, channels, 3, bias=False), relu).to(DEVICE, dtype)
    # Few values, so that the sums are exact and none is within a rounding of the ReLU's edge.
    model[0].weight.data.sign_()
    x = cloud(shape=(60, 60, 60), rows=rows, dtype=dtype)
    x = x.replace_feature(x.features.round())
    wanted = trained_twice(unfused(copy.deepcopy(model).float()), x.replace_feature(x.features.float()))
    with calls:
        got = trained_twice(model, x)
    assert not calls.counts["batch_norm"]
    assert_same_results(got, wanted, share)


@pytest.mark.parametrize(
    "norm",
    [
        {},
        {"affine": False},
        {"momentum": None},
        {"momentum": 0.7, "eps": 0.3},
        {"track_running_stats": False},
    ],
)
def test_each_setting_of_a_training_norm_keeps_its_meaning_far_from_zero(norm):
    torch.manual_seed(0)
    model = sp.SparseSequential(sp.SubMConv3d(4, 8, 3), nn.BatchNorm1d(8, **norm)).to(DEVICE)
    model[0].bias.data += 300
    got, wanted = trained_twice(copy.deepcopy(model), cloud()), trained_twice(unfused(model), cloud())
    del got["0.bias"], wanted["0.bias"]  # its gradient is zero, but for roundings
    assert_same_results(got, wanted, 1e-3)


def test_a_backward_hook_and_a_single_row_are_left_to_pytorch():
    model, seen = unit(sp, sp.SubMConv3d(4, 8, 3)).to(DEVICE), []
    with pytest.raises(ValueError, match="more than 1 value"):
        model(cloud(rows=1))
    model[1].register_full_backward_hook(lambda *_: seen.append(True))
    results_of(model, cloud())
    assert seen


class Doubling(nn.BatchNorm1d):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize(
    "norm",
    [
        lambda: nn.BatchNorm1d(8, affine=False, eps=0.5),
        lambda: nn.BatchNorm1d(8, track_running_stats=False),
        lambda: sp.SparseBatchNorm(8),
        lambda: nn.SyncBatchNorm(8),
        lambda: Doubling(8),
        lambda: nn.LayerNorm(8),
    ],
)
def test_each_kind_of_norm_keeps_its_meaning(norm):
    model = sp.SparseSequential(sp.SubMConv3d(4, 8, 3), norm(), sp.SparseReLU(), sp.SparseAvgPool3d(2)).to(
        DEVICE
    )
    for values in model[1].state_dict().values():
        values.copy_(torch.rand(values.shape) + 0.5)
    wanted = model.eval()(cloud()).features
    with torch.no_grad():
        assert_near(model(cloud()).features, wanted)
    assert_near(sp.freeze(model)(cloud()).features, wanted)


class Block(sp.SparseModule):
    def __init__(self, body):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.second = (unit(sp, sp.SubMConv3d(4, 4, 3), relu=False) for _ in range(2))
        self.row = nn.Parameter(torch.randn(4))
        self.body, self.calls = body, 0

    def forward(self, x):
        return self.body(self, x)


def adds_through_an_alias(self, x):
    y = self.first(x)
    features = y.features
    features += x.features
    return y


def adds_to_the_residual(self, x):
    kept = self.first(x)
    kept += self.second(x)
    return kept.replace_feature(kept.features.relu())


def uses_a_sum_twice(self, x):
    y = self.first(x) + x
    return y.replace_feature(y.features.relu() - y.features)


def edits_an_input_before_the_sum(self, x):
    kept = self.first(x)
    y = self.second(kept)
    kept.features.mul_(3)
    return y + kept


def counts_its_calls(self, x):
    self.calls += 1
    return self.first(x) + self.calls * x.features


def leaves_autocast(self, x):
    with torch.autocast(DEVICE, enabled=False):
        return self.first(x)


BODIES = {
    body.__name__: body
    for body in (
        adds_through_an_alias,
        adds_to_the_residual,
        uses_a_sum_twice,
        edits_an_input_before_the_sum,
        counts_its_calls,
        leaves_autocast,
    )
} | {
    "adds a row": lambda self, x: self.first(x) + self.row,
    "adds one row to all": lambda self, x: x.replace_feature(self.row[None] + self.first(x).features),
    "adds a number": lambda self, x: self.first(x) + 2.0,
    "adds itself": lambda self, x: (y := self.first(x)) + y,
    "scales its residual": lambda self, x: x.replace_feature(
        torch.add(self.first(x).features, x.features, alpha=2)
    ),
    "draws numbers": lambda self, x: self.first(x) + torch.randn(4, device=DEVICE),
    "reads its rows": lambda self, x: self.second(self.first(x).select_by_index(x.indices[:, 1] > 3)),
    "branches": lambda self, x: self.first(x) if x.features.sum() > 0 else self.second(x),
    "ends dense": lambda self, x: x.replace_feature(self.first(x).dense().flatten(1)),
    "ends pooled": lambda self, x: x.replace_feature(sp.SparseGlobalMaxPool()(self.first(x))),
}


@pytest.mark.parametrize("cast", [False, True])
@pytest.mark.parametrize("name", BODIES)
def test_freezing_keeps_the_meaning_of_any_block(name, cast):
    model = Block(BODIES[name]).to(DEVICE).eval()
    frozen = sp.freeze(model)
    for seed in range(3):
        outputs = []
        for run in frozen, model:
            torch.manual_seed(seed)
            with torch.autocast(DEVICE, torch.float16, cast):
                outputs.append(run(cloud(seed)).features)
        assert outputs[0].dtype == outputs[1].dtype
        assert_near(*outputs, 2e-3 if cast else 2e-5)


def test_inside_a_model_that_cannot_be_traced_the_blocks_are_fused(calls):
    class Detector(nn.Module):
        def __init__(self):
            super().__init__()
            conv, norm, relu = unit(sp, sp.SubMConv3d(4, 4, 3))
            self.layers = sp.SparseSequential(
                conv, norm, relu, Block(BODIES["branches"]), Block(lambda block, x: block.first(x) + x)
            )

        def forward(self, batch):
            return {"out": self.layers(sp.SparseConvTensor(batch["features"], batch["coords"], [20] * 3, 2))}

    model, batch = Detector().to(DEVICE).eval(), {"features": cloud().features, "coords": cloud().indices}
    frozen = sp.freeze(model)
    assert_near(frozen(batch=batch)["out"].features, model(batch)["out"].features)
    assert calls.of(frozen, batch) == {"run_steps": 3, "count_distinct": 1}


def test_a_frozen_model_is_a_snapshot_that_can_be_copied_stored_and_converted():
    model = sp.SparseSequential(*unet().stem, *unet().down).eval()
    frozen, wanted = sp.freeze(model.train()), model.eval()(cloud()).features
    assert_near(frozen(cloud()).features, wanted)
    model[0].weight.data.zero_()
    with pytest.raises(RuntimeError, match="Unexpected key"):
        frozen.load_state_dict(model.state_dict())
    for other in frozen.train(), copy.deepcopy(frozen), pickle.loads(pickle.dumps(frozen)):
        assert_near(other(cloud()).features, wanted)
    assert_near(frozen.half()(cloud(dtype=torch.float16)).features, wanted, 4e-3)
    assert model[0].weight.dtype == torch.float32


def test_a_frozen_models_weights_are_packed_once():
    frozen = sp.freeze(unet())
    wanted = frozen(cloud()).features
    for values in frozen._snapshot.parameters():
        values.zero_()
    assert torch.equal(frozen(cloud()).features, wanted)


@pytest.fixture
def tuning():
    yield sp.use_tuning
    sp.use_tuning(None)


def test_each_layer_runs_its_own_winner_from_the_table_of_its_capture(desk, tuning):
    dtype = torch.float16 if DEVICE == "cuda" else torch.float32
    model, x = unet().to(dtype), cloud(rows=2000, dtype=dtype)
    with latticebench.capture(desk.path / "model") as capture:
        wanted = results_of(model, x)
    assert not capture.left_out
    assert not any(kernel.tuned for passes in sp.kernels(model).values() for kernel in passes.values())
    desk.type(
        "tune", "model/sweep.json", "-o", "table.json", "--device", "cuda:0" if DEVICE == "cuda" else "cpu"
    )
    tuning(desk.path / "table.json")
    assert_near(results_of(model, x)["output"], wanted["output"], 2e-5 if DEVICE == "cpu" else 1e-2)

    results = desk.run("--tuning", "table.json", "--max-time", 0.001, sweep="model/sweep.json")
    winners = {result["id"]: result["config"] for result in results}
    ran = sp.kernels(model)
    (training,) = (run for run in desk.read("r.json")["networks"] if run["step"] == "training")
    got = [
        f"{kernel.variant}-{kernel.config}"
        for passes in ran.values()
        for kernel in passes.values()
        if kernel.tuned
    ]
    assert len(ran) == 6
    assert sorted(got) == sorted(winners[chosen] for chosen in training["chosen"])

    frozen = sp.freeze(model)
    frozen(x)
    assert {name: passes["forward"] for name, passes in sp.kernels(frozen).items()} == {
        name: passes["forward"] for name, passes in ran.items()
    }
    tuning(None)
    frozen(x)
    assert not any(passes["forward"].tuned for passes in sp.kernels(frozen).values())


def test_a_table_that_cannot_serve_says_so_and_leaves_the_one_in_use(desk, tuning):
    desk.sweep({"channels": 4, "dtype": "fp32"})
    desk.type("tune", "sweep.json", "-o", "table.json", "--device", "cuda:0" if DEVICE == "cuda" else "cpu")
    tuning(desk.path / "table.json")
    table, layer = desk.read("table.json"), sp.SubMConv3d(4, 4, 3).to(DEVICE)
    desk.write("other.json", json.dumps(table).replace(table["environment"]["device"]["name"], "Abacus"))
    for name, cause in (
        ("other.json", "tuned for another device"),
        ("sweep.json", "sweep.json"),
        ("none.json", "none.json"),
    ):
        with pytest.raises(ValueError, match=cause):
            tuning(desk.path / name)
    layer(cloud())
    assert sp.kernels(layer)[""]["forward"].tuned
    table["entries"][0]["variant"] = "mine"
    desk.write("plugged.json", json.dumps(table))
    with pytest.warns(UserWarning, match='no variant "mine"'):
        tuning(desk.path / "plugged.json")
    layer(cloud())
    assert not sp.kernels(layer)[""]["forward"].tuned
