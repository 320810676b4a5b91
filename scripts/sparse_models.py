"""SECOND's backbone and MinkUNet on any package `sp` with the names of `spconv.pytorch`, and their clouds."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

IN_CHANNELS = 4
SCANS = ["kitti_000000.bin", "kitti_000002.bin", "kitti_000005.bin"]


def unit(sp: Any, conv: Any, relu: bool = True) -> nn.Module:
    return sp.SparseSequential(conv, nn.BatchNorm1d(conv.out_channels), *[nn.ReLU()] * relu)


def subm(sp: Any, cin: int, cout: int, level: int, kernel: int = 3, relu: bool = True) -> nn.Module:
    key = f"subm{level}k{kernel}"
    return unit(sp, sp.SubMConv3d(cin, cout, kernel, padding=kernel // 2, bias=False, indice_key=key), relu)


def second(sp: Any) -> nn.Module:
    layers = [subm(sp, IN_CHANNELS, 16, 0), subm(sp, 16, 16, 0)]
    for level, (cin, cout, padding) in enumerate([(16, 32, 1), (32, 64, 1), (64, 64, (1, 1, 0))], 1):
        layers += [
            unit(sp, sp.SparseConv3d(cin, cout, 3, 2, padding, bias=False, indice_key=f"down{level}")),
            subm(sp, cout, cout, level),
            subm(sp, cout, cout, level),
        ]
    out = sp.SparseConv3d(64, 128, (1, 1, 3), (1, 1, 2), bias=False, indice_key="out")
    return sp.SparseSequential(*layers, unit(sp, out))


def minkunet(sp: Any) -> nn.Module:
    class Residual(sp.SparseModule):  # local, since its base class is the package's
        def __init__(self, cin: int, cout: int, level: int) -> None:
            super().__init__()
            self.body = sp.SparseSequential(
                subm(sp, cin, cout, level), subm(sp, cout, cout, level, relu=False)
            )
            self.shortcut = subm(sp, cin, cout, level, 1, relu=False) if cin != cout else None

        def forward(self, x: Any) -> Any:
            y = self.body(x)
            return y.replace_feature(
                torch.relu(y.features + (self.shortcut(x) if self.shortcut else x).features)
            )

    class MinkUNet(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            down, up = [32, 32, 64, 128, 256], [256, 256, 128, 96, 96]
            self.stem = sp.SparseSequential(subm(sp, IN_CHANNELS, 32, 0), subm(sp, 32, 32, 0))
            self.encoders = nn.ModuleList(
                sp.SparseSequential(
                    unit(sp, sp.SparseConv3d(down[i], down[i], 2, 2, bias=False, indice_key=f"down{i}")),
                    Residual(down[i], down[i + 1], i + 1),
                    Residual(down[i + 1], down[i + 1], i + 1),
                )
                for i in range(4)
            )
            self.ups = nn.ModuleList(
                unit(sp, sp.SparseInverseConv3d(up[i], up[i + 1], 2, bias=False, indice_key=f"down{3 - i}"))
                for i in range(4)
            )
            self.decoders = nn.ModuleList(
                sp.SparseSequential(
                    Residual(up[i + 1] + down[3 - i], up[i + 1], 3 - i), Residual(up[i + 1], up[i + 1], 3 - i)
                )
                for i in range(4)
            )

        def forward(self, x: Any) -> Any:
            skips = [self.stem(x)]
            for encoder in self.encoders:
                skips.append(encoder(skips[-1]))
            x = skips.pop()
            for up, decoder in zip(self.ups, self.decoders, strict=True):
                x = up(x)
                x = decoder(x.replace_feature(torch.cat([x.features, skips.pop().features], 1)))
            return x

    return MinkUNet()


MODELS = {"second": second, "minkunet": minkunet}


def voxels(folder: Path, model: str, batch: int) -> tuple[Tensor, list[int]]:
    """The indices, on the CPU, and the spatial shape of the first `batch` scans, as `model` takes them."""
    items = []
    for item, scan in enumerate(SCANS[:batch]):
        points = np.fromfile(folder / scan, "<f4").reshape(-1, 4)[:, :3].astype("f8")
        if model == "second":
            low = np.array([0, -40, -3])
            points = (points[((points >= low) & (points < [70.4, 40, 1])).all(1)] - low) / [0.05, 0.05, 0.1]
        else:
            points = points / 0.05
        items.append(np.insert(np.unique(np.floor(points).astype("i4"), axis=0), 0, item, axis=1))
    rows = np.concatenate(items)
    if model == "second":
        return torch.from_numpy(rows), [1408, 1600, 41]
    rows[:, 1:] -= rows[:, 1:].min(0) // 16 * 16
    return torch.from_numpy(rows), (rows[:, 1:].max(0) // 16 * 16 + 16).tolist()
