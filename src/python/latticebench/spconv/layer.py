"""What convolutions and pools share: the way from a tensor's rows to those of their output."""

from typing import Any

import torch
from torch import Tensor, nn

from . import native
from .core import ConvAlgo, IndiceData, SparseConvTensor, expand_nd
from .geometry import POINT, Geometry, geometry_of, submanifold
from .rows import Link, Rows

VOXEL_COUNT = "max_num_voxels_during_training"


class SparseModule(nn.Module):
    """In a SparseSequential such a module gets the sparse tensor, and any other its features."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.name = name
        self._sparse_unique_name = ""


class NativeModule(SparseModule):
    """Runs kernels of the library."""

    def __init__(self, name: str | None) -> None:
        super().__init__(name)
        self.latest_kernels: dict[str, bytes] = {}  # by pass

    def __setstate__(self, state: dict[str, Any]) -> None:
        """After `install`, the state may be one that spconv pickled."""
        super().__setstate__({"latest_kernels": {}, "output_padding": [0] * state.get("ndim", 0)} | state)


def not_sparse(layer: nn.Module, value: object) -> TypeError:
    given = f"{type(value).__module__}.{type(value).__name__}"
    return TypeError(f"{type(layer).__name__} takes a latticebench.spconv.SparseConvTensor, not a {given}")


class WindowLayer(NativeModule):
    conv1x1 = transposed = inverse = False

    def __init__(
        self,
        ndim: int,
        kernel_size: Any,
        stride: Any,
        padding: Any,
        dilation: Any,
        *,
        subm: bool,
        indice_key: Any,
        algo: ConvAlgo | None,
        record_voxel_count: bool,
        name: str | None,
    ) -> None:
        if not 1 <= ndim <= 3:
            raise NotImplementedError(f"{ndim}d layers are left out: the kernels have 1 to 3 axes")
        super().__init__(name)
        self.ndim = ndim
        self.kernel_size = expand_nd(ndim, kernel_size)
        self.stride = expand_nd(ndim, stride)
        self.padding = expand_nd(ndim, padding)
        self.dilation = expand_nd(ndim, dilation)
        self.output_padding = [0] * ndim
        if min(*self.kernel_size, *self.stride, *self.dilation) < 1:
            raise ValueError("kernel_size, stride and dilation must be at least 1")
        self.subm = subm
        self.indice_key = indice_key
        self.algo = ConvAlgo.MaskImplicitGemm if algo is None else algo
        self.record_voxel_count = record_voxel_count
        if record_voxel_count and not subm:
            self.register_buffer(VOXEL_COUNT, torch.zeros(1, dtype=torch.int32))

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

    def get_max_num_voxels(self) -> Tensor | None:
        return self._buffers.get(VOXEL_COUNT)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        if VOXEL_COUNT in self._buffers:
            state_dict.setdefault(prefix + VOXEL_COUNT, self._buffers[VOXEL_COUNT])
        super()._load_from_state_dict(state_dict, prefix, *others)

    def follow(self, x: SparseConvTensor) -> tuple[Link, SparseConvTensor]:
        """The layer's edges, and its output with the input's features still in it."""
        if not isinstance(x, SparseConvTensor):
            raise not_sparse(self, x)
        rows = x.rows()
        if rows.axes != self.ndim:
            raise ValueError(f"{type(self).__name__} got a tensor with {rows.axes} axes")
        y = x.replace_feature(x._features)
        y._rows, y._indices = rows, None
        if self.conv1x1:
            return rows.link_to(rows, POINT), y
        earlier = x.indice_dict.get(self.indice_key)
        if self.inverse:
            return self._go_back(earlier, rows, y), y
        if self.subm:
            geometry = submanifold(tuple(self.kernel_size), tuple(self.dilation))
            link, target = rows.link_to(rows, geometry), rows
        else:
            sizes = self.kernel_size, self.stride, self.padding, self.dilation, self.output_padding
            geometry = geometry_of(native.GENERATE if self.transposed else native.COVER, *map(tuple, sizes))
            link, target, shape = rows.generate(geometry, x.spatial_shape)
            y._rows, y.spatial_shape = target, list(shape)
            if self.record_voxel_count:
                self._buffers[VOXEL_COUNT].clamp_(min=target.count)
        if earlier is not None:
            self._require_reusable(earlier, geometry, rows)
        elif self.indice_key is not None:
            data = IndiceData(geometry, rows, target, x.spatial_shape, y.spatial_shape)
            y.indice_dict = x.indice_dict | {self.indice_key: data}
        return link, y

    def _require_reusable(self, earlier: IndiceData, geometry: Geometry, rows: Rows) -> None:
        if not self.subm or earlier.geometry is not geometry or earlier.source.count != rows.count:
            raise ValueError(
                f"the indice_key {self.indice_key!r} is in use: only submanifold layers with the same "
                "kernel_size and dilation, on the same rows, may share one"
            )

    def _go_back(self, undone: IndiceData | None, rows: Rows, y: SparseConvTensor) -> Link:
        key = self.indice_key
        if undone is None or undone.geometry.is_submanifold:
            raise ValueError(
                f"an inverse layer undoes a strided one, and none before it had the indice_key {key!r}"
            )
        if undone.geometry.kernel != tuple(self.kernel_size):
            raise ValueError(
                f"the layer with {key!r} has a kernel_size of {undone.ksize}, not {self.kernel_size}"
            )
        if undone.target.count != rows.count or undone.out_spatial_shape != list(y.spatial_shape):
            raise ValueError(
                f"an inverse layer needs the rows and spatial_shape that the layer with {key!r} gave"
            )
        y._rows = target = undone.source.on_current_stream()
        y.spatial_shape = undone.spatial_shape
        return rows.link_to(target, undone.geometry.inverse)
