"""Follows docs/other-libraries.md: `apply` judges what spconv computes, on a layer carried over by hand.

The operators, the supports and the weights' expressions are read from that page.
"""

import json
import re
from functools import partial

import numpy as np
import pytest
import spconv.pytorch as sp
import torch
from conftest import ROOT
from sparse import coords_of

ADVICE = (ROOT / "docs/other-libraries.md").read_text().split("\n## spconv\n")[1].split("\n## ")[0]
TABLE = {
    name: {"op": op} | ({"support": support} if support else {})
    for name, op, support in re.findall(r"^\| `(\w+)` \| `(\w+)` \| (?:`(\w+)` )?\|", ADVICE, re.MULTILINE)
}
USUAL_WEIGHTS, POINTWISE_WEIGHTS = re.findall(r"use `(weight\.[^`]+)`", ADVICE)
SHAPE = [7, 10, 9]

# A CUDA build of spconv runs only this algorithm on the CPU.
SubM, Conv, Inverse, Transpose, MaxPool = (
    partial(kind, algo=sp.ConvAlgo.Native)
    for kind in (
        sp.SubMConv3d,
        sp.SparseConv3d,
        sp.SparseInverseConv3d,
        sp.SparseConvTranspose3d,
        sp.SparseMaxPool3d,
    )
)


def rows_of_each_item(coords, batch_size):
    """A table whose lines begin with each item's rows, and their counts."""
    is_member = coords[:, 0] == torch.arange(batch_size)[:, None]
    return (~is_member).int().argsort(stable=True), is_member.sum(1)


