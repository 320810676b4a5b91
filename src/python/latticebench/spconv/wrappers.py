"""PyTorch's row-wise modules, for a sparse tensor or a dense one."""

from typing import Any

from torch import nn

from .core import SparseConvTensor


class OnFeatures:
    def forward(self, input: Any) -> Any:
        dense = super().forward  # type: ignore[misc]
        return (
            input.replace_feature(dense(input.features))
            if isinstance(input, SparseConvTensor)
            else dense(input)
        )


class SparseBatchNorm(OnFeatures, nn.BatchNorm1d):
    pass


class SparseSyncBatchNorm(OnFeatures, nn.SyncBatchNorm):
    pass


class SparseReLU(OnFeatures, nn.ReLU):
    pass


class SparseIdentity(OnFeatures, nn.Identity):
    pass
