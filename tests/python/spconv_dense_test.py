"""What spconv cannot judge, against PyTorch in double precision."""

import copy
import itertools

import latticebench.spconv as sp
import pytest
import torch
from conftest import DEVICE
from sparse import assert_near, assert_same_results, cloud, results_of, unet
from torch import nn
from torch.nn import functional

SHARES = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}


class Dense(nn.Module):
    """`compute(grid, layer)` on a grid of zeros, read at the rows of the layer's output."""

    def __init__(self, layer, compute):
        super().__init__()
        self.shape_of = [layer]
        self.compute = compute
        for name, value in layer.named_parameters():
            self.register_parameter(name, nn.Parameter(value.detach().double()))

    def forward(self, x):
        rows = self.shape_of[0](x)
        grid = self.compute(x.replace_feature(x.features.double()).dense(), self)
        return rows.replace_feature(grid.movedim(1, -1)[rows.indices.long().unbind(1)])


@pytest.mark.parametrize("dtype", SHARES)
@pytest.mark.parametrize(
    ("channels", "groups"), [((16, 24), 1), ((6, 9), 3), ((32, 32), 2), ((24, 24), 24), ((5, 10), 5)]
)
@pytest.mark.parametrize("kind", ["submanifold", "strided", "transposed", "pointwise"])
def test_a_grouped_convolution_is_pytorchs_in_each_dtype(kind, channels, groups, dtype):
    torch.manual_seed(0)
    kernel, stride, padding = {"submanifold": (3, 1, 1), "pointwise": (1, 1, 0)}.get(kind, ((3, 2, 3), 2, 1))
    build = {"strided": sp.SparseConv3d, "transposed": sp.SparseConvTranspose3d}.get(kind, sp.SubMConv3d)
    layer = build(*channels, kernel, stride, padding, groups=groups).to(DEVICE, dtype)

    def compute(grid, exact):
        weight = exact.weight.movedim(-1, 1)
        if kind == "pointwise" and groups == 1:
            weight = exact.weight.view(*channels).T[..., None, None, None]
        if kind != "transposed":
            return functional.conv3d(grid, weight, exact.bias, stride, padding, groups=groups)
        weight = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
        return functional.conv_transpose3d(grid, weight, exact.bias, stride, padding, groups=groups)

    x = cloud(shape=(6, 8, 7), channels=channels[0], rows=200, dtype=dtype)
    got = results_of(layer, x)
    assert all(value.dtype == dtype for value in got.values() if value.is_floating_point())
    assert_same_results(got, results_of(Dense(layer, compute), x), SHARES[dtype])


@pytest.mark.parametrize("dtype", SHARES)
@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1), (3, 1, 1)])
def test_a_pool_takes_the_mean_or_the_maximum_of_the_rows_present(window, dtype):
    x = cloud(shape=(12, 19, 15), channels=6, rows=1500, dtype=dtype)
    present = x.replace_feature(torch.ones_like(x.features, dtype=torch.float64)).dense()

    def mean(grid, _):
        return functional.avg_pool3d(grid, *window) / functional.avg_pool3d(present, *window).clamp(min=1e-9)

    def maximum(grid, _):
        kernel, stride, padding = window
        cells = functional.pad(grid.masked_fill(present == 0, -1e9), [padding] * 6, value=-1e9)
        for axis in 2, 3, 4:
            cells = cells.unfold(axis, kernel, stride)
        return cells.amax((-3, -2, -1))  # shares a gradient among ties

    for layer, compute in (sp.SparseAvgPool3d(*window), mean), (sp.SparseMaxPool3d(*window), maximum):
        assert_same_results(results_of(layer, x), results_of(Dense(layer, compute), x), SHARES[dtype])


@pytest.mark.parametrize("place", range(8))
def test_a_nan_goes_through_a_max_pool_and_takes_its_gradient(place):
    grid = torch.arange(1.0, 17.0, device=DEVICE).view(1, 1, 4, 2, 2)
    grid.view(-1)[place] = torch.nan
    features = grid.view(-1, 1).clone().requires_grad_()
    coords = torch.ones(1, 4, 2, 2, device=DEVICE).nonzero().int()
    got = sp.SparseMaxPool3d(2)(sp.SparseConvTensor(features, coords, (4, 2, 2), 1)).dense()
    wanted = functional.max_pool3d(grid.requires_grad_(), 2)
    (got.sum() + wanted.sum()).backward()
    torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(features.grad.flatten(), grid.grad.flatten())


