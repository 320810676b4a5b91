"""Modules that make a list of tensors, or join one."""

from typing import Any

import torch
from torch import Tensor, nn

from .core import SparseConvTensor
from .functional import sparse_add
from .layer import SparseModule


def aligned_features(tensors: list[SparseConvTensor]) -> list[Tensor]:
    sizes = {(tuple(x.spatial_shape), x.batch_size, len(x.features)) for x in tensors}
    if len(sizes) != 1:
        raise ValueError(
            f"the tensors must have one spatial_shape, batch_size and count of rows, not {sizes}"
        )
    return [x.features for x in tensors]


class _Joins(SparseModule):
    def input_spatial_size(self, out_size: Any) -> Any:
        return out_size


class JoinTable(_Joins):
    def forward(self, input: list[SparseConvTensor]) -> SparseConvTensor:
        return input[0].replace_feature(torch.cat(aligned_features(input), 1))


class AddTable(_Joins):
    def forward(self, input: list[SparseConvTensor]) -> SparseConvTensor:
        first, *others = aligned_features(input)
        if any(other.shape != first.shape for other in others):
            raise ValueError("the tensors must have the same channels")
        return input[0].replace_feature(sum(others, first))


class AddTableMisaligned(_Joins):
    def forward(self, input: list[SparseConvTensor]) -> SparseConvTensor:
        return sparse_add(*input)


class ConcatTable(SparseModule):
    def add(self, module: nn.Module) -> "ConcatTable":
        self.add_module(str(len(self._modules)), module)
        return self

    def forward(self, input: Any) -> list[Any]:
        return [module(input) for module in self._modules.values()]

    def input_spatial_size(self, out_size: Any) -> Any:
        return self._modules["0"].input_spatial_size(out_size)
