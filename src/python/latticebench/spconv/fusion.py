"""A convolution and the modules after it as one kernel, in inference."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules import module as registry

from .conv import SparseConvolution, cast_for
from .core import SparseConvTensor
from .passes import Operator, aligned, require_features
from .rows import Link
from .wrappers import OnFeatures

# As they are now, since a later patch of a class wants its calls.
CONVOLVE = SparseConvolution.forward
NORMALISE = nn.BatchNorm1d.forward, nn.SyncBatchNorm.forward, OnFeatures.forward
RECTIFY = nn.ReLU.forward, OnFeatures.forward


def all_are_watched() -> bool:
    return bool(registry._global_forward_hooks or registry._global_forward_pre_hooks)


def is_watched(module: nn.Module) -> bool:
    """Whether anyone could tell that it was not called."""
    return bool(module._forward_hooks or module._forward_pre_hooks) or "forward" in module.__dict__


def is_plain_conv(module: Any) -> bool:
    return getattr(type(module), "forward", None) is CONVOLVE and not module.has_activation()


def is_fixed_norm(module: Any) -> bool:
    return (
        isinstance(module, nn.BatchNorm1d | nn.SyncBatchNorm)
        and type(module).forward in NORMALISE
        and not module.training
        and module.track_running_stats
        and module.running_var is not None
        and not is_watched(module)
    )


def is_relu(module: Any) -> bool:
    return isinstance(module, nn.ReLU) and type(module).forward in RECTIFY and not is_watched(module)


class Fused:
    """relu(norm(conv(features)) + residual), where each step but the first is optional."""

    def __init__(self, conv: SparseConvolution, norm: nn.Module | None = None, relu: bool = False) -> None:
        self.conv = conv
        self.norm = norm
        self.relu = relu
        self.add: Callable[[Tensor, Any], Tensor] = operator.add

    @functools.cached_property
    def weight(self) -> Tensor:
        """Not read before the first run: while a block is traced, it is a proxy."""
        return self.conv.weight

    def operator(self, dtype: torch.dtype, device: torch.device) -> Operator:
        task = self.conv.task_for(self.weight, dtype)
        return Operator(task, device, self.weight, self.conv.bias, self.norm, self.relu)

    def run(self, link: Link, features: Tensor, *residual: Any) -> Tensor:
        features = cast_for(self.weight, features)
        if link.detour or (residual and not self._takes(residual[0], link, features)):
            return self._run_apart(link, features, *residual)
        require_features(features, link.source_count, self.conv.in_channels, link)
        return self.operator(features.dtype, link.cloud.device).run(
            link, aligned(features), *map(aligned, residual)
        )

    def _takes(self, residual: Any, link: Link, features: Tensor) -> bool:
        return (
            type(residual) is Tensor
            and residual.shape == (link.target_count, self.conv.out_channels)
            and residual.dtype == features.dtype
            and residual.device == link.cloud.device
        )

    def _run_apart(self, link: Link, features: Tensor, *residual: Any) -> Tensor:
        values = self.conv.convolve(link, features)
        if self.norm is not None:
            values = self.norm(values)
        if residual:
            values = self.add(values, *residual)
        return values.relu_() if self.relu else values


@torch.compiler.disable
def run_fused(modules: Sequence[Any], x: SparseConvTensor) -> tuple[SparseConvTensor, int]:
    """Runs the plain convolution that comes first with what it can take of the rest, and counts them."""
    conv, *rest = modules
    norm = rest.pop(0) if rest and is_fixed_norm(rest[0]) else None
    relu = bool(rest) and is_relu(rest[0])
    link, y = conv.follow(x)
    y._features = Fused(conv, norm, relu).run(link, x._features)
    return y, 1 + (norm is not None) + relu
