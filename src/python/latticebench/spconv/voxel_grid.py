"""Sorts points into the cells of a grid, with the results of a loop over the points in their order."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Voxels(NamedTuple):
    points: Tensor  # [voxels, max_points, features], padded with zeros
    indices: Tensor  # [voxels, axes], last axis of the points first
    counts: Tensor  # [voxels], at most max_points
    voxel_of_point: Tensor  # [points], -1 for one that has no voxel


class VoxelGrid:
    """Its lists are in z, y, x order, and hold float32 values, which decide the cell of a border point."""

    def __init__(self, vsize_xyz: Iterable[float], coors_range_xyz: Iterable[float]) -> None:
        size = np.array([float(value) for value in vsize_xyz], np.float32)[::-1]
        bounds = np.array([float(value) for value in coors_range_xyz], np.float32)
        if not 1 <= len(size) <= 4:
            raise ValueError(f"vsize_xyz needs 1 to 4 values, not {len(size)}")
        if len(bounds) != 2 * len(size):
            raise ValueError(f"coors_range_xyz needs {2 * len(size)} values, not {len(bounds)}")
        if not (np.isfinite(size) & (size > 0)).all():
            raise ValueError(f"vsize_xyz must be positive and finite, not {size[::-1]}")

        low, high = bounds.reshape(2, -1)[:, ::-1]
        with np.errstate(all="ignore"):
            cells = np.floor(((high - low) / size).astype(np.float64) + 0.5)  # halves round up, not to even
        if not ((cells >= 1) & (cells < 2**31)).all() or math.prod(map(int, cells)) >= 2**63:
            raise ValueError(
                f"coors_range_xyz {bounds} holds {cells[::-1]} voxels; "
                "each axis needs 1 to 2^31 - 1, and the grid fewer than 2^63"
            )

        self.voxel_size: list[float] = size.tolist()
        self.low: list[float] = low.tolist()
        self.high: list[float] = high.tolist()
        self.shape = [int(count) for count in cells]
        self.strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(size))]

    def locate(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of the points inside the grid, and their cells."""
        low, size = points.new_tensor([self.low, self.voxel_size])
        cells = ((points[:, : len(self.shape)].flip(1) - low) / size).floor().double()
        inside = (cells >= 0) & (cells < cells.new_tensor(self.shape))  # false for NaN too
        rows = inside.all(1).nonzero()[:, 0]
        return rows, cells[rows].long()

    def fill(self, points: Tensor, max_voxels: int, max_points: int) -> Voxels:
        """The first `max_voxels` cells that points fall in, each with its first `max_points` points."""
        rows, cells = self.locate(points)
        keys, by_cell = (cells * cells.new_tensor(self.strides)).sum(1).sort(stable=True)
        _, run_of_key, lengths = keys.unique_consecutive(return_inverse=True, return_counts=True)
        starts = lengths.cumsum(0) - lengths
        slots = torch.arange(len(keys), device=keys.device) - starts[run_of_key]

        first_points = by_cell[starts]
        kept_runs = first_points.argsort()[:max_voxels]
        voxel_of_run = torch.full_like(lengths, -1)
        voxel_of_run[kept_runs] = torch.arange(len(kept_runs), device=keys.device)
        rows, voxels = rows[by_cell], voxel_of_run[run_of_key]

        voxel_of_point = rows.new_full([len(points)], -1)
        voxel_of_point[rows] = voxels
        stored = ((voxels >= 0) & (slots < max_points)).nonzero()[:, 0]
        padded = points.new_zeros([len(kept_runs), max_points, points.shape[1]], dtype=torch.float32)
        padded[voxels[stored], slots[stored]] = points[rows[stored]].float()
        counts = lengths[kept_runs].clamp(max=max_points)
        return Voxels(padded, cells[first_points[kept_runs]].int(), counts.int(), voxel_of_point)


def pad_with_means(voxels: Voxels) -> Voxels:
    counts = voxels.counts[:, None, None]
    slots = torch.arange(voxels.points.shape[1], device=counts.device)[:, None]
    means = voxels.points.sum(1, keepdim=True, dtype=torch.float32) / counts
    return voxels._replace(points=torch.where(slots < counts, voxels.points, means))
