"""What the adapters of all peers share."""

import functools
import importlib.metadata
import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from ..problem import Axes, Problem
from ..source import Description, Plan, Source, unhandled_settings

DTYPES = {"fp32": torch.float32, "tf32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
GENERATED = ("cover", "floor", "generate")

# It reads the file list of every installed distribution.
distributions = functools.cache(importlib.metadata.packages_distributions)


class Peer(Source):
    name: ClassVar[str]
    package: ClassVar[str]
    pip_name: ClassVar[str]
    summary: ClassVar[str]
    algorithms: str
    ops = "conv conv_transposed"

    def __init__(self, device: str) -> None:
        self.device = device

    @classmethod
    def devices(cls) -> list[str]:
        return ["cuda"]

    def dtypes(self) -> str:
        return "fp32 tf32 fp16 bf16"

    def version(self) -> str:
        # spconv's distributions are named after their CUDA version.
        names = distributions().get(self.package)
        return importlib.metadata.version(names[0]) if names else "(unknown version)"

    @abstractmethod
    def obstacle(self, problem: Problem, config: str) -> str:
        """Why the library has no such layer; empty if it has."""

    def declare(self, problem: Problem, config: str, plan: Plan) -> None:
        """Adds the library's own roundings and habits."""

    def describe(self) -> Description:
        return Description(
            self.name,
            self.summary,
            self.device,
            self.ops,
            "forward dgrad wgrad one_shot",
            self.dtypes(),
            self.algorithms,
            f"{self.name} {self.version()}",
        )

    def plan_for(self, problem: Problem, config: str) -> Plan | str:
        if not problem.rows_in or not problem.rows_out:
            return "is not compared on no rows"
        if reason := unhandled_settings(problem, {"bias"}) or self.obstacle(problem, config):
            return reason
        plan = Plan(
            maps=["coords_in"],
            # They all give a weight gradient in the weights' dtype.
            roundings=["weight-gradient"] if is_narrow(problem) else [],
            synchronises=True,
            schedules=True,
            schedule_synchronises=True,
            schedule_name=f"{config} {'training' if problem.is_backward else 'inference'}",
        )
        self.declare(problem, config, plan)
        return plan


def is_narrow(problem: Problem) -> bool:
    return DTYPES[problem.dtype] != torch.float32


def is_centred(problem: Problem) -> bool:
    return problem.padding == tuple(
        d * (k // 2) for k, d in zip(problem.kernel, problem.dilation, strict=True)
    )


@contextmanager
def products_in(dtype: str) -> Iterator[None]:
    """Has torch.mm multiply in that dtype and sum in fp32."""
    flags = {
        "allow_tf32": dtype == "tf32",
        "allow_fp16_reduced_precision_reduction": False,
        "allow_bf16_reduced_precision_reduction": False,
    }
    before = {name: getattr(torch.backends.cuda.matmul, name) for name in flags}
    try:
        for name, value in flags.items():
            setattr(torch.backends.cuda.matmul, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(torch.backends.cuda.matmul, name, value)


def weights_for_peer(weights: Tensor, kernel: Axes) -> Tensor:
    """From [taps, in, out] to [out, *kernel, in], as spconv and FlexGEMM keep them."""
    return weights.permute(2, 0, 1).unflatten(1, kernel).contiguous()


def weights_from_peer(weights: Tensor) -> Tensor:
    return weights.flatten(1, -2).permute(1, 2, 0).float()


def spare_operands(problem: Problem) -> tuple[Tensor, Tensor]:
    """Features and weights for a backward pass that computes both gradients, and so reads both."""
    like: dict[str, Any] = {"dtype": DTYPES[problem.dtype], "device": problem.device}
    features = torch.randn(problem.rows_in, problem.channels_in, **like)
    return features, torch.randn(problem.channels_out, *problem.kernel, problem.channels_in, **like)


def bias_gradient(problem: Problem, gradient: Tensor) -> Tensor | None:
    return gradient.sum(0, dtype=torch.float32) if problem.bias and problem.pass_ == "wgrad" else None


@dataclass(frozen=True)
class Grid:
    """A box of cells for each batch item."""

    lowest: tuple[int, ...]
    shape: tuple[int, ...]

    @staticmethod
    def between(lowest: tuple[int, ...], highest: tuple[int, ...]) -> "Grid":
        return Grid(lowest, tuple(high - low + 1 for low, high in zip(lowest, highest, strict=True)))

    def why_too_large(self, batches: int) -> str:
        fits = max(self.shape) < 2**31 and batches * math.prod(self.shape) < 2**62
        return "" if fits else "numbers the cells of a box, and these rows lie too far apart"

    def shifted(self, coords: Tensor) -> Tensor:
        """With the box's corner at 0."""
        return (coords.long() - torch.tensor([0, *self.lowest], device=coords.device)).int()

    def keys(self, coords: Tensor) -> Tensor:
        """In the rows' ascending order."""
        keys = coords[..., 0].long()
        for axis, (low, size) in enumerate(zip(self.lowest, self.shape, strict=True), 1):
            keys = keys * size + (coords[..., axis].long() - low)
        return keys


def find_keys(known: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The place of each wanted key among the known ones, and whether it is there at all."""
    ascending, order = known.sort()
    places = torch.searchsorted(ascending, wanted).clamp_(max=len(known) - 1)
    return order[places], ascending[places] == wanted
