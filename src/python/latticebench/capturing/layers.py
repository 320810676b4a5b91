"""What a module of spconv, or of a package with its interface, is in the words of a sweep."""

import math
import sys
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

PACKAGES = ("spconv", "spconv_triton", "latticebench")
OPS = {"SparseConvolution": "conv", "SparseMaxPool": "max_pool", "SparseAvgPool": "avg_pool"}
GLOBAL_POOL = "SparseGlobalMaxOrAvgPool"
# Convolutions that are noticed only to be named.
FOREIGN = {
    "MinkowskiEngine": ("MinkowskiConvolutionBase", "MinkowskiChannelwiseConvolution"),
    "torchsparse": ("Conv3d",),
    "spconv": ("SparseConvolutionBase",),  # its quantised layers
}
DTYPES = {torch.float32: "fp32", torch.float16: "fp16", torch.bfloat16: "bf16"}


class InexpressibleError(Exception):
    """Says why a sweep has no such layer."""


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def is_layer_class(kind: type) -> bool:
    return package_of(kind) in PACKAGES and (kind.__name__ in OPS or kind.__name__ == GLOBAL_POOL)


def loaded_layer_classes() -> list[type]:
    def descendants(kind: type) -> set[type]:
        return {kind}.union(*map(descendants, kind.__subclasses__()))

    return list(filter(is_layer_class, descendants(nn.Module)))


def layer_class(module: nn.Module) -> type | None:
    return next(filter(is_layer_class, type(module).__mro__), None)


def is_foreign(module: nn.Module) -> bool:
    kinds = type(module).__mro__
    return not layer_class(module) and any(
        kind.__name__ in FOREIGN.get(package_of(kind), ()) for kind in kinds
    )


def axes_text(values: Iterable[int], absent: int) -> int | str:
    given = [int(value) for value in values]
    three = [absent] * (3 - len(given)) + given
    return three[0] if len(set(three)) == 1 else "x".join(map(str, three))


def window_of(kernel: Any, stride: Any, padding: Any, dilation: Any) -> dict[str, Any]:
    if (
        max(*stride, *padding, *dilation) > 1024
        or math.prod(kernel) > 32768
        or min(*kernel, *stride) < 1
        or min(padding) < 0
    ):
        raise InexpressibleError("its window is past a sweep's limits")
    window = {
        "kernel": axes_text(kernel, 1),
        "stride": axes_text(stride, 1),
        "padding": axes_text(padding, 0),
    }
    return window | ({"dilation": axes_text(dilation, 1)} if max(dilation) > 1 else {})


def dtype_of(kind: type, features: torch.Tensor, multiplies: bool, pointwise: bool) -> str:
    if features.dtype not in DTYPES:
        raise InexpressibleError(f"its features are {features.dtype}")
    if features.dtype != torch.float32 or not features.is_cuda or not multiplies:
        return DTYPES[features.dtype]
    is_ours = package_of(kind) == "latticebench"
    if pointwise and not is_ours:  # the others leave these layers to torch.mm
        return "tf32" if torch.backends.cuda.matmul.allow_tf32 else "fp32"
    constants = sys.modules.get(
        "latticebench.spconv.constants" if is_ours else f"{package_of(kind)}.constants"
    )
    allowed = getattr(constants, "SPCONV_ALLOW_TF32", False)
    return "tf32" if allowed else "fp32"


def geometry_of(module: Any, source: Any, transposed_keys: set[str]) -> dict[str, Any]:
    """The support is `target` where no rule of a sweep gives spconv's rows."""
    ones = [1] * len(module.kernel_size)
    if getattr(module, "conv1x1", False):
        return {"kernel": 1}
    if module.subm:
        if any(size % 2 == 0 for size in module.kernel_size):
            raise InexpressibleError("it is submanifold with an even kernel")
        window = window_of(module.kernel_size, ones, ones, module.dilation)
        return {key: window[key] for key in ("kernel", "dilation") if key in window}
    if getattr(module, "inverse", False):
        undone = source.indice_dict[module.indice_key]
        window = window_of(undone.ksize, undone.stride, undone.padding, undone.dilation)
        if module.indice_key in transposed_keys:
            return window | {"support": "target"}
        return {"op": "conv_transposed"} | window | {"support": "inverse"}
    window = window_of(module.kernel_size, module.stride, module.padding, module.dilation)
    extent = axes_text(source.spatial_shape, 1)
    if not getattr(module, "transposed", False):
        return window | {"extent": extent, "support": "cover"}
    if any(module.output_padding) or max(module.dilation) > 1:
        return {"op": "conv_transposed"} | window | {"support": "target"}
    return {"op": "conv_transposed"} | window | {"extent": extent, "support": "generate"}


def keys_of(module: Any, source: Any, result: Any, transposed_keys: set[str]) -> dict[str, Any]:
    """A layer's keys in a network or, for a global pool, in a case. Raises InexpressibleError."""
    kind = layer_class(module)
    assert kind
    if source.indices.shape[1] > 4:
        raise InexpressibleError(f"it has {source.indices.shape[1] - 1} axes")
    # spconv's global average has lost its axis of channels.
    features = (source if kind.__name__ == GLOBAL_POOL else result).features
    if max(source.features.shape[1], features.shape[1]) > 8192:
        raise InexpressibleError("it has over 8,192 channels")
    if kind.__name__ == GLOBAL_POOL:
        op = "global_avg_pool" if module.is_mean else "global_max_pool"
        return {"op": op, "channels": features.shape[1], "dtype": dtype_of(kind, features, False, False)}
    op, geometry = OPS[kind.__name__], geometry_of(module, source, transposed_keys)
    pointwise = getattr(module, "conv1x1", False)
    keys = {"op": op} | geometry | {"dtype": dtype_of(kind, features, op.startswith("conv"), pointwise)}
    if op.endswith("pool"):
        return keys
    activation = getattr(getattr(module, "act_type", None), "name", "None_")
    settings = {
        "groups": module.groups if module.groups > 1 else None,
        "bias": module.bias is not None,
        "activation": "relu" if activation == "ReLU" and not pointwise else None,
    }
    return keys | {"channels": features.shape[1]} | {key: value for key, value in settings.items() if value}
