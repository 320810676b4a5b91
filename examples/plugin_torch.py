"""A latticebench plug-in in plain PyTorch: an fp32 convolution and its gradients, on the CPU.

    latticebench conform --plugin examples/plugin_torch.py
    latticebench run quick --device cpu --plugin examples/plugin_torch.py --filter '*/fp32/*'

A parameter's name says which tensor it gets. One that the layer lacks, such as a bias, is None.
"""

import latticebench
import torch
from torch import Tensor

Taps = list[tuple[Tensor, Tensor]]


@latticebench.variant(device="cpu", ops="conv conv_transposed", dtypes="fp32", settings="bias")
def example_torch(
    features: Tensor, weights: Tensor, bias: Tensor | None, schedule: Taps, output: Tensor
) -> None:
    """a gather, a product and an index_add for each tap"""
    output[:] = 0 if bias is None else bias
    for (inputs, outputs), matrix in zip(schedule, weights, strict=True):
        output.index_add_(0, outputs, features[inputs] @ matrix)


@example_torch.schedule
def split_by_tap(pairs: Tensor, pair_starts: Tensor) -> Taps:
    """Runs once per map, and is reported as schedule_us."""
    counts = pair_starts.diff().tolist()
    inputs, outputs = pairs.long().T.contiguous()
    return list(zip(inputs.split(counts), outputs.split(counts), strict=True))


@example_torch.dgrad
def feature_gradient(grad_output: Tensor, weights: Tensor, schedule: Taps, grad_features: Tensor) -> None:
    grad_features.zero_()
    for (inputs, outputs), matrix in zip(schedule, weights, strict=True):
        grad_features.index_add_(0, inputs, grad_output[outputs] @ matrix.T)


@example_torch.wgrad
def weight_gradient(features: Tensor, grad_output: Tensor, schedule: Taps) -> tuple[Tensor, Tensor]:
    """A launch may return its outputs instead of writing them."""
    grad_weights = torch.stack([features[inputs].T @ grad_output[outputs] for inputs, outputs in schedule])
    return grad_weights, grad_output.sum(0)
