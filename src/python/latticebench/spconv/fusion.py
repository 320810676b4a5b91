"""A convolution and the modules after it as one kernel, in inference. Every microsecond here shows."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules import module as registry

from . import passes
from .conv import SparseConvolution, cast_for
from .core import SparseConvTensor
from .wrappers import OnFeatures

# As they are now, since a later patch of a class wants its calls.
CONVOLVE = SparseConvolution.forward
NORMALISE = nn.BatchNorm1d.forward, nn.SyncBatchNorm.forward, OnFeatures.forward
RECTIFY = nn.ReLU.forward, OnFeatures.forward
NORMS = nn.BatchNorm1d, nn.SyncBatchNorm


def all_are_watched() -> bool:
    return bool(registry._global_forward_hooks or registry._global_forward_pre_hooks)


def is_watched(module: nn.Module) -> Any:
    """Whether anyone could tell that it was not called."""
    own = module.__dict__
    return own["_forward_hooks"] or own["_forward_pre_hooks"] or "forward" in own


def is_plain_conv(module: Any) -> bool:
    return type(module).forward is CONVOLVE and not module.has_activation()


def norm_vectors(module: Any) -> Sequence[Tensor | None] | None:
    """The mean, variance, gain and offset of a batch norm that uses them, and that no one watches."""
    if not isinstance(module, NORMS) or type(module).forward not in NORMALISE or is_watched(module):
        return None
    own = module.__dict__
    buffers, parameters = own["_buffers"], own["_parameters"]
    try:
        vectors = buffers["running_mean"], buffers["running_var"], parameters["weight"], parameters["bias"]
    except KeyError:  # it is parametrised or sharded
        return None
    return None if own["training"] or vectors[0] is None or vectors[1] is None else vectors


def is_relu(module: Any) -> bool:
    return isinstance(module, nn.ReLU) and type(module).forward in RECTIFY and not is_watched(module)


@torch.compiler.disable
def run_fused(conv: SparseConvolution, waiting: list[Any], x: SparseConvTensor) -> SparseConvTensor:
    """Takes what it can off the end of `waiting`, the modules that follow in reverse order."""
    link, y = conv.follow(x)
    if link.detour:
        y._features = conv.convolve(link, x._features)
        return y
    vectors = norm_vectors(waiting[-1]) if waiting else None
    epsilon = waiting.pop().eps if vectors else 0
    if relu := bool(waiting) and is_relu(waiting[-1]):
        waiting.pop()
    parameters = conv.weight_and_bias()
    features = cast_for(parameters[0], x._features)
    operator = conv.operator_for(link, features.dtype, (*parameters, *(vectors or ())), epsilon, relu)
    y._features = passes.forward(operator, link, passes.checked(features, link.source_count, operator))
    return y
