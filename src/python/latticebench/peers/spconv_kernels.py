"""spconv and spconv-triton at work, by the operators that their layers call: a layer keeps no strided map."""

import ctypes
import functools
import importlib
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..arrays import Arrays
from ..problem import Problem
from ..source import Kernel
from .peer import bias_gradient, products_in, spare_operands, weights_for_peer, weights_from_peer
from .spconv_layout import Map, grid_of


class PointwiseKernel(Kernel):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def launch(self, arrays: Arrays, schedule: None, packed: None, bare: bool) -> Any:
        problem, gradient = self.problem, arrays["grad_output"]
        with products_in(problem.dtype):
            if problem.pass_ == "wgrad":
                return arrays["features"].T @ gradient, bias_gradient(problem, gradient)
            if problem.pass_ == "dgrad":
                return gradient @ arrays["weights"][0].T
            output = arrays["features"] @ arrays["weights"][0]
            return output.add_(arrays["bias"]) if problem.bias else output

    def outputs(self, returned: Any) -> Any:
        return (returned[0][None].float(), returned[1]) if self.problem.pass_ == "wgrad" else returned


class SpconvKernel(Kernel):
    def __init__(self, package: str, problem: Problem, algorithm: str) -> None:
        self.problem, self.algorithm = problem, algorithm
        self.ops = importlib.import_module(f"{package}.pytorch.ops")
        self.constants: Any = importlib.import_module(f"{package}.constants")
        self.algo = getattr(self.ops.ConvAlgo, algorithm)
        self.is_native = algorithm == "Native"
        self.subm, self.inverse = problem.support == "submanifold", problem.support == "inverse"
        self.forward_masks: tuple[Map | None, Any, int] = (None, None, 0)

    def prepare(self, arrays: Arrays) -> None:
        problem, grid = self.problem, grid_of(self.problem)
        self.coords = grid.shifted(arrays["coords_out" if self.inverse else "coords_in"])
        self.coarse = arrays["coords_in"] if self.inverse else None
        window = (problem.kernel, problem.stride, problem.padding, problem.dilation, (0, 0, 0))
        self.geometry = (problem.batches, list(grid.shape), self.algo, *map(list, window))
        if problem.is_backward:
            self.spare_features, self.spare_weights = spare_operands(problem)

    def schedule(self, arrays: Arrays) -> Map:
        kind = {"subm": self.subm, "transpose": self.problem.support == "generate"}
        if self.is_native:
            parts = self.ops.get_indice_pairs(self.coords, *self.geometry, **kind)
        else:
            trains = self.problem.is_backward or not self.subm
            parts = self.ops.get_indice_pairs_implicit_gemm(
                self.coords, *self.geometry, **kind, is_train=trains
            )
        return Map(self.problem, parts, self.coarse)

    def pack(self, arrays: Arrays) -> Tensor:
        if self.problem.pass_ == "wgrad":
            return self.spare_weights
        return weights_for_peer(arrays["weights"], self.problem.kernel)

    def launch(self, arrays: Arrays, schedule: Map, packed: Tensor, bare: bool) -> Any:
        self.constants.SPCONV_ALLOW_TF32 = self.problem.dtype == "tf32"
        features = self.spare_features if self.problem.pass_ == "dgrad" else arrays["features"]
        if self.inverse:
            features = schedule.to_peer(features, bare)
        if not self.problem.is_backward:
            return schedule, self.forward(schedule, features, packed, arrays["bias"])
        gradient = arrays["grad_output"]
        grad_bias = bias_gradient(self.problem, gradient)
        if not self.inverse:
            gradient = schedule.to_peer(gradient, bare)
        return schedule, *self.backward(schedule, features, packed, gradient), grad_bias

    def outputs(self, returned: Any) -> Any:
        built, result, *others = returned
        if self.problem.pass_ == "wgrad":
            return weights_from_peer(others[0]), others[1]
        lies_on_made_rows = self.inverse == (self.problem.pass_ == "dgrad")
        return built.from_peer(result) if lies_on_made_rows else result

    def rows_out(self, built: Map) -> int:
        return len(self.coords if self.inverse else built.made)

    def implicit_parts(self, built: Map) -> list[tuple[Any, Any]]:
        """The table, masks and order, each for the forward and the backward direction."""
        both_ways = [built.parts[first : first + 2] for first in (2, 4, 6)]
        return [(second, first) if self.inverse else (first, second) for first, second in both_ways]

    def implicit_gemm(self, built: Map, features: Tensor, weights: Tensor, bias: Tensor | None) -> Any:
        forwards = [forward for forward, _ in self.implicit_parts(built)]
        edges = (*forwards, self.rows_out(built), built.parts[8])
        kind = {"is_train": self.problem.is_backward, "is_subm": self.subm}
        return self.ops.implicit_gemm(
            features, weights, *edges, **kind, bias=bias, output_dtype=weights.dtype
        )

    def forward(self, built: Map, features: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
        if bias is not None and (not features.is_cuda or "Split" in self.algorithm):  # these fuse none
            return self.forward(built, features, weights, None).add_(bias)
        if not self.is_native:
            return self.implicit_gemm(built, features, weights, bias)[0]
        edges = (*built.parts[1:], self.rows_out(built), self.inverse, self.subm)
        return self.ops.indice_conv(features, weights, *edges, bias=bias)

    def backward(self, built: Map, features: Tensor, weights: Tensor, gradient: Tensor) -> Any:
        operands = (features, weights, gradient)
        if self.is_native:
            return self.ops.indice_conv_backward(*operands, *built.parts[1:], self.inverse, self.subm)
        if self.forward_masks[0] is not built:  # a forward pass leaves these, once for each map
            _, tile_masks, width = self.implicit_gemm(built, features, weights, None)
            self.forward_masks = built, tile_masks, width
        _, tile_masks, width = self.forward_masks
        parts = [part for both_ways in self.implicit_parts(built) for part in both_ways]
        return self.ops.implicit_gemm_backward(
            *operands, *parts, tile_masks, built.parts[8], width, self.subm
        )


class SpconvCpuKernel(SpconvKernel):
    """Its gather and scatter race on more than one thread, and its backward pass asks for a CUDA stream."""

    def prepare(self, arrays: Arrays) -> None:
        super().prepare(arrays)
        vars(self.ops)["get_current_stream"] = lambda: 0
        # Depending on how PyTorch was built, it uses PyTorch's OpenMP or the one in its wheel.
        self.own_openmp = ctypes.CDLL(importlib.import_module("spconv.core_cc").__file__)

    def launch(self, arrays: Arrays, schedule: Map, packed: Tensor, bare: bool) -> Any:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        self.own_openmp.omp_set_num_threads(1)
        try:
            return super().launch(arrays, schedule, packed, bare)
        finally:
            torch.set_num_threads(threads)


@functools.lru_cache(maxsize=16)
def tuners_for(layer: Problem, algorithm: str) -> dict[str, Any]:
    """spconv's own would use one kernel on every cloud and window, and a tf32 one for fp32."""
    algo = importlib.import_module("spconv.algo")
    kinds = {
        "GEMM_CPP": map(algo.algocore.get_gemm_algo_desp_from_param, algo.ALL_NATIVE_PARAMS),
        "CONV_CPP": map(algo.algocore.get_conv_algo_desp_from_param, algo.ALL_IMPGEMM_PARAMS),
    }
    tuners = {name: type(getattr(algo, name))(list(kernels)) for name, kernels in kinds.items()}
    for name, tuner in tuners.items():
        tuner._nvrtc_caches = getattr(algo, name)._nvrtc_caches
    return tuners


class SpconvGpuKernel(SpconvKernel):
    def prepare(self, arrays: Arrays) -> None:
        super().prepare(arrays)
        self.tuners = tuners_for(
            replace(self.problem, pass_="dgrad" if self.problem.is_backward else "forward"), self.algorithm
        )

    def launch(self, arrays: Arrays, schedule: Map, packed: Tensor, bare: bool) -> Any:
        vars(self.ops).update(self.tuners)
        return super().launch(arrays, schedule, packed, bare)
