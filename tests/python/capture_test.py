import importlib.util
import json
import random
import warnings

import latticebench
import numpy as np
import pytest
import spconv.pytorch as sp
import torch
from conftest import DEVICE, ROOT
from torch import nn
from torch.utils.checkpoint import checkpoint

if DEVICE == "cpu":
    sp.ops.get_current_stream = lambda: 0


def cloud(seed=0, shape=(12, 20, 16), channels=4, rows=300):
    chance = np.random.default_rng(seed)
    coords = chance.permutation(np.unique(chance.integers(0, (2, *shape), (rows, len(shape) + 1)), axis=0))
    features = torch.randn(len(coords), channels, device=DEVICE)
    return sp.SparseConvTensor(features, torch.from_numpy(coords).int().to(DEVICE), list(shape), 2)


def subm(channels_in, channels_out, kernel=3, **keys):
    return sp.SubMConv3d(channels_in, channels_out, kernel, **{"bias": False} | keys)


def kept(tensor, rows):
    return sp.SparseConvTensor(
        tensor.features[rows], tensor.indices[rows], tensor.spatial_shape, tensor.batch_size
    )


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = sp.SparseSequential(subm(4, 8, indice_key="fine"), nn.BatchNorm1d(8), nn.ReLU())
        self.down = sp.SparseConv3d(8, 16, (3, 3, 2), 2, (1, 0, 0), indice_key="down")
        self.middle = subm(16, 16)
        self.up = sp.SparseInverseConv3d(16, 6, (3, 3, 2), bias=False, indice_key="down")
        self.head = subm(14, 5, indice_key="fine")

    def forward(self, x):
        skip = self.stem(x)
        low = self.down(skip)
        low = low.replace_feature(low.features + self.middle(low).features)
        high = self.up(low)
        return self.head(high.replace_feature(torch.cat([high.features, skip.features], 1)))


def captured(desk, model, *inputs, call=None):
    """The sweep, after a check that each layer has in it the rows and channels that it had in the model."""
    seen = []

    def note(module, given, made):
        rows = [len(tensor.indices.unique(dim=0)) for tensor in (given[0], made)]
        seen.append((*rows, given[0].features.shape[1], made.features.shape[1]))

    for module in model.to(DEVICE).modules():
        if hasattr(module, "subm"):
            module.register_forward_hook(note)
    with latticebench.capture(desk.path / "model") as capture:
        for tensor in inputs:
            (call or model)(tensor)
    desk.capture = capture
    sweep = desk.read("model/sweep.json")
    if importlib.util.find_spec("jsonschema"):
        schema = json.loads((ROOT / "configs/sweep.schema.json").read_text())
        importlib.import_module("jsonschema").validate(sweep, schema)
    results = {
        one["id"]: one
        for one in desk.run("--variants", "auto", "--max-time", 0.001, sweep="model/sweep.json")
    }
    runs = sorted(
        (run for run in desk.read("r.json")["networks"] if run["step"] == "inference"),
        key=lambda run: run["cloud"],
    )
    sizes = ("rows_in", "rows_out", "channels_in", "channels_out")
    if not capture.left_out:
        assert [tuple(results[id][key] for key in sizes) for run in runs for id in run["chosen"]] == seen
    return sweep


def only_network(sweep):
    (network,) = sweep["networks"].values()
    return network


def test_a_unet_is_written_as_a_person_would_and_several_calls_are_several_clouds(desk):
    inputs = cloud(0), cloud(1)
    sweep = captured(desk, UNet(), *inputs)
    window = {"kernel": "3x3x2", "stride": 2, "padding": "1x0x0"}
    assert sweep["networks"]["UNet"] == {
        "cloud": ["call1", "call2"],
        "channels": 4,
        "dtype": "fp32",
        "step": ["inference", "training"],
        "layers": [
            {"name": "stem.0", "kernel": 3, "channels": 8},
            {
                "name": "down",
                **window,
                "extent": "12x20x16",
                "support": "cover",
                "channels": 16,
                "bias": True,
            },
            {"name": "middle", "kernel": 3, "channels": 16},
            {"name": "up", "op": "conv_transposed", **window, "support": "inverse", "channels": 6},
            {"name": "head", "kernel": 3, "channels": 5, "from": ["up", "stem.0"]},
        ],
    }
    files = [sweep["clouds"][name]["files"] for name in ("call1", "call2")]
    assert {path.name for path in (desk.path / "model").iterdir()} == {"sweep.json", *files}
    for file, given in zip(files, inputs, strict=True):
        assert np.array_equal(np.load(desk.path / "model" / file), given.indices.cpu())


