"""A layer's forward and backward pass, in one native call each."""

from typing import Any

import torch
from torch import Tensor, are_deterministic_algorithms_enabled
from torch.autograd.function import once_differentiable

from . import native
from .operators import Operator
from .rows import Link


def aligned(values: Tensor) -> Tensor:
    if values.is_contiguous() and not values.data_ptr() & 15:
        return values
    return values.clone(memory_format=torch.contiguous_format)


def checked(features: Tensor, rows: int, operator: Operator) -> Tensor:
    if features.shape != (rows, operator.channels_in):
        raise ValueError(
            f"the features must be [{rows}, {operator.channels_in}], for the indices and the layer's "
            f"channels, not {list(features.shape)}"
        )
    if features.device != operator.device:
        raise ValueError(f"the features are on {features.device}, and the indices are not")
    return aligned(features)


def forward(operator: Operator, link: Link, features: Tensor) -> Tensor:
    """The features are checked already."""
    output = features.new_empty(link.target_count, operator.channels_out)
    operator.latest_kernels["forward"] = link.cloud.call(
        native.forward,
        link.native,
        operator.native,
        features.data_ptr(),
        output.data_ptr(),
        are_deterministic_algorithms_enabled(),
    )
    return output


def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
    features, weight, maxima = ctx.saved_tensors
    operator, way_back = ctx.operator.reading(weight), ctx.way_back
    if not torch._C._autograd._get_current_graph_task_keep_graph():
        del ctx.way_back  # as with saved tensors: a loss that is kept must not keep the maps
    link = way_back.link
    wants_features, wants_weight, wants_bias, _, _ = ctx.needs_input_grad
    grad_features = grad_weight = grad_bias = None
    if wants_features:
        grad_features = grad_output.new_empty(link.source_count, operator.channels_in)
    if wants_weight or wants_bias:
        grad_weight = grad_output.new_empty(weight.shape, dtype=torch.float32)
    if wants_bias:
        grad_bias = grad_output.new_empty(operator.channels_out, dtype=torch.float32)
    arrays = [None if read is None else aligned(read) for read in (features, maxima, grad_output)]
    arrays += grad_features, grad_weight, grad_bias
    kernels = way_back.cloud().call(
        native.backward,
        link.native,
        operator.native,
        native.GRADIENTS.pack(*[0 if array is None else array.data_ptr() for array in arrays]),
        are_deterministic_algorithms_enabled(),
    )
    operator.latest_kernels["dgrad"], operator.latest_kernels["wgrad"] = kernels.split(b"\n")
    return grad_features, grad_weight if wants_weight else None, grad_bias, None, None


class SparseLayer(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor | None, bias: Tensor | None, operator: Operator, link: Link
    ) -> Tensor:
        output = forward(operator, link, features)
        # A ReLU may follow in place, and the maxima must outlast it.
        maxima = output.clone() if operator.takes_maxima else None
        reads_features = operator.takes_maxima or any(ctx.needs_input_grad[1:3])
        ctx.save_for_backward(features if reads_features else None, weight, maxima)
        ctx.operator, ctx.way_back = operator, link.way_back()
        return output

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        # The wrapper takes microseconds, and matters only under create_graph.
        return (once_differentiable(backward) if torch.is_grad_enabled() else backward)(ctx, grad_output)


def apply(
    operator: Operator, link: Link, features: Tensor, weight: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    """With autograd. Where coordinates repeat, a cell is read from its first row, and written to all."""
    source, target, _ = link.detour or (None, None, None)
    if source:
        features = checked(features, len(source.cells), operator).index_select(0, source.first_rows)
    features = checked(features, link.source_count, operator)
    if torch.is_grad_enabled():
        output = SparseLayer.apply(features, weight, bias, operator, link)
    else:
        output = forward(operator, link, features)
    return output.index_select(0, target.cells) if target else output
