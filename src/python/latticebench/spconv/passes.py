"""A layer's forward and backward pass, in one native call each."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import native
from .rows import Link

ELEMENTS = {torch.float32: native.FP32, torch.float16: native.FP16, torch.bfloat16: native.BF16}
ABSENT = native.Parameter()


class Task(NamedTuple):
    """A layer without its edges and its parameters."""

    op: int
    dtype: int
    channels_in: int
    channels_out: int
    groups: int
    order: int
    latest_kernels: dict[str, bytes]


def element_of(name: str, dtype: torch.dtype) -> int:
    element = ELEMENTS.get(dtype)
    if element is None:
        raise TypeError(f"{name} must be float32, float16 or bfloat16, not {dtype}")
    return element


def aligned(values: Tensor) -> Tensor:
    if values.is_contiguous() and values.data_ptr() % 16 == 0:
        return values
    return values.clone(memory_format=torch.contiguous_format)


def require_features(features: Tensor, rows: int, channels: int, link: Link) -> None:
    if features.shape != (rows, channels):
        raise ValueError(
            f"the features must be [{rows}, {channels}], for the indices and the layer's channels, "
            f"not {list(features.shape)}"
        )
    if features.device != link.cloud.device:
        raise ValueError(f"the features are on {features.device}, and the indices are not")


class Operator:
    """The native form of a task and its parameters, which it keeps alive."""

    def __init__(
        self,
        task: Task,
        device: torch.device,
        weight: Tensor | None = None,
        bias: Tensor | None = None,
        norm: Any = None,
        relu: bool = False,
    ) -> None:
        self.task = task
        self.device = device
        self._held: list[Tensor] = []
        self.native = native.Operator(*task[:5], relu)
        if weight is None:
            return
        parameters = self.native.parameters
        parameters.weights = self._parameter("the weight", weight)
        parameters.order = task.order
        if bias is not None:
            parameters.bias = self._vector("the bias", bias)
        if norm is not None:
            vectors = norm.running_mean, norm.running_var, norm.weight, norm.bias
            parameters.norm = native.BatchNorm(
                *[ABSENT if vector is None else self._vector("the batch norm", vector) for vector in vectors],
                norm.eps,
            )

    def _vector(self, name: str, values: Tensor) -> native.Parameter:
        if values.shape != (self.task.channels_out,):
            raise ValueError(f"{name} has the shape {list(values.shape)}, not [{self.task.channels_out}]")
        return self._parameter(name, values)

    def _parameter(self, name: str, values: Tensor) -> native.Parameter:
        values = values.contiguous()
        if values.device != self.device:
            raise ValueError(f"{name} is on {values.device}, and the features are not")
        self._held.append(values)
        return native.Parameter(values.data_ptr(), element_of(name, values.dtype))

    def run(self, link: Link, features: Tensor, residual: Tensor | None = None) -> Tensor:
        """Both tensors are checked and aligned already."""
        output = features.new_empty((link.target_count, self.task.channels_out))
        self.task.latest_kernels["forward"] = link.cloud.call(
            native.forward,
            link.native,
            self.native,
            features.data_ptr(),
            None if residual is None else residual.data_ptr(),
            output.data_ptr(),
            torch.are_deterministic_algorithms_enabled(),
        )
        return output


def address_of(values: Tensor | None) -> int | None:
    return None if values is None else values.data_ptr()


class Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor | None, bias: Tensor | None, task: Task, link: Link
    ) -> Tensor:
        output = Operator(task, link.cloud.device, weight, bias).run(link, features)
        # A ReLU may follow in place, and the maxima must outlast it.
        maxima = output.clone() if task.op in (native.MAX_POOL, native.GLOBAL_MAX_POOL) else None
        reads_features = maxima is not None or any(ctx.needs_input_grad[1:3])
        ctx.save_for_backward(features if reads_features else None, weight, bias, maxima)
        ctx.task, ctx.way_back = task, link.way_back()
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, bias, maxima = ctx.saved_tensors
        task, way_back = ctx.task, ctx.way_back
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            del ctx.way_back  # as with saved tensors: a loss that is kept must not keep the maps
        link = way_back.link
        grad_output = aligned(grad_output)
        features, maxima = (None if saved is None else aligned(saved) for saved in (features, maxima))
        wants_features, wants_weight, wants_bias = ctx.needs_input_grad[:3]
        grad_features = grad_weight = grad_bias = None
        if wants_features:
            grad_features = grad_output.new_empty((link.source_count, task.channels_in))
        if wants_weight or wants_bias:
            grad_weight = grad_output.new_empty(weight.shape, dtype=torch.float32)
        if wants_bias:
            grad_bias = grad_output.new_empty(task.channels_out, dtype=torch.float32)
        operator = Operator(task, link.cloud.device, weight, bias)
        arrays = features, maxima, grad_output, grad_features, grad_weight, grad_bias
        kernels = way_back.cloud.call(
            native.backward,
            link.native,
            operator.native,
            native.Gradients(*map(address_of, arrays)),
            torch.are_deterministic_algorithms_enabled(),
        )
        task.latest_kernels["dgrad"], task.latest_kernels["wgrad"] = kernels.split(b"\n")
        return grad_features, grad_weight if wants_weight else None, grad_bias, None, None


def needs_gradient(*values: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(value is not None and value.requires_grad for value in values)


def apply(
    task: Task, link: Link, features: Tensor, weight: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    """On the link's own rows, with autograd."""
    require_features(features, link.source_count, task.channels_in, link)
    if needs_gradient(features, weight, bias):
        return Differentiable.apply(aligned(features), weight, bias, task, link)
    return Operator(task, link.cloud.device, weight, bias).run(link, aligned(features))


def apply_to_cells(
    task: Task, link: Link, features: Tensor, weight: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    """The same where coordinates may repeat: a cell is read from its first row, and written to all."""
    source, target, _ = link.detour or (None, None, None)
    if source:
        require_features(features, len(source.cells), task.channels_in, link)
        features = features.index_select(0, source.first_rows)
    output = apply(task, link, features, weight, bias)
    return output.index_select(0, target.cells) if target else output
