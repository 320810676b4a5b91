"""The pools."""

from typing import Any

import torch
from torch import Tensor

from . import native, passes
from .core import ConvAlgo, SparseConvTensor
from .layer import NativeModule, WindowLayer, not_sparse
from .operators import Operator
from .rows import Link


def pool(op: int, link: Link, features: Tensor, layer: NativeModule) -> Tensor:
    channels = features.shape[-1]
    operator = Operator(op, features.dtype, link.cloud.device, (channels, channels, 1), layer.latest_kernels)
    return passes.apply(operator, link, features)


class WindowPool(WindowLayer):
    op: int

    def __init__(
        self,
        ndim: int,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        indice_key: Any = None,
        subm: bool = False,
        algo: ConvAlgo | None = None,
        record_voxel_count: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            ndim,
            kernel_size,
            kernel_size if stride is None else stride,
            padding,
            dilation,
            subm=subm,
            indice_key=indice_key,
            algo=algo,
            record_voxel_count=record_voxel_count,
            name=name,
        )

    @torch.compiler.disable
    def forward(self, input: SparseConvTensor) -> SparseConvTensor:
        link, output = self.follow(input)
        output._features = self.pool(link, input._features)
        return output

    def pool(self, link: Link, features: Tensor) -> Tensor:
        return pool(self.op, link, features, self)


class SparseMaxPool(WindowPool):
    op = native.MAX_POOL


class SparseAvgPool(WindowPool):
    """The mean of the rows that are present."""

    op = native.AVG_POOL


class _OfAxes(WindowPool):
    axes: int

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        indice_key: Any = None,
        algo: ConvAlgo | None = None,
        record_voxel_count: bool = False,
        name: str | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation
        super().__init__(self.axes, *window, indice_key, False, algo, record_voxel_count, name)


class SparseMaxPool1d(SparseMaxPool, _OfAxes):
    axes = 1


class SparseMaxPool2d(SparseMaxPool, _OfAxes):
    axes = 2


class SparseMaxPool3d(SparseMaxPool, _OfAxes):
    axes = 3


class SparseMaxPool4d(SparseMaxPool, _OfAxes):
    axes = 4


class SparseAvgPool1d(SparseAvgPool, _OfAxes):
    axes = 1


class SparseAvgPool2d(SparseAvgPool, _OfAxes):
    axes = 2


class SparseAvgPool3d(SparseAvgPool, _OfAxes):
    axes = 3


class SparseGlobalMaxOrAvgPool(NativeModule):
    """Gives a dense `[batch_size, channels]`, with zeros for an item that has no rows."""

    def __init__(self, is_mean: bool, name: str | None = None) -> None:
        super().__init__(name)
        self.is_mean = is_mean

    @torch.compiler.disable
    def forward(self, input: SparseConvTensor) -> Tensor:
        if not isinstance(input, SparseConvTensor):
            raise not_sparse(self, input)
        op = native.GLOBAL_AVG_POOL if self.is_mean else native.GLOBAL_MAX_POOL
        return pool(op, input.rows().link_to_items(int(input.batch_size)), input.features, self)


class SparseGlobalAvgPool(SparseGlobalMaxOrAvgPool):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(True, name)


class SparseGlobalMaxPool(SparseGlobalMaxOrAvgPool):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(False, name)