@pytest.mark.parametrize(
    ("pool", "reduce"), [(sp.SparseGlobalAvgPool, torch.mean), (sp.SparseGlobalMaxPool, torch.amax)]
)
def test_a_global_pool_reads_every_row_of_an_item_and_gives_zeros_for_none(pool, reduce):
    coords = cloud().indices.repeat(2, 1) * torch.tensor([2, 1, 1, 1], dtype=torch.int32, device=DEVICE)
    features = torch.randn(len(coords), 5, device=DEVICE, requires_grad=True)
    got = pool()(sp.SparseConvTensor(features, coords, (12, 20, 16), 3))
    first, last = (reduce(features[coords[:, 0] == item], 0) for item in (0, 2))
    wanted = torch.stack([first, 0 * first, last])
    assert_near(got, wanted)
    assert_near(*(torch.autograd.grad(y.exp().sum(), features)[0] for y in (got, wanted)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_computes_in_its_dtype_and_keeps_the_gradients_of_fp32_weights_unrounded(dtype):
    layer, x = sp.SubMConv3d(4, 16, 3).to(DEVICE), cloud()
    with torch.autocast(DEVICE, dtype):
        got = results_of(layer, x)
    wanted = results_of(copy.deepcopy(layer).to(dtype), x.replace_feature(x.features.to(dtype)))
    assert torch.equal(got["output"], wanted["output"])
    assert got["weight"].dtype == got["input"].dtype == torch.float32
    assert torch.equal(got["weight"].to(dtype), wanted["weight"])
    assert not torch.equal(got["weight"], wanted["weight"].float())


def test_fp32_is_tf32_only_when_asked_for_and_on_a_gpu(monkeypatch):
    layer, x = sp.SubMConv3d(32, 32, 3).to(DEVICE), cloud(channels=32)
    exact = results_of(layer, x)
    dense = Dense(layer, lambda grid, own: functional.conv3d(grid, own.weight.movedim(-1, 1), own.bias, 1, 1))
    assert_same_results(exact, results_of(dense, x), 3e-6)
    monkeypatch.setattr(sp.constants, "SPCONV_ALLOW_TF32", True)
    rounded = results_of(layer, x)
    assert_same_results(rounded, exact, 2e-3)
    assert torch.equal(rounded["output"], exact["output"]) == (DEVICE == "cpu")


def with_repeats(channels=4):
    x = cloud(shape=(5, 6, 4), rows=120, channels=channels)
    rows = torch.randint(len(x.features), (150,), generator=torch.Generator().manual_seed(0))
    return sp.SparseConvTensor(torch.randn(150, channels, device=DEVICE), x.indices[rows], x.spatial_shape, 2)


@pytest.mark.parametrize("groups", [1, 4])
def test_a_repeated_row_reads_itself_at_the_centre_and_the_first_row_of_each_other_cell(groups):
    x, layer = with_repeats(), sp.SubMConv3d(4, 8, 3, groups=groups).to(DEVICE)
    cells = [tuple(row) for row in x.indices.tolist()]

    class ByHand(Dense):
        def forward(self, x):
            padded = functional.pad(x.features.double(), (0, 0, 0, 1))
            read = [
                [
                    own if step == (0, 0, 0) else cells.index(near) if near in cells else -1
                    for step in itertools.product((-1, 0, 1), repeat=3)
                    for near in [(b, i + step[0], j + step[1], k + step[2])]
                ]
                for own, (b, i, j, k) in enumerate(cells)
            ]
            windows = padded[torch.tensor(read)].transpose(1, 2)
            weight = self.weight.flatten(1, 3).transpose(1, 2)
            return x.replace_feature(functional.conv1d(windows, weight, self.bias, groups=groups)[..., 0])

    assert_same_results(results_of(layer, x), results_of(ByHand(layer, None), x))


def test_other_layers_read_a_repeated_cells_first_row_and_an_inverse_layer_writes_them_all():
    x = with_repeats()
    cells = x.indices.tolist()
    first = torch.tensor([cells.index(cell) for cell in cells], device=DEVICE)
    distinct, places = first.unique(return_inverse=True)
    for down in sp.SparseConv3d(4, 4, 3, 2, 1, indice_key="k"), sp.SparseMaxPool3d(3, 2, 1, indice_key="k"):
        model = sp.SparseSequential(down, sp.SparseInverseConv3d(4, 3, 3, "k")).to(DEVICE)
        y = model(x)
        assert torch.equal(y.indices, x.indices)
        assert_near(y.features, model(x.select_by_index(distinct)).features[places])
    point = sp.SubMConv3d(4, 6, 1).to(DEVICE)
    got = results_of(point, x)
    assert_near(point(x).features, x.features @ point.weight.view(4, 6) + point.bias)
    assert got["input"].ne(0).all()


def test_fused_and_frozen_models_treat_repeats_as_the_plain_one():
    x, model = with_repeats(), unet().eval()
    wanted = model(x).features
    with torch.no_grad():
        assert_near(model(x).features, wanted)
    assert_near(sp.freeze(model)(x).features, wanted)
