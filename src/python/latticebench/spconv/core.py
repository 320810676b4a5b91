"""The sparse tensor."""

import enum
import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .geometry import Geometry
from .rows import Rows


class ConvAlgo(enum.Enum):
    """Accepted and ignored: the library chooses the kernels."""

    Native = 0
    MaskImplicitGemm = 1
    MaskSplitImplicitGemm = 2


def expand_nd(ndim: int, val: int | Iterable[int]) -> list[int]:
    values = [operator.index(value) for value in (val if isinstance(val, Iterable) else [val] * ndim)]
    if len(values) != ndim:
        raise ValueError(f"{val} is not one number for each of {ndim} axes")
    return values


@dataclass
class IndiceData:
    """What a layer leaves under its `indice_key`."""

    geometry: Geometry
    source: Rows
    target: Rows
    spatial_shape: list[int]
    out_spatial_shape: list[int]

    indices = property(lambda self: self.source.indices)
    out_indices = property(lambda self: self.target.indices)
    is_subm = property(lambda self: self.geometry.is_submanifold)
    ksize = property(lambda self: list(self.geometry.kernel))
    stride = property(lambda self: list(self.geometry.stride))
    padding = property(lambda self: list(self.geometry.padding))
    dilation = property(lambda self: list(self.geometry.dilation))


def scatter_nd(indices: Tensor, updates: Tensor, shape: list[int]) -> Tensor:
    return updates.new_zeros(shape).index_put_(indices.long().unbind(-1), updates)


@torch.compiler.disable
def _indices_of(rows: Rows) -> Tensor:
    return rows.indices


class SparseConvTensor:
    """Features `[rows, channels]` at int32 `indices` `[rows, 1 + axes]`, the batch item first."""

    # Clients copy these from tensor to tensor.
    benchmark = False
    benchmark_record = thrust_allocator = _timer = int8_scale = None

    def __init__(
        self,
        features: Tensor,
        indices: Tensor,
        spatial_shape: Iterable[int],
        batch_size: int,
        grid: Tensor | None = None,
        voxel_num: Tensor | None = None,
        indice_dict: dict[Any, IndiceData] | None = None,
        benchmark: bool = False,
        permanent_thrust_allocator: bool = False,
        enable_timer: bool = False,
        force_algo: ConvAlgo | None = None,
    ) -> None:
        self.spatial_shape = [int(size) for size in spatial_shape]
        if features.ndim != 2:
            raise ValueError(f"features must be [rows, channels], not {list(features.shape)}")
        if indices.dtype != torch.int32:
            raise TypeError(f"indices must be int32, not {indices.dtype}")
        if indices.ndim != 2 or indices.shape[1] != 1 + len(self.spatial_shape):
            raise ValueError(
                f"indices must be [rows, {1 + len(self.spatial_shape)}] for a spatial_shape of "
                f"{self.spatial_shape}, not {list(indices.shape)}"
            )
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        if benchmark or enable_timer:
            raise NotImplementedError("spconv's timers are left out: use torch.profiler")
        self._features = features
        self._indices: Tensor | None = indices  # None stands for those of _rows
        self._rows: Rows | None = None  # a layer sets it on its output, and never on its input
        self.batch_size = batch_size
        self.grid = grid
        self.voxel_num = voxel_num
        self.indice_dict = {} if indice_dict is None else indice_dict
        self.force_algo = force_algo

    @classmethod
    def from_dense(cls, x: Tensor) -> "SparseConvTensor":
        """From `[batch, *axes, channels]`: the cells that are not all zero."""
        cells = x.ne(0).any(-1).nonzero()
        return cls(x[cells.unbind(1)], cells.int().contiguous(), x.shape[1:-1], x.shape[0])

    def __repr__(self) -> str:
        return f"SparseConvTensor[shape={self._features.shape}]"

    @property
    def features(self) -> Tensor:
        return self._features

    @features.setter
    def features(self, _: Tensor) -> None:
        raise ValueError("features cannot be assigned: write x = x.replace_feature(features)")

    @property
    def indices(self) -> Tensor:
        return _indices_of(self._rows) if self._indices is None else self._indices

    @indices.setter
    def indices(self, indices: Tensor) -> None:
        self._indices = indices

    @property
    def spatial_size(self) -> int:
        return math.prod(self.spatial_shape)

    @property
    def is_quantized(self) -> bool:
        return self._features.is_quantized

    def rows(self) -> Rows:
        """Those that an earlier layer made, with their maps, if they still serve."""
        if self._rows is not None and self._rows.serves(self._indices):
            return self._rows
        indices = self.indices
        for earlier in self.indice_dict.values():
            if earlier.target.serves(indices):
                return earlier.target
        rows = Rows.of(indices)
        rows.look_ahead(self.spatial_shape)
        return rows

    def replace_feature(self, feature: Tensor) -> "SparseConvTensor":
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__)
        copy._features = feature
        return copy

    def shadow_copy(self) -> "SparseConvTensor":
        return self.replace_feature(self._features)

    def select_by_index(self, valid_indices: Tensor) -> "SparseConvTensor":
        return SparseConvTensor(
            self._features[valid_indices], self.indices[valid_indices], self.spatial_shape, self.batch_size
        )

    def find_indice_pair(self, key: Any) -> IndiceData | None:
        return None if key is None else self.indice_dict.get(key)

    def dense(self, channels_first: bool = True) -> Tensor:
        shape = [self.batch_size, *self.spatial_shape, self._features.shape[1]]
        grid = scatter_nd(self.indices.to(self._features.device), self._features, shape)
        return grid.movedim(-1, 1).contiguous() if channels_first else grid

    def minus(self) -> "SparseConvTensor":
        return self.replace_feature(-self._features)

    def __add__(self, other: "SparseConvTensor | Tensor") -> "SparseConvTensor":
        return self.replace_feature(self._features + features_of(other))

    __radd__ = __add__

    def __iadd__(self, other: "SparseConvTensor | Tensor") -> "SparseConvTensor":
        self._features += features_of(other)
        return self


def features_of(value: SparseConvTensor | Tensor) -> Tensor:
    return value.features if isinstance(value, SparseConvTensor) else value
