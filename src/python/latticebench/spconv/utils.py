"""spconv's voxelisers: those of `spconv.pytorch.utils` on tensors, and those of `spconv.utils` on arrays."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import tensorview
from .voxel_grid import VoxelGrid, Voxels, pad_with_means

__all__ = [
    "Point2VoxelCPU1d",
    "Point2VoxelCPU2d",
    "Point2VoxelCPU3d",
    "Point2VoxelCPU4d",
    "PointToVoxel",
    "gather_features_by_pc_voxel_id",
]


def _count(name: str, value: int, least: int) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if count < least:
        raise ValueError(f"{name} must be at least {least}, not {count}")
    return count


class PointToVoxel:
    """Groups points, whose first columns are x, y, z, into voxels, whose indices are z, y, x.

    Every call returns new tensors, so the padding is zero whatever `clear_voxels` says.
    """

    def __init__(
        self,
        vsize_xyz: Iterable[float],
        coors_range_xyz: Iterable[float],
        num_point_features: int,
        max_num_voxels: int,
        max_num_points_per_voxel: int,
        device: torch.device | str = "cpu:0",
    ) -> None:
        self._grid = VoxelGrid(vsize_xyz, coors_range_xyz)
        self.ndim = len(self._grid.shape)
        self.vsize = list(self._grid.voxel_size)
        self.coors_range = self._grid.low + self._grid.high
        self.grid_size = list(self._grid.shape)
        self.grid_stride = list(self._grid.strides)
        self.num_point_features = _count("num_point_features", num_point_features, self.ndim)
        self.max_num_voxels = _count("max_num_voxels", max_num_voxels, 1)
        self.max_num_points_per_voxel = _count("max_num_points_per_voxel", max_num_points_per_voxel, 1)
        self.device = torch.device(device)

    def __call__(
        self, pc: Tensor, clear_voxels: bool = True, empty_mean: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each voxel's points, its indices and its number of points."""
        return self.generate_voxel_with_id(pc, clear_voxels, empty_mean)[:3]

    def generate_voxel_with_id(
        self, pc: Tensor, clear_voxels: bool = True, empty_mean: bool = False
    ) -> Voxels:
        """The same, and each point's voxel or -1. `empty_mean` pads a voxel with the mean of its points."""
        if not isinstance(pc, Tensor):
            raise TypeError(f"points must be a tensor, not {type(pc).__name__}")
        if pc.dtype not in (torch.float32, torch.float64):
            raise TypeError(f"points must be float32 or float64, not {pc.dtype}")
        if pc.ndim != 2 or pc.shape[1] != self.num_point_features:
            raise ValueError(f"points must have the shape [N, {self.num_point_features}], not {[*pc.shape]}")
        if pc.device.type != self.device.type:
            raise ValueError(f"points are on {pc.device}, but the voxeliser was made for {self.device}")
        voxels = self._grid.fill(pc.detach(), self.max_num_voxels, self.max_num_points_per_voxel)
        return pad_with_means(voxels) if empty_mean else voxels


def gather_features_by_pc_voxel_id(
    seg_res_features: Tensor, pc_voxel_id: Tensor, invalid_value: int | float = 0
) -> Tensor:
    """Gives each point its voxel's row, or `invalid_value` where it has no voxel."""
    rows = pc_voxel_id.to(seg_res_features.device)
    if rows.ndim != 1 or rows.dtype not in (torch.int32, torch.int64):
        raise ValueError(f"pc_voxel_id must be a vector of int32 or int64, not {rows.dtype} {[*rows.shape]}")
    # On a GPU, an index out of range would break the CUDA context.
    if ((rows < -1) | (rows >= len(seg_res_features))).any():
        raise IndexError(f"pc_voxel_id must be from -1 to {len(seg_res_features) - 1}")
    last_row = seg_res_features.new_full([1, *seg_res_features.shape[1:]], invalid_value)
    return torch.cat([seg_res_features, last_row])[rows]


class _Point2VoxelCPU:
    """Takes a numpy array or a tensorview tensor, cumm's or ours, and returns our tensorview tensors."""

    ndim: int

    def __init__(
        self,
        vsize_xyz: Iterable[float],
        coors_range_xyz: Iterable[float],
        num_point_features: int,
        max_num_voxels: int,
        max_num_points_per_voxel: int,
    ) -> None:
        self._voxeliser = PointToVoxel(
            vsize_xyz, coors_range_xyz, num_point_features, max_num_voxels, max_num_points_per_voxel
        )
        if self._voxeliser.ndim != self.ndim:
            raise ValueError(f"vsize_xyz needs {self.ndim} values, not {self._voxeliser.ndim}")
        self.grid_size = self._voxeliser.grid_size

    def point_to_voxel(self, points: Any, clear_voxels: bool = True) -> tuple[tensorview.Tensor, ...]:
        return self._voxelise(points, empty_mean=False)

    def point_to_voxel_empty_mean(
        self, points: Any, clear_voxels: bool = True
    ) -> tuple[tensorview.Tensor, ...]:
        return self._voxelise(points, empty_mean=True)

    def _voxelise(self, points: Any, empty_mean: bool) -> tuple[tensorview.Tensor, ...]:
        array = points.numpy_view() if hasattr(points, "numpy_view") else points
        if not isinstance(array, np.ndarray):
            raise TypeError(f"points must be a tensorview tensor or an array, not {type(points).__name__}")
        # A copy, since PyTorch takes neither read-only arrays nor negative strides.
        results = self._voxeliser(torch.from_numpy(array.copy()), empty_mean=empty_mean)
        return tuple(tensorview.from_numpy(result.numpy()) for result in results)


class Point2VoxelCPU1d(_Point2VoxelCPU):
    ndim = 1


class Point2VoxelCPU2d(_Point2VoxelCPU):
    ndim = 2


class Point2VoxelCPU3d(_Point2VoxelCPU):
    ndim = 3


class Point2VoxelCPU4d(_Point2VoxelCPU):
    ndim = 4
