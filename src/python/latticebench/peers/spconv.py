"""Which layers spconv and spconv-triton have, and how they round."""

import importlib

import torch

from ..problem import Problem
from ..source import Kernel, Plan
from .peer import Peer, is_centred, is_narrow
from .spconv_kernels import PointwiseKernel, SpconvCpuKernel, SpconvGpuKernel, SpconvKernel
from .spconv_layout import grid_of, made_grid, why_outside_extent

MOST_TAPS = {"MaskImplicitGemm": 128, "MaskSplitImplicitGemm": 32}


def is_pointwise(problem: Problem) -> bool:
    """Such a layer is one torch.mm, with no map."""
    return problem.taps == 1 and problem.stride == (1, 1, 1)


class SpconvTriton(Peer):
    name, package, pip_name = "spconv-triton", "spconv_triton", "spconv-triton"
    summary = "spconv's interface on Triton kernels"
    algorithms = "MaskImplicitGemm Native"
    kernel = SpconvKernel

    def obstacle(self, problem: Problem, config: str) -> str:
        if problem.support in ("floor", "target"):
            return f"has no layer with support {problem.support}"
        if problem.support == "submanifold" and (problem.transposed or not is_centred(problem)):
            return "centres a submanifold layer, and transposes none"
        if problem.taps > MOST_TAPS.get(config, problem.taps):
            return f"{config} masks at most {MOST_TAPS[config]} taps"
        if is_pointwise(problem) and problem.support != "submanifold":
            return "keeps the rows of every 1x1x1 layer of stride 1"
        if problem.support == "inverse" and problem.pass_ == "one_shot":
            return "builds no map for an inverse layer"
        grids = (grid_of(problem), made_grid(problem))
        return why_outside_extent(problem) or max(grid.why_too_large(problem.batches) for grid in grids)

    def declare(self, problem: Problem, config: str, plan: Plan) -> None:
        plan.schedules = not is_pointwise(problem)
        plan.both_gradients = problem.is_backward and not is_pointwise(problem)
        if is_pointwise(problem) and is_narrow(problem) and problem.bias and not problem.is_backward:
            plan.roundings = ["running-total"]

    def kernel_for(self, problem: Problem, config: str) -> Kernel:
        return (
            PointwiseKernel(problem) if is_pointwise(problem) else self.kernel(self.package, problem, config)
        )


class Spconv(SpconvTriton):
    name, package, pip_name = "spconv", "spconv", "spconv-cu126 (or spconv, for the CPU)"
    summary = "spconv's own kernels"
    algorithms = "MaskImplicitGemm MaskSplitImplicitGemm Native"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.kernel = SpconvCpuKernel if device == "cpu" else SpconvGpuKernel
        if device == "cpu":
            self.algorithms = "Native"

    @classmethod
    def devices(cls) -> list[str]:
        is_for_cpu = importlib.import_module("spconv.cppconstants").CPU_ONLY_BUILD
        return ["cpu"] if is_for_cpu or not torch.cuda.is_available() else ["cpu", "cuda"]

    def dtypes(self) -> str:
        return "fp32" if self.device == "cpu" else "fp32 tf32 fp16"

    def declare(self, problem: Problem, config: str, plan: Plan) -> None:
        super().declare(problem, config, plan)
        if problem.dtype != "fp16" or is_pointwise(problem):
            return
        # Its tuner may pick a kernel that sums in fp16, whatever `fp32_accum` says.
        plan.accumulator_bits = 11
        if config != "MaskImplicitGemm" and problem.pass_ != "wgrad":
            plan.roundings = ["tap-partials", "running-total"]
