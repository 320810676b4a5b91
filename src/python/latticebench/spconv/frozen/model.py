"""The frozen model, in which each block that could be traced runs its graph."""

import copy
import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from .. import fusion
from ..conv import SparseConvolution
from ..core import SparseConvTensor
from ..layer import NativeModule
from ..modules import SparseModule, SparseSequential
from .rewriting import rewrite
from .tracing import trace


def twin_of(module: nn.Module) -> Any:
    """Other modules on the same tensors, and the same record of kernels."""
    records = (layer.latest_kernels for layer in module.modules() if isinstance(layer, NativeModule))
    shared = itertools.chain(module.parameters(), module.buffers(), records)
    return copy.deepcopy(module, {id(value): value for value in shared})


def traced_forward(block: nn.Module) -> Callable[..., Any] | None:
    has_conv = any(isinstance(member, SparseConvolution) for member in block.modules())
    traced = has_conv and "forward" not in vars(block) and trace(twin_of(block))
    if not traced:
        return None
    graph, plain = rewrite(*traced).forward, block.forward

    def forward(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == 1 and not keywords and type(x := arguments[0]) is SparseConvTensor:
            return graph(x._features, x)
        return plain(*arguments, **keywords)

    return forward


def regrouped(block: SparseSequential) -> SparseSequential:
    """With each convolution and the row-wise modules after it together, to be traced without the rest."""
    groups: list[list[nn.Module]] = []
    for module in block:
        if groups and (fusion.fixed_norm(module) or fusion.is_relu(module)):
            groups[-1].append(module)
        else:
            groups.append([module])
    return SparseSequential(*(SparseSequential(*group) for group in groups))


def speed_up(model: nn.Module) -> None:
    """Inner blocks get graphs too: an outer one may be given something else than a sparse tensor."""
    forwards = {}
    for block in model.modules():
        if forward := traced_forward(block):
            forwards[block] = forward
        elif type(block).forward is SparseSequential.forward and "forward" not in vars(block):
            groups = regrouped(block)
            forwards |= {group: forward for group in groups if (forward := traced_forward(group))}
            forwards[block] = groups.forward
    for block, forward in forwards.items():
        block.forward = forward


class Frozen(SparseModule):
    """Shows no parameters, since a change to one would not reach its packed copy."""

    def __init__(self, snapshot: nn.Module) -> None:
        super().__init__()
        self.training = False
        self.__dict__["_snapshot"] = snapshot
        self._prepare()

    def _prepare(self) -> None:
        running = twin_of(self._snapshot)
        speed_up(running)
        self.__dict__["_running"] = running

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (self._snapshot,)

    def _apply(self, fn: Any, recurse: bool = True) -> "Frozen":
        self._snapshot._apply(fn)
        self._prepare()
        return self

    def extra_repr(self) -> str:
        return type(self._snapshot).__name__

    @torch.compiler.disable
    def forward(self, *arguments: Any, **keywords: Any) -> Any:
        with torch.no_grad():
            return (self._snapshot if fusion.all_are_watched() else self._running)(*arguments, **keywords)


def freeze(model: nn.Module) -> Frozen:
    """An inference module from a copy of the model as it is now. It takes the same arguments."""
    snapshot = copy.deepcopy(model).eval().requires_grad_(False)
    snapshot.zero_grad()
    return Frozen(snapshot)
