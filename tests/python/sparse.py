"""Clouds, models and comparisons for the tests of latticebench.spconv."""

import latticebench.spconv as ours
import numpy as np
import torch
from conftest import DEVICE
from torch import nn


def coords_of(seed=0, shape=(12, 20, 16), rows=400, batch=2):
    chance = np.random.default_rng(seed)
    coords = np.unique(chance.integers(0, (batch, *shape), (rows, len(shape) + 1)), axis=0)
    return torch.from_numpy(chance.permutation(coords)).int().to(DEVICE)


def cloud(seed=0, shape=(12, 20, 16), channels=4, rows=400, dtype=torch.float32, package=ours):
    coords = coords_of(seed, shape, rows)
    features = torch.randn(len(coords), channels, generator=torch.Generator().manual_seed(seed))
    return package.SparseConvTensor(features.to(DEVICE, dtype), coords, list(shape), 2)


def in_order(tensor):
    """Its coordinates and features, by ascending coordinate."""
    order = torch.from_numpy(np.lexsort(tensor.indices.cpu().numpy().T[::-1])).to(DEVICE)
    return tensor.indices[order], tensor.features[order]


def assert_near(got, wanted, share=2e-5, name=None):
    """Within a share of the largest value."""
    assert got.shape == wanted.shape
    largest = wanted.abs().max().item()
    assert largest > 0
    assert (got.double() - wanted.double()).abs().max().item() <= share * largest, name


def results_of(model, tensor):
    """The output and every gradient, by name, for a loss that weighs each cell and channel differently."""
    features = tensor.features.detach().requires_grad_()
    model.zero_grad()
    output = model(tensor.replace_feature(features))
    coords, values = in_order(output)
    weights = torch.randn(values.shape, generator=torch.Generator().manual_seed(1)).to(DEVICE)
    (values * weights).sum().backward()
    gradients = {name: value.grad.clone() for name, value in model.named_parameters()}
    shape = torch.tensor(list(output.spatial_shape))
    return {"coords": coords, "shape": shape, "output": values.detach(), "input": features.grad} | gradients


def assert_same_results(got, wanted, share=2e-5):
    assert got.keys() == wanted.keys()
    for name, value in wanted.items():
        if share and value.is_floating_point():
            assert_near(got[name], value, share, name)
        else:
            assert torch.equal(got[name], value), name


def unit(sp, conv, relu=True):
    norm = nn.BatchNorm1d(conv.out_channels)
    for values, low in (norm.weight, -2), (norm.bias, -1), (norm.running_mean, -1), (norm.running_var, 0.1):
        nn.init.uniform_(values, low, 1)
    return sp.SparseSequential(conv, norm, *[nn.ReLU()] * relu)


def unet(sp=ours, seed=0, width=16):
    """With a residual block of each usual spelling, a 1x1 shortcut, a skip and an inverse layer."""

    def subm(channels_in, channels_out, key, kernel=3, relu=True):
        return unit(sp, sp.SubMConv3d(channels_in, channels_out, kernel, bias=False, indice_key=key), relu)

    class Spelt(sp.SparseModule):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = subm(width, width, "coarse", relu=False)
            self.relu = nn.ReLU()

        def forward(self, x):
            out = self.conv(x)
            out = out.replace_feature(self.norm(out.features))
            out = out.replace_feature(out.features + x.features)
            return out.replace_feature(self.relu(out.features))

    class UNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = subm(4, width, "fine")
            self.down = unit(
                sp, sp.SparseConv3d(width, width, 3, 2, (1, 0, 1), bias=False, indice_key="down")
            )
            self.middle = Spelt()
            self.up = unit(sp, sp.SparseInverseConv3d(width, width, 3, "down", bias=False))
            self.body = subm(2 * width, width, "fine", relu=False)
            self.shortcut = subm(2 * width, width, "fine", 1, relu=False)

        def forward(self, x):
            skip = self.stem(x)
            x = self.up(self.middle(self.down(skip)))
            x = x.replace_feature(torch.cat([x.features, skip.features], 1))
            y = self.body(x)
            return y.replace_feature(torch.relu(y.features + self.shortcut(x).features))

    torch.manual_seed(seed)
    return UNet().to(DEVICE)
