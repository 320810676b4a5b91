"""FlexGEMM's submanifold convolution, by the three steps of its autograd function."""

import importlib
from typing import Any

import torch

from ..arrays import Arrays
from ..problem import Problem
from ..source import Kernel, Plan
from .peer import (
    Grid,
    Peer,
    bias_gradient,
    is_centred,
    is_narrow,
    spare_operands,
    weights_for_peer,
    weights_from_peer,
)


class FlexGemmKernel(Kernel):
    def __init__(self, problem: Problem, algorithm: str) -> None:
        self.problem, self.algorithm = problem, algorithm
        self.library = importlib.import_module("flex_gemm.ops.spconv")
        self.settings: Any = importlib.import_module("flex_gemm.kernels.triton.spconv.config")

    def function(self) -> Any:
        """Both choices are global there."""
        self.library.set_algorithm(self.algorithm)
        self.settings.allow_tf32 = self.problem.dtype == "tf32"
        return self.library.SubMConv3dFunction

    def prepare(self, arrays: Arrays) -> None:
        problem = self.problem
        grid = Grid.between(*problem.bounds[0])
        self.coords = grid.shifted(arrays["coords_in"])
        self.shape = torch.Size([problem.batches, problem.channels_in, *grid.shape])
        if problem.is_backward:
            self.spare_features, self.spare_weights = spare_operands(problem)

    def schedule(self, arrays: Arrays) -> Any:
        problem = self.problem
        return self.function()._compute_neighbor_cache(
            self.coords, self.shape, problem.kernel, problem.dilation, problem.is_backward
        )

    def pack(self, arrays: Arrays) -> Any:
        if self.problem.pass_ == "wgrad":
            return self.spare_weights
        return weights_for_peer(arrays["weights"], self.problem.kernel)

    def launch(self, arrays: Arrays, schedule: Any, packed: Any, bare: bool) -> Any:
        if not self.problem.is_backward:
            forward = self.function()._sparse_submanifold_conv_forward
            return forward(arrays["features"], schedule, packed, arrays["bias"])
        gradient = arrays["grad_output"]
        features = arrays["features"] if self.problem.pass_ == "wgrad" else self.spare_features
        # It computes the gradients of the operands that require one, and fails without that of the weights.
        features, weights = features.detach().requires_grad_(), packed.detach().requires_grad_()
        with torch.no_grad():
            both = self.function()._sparse_submanifold_conv_backward(gradient, features, schedule, weights)
        return both[0] if self.problem.pass_ == "dgrad" else (both[1], bias_gradient(self.problem, gradient))

    def outputs(self, returned: Any) -> Any:
        return (weights_from_peer(returned[0]), returned[1]) if self.problem.pass_ == "wgrad" else returned


class FlexGemm(Peer):
    name, package = "flexgemm", "flex_gemm"
    pip_name = "flex_gemm, from a clone of JeffreyXiang/FlexGEMM"
    summary = "FlexGEMM's Triton kernels"
    algorithms = "masked_implicit_gemm_splitk masked_implicit_gemm implicit_gemm_splitk implicit_gemm"
    ops = "conv"

    def obstacle(self, problem: Problem, config: str) -> str:
        if problem.support != "submanifold" or not is_centred(problem):
            return "is compared on centred submanifold layers only"
        if config.startswith("masked") and problem.taps > 32:
            return "masks at most 32 taps"
        return Grid.between(*problem.bounds[0]).why_too_large(problem.batches)

    def declare(self, problem: Problem, config: str, plan: Plan) -> None:
        plan.both_gradients = problem.is_backward
        if is_narrow(problem) and problem.bias and not problem.is_backward:
            plan.roundings = ["running-total"]  # it rounds before it adds the bias

    def kernel_for(self, problem: Problem, config: str) -> Kernel:
        return FlexGemmKernel(problem, config)
