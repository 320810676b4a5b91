"""A sparse convolution as plain PyTorch writes it: for each tap a gather, a product and an index_add."""

import itertools
from typing import Any

import torch
from torch import Tensor

from ..arrays import Arrays
from ..problem import Problem
from ..source import Kernel, Plan
from .peer import GENERATED, Grid, Peer, bias_gradient, find_keys, is_narrow, products_in

Pairs = list[tuple[Tensor, Tensor]]  # each tap's input rows and output rows


def output_grid(problem: Problem) -> Grid:
    """Holds the output's rows, and every cell that an input row reaches."""
    (low, high), *given = problem.bounds
    ends = []
    for axis in range(3):
        stride, padding = problem.stride[axis], problem.padding[axis]
        offsets = (-padding, problem.dilation[axis] * (problem.kernel[axis] - 1) - padding, 0)
        reached = [
            cell * stride + offset if problem.transposed else (cell - offset) // stride
            for cell, offset in itertools.product((low[axis], high[axis]), offsets)
        ]
        ends.append(reached + [corner[axis] for corners in given for corner in corners])
    return Grid.between(tuple(map(min, ends)), tuple(map(max, ends)))


class PyTorchKernel(Kernel):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.grid = output_grid(problem)

    def prepare(self, arrays: Arrays) -> None:
        def row(batch: int, axes: tuple[int, ...]) -> Tensor:
            return torch.tensor([batch, *axes], device=arrays.device)

        problem = self.problem
        taps = torch.stack([row(0, tap) for tap in itertools.product(*map(range, problem.kernel))])
        self.offsets = (taps * row(0, problem.dilation) - row(0, problem.padding))[:, None]
        self.stride = row(1, problem.stride)
        self.ends = None
        if problem.extent:
            span = self.offsets[-1, 0] + self.offsets[0, 0]
            last = row(problem.batches, problem.extent) - 1
            self.ends = (
                last * self.stride + span if problem.transposed else (last - span) // self.stride
            ) + 1

    def generated_keys(self, coords: Tensor, reached: Tensor, exists: Tensor) -> Tensor:
        rows = coords // self.stride if self.problem.support == "floor" else reached[exists]
        if self.ends is not None:
            rows = rows[((rows >= 0) & (rows < self.ends)).all(1)]
        return self.grid.keys(rows).unique()

    def schedule(self, arrays: Arrays) -> Pairs:
        coords = arrays["coords_in"].long()
        if self.problem.transposed:
            reached = coords * self.stride + self.offsets
            exists = torch.ones(reached.shape[:2], dtype=torch.bool, device=coords.device)
        else:
            moved = coords - self.offsets
            reached, exists = moved // self.stride, (moved % self.stride == 0).all(2)
        if self.problem.support in GENERATED:
            keys = self.generated_keys(coords, reached, exists)
        else:
            keys = self.grid.keys(arrays["coords_out"])
        outputs, found = find_keys(keys, self.grid.keys(reached))
        found &= exists
        counts = found.sum(1).tolist()
        taps, inputs = found.nonzero(as_tuple=True)
        return list(zip(inputs.split(counts), outputs[taps, inputs].split(counts), strict=True))

    def launch(self, arrays: Arrays, schedule: Pairs, packed: None, bare: bool) -> Any:
        problem = self.problem
        features, weights, gradient = arrays["features"], arrays["weights"], arrays["grad_output"]
        with products_in(problem.dtype):
            if problem.pass_ == "wgrad":
                products = [features[inputs].T @ gradient[outputs] for inputs, outputs in schedule]
                return torch.stack(products), bias_gradient(problem, gradient)
            if problem.pass_ == "dgrad":
                total = gradient.new_zeros(problem.rows_in, problem.channels_in)
                for (inputs, outputs), matrix in zip(schedule, weights, strict=True):
                    total.index_add_(0, inputs, gradient.index_select(0, outputs) @ matrix.T)
                return total
            total = features.new_zeros(problem.rows_out, problem.channels_out)
            for (inputs, outputs), matrix in zip(schedule, weights, strict=True):
                total.index_add_(0, outputs, features.index_select(0, inputs) @ matrix)
            return total.add_(arrays["bias"]) if problem.bias else total

    def outputs(self, returned: Any) -> Any:
        return (returned[0].float(), returned[1]) if self.problem.pass_ == "wgrad" else returned


class PyTorch(Peer):
    name, package, pip_name = "pytorch", "torch", "torch"
    summary = "plain PyTorch: a gather, a product and an index_add for each tap"
    algorithms = "index_add"

    @classmethod
    def devices(cls) -> list[str]:
        return ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]

    def version(self) -> str:
        return str(torch.__version__)

    def dtypes(self) -> str:
        return "fp32 fp16 bf16" if self.device == "cpu" else super().dtypes()

    def obstacle(self, problem: Problem, config: str) -> str:
        return output_grid(problem).why_too_large(problem.batches)

    def declare(self, problem: Problem, config: str, plan: Plan) -> None:
        plan.schedule_name = config
        if is_narrow(problem) and problem.pass_ != "wgrad":
            plan.roundings = ["tap-partials", "running-total"]

    def kernel_for(self, problem: Problem, config: str) -> Kernel:
        return PyTorchKernel(problem)
