"""The containers."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from . import fusion
from .conv import SparseConvolution
from .core import SparseConvTensor
from .layer import SparseModule
from .wrappers import OnFeatures, SparseBatchNorm, SparseIdentity, SparseReLU, SparseSyncBatchNorm

__all__ = [
    "RemoveGrid",
    "SparseBatchNorm",
    "SparseIdentity",
    "SparseModule",
    "SparseReLU",
    "SparseSequential",
    "SparseSyncBatchNorm",
    "ToDense",
    "assign_name_for_sparse_modules",
    "is_sparse_conv",
    "is_spconv_module",
]


def is_spconv_module(module: object) -> bool:
    return isinstance(module, (SparseModule, OnFeatures))


def is_sparse_conv(module: object) -> bool:
    return isinstance(module, SparseConvolution)


def assign_name_for_sparse_modules(module: nn.Module) -> None:
    for name, member in module.named_modules():
        if isinstance(member, SparseModule):
            member._sparse_unique_name = name


class SparseSequential(SparseModule):
    """Runs a convolution, a batch norm and a ReLU in one call, unless a hook could tell."""

    def __init__(self, *args: Any, **kwargs: nn.Module) -> None:
        super().__init__()
        is_named = len(args) == 1 and isinstance(args[0], OrderedDict)
        for name, module in args[0].items() if is_named else enumerate(args):
            self.add(module, str(name))
        for name, module in kwargs.items():
            self.add(module, name)

    def add(self, module: nn.Module, name: str | None = None) -> None:
        name = str(len(self)) if name is None else name
        if name in self._modules:
            raise ValueError(f"the container has a module named {name!r} already")
        self.add_module(name, module)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def __getitem__(self, idx: int) -> Any:
        return list(self)[idx]

    def forward(self, input: Any) -> Any:
        may_fuse = not fusion.all_are_watched()
        waiting = list(reversed(self._modules.values()))
        while waiting:
            module = waiting.pop()
            if may_fuse and type(input) is SparseConvTensor and not fusion.is_watched(module):
                if type(module) is SparseSequential:
                    waiting += reversed(module._modules.values())
                    continue
                if fusion.is_plain_conv(module):
                    input = fusion.run_fused(module, waiting, input)
                    continue
            if isinstance(input, SparseConvTensor) and not is_spconv_module(module):
                input = input.replace_feature(module(input._features))
            else:
                input = module(input)
        return input


class ToDense(SparseModule):
    def forward(self, x: SparseConvTensor) -> Tensor:
        return x.dense()


class RemoveGrid(SparseModule):
    def forward(self, x: SparseConvTensor) -> SparseConvTensor:
        x.grid = None
        return x
