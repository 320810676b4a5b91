"""A convolution and the modules after it in one native call. Every microsecond here shows."""

from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as registry

from . import passes
from .conv import SparseConvolution, cast_for
from .core import SparseConvTensor
from .operators import Epilogue
from .wrappers import OnFeatures

# As they are now, since a later patch of a class wants its calls.
CONVOLVE = SparseConvolution.forward
NORMALISE = nn.BatchNorm1d.forward, nn.SyncBatchNorm.forward, OnFeatures.forward
RECTIFY = nn.ReLU.forward, OnFeatures.forward
NORMS = nn.BatchNorm1d, nn.SyncBatchNorm


def all_are_watched() -> Any:
    return (
        registry._global_forward_hooks
        or registry._global_forward_pre_hooks
        or registry._global_backward_hooks
        or registry._global_backward_pre_hooks
    )


def is_watched(module: nn.Module) -> Any:
    """Whether anyone could tell that it was not called."""
    own = module.__dict__
    has_hooks = own["_forward_hooks"] or own["_forward_pre_hooks"]
    return has_hooks or own["_backward_hooks"] or own["_backward_pre_hooks"] or "forward" in own


def is_plain_conv(module: Any) -> bool:
    return type(module).forward is CONVOLVE and not module.has_activation()


def norm_vectors(module: Any) -> tuple[Any, ...] | None:
    """The mean, variance, gain and offset of a batch norm that has the first two, and that no one watches."""
    if not isinstance(module, NORMS) or type(module).forward not in NORMALISE or is_watched(module):
        return None
    buffers, parameters = module._buffers, module._parameters
    try:
        vectors = buffers["running_mean"], buffers["running_var"], parameters["weight"], parameters["bias"]
    except KeyError:  # it is parametrised or sharded
        return None
    return None if vectors[0] is None or vectors[1] is None else vectors


def fixed_norm(module: Any) -> tuple[Any, ...] | None:
    vectors = norm_vectors(module)
    return vectors if vectors and not module.training else None


def training_norm(module: Any, rows: int) -> tuple[Any, ...] | None:
    """With its count of batches too. PyTorch is left all but the usual case."""
    vectors = norm_vectors(module)
    if not vectors or not module.training or rows < 2 or isinstance(module, nn.SyncBatchNorm):
        return None
    batches = module._buffers.get("num_batches_tracked")
    is_usual = module.track_running_stats and module.momentum is not None and batches is not None
    return (
        (*vectors, batches)
        if is_usual and vectors[0].is_contiguous() and vectors[1].is_contiguous()
        else None
    )


def is_relu(module: Any) -> bool:
    return isinstance(module, nn.ReLU) and type(module).forward in RECTIFY and not is_watched(module)


@torch.compiler.disable
def run_fused(conv: SparseConvolution, waiting: list[Any], x: SparseConvTensor) -> SparseConvTensor:
    """Takes what it can off the end of `waiting`, the modules that follow in reverse order."""
    link, y = conv.follow(x)
    is_inference = not torch.is_grad_enabled()
    vectors = None
    if waiting and not link.detour:
        vectors = fixed_norm(waiting[-1]) if is_inference else training_norm(waiting[-1], link.target_count)
    if link.detour or not (vectors or is_inference):
        y._features = conv.convolve(link, x._features)
        return y
    norm = waiting.pop() if vectors else None
    if relu := bool(waiting) and is_relu(waiting[-1]):
        waiting.pop()
    epilogue = Epilogue(vectors, norm.eps, norm.momentum, relu) if vectors and norm else Epilogue(relu=relu)
    weight, bias = conv.weight_and_bias()
    features = cast_for(weight, x._features)
    operator = conv.operator_for(link, features.dtype, weight, bias, epilogue)
    y._features = passes.apply(operator, link, features, weight, bias, *epilogue.vectors[2:4])
    return y
