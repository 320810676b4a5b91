"""What a traced block calls."""

import ctypes
import functools
import operator
import struct
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .. import constants, native, passes
from ..conv import SparseConvolution, autocast_dtype
from ..core import SparseConvTensor
from ..fusion import fixed_norm
from ..operators import ELEMENTS, Epilogue, Operator
from ..rows import Link


def with_rows(x: SparseConvTensor) -> SparseConvTensor:
    """So that the branches of a block share them."""
    y = x.shadow_copy()
    y._rows, y._indices = x.rows(), None
    return y


class Step:
    """relu(norm(conv(features)) + residual), where all but the convolution is optional."""

    def __init__(self, conv: SparseConvolution) -> None:
        self.conv = conv
        self.norm: nn.Module | None = None
        self.add: Callable[[Tensor, Any], Tensor] = operator.add
        self.relu = False
        self.launches = 1  # that share its map

    @functools.cached_property
    def parameters(self) -> tuple[Tensor, Tensor | None]:
        """Not read before the first run: while a block is traced, they are proxies."""
        return self.conv.weight_and_bias()

    def operator(self, dtype: torch.dtype, device: torch.device) -> Operator:
        epilogue = Epilogue(fixed_norm(self.norm) or (), self.norm.eps if self.norm else 0, relu=self.relu)
        operator = self.conv.make_operator(dtype, device, *self.parameters, epilogue)
        operator.native.launches = self.launches
        return operator

    def run(self, link: Link, features: Tensor, *residual: Any) -> Tensor:
        """A kernel at a time, for arguments that a Chain does not take."""
        values = self.conv.convolve(link, features)
        if self.norm:
            values = self.norm(values)
        if residual:
            values = self.add(values, *residual)
        return values.relu_() if self.relu else values


class Packed:
    """A chain's steps in one dtype. The library keeps their weights packed for as long as this lives."""

    _close = native.close_kept_weights  # the module's names may be gone at exit

    def __init__(self, chain: "Chain", dtype: torch.dtype, device: torch.device) -> None:
        self._kept: list[int] = []
        self._operators = [step.operator(dtype, device) for step in chain.steps]
        self.native = (native.Step * len(chain.steps))()
        for index, (one, (link, source, *residual)) in enumerate(
            zip(self._operators, chain.reads, strict=True)
        ):
            self._kept.append(native.open_kept_weights())
            one.native.kept = self._kept[-1]
            own = chain.input_count + index
            last = max((place for place, reads in enumerate(chain.reads) if own in reads[1:]), default=-1)
            self.native[index] = native.Step(
                ctypes.pointer(one.native), link, source, *(residual or [-1]), last
            )

    def __del__(self) -> None:
        for kept in self._kept:
            self._close(kept)


class Chain:
    """Steps with nothing between them, in one native call that builds all their maps first.

    Values are numbered: the inputs, and then each step's output. A step reads a link, a value, and perhaps a
    residual.
    """

    def __init__(
        self, steps: list[Step], reads: list[list[int]], input_count: int, wanted: list[int]
    ) -> None:
        self.steps, self.reads, self.input_count, self.wanted = steps, reads, input_count, wanted
        self._records = [step.conv.latest_kernels for step in steps]
        self._added = [(read[2], read[0]) for read in reads if len(read) == 3 and read[2] < input_count]
        self._values = struct.Struct("Pq" * (input_count + len(steps)))
        self._packed: dict[tuple[Any, ...], Packed | None] = {}

    def run(self, links: list[Link], inputs: list[Any]) -> list[Tensor]:
        cloud = links[0].cloud
        if any(link.detour or link.cloud is not cloud for link in links) or {*map(type, inputs)} != {Tensor}:
            return self._run_apart(links, inputs)
        cast = autocast_dtype(inputs[0])
        kinds = [(values.dtype, values.device, values.shape[1:]) for values in inputs]
        key = cast, cloud.device, constants.SPCONV_ALLOW_TF32, *kinds
        if key not in self._packed:
            self._packed = {key: self._pack(cast, cloud.device, kinds)}
        packed = self._packed.get(key)
        if packed is None or any(
            len(inputs[value]) != links[link].target_count for value, link in self._added
        ):
            return self._run_apart(links, inputs)

        held = [passes.aligned(values.to(cast) if cast else values) for values in inputs]
        table = [number for values in held for number in (values.data_ptr(), values.shape[0])]
        table += [0, 0] * len(self.steps)
        outputs = []
        for number in self.wanted:
            index = number - self.input_count
            rows = links[self.reads[index][0]].target_count
            outputs.append(held[0].new_empty(rows, self.steps[index].conv.out_channels))
            table[2 * number] = outputs[-1].data_ptr()
        kernels = cloud.call(
            native.run_steps,
            packed.native,
            len(self.steps),
            b"".join([link.native for link in links]),
            self._values.pack(*table),
            self.input_count,
            torch.are_deterministic_algorithms_enabled(),
        )
        for record, kernel in zip(self._records, kernels.splitlines(), strict=True):
            record["forward"] = kernel
        return outputs

    def _pack(self, cast: torch.dtype | None, device: torch.device, kinds: list[Any]) -> Packed | None:
        """None unless every value has the channels that its readers need, and no sum changes a dtype."""
        dtype = cast or kinds[0][0]
        values = kinds + [(dtype, device, (step.conv.out_channels,)) for step in self.steps]
        for step, (_, source, *residual) in zip(self.steps, self.reads, strict=True):
            given, *place = values[source]
            if place != [device, (step.conv.in_channels,)] or (
                not cast and {given, step.parameters[0].dtype} != {dtype}
            ):
                return None
            if given not in ELEMENTS or (
                residual and values[residual[0]] != (dtype, device, (step.conv.out_channels,))
            ):
                return None
        return Packed(self, dtype, device)

    def _run_apart(self, links: list[Link], inputs: list[Any]) -> list[Tensor]:
        values = [*inputs]
        for step, (link, *read) in zip(self.steps, self.reads, strict=True):
            values.append(step.run(links[link], *(values[number] for number in read)))
        return [values[number] for number in self.wanted]