@pytest.fixture(autouse=True)
def seed_and_supply_what_needs_a_gpu(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(sp.ops, "get_current_stream", lambda: 0)
    monkeypatch.setattr(sp.ops, "global_pool_rearrange", rows_of_each_item)


def scattered(values=torch.randn):
    coords = coords_of(shape=SHAPE, rows=300).cpu()
    return sp.SparseConvTensor(values(len(coords), 3), coords, SHAPE, 2)


def line(*rows):
    """Neighbours along x, from 0."""
    coords = torch.tensor([[0, x, 0, 0] for x in range(len(rows))]).int()
    return sp.SparseConvTensor(torch.tensor(rows).float().view(len(rows), -1), coords, [len(rows), 1, 1], 1)


def per_axis(values):
    return "x".join(map(str, values))


def own_window(layer, source):
    window = {key: per_axis(getattr(layer, key)) for key in ("stride", "padding", "dilation")}
    return window | {"kernel": per_axis(layer.kernel_size), "extent": per_axis(source.spatial_shape)}


def keys_for(layer, source):
    if getattr(layer, "conv1x1", False):
        return {"op": "conv", "support": "submanifold", "kernel": 1}
    keys = TABLE[type(layer).__name__]
    if "support" not in keys:
        return keys
    if layer.subm:
        return keys | {"kernel": per_axis(layer.kernel_size), "dilation": per_axis(layer.dilation)}
    return keys | own_window(layer, source)


class Case:
    """Runs a layer of spconv forward and backward, and keeps the arrays of its case folder."""

    def __init__(self, desk, layer, source, keys=None, weights=None, gradient=torch.randn_like):
        self.desk, self.keys = desk, keys_for(layer, source) | (keys or {})
        features = source.features.detach().requires_grad_()
        output = layer(source.replace_feature(features))
        is_dense = isinstance(output, torch.Tensor)
        values = output if is_dense else output.features
        grad = gradient(values)
        values.backward(grad)
        self.arrays = {"coords": source.indices, "features": features, "grad": grad}
        self.arrays |= {"expected": values, "expected_grad_features": features.grad}
        if not is_dense:
            self.arrays["expected_coords"] = output.indices
        if self.keys.get("support") in ("inverse", "target"):
            self.arrays["target"] = output.indices
        if hasattr(layer, "weight"):
            recipe = weights or (POINTWISE_WEIGHTS if layer.conv1x1 else USUAL_WEIGHTS)
            channels = {"c_in": layer.in_channels, "c_out": layer.out_channels}
            for name, weight in ("weights", layer.weight), ("expected_grad_weights", layer.weight.grad):
                self.arrays[name] = eval(recipe, channels | {"weight": weight})
            self.arrays |= {"bias": layer.bias, "expected_grad_bias": layer.bias.grad}

    def apply(self, status):
        folder = self.desk.path / "case"
        folder.mkdir()
        (folder / "layer.json").write_text(json.dumps(self.keys))
        for name, values in self.arrays.items():
            np.save(folder / name, values.detach().numpy())
        return self.desk.type("apply", "case", "--out", "result", status=status)

    def assert_passes(self, but=()):
        lines = self.apply(3 if but else 0).stdout
        judged = [name for name in self.arrays if name.startswith("expected")]
        verdicts = dict(re.findall(r"^(\w+)\.npy: (\w+)", lines, re.MULTILINE))
        assert verdicts == {name: "wrong" if name in but else "passed" for name in judged}, lines

    def theirs_and_ours(self, output):
        """For inputs so small that both have one order of rows."""
        theirs = self.arrays["expected" if output == "features" else f"expected_{output}"]
        return theirs.flatten().tolist(), np.load(self.desk.path / f"result/{output}.npy").flatten().tolist()


def each(*layers):
    names = [f"{make.func.__name__}{sizes}".replace(" ", "") for make, *sizes in layers]
    return pytest.mark.parametrize("build", [partial(*layer) for layer in layers], ids=names)


# The numbers after the channels are the kernel, the stride, the padding and the dilation.
@each(
    (SubM, 3, 5, 3),
    (SubM, 3, 5, (5, 1, 3), 1, 0, (1, 1, 2)),
    (SubM, 3, 5, (3, 5, 3), 2, (0, 1, 3), (2, 1, 1)),
    (Conv, 3, 5, 3),
    (Conv, 3, 5, 2, 2),
    (Conv, 3, 5, 3, 2, 1),
    (Conv, 3, 5, (2, 3, 4), (1, 3, 2), (1, 0, 2), (3, 2, 1)),
    (Conv, 3, 5, 1, (1, 2, 1)),
    (Transpose, 3, 5, 3),
    (Transpose, 3, 5, 2, 2),
    (Transpose, 3, 5, (2, 3, 4), (1, 3, 2), (1, 0, 2)),
    (Transpose, 3, 5, 1, 2),
)
def test_a_convolution_carries_over(desk, build):
    Case(desk, build(), scattered()).assert_passes()


POINTWISE = each(
    (SubM, 3, 5, 1),
    (SubM, 3, 3, 1, 2),
    (Conv, 3, 5, 1),
    (Transpose, 3, 5, 1),
)


@POINTWISE
def test_a_pointwise_layer_carries_over_by_its_own_recipe(desk, build):
    Case(desk, build(), scattered()).assert_passes()


@POINTWISE
def test_the_usual_recipe_is_wrong_for_a_pointwise_layer(desk, build):
    case = Case(desk, build(), scattered(), weights=USUAL_WEIGHTS)
    case.assert_passes(but=("expected", "expected_grad_features", "expected_grad_weights"))


def test_the_pointwise_recipe_is_wrong_with_a_stride(desk):
    case = Case(desk, Conv(3, 5, 1, 2), scattered(), weights=POINTWISE_WEIGHTS)
    case.assert_passes(but=("expected", "expected_grad_features", "expected_grad_weights"))


def inverse_case(desk, first, keys=None):
    source = scattered()
    layer = Inverse(3, 5, first.kernel_size, first.indice_key)
    case = Case(desk, layer, first(source), own_window(first, source) | (keys or {}))
    assert torch.equal(case.arrays["target"], source.indices)
    return case


@each(
    (Conv, 3, 3, 2, 2),
    (Conv, 3, 3, 3, 2, 1),
    (Conv, 3, 3, (2, 3, 4), (1, 3, 2), (1, 0, 2), (3, 2, 1)),
    (MaxPool, (3, 2, 2), 2, (1, 0, 0)),
)
def test_an_inverse_layer_has_the_window_of_the_layer_with_its_key(desk, build):
    inverse_case(desk, build(indice_key="key")).assert_passes()


def test_the_inverse_of_a_transposed_layer_is_a_convolution_with_a_target(desk):
    first = Transpose(3, 3, (2, 3, 4), (1, 3, 2), (1, 0, 2), indice_key="key")
    inverse_case(desk, first, {"op": "conv", "support": "target"}).assert_passes()


def test_a_pointwise_inverse_layer_stays_on_the_coarse_rows(desk):
    coarse = Conv(3, 3, 1, 2, indice_key="key")(scattered())
    Case(desk, Inverse(3, 5, 1, "key"), coarse).assert_passes()


@pytest.mark.parametrize("key", ["support", "padding", "extent"])
def test_the_defaults_here_give_other_rows(desk, key):
    case = Case(desk, Conv(3, 5, 3), scattered())
    del case.keys[key]
    assert "expected_coords.npy" in case.apply(3).stderr


def test_a_dilated_transposed_layer_carries_over_with_a_target(desk):
    layer = Transpose(3, 5, (2, 3, 4), (1, 3, 2), (1, 0, 2), (3, 2, 1))
    Case(desk, layer, scattered(), {"support": "target"}).assert_passes()


def test_a_dilated_transposed_layer_clips_as_if_it_had_no_dilation(desk):
    case = Case(desk, Transpose(1, 1, (2, 1, 1), dilation=(2, 1, 1)), line(1, 2))
    assert sorted(case.arrays["expected_coords"][:, 1].tolist()) == [0, 1, 2]
    assert "lacks the output row (0, 3, 0, 0)" in case.apply(3).stderr


@each(
    (MaxPool, 2), (MaxPool, 3, 1), (MaxPool, 3, 2, 1), (MaxPool, (2, 3, 4), (1, 3, 2), (1, 0, 2), (3, 2, 1))
)
def test_a_max_pool_of_positive_values_carries_over(desk, build):
    Case(desk, build(), scattered(torch.rand)).assert_passes()


def test_a_max_pool_starts_from_zero(desk):
    case = Case(desk, MaxPool((2, 1, 1)), line(-3, -2, -1, 4), gradient=torch.ones_like)
    case.assert_passes(but=("expected", "expected_grad_features"))
    assert case.theirs_and_ours("features") == ([0, 4], [-2, 4])
    assert case.theirs_and_ours("grad_features") == ([0, 0, 0, 1], [0, 1, 0, 1])


def test_tied_maxima_each_get_the_whole_gradient(desk):
    case = Case(desk, MaxPool((3, 1, 1)), line(5, 2, 5), gradient=torch.ones_like)
    case.assert_passes(but=("expected_grad_features",))
    assert case.theirs_and_ours("grad_features") == ([1, 0, 1], [0.5, 0, 0.5])


def test_a_global_max_pool_carries_over_with_negative_values_too(desk):
    Case(desk, sp.SparseGlobalMaxPool(), scattered(lambda *shape: -torch.rand(shape))).assert_passes()


def test_one_of_a_global_pools_tied_maxima_gets_the_whole_gradient(desk):
    case = Case(desk, sp.SparseGlobalMaxPool(), line(5, 2, 5), gradient=torch.ones_like)
    case.assert_passes(but=("expected_grad_features",))
    theirs, ours = case.theirs_and_ours("grad_features")
    assert theirs in ([1, 0, 0], [0, 0, 1])
    assert ours == [0.5, 0, 0.5]


def test_a_global_average_of_one_channel_carries_over(desk):
    source = scattered(lambda rows, _: torch.randn(rows, 1))
    Case(desk, sp.SparseGlobalAvgPool(), source).assert_passes()


def test_a_global_average_has_the_first_channel_only(desk):
    case = Case(desk, sp.SparseGlobalAvgPool(), line([1, 10], [3, 30]))
    theirs = case.arrays["expected"]
    case.arrays = {name: case.arrays[name] for name in ("coords", "features")}
    case.apply(0)
    assert theirs.tolist() == [2]
    assert np.load(desk.path / "result/features.npy").tolist() == [[2, 20]]
