"""One submanifold 3x3x3 layer in each library that time_peers.py knows."""

import importlib
import importlib.metadata
import importlib.util
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

# Runs a step and returns its outputs: the features, or for backward the gradients of features and weights.
Step = Callable[[], tuple[Tensor, ...]]


@dataclass
class Operands:
    coords: Tensor  # int32 [rows, 4], none negative
    extent: list[int]  # batch items, x, y, z
    features: Tensor
    weights: Tensor  # [out, 3, 3, 3, in], as all these libraries keep them
    gradient: Tensor


def trainable(tensor: Tensor) -> Tensor:
    return tensor.detach().requires_grad_()


def backward_step(output: Tensor, features: Tensor, weights: Tensor, gradient: Tensor) -> Step:
    return lambda: torch.autograd.grad(output, (features, weights), gradient, retain_graph=True)


def find_pairs(operands: Operands) -> list[tuple[Tensor, Tensor]]:
    """The input rows and output rows of each tap."""
    # A spare cell on each axis keeps a step from wrapping into the next line.
    x, y, z = (size + 1 for size in operands.extent[1:])
    batch, cell_x, cell_y, cell_z = operands.coords.long().unbind(1)
    keys = ((batch * x + cell_x) * y + cell_y) * z + cell_z
    sorted_keys, order = keys.sort()
    pairs = []
    for dx, dy, dz in itertools.product((-1, 0, 1), repeat=3):
        wanted = keys + ((dx * y + dy) * z + dz)
        places = torch.searchsorted(sorted_keys, wanted).clamp_(max=len(keys) - 1)
        outputs = (sorted_keys[places] == wanted).nonzero().squeeze(1)
        pairs.append((order[places[outputs]], outputs))
    return pairs


def pytorch_steps(operands: Operands, _algorithm: str) -> dict[str, Step]:
    def convolve(pairs: list[tuple[Tensor, Tensor]], features: Tensor, weights: Tensor) -> Tensor:
        output = features.new_zeros(len(features), len(weights))
        for (inputs, outputs), matrix in zip(pairs, weights.flatten(1, 3).unbind(1), strict=True):
            output.index_add_(0, outputs, features.index_select(0, inputs) @ matrix.T)
        return output

    pairs = find_pairs(operands)
    features, weights = trainable(operands.features), trainable(operands.weights)
    return {
        "forward": lambda: (convolve(pairs, operands.features, operands.weights),),
        "backward": backward_step(convolve(pairs, features, weights), features, weights, operands.gradient),
        "one_shot": lambda: (convolve(find_pairs(operands), operands.features, operands.weights),),
    }


def spconv_steps(package: str, operands: Operands, algorithm: str) -> dict[str, Step]:
    spconv = importlib.import_module(f"{package}.pytorch")
    channels_out, *_, channels_in = operands.weights.shape

    def make_layer(training: bool) -> torch.nn.Module:
        layer = spconv.SubMConv3d(
            channels_in,
            channels_out,
            3,
            padding=1,
            bias=False,
            indice_key="map",
            algo=getattr(spconv.ConvAlgo, algorithm),
            fp32_accum=True,
        )
        layer.weight = torch.nn.Parameter(operands.weights, requires_grad=training)
        return layer.train(training)

    def unmapped(features: Tensor) -> object:
        return spconv.SparseConvTensor(features, operands.coords, operands.extent[1:], operands.extent[0])

    inference, training = make_layer(False), make_layer(True)
    mapped = inference(unmapped(operands.features)).replace_feature(operands.features)
    features = trainable(operands.features)
    output = training(unmapped(features)).features
    return {
        "forward": lambda: (inference(mapped).features,),
        "backward": backward_step(output, features, training.weight, operands.gradient),
        "one_shot": lambda: (inference(unmapped(operands.features)).features,),
    }


def flexgemm_steps(operands: Operands, algorithm: str) -> dict[str, Step]:
    spconv = importlib.import_module("flex_gemm.ops.spconv")
    spconv.set_algorithm(algorithm)
    shape = torch.Size([operands.extent[0], operands.features.shape[1], *operands.extent[1:]])
    convolve = spconv.sparse_submanifold_conv3d
    infer = partial(convolve, operands.features, operands.coords, shape, operands.weights)
    _, neighbours = infer()
    features, weights = trainable(operands.features), trainable(operands.weights)
    # Its backward pass fails without a bias; one that needs no gradient costs nothing there.
    output, _ = convolve(features, operands.coords, shape, weights, weights.new_zeros(len(weights)))
    return {
        "forward": lambda: infer(neighbor_cache=neighbours)[:1],
        "backward": backward_step(output, features, weights, operands.gradient),
        "one_shot": lambda: infer()[:1],
    }


@dataclass
class Library:
    package: str
    algorithms: list[str]  # its default first
    steps: Callable[[Operands, str], dict[str, Step]]

    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.package) is not None

    def version(self) -> str:
        # spconv's distributions are named after their CUDA version.
        names = importlib.metadata.packages_distributions().get(self.package)
        return importlib.metadata.version(names[0]) if names else "unknown"


LIBRARIES = {
    "FlexGEMM": Library(
        "flex_gemm",
        ["masked_implicit_gemm_splitk", "masked_implicit_gemm", "implicit_gemm_splitk", "implicit_gemm"],
        flexgemm_steps,
    ),
    "spconv-triton": Library(
        "spconv_triton", ["MaskImplicitGemm", "Native"], partial(spconv_steps, "spconv_triton")
    ),
    "spconv": Library(
        "spconv", ["MaskImplicitGemm", "MaskSplitImplicitGemm", "Native"], partial(spconv_steps, "spconv")
    ),
    "PyTorch": Library("torch", ["index_add"], pytorch_steps),
}