def test_tune_and_gate_take_a_capture_and_no_gradients_mean_inference(desk):
    with torch.no_grad():
        assert only_network(captured(desk, UNet(), cloud()))["step"] == "inference"
    desk.type("tune", "model/sweep.json", "-o", "table.json")
    assert len(desk.read("table.json")["entries"]) == 5
    loosely = ("--variants", "auto", "--min-effect", 1000)
    desk.type("gate", "model/sweep.json", "--base", "/proc/self/exe", *loosely)


def random_layer(chance, axes, channels):
    def per_axis(*values):
        return [chance.choice(values) for _ in range(axes)]

    kind, width = (
        chance.choice(["SubMConv", "SparseConv", "SparseConvTranspose", "SparseMaxPool", "1", "Linear"]),
        chance.randint(2, 9),
    )
    if kind == "Linear":
        return nn.Linear(channels, width), width
    if kind == "1":
        return getattr(sp, f"SparseConv{axes}d")(channels, width, 1), width
    make = getattr(sp, f"{kind}{axes}d")
    if kind == "SparseMaxPool":
        return make(per_axis(2, 3), per_axis(1, 2), 1), channels
    if kind == "SubMConv":
        return make(channels, width, per_axis(3, 5), stride=2, padding=3, dilation=per_axis(1, 2)), width
    return make(channels, width, per_axis(2, 3), per_axis(1, 2), per_axis(0, 1), per_axis(1, 1, 1, 2)), width


@pytest.mark.parametrize("seed", range(12))
def test_each_layer_of_a_random_network_has_the_rows_that_it_had(desk, seed):
    chance = random.Random(seed)
    axes, channels, layers = 3 - seed % 3, 4, []
    for _ in range(5):
        layer, channels = random_layer(chance, axes, channels)
        layers.append(layer)
    captured(desk, sp.SparseSequential(*layers), cloud(seed, (40, 33, 37)[:axes], rows=40))


def test_pruned_rows_are_given_and_an_inverse_layer_finds_its_way_back(desk):
    class Pruning(nn.Module):
        def __init__(self):
            super().__init__()
            self.grow = sp.SparseConvTranspose3d(4, 6, 2, 2, indice_key="grow")
            self.shrink = sp.SparseInverseConv3d(6, 3, 2, indice_key="grow")
            self.down = sp.SparseConv3d(6, 7, 2, 2, indice_key="down")
            self.up = sp.SparseInverseConv3d(7, 2, 2, indice_key="down")

        def forward(self, x):
            grown = self.grow(x)
            return self.shrink(grown), self.up(self.down(kept(grown, grown.features[:, 0] > 0)))

    network = only_network(captured(desk, Pruning(), cloud(0), cloud(1)))
    assert network["inputs"] == {"given": {"cloud": ["call1.given", "call2.given"], "channels": 6}}
    ways = [
        (layer.get("op"), layer["support"], layer.get("from"), layer.get("target"))
        for layer in network["layers"]
    ]
    assert ways[1:] == [
        (None, "target", None, "input"),
        (None, "cover", "given", None),
        ("conv_transposed", "inverse", None, None),
    ]


def test_repeated_coordinates_are_merged_and_counted(desk):
    with pytest.warns(UserWarning, match="Merged 7 repeated coordinates of call1"):
        sweep = captured(desk, sp.SparseSequential(subm(4, 4)), kept(cloud(), [*range(100), *range(7)]))
    assert desk.capture.merged == {"call1": 7}
    assert "Merged 7" in sweep["description"]


def test_a_layer_that_a_sweep_lacks_is_named_and_the_rest_is_kept(desk):
    model = nn.ModuleDict({"flat": subm(4, 4), "deep": sp.SubMConv4d(4, 4, 3)})
    model.forward = lambda x: (model["deep"](cloud(shape=(5, 5, 5, 5))), model["flat"](x))
    with pytest.warns(UserWarning, match="Left out deep: it has 4 axes"):
        sweep = captured(desk, model, cloud())
    assert "Left out deep" in sweep["description"]
    assert [layer["name"] for layer in only_network(sweep)["layers"]] == ["flat"]


