"""A layer's forward and backward pass, in one native call each."""

from typing import Any

import torch
from torch import Tensor, are_deterministic_algorithms_enabled, float32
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


def forward(operator: Operator, link: Link, features: Tensor) -> tuple[Tensor, Any, Any]:
    """The output and, if a norm trains, its input and statistics. The features are checked already."""
    output = features.new_empty(link.target_count, operator.channels_out)
    sums = statistics = None
    if operator.trains_norm:
        sums, statistics = torch.empty_like(output), output.new_empty(4, operator.channels_out, dtype=float32)
    operator.latest_kernels["forward"] = link.cloud.call(
        native.forward,
        link.native,
        operator.native,
        features.data_ptr(),
        None if sums is None else sums.data_ptr(),
        None if statistics is None else statistics.data_ptr(),
        output.data_ptr(),
        are_deterministic_algorithms_enabled(),
    )
    return output, sums, statistics


def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
    weight, *saved = ctx.saved_tensors
    operator, way_back = ctx.operator.reading(weight), ctx.way_back
    if not torch._C._autograd._get_current_graph_task_keep_graph():
        del ctx.way_back  # as with saved tensors: a loss that is kept must not keep the maps
    link, new, wanted = way_back.link, grad_output.new_empty, ctx.needs_input_grad[2:]
    grad_features = new(link.source_count, operator.channels_in) if wanted[0] else None
    grad_weight = new(weight.shape, dtype=float32) if wanted[1] or wanted[2] else None
    grad_bias = new(operator.channels_out, dtype=float32) if wanted[2] else None
    grad_norm = new(2, operator.channels_out, dtype=float32) if operator.trains_norm else None
    arrays = [None if read is None else aligned(read) for read in (*saved, grad_output)]
    arrays += grad_features, grad_weight, grad_bias, grad_norm
    kernels = way_back.cloud().call(
        native.backward,
        link.native,
        operator.native,
        native.GRADIENTS.pack(*[0 if array is None else array.data_ptr() for array in arrays]),
        are_deterministic_algorithms_enabled(),
    )
    operator.latest_kernels["dgrad"], operator.latest_kernels["wgrad"] = kernels.split(b"\n")
    grad_offset, grad_gain = (None, None) if grad_norm is None else grad_norm.unbind()
    gradients = grad_features, grad_weight, grad_bias, grad_gain, grad_offset
    return None, None, *[one if is_wanted else None for one, is_wanted in zip(gradients, wanted, strict=True)]


class SparseLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operator: Operator, link: Link, features: Tensor, *parameters: Any) -> Tensor:
        """The parameters are the weight, the bias, and a norm's gain and offset."""
        output, sums, statistics = forward(operator, link, features)
        # A ReLU may follow in place, and the maxima must outlast it.
        maxima = output.clone() if operator.takes_maxima else None
        reads_features = operator.takes_maxima or any(ctx.needs_input_grad[3:5])
        ctx.save_for_backward(parameters[0], features if reads_features else None, maxima, sums, statistics)
        ctx.operator, ctx.way_back = operator, link.way_back()
        return output

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        # The wrapper takes microseconds, and matters only under create_graph.
        return (once_differentiable(backward) if torch.is_grad_enabled() else backward)(ctx, grad_output)


def apply(
    operator: Operator,
    link: Link,
    features: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    gain: Tensor | None = None,
    offset: Tensor | None = None,
) -> Tensor:
    """With autograd. Where coordinates repeat, a cell is read from its first row, and written to all."""
    source, target, _ = link.detour or (None, None, None)
    if source:
        features = checked(features, len(source.cells), operator).index_select(0, source.first_rows)
    features = checked(features, link.source_count, operator)
    if torch.is_grad_enabled():
        output = SparseLayer.apply(operator, link, features, weight, bias, gain, offset)
    else:
        output = forward(operator, link, features)[0]
    return output.index_select(0, target.cells) if target else output
