"""A layer's settings and the addresses of its parameters, as the library takes them."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import constants, native

ELEMENTS = {torch.float32: native.FP32, torch.float16: native.FP16, torch.bfloat16: native.BF16}

# How many launches a layer guesses will share its map. More would favour sorted maps, whose building keeps
# the host busier than they save the GPU.
INFERENCE_LAUNCHES, TRAINING_LAUNCHES = 2, 4


def element_of(name: str, dtype: torch.dtype) -> int:
    element = ELEMENTS.get(dtype)
    if element is None:
        raise TypeError(f"{name} must be float32, float16 or bfloat16, not {dtype}")
    return element


def places_of(parameters: Sequence[Tensor | None]) -> list[Any]:
    """While these are equal, an operator reads the same parameters, whatever their values have become."""
    return [
        None if values is None else (values.data_ptr(), values.dtype, values.numel(), values.is_contiguous())
        for values in parameters
    ]


class Epilogue(NamedTuple):
    """What a convolution takes over from the modules after it."""

    vectors: Sequence[Tensor | None] = ()  # of a batch norm, as for Operator.set_norm
    epsilon: float = 0
    momentum: float = 0
    relu: bool = False


class Operator:
    """It does not keep its parameters alive: whoever runs it holds them."""

    def __init__(
        self,
        op: int,
        dtype: torch.dtype,
        device: torch.device,
        channels: tuple[int, int, int],
        latest_kernels: dict[str, bytes],
    ) -> None:
        """`channels` are those in and out, and the groups."""
        precision = element_of("the features", dtype)
        if (
            op == native.CONV
            and precision == native.FP32
            and constants.SPCONV_ALLOW_TF32
            and device.type == "cuda"
        ):
            precision = native.TF32
        self.native = native.Operator(op, precision, *channels)
        self.native.has_backward = trains = torch.is_grad_enabled()
        self.native.launches = TRAINING_LAUNCHES if trains else INFERENCE_LAUNCHES
        self.device = device
        self.channels_in, self.channels_out, _ = channels
        self.takes_maxima = op in (native.MAX_POOL, native.GLOBAL_MAX_POOL)
        self.trains_norm = False
        self.latest_kernels = latest_kernels
        self.copies: list[Tensor] = []  # of parameters that are not contiguous
        self._weight_place = places_of([None])

    def set_weights(self, weight: Tensor, order: int, bias: Tensor | None) -> None:
        parameters = self.native.parameters
        parameters.weights, parameters.order = self._parameter("the weight", weight), order
        parameters.bias = self._vector("the bias", bias)
        self._weight_place = places_of([weight])

    def set_norm(self, vectors: Sequence[Any], epsilon: float, momentum: float) -> None:
        """From the mean, variance, gain and offset and, if it trains, its count of batches."""
        parameters = [self._vector("the batch norm", vector) for vector in vectors[:4]]
        self.native.parameters.norm = native.BatchNorm(*parameters, epsilon)
        for batches in vectors[4:]:
            if batches.dtype != torch.int64 or batches.numel() != 1 or batches.device != self.device:
                raise ValueError("num_batches_tracked must be one int64 on the features' device")
            self.native.batches, self.native.momentum = batches.data_ptr(), momentum
            self.trains_norm = True

    def reading(self, weight: Tensor | None) -> "Operator":
        """For the backward pass: checkpointing and sharding bring a weight back at another address."""
        if weight is None or places_of([weight]) == self._weight_place:
            return self
        if weight.numel() != self._weight_place[0][2]:
            raise RuntimeError("the weight has changed its size since the forward pass")
        other = copy.copy(self)
        other.native, other.copies = native.Operator.from_buffer_copy(self.native), []
        other.set_weights(weight, self.native.parameters.order, None)
        return other

    def _vector(self, name: str, values: Tensor | None) -> native.Parameter:
        if values is None:
            return native.Parameter()
        if values.shape != (self.channels_out,):
            raise ValueError(f"{name} has the shape {list(values.shape)}, not [{self.channels_out}]")
        return self._parameter(name, values)

    def _parameter(self, name: str, values: Tensor) -> native.Parameter:
        if values.device != self.device:
            raise ValueError(f"{name} is on {values.device}, and the features are not")
        if not values.is_contiguous():
            values = values.detach().contiguous()
            self.copies.append(values)
        return native.Parameter(values.data_ptr(), element_of(name, values.dtype))


class LatestOperator:
    """Spares a layer the checks of its parameters. A copy or a pickle of it is empty."""

    def __init__(self) -> None:
        self.entry: tuple[Any, Any] = None, None  # what it was made from, and the operator

    def __reduce__(self) -> tuple[Any, ...]:
        return LatestOperator, ()