@pytest.mark.parametrize(
    ("pool", "op", "channels"),
    [("SparseGlobalMaxPool", "global_max_pool", slice(None)), ("SparseGlobalAvgPool", "global_avg_pool", 0)],
)
def test_a_global_pool_is_a_case(desk, monkeypatch, pool, op, channels):
    if DEVICE == "cpu":  # where spconv lacks it; its average gives the first channel alone
        monkeypatch.setattr(
            sp.pool.SparseGlobalMaxOrAvgPool, "forward", lambda self, x: x.features[:2, channels]
        )
    sweep = captured(desk, sp.SparseSequential(subm(4, 6), getattr(sp, pool)()), cloud())
    cases = [(case["op"], case["channels"], case["pass"]) for case in sweep["cases"]]
    assert cases == [(op, 6, ["forward", "dgrad"])]


def test_the_training_step_has_the_gradients_that_were_on(desk):
    model = sp.SparseSequential(subm(4, 5), subm(5, 6), subm(6, 7))
    for frozen in (0, 2):
        model[frozen].requires_grad_(False)
    layers = only_network(captured(desk, model, cloud()))["layers"]
    assert [layer["gradients"] for layer in layers] == [[], ["wgrad"], ["dgrad"]]


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_and_a_direct_forward_give_one_call(desk, reentrant):
    (desk.path / "sweep.json").unlink()
    first, second, x = subm(4, 5).to(DEVICE), subm(5, 6).to(DEVICE), cloud()
    with latticebench.capture(desk.path):
        y = first.forward(x)
        checkpoint(
            lambda features: second(y.replace_feature(features)).features, y.features, use_reentrant=reentrant
        ).sum().backward()
    network = only_network(desk.read("sweep.json"))
    assert network["cloud"] == ["call1"]
    assert network["layers"] == [
        {"name": "SubMConv3d", "kernel": 3, "channels": 5},
        {"name": "SubMConv3d-2", "kernel": 3, "channels": 6},
    ]


def test_the_model_computes_the_same_and_is_left_as_it_was(tmp_path):
    model, x, forward = UNet().to(DEVICE), cloud(), sp.conv.SparseConvolution.forward
    with latticebench.capture(tmp_path), warnings.catch_warnings(action="error", category=UserWarning):
        watched = model(x).features
    assert sp.conv.SparseConvolution.forward is forward
    torch.testing.assert_close(watched, model(x).features)


def test_a_capture_replaces_only_a_capture_and_only_by_a_whole_one(desk):
    model, typed = subm(4, 4).to(DEVICE), desk.read("sweep.json")
    with pytest.raises(FileExistsError), latticebench.capture(desk.path):
        model(cloud())
    assert desk.read("sweep.json") == typed

    folder = desk.path / "model"
    for seed in range(2):
        with latticebench.capture(folder):
            model(cloud(seed))
    files = {path: path.read_bytes() for path in folder.iterdir()}
    assert len(files) == 2
    with pytest.raises(ZeroDivisionError), latticebench.capture(folder):
        model(cloud(2)).features.sum().item() / 0
    with pytest.raises(RuntimeError, match="No layer"), latticebench.capture(folder):
        nn.Linear(1, 1)(torch.ones(1))
    assert {path: path.read_bytes() for path in folder.iterdir()} == files


@pytest.mark.skipif(DEVICE == "cpu", reason="spconv has only fp32 on the CPU")
def test_each_layer_keeps_the_dtype_that_it_ran_in(desk):
    model = sp.SparseSequential(subm(8, 8), subm(8, 16), subm(16, 8))

    def mixed(x):
        with torch.autocast("cuda", torch.half):
            x = model[1](model[0](x))
        return model[2](x.replace_feature(x.features.float()))

    network = only_network(captured(desk, model, cloud(channels=8), call=mixed))
    assert (network["dtype"], [layer.get("dtype") for layer in network["layers"]]) == (
        "fp16",
        [None, None, "fp32"],
    )
