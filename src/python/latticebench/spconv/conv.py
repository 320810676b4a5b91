"""The convolutions."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from . import constants, native, passes
from .core import ConvAlgo, SparseConvTensor, expand_nd
from .layer import WindowLayer
from .operators import ELEMENTS, Epilogue, LatestOperator, Operator, places_of
from .rows import Link

NO_EPILOGUE = Epilogue()


def autocast_dtype(values: Tensor) -> torch.dtype | None:
    device = "cuda" if values.is_cuda else "cpu"
    is_cast = torch.is_autocast_enabled(device) and values.dtype in ELEMENTS
    return torch.get_autocast_dtype(device) if is_cast else None


def cast_for(weight: Tensor, features: Tensor) -> Tensor:
    """The library casts the weight as it packs it."""
    if dtype := autocast_dtype(features):
        return features if features.dtype == dtype else features.to(dtype)
    if weight.dtype != features.dtype:
        raise TypeError(f"the features are {features.dtype}, but the weight is {weight.dtype}")
    return features


class SparseConvolution(WindowLayer):
    """The weight is `[out_channels, *kernel_size, in_channels / groups]`."""

    def __init__(
        self,
        ndim: int,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        subm: bool = False,
        output_padding: Any = 0,
        transposed: bool = False,
        inverse: bool = False,
        indice_key: Any = None,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        record_voxel_count: bool = False,
        act_type: Any = None,
        act_alpha: float = 0,
        act_beta: float = 0,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__(
            ndim,
            kernel_size,
            stride,
            padding,
            dilation,
            subm=subm,
            indice_key=indice_key,
            algo=algo,
            record_voxel_count=record_voxel_count and not inverse,
            name=name,
        )
        if min(in_channels, out_channels, groups) < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(f"{groups} groups cannot turn {in_channels} channels into {out_channels}")
        self.in_channels, self.out_channels, self.groups = int(in_channels), int(out_channels), int(groups)
        self.output_padding = expand_nd(ndim, output_padding)
        self.transposed, self.inverse = transposed, inverse
        self.conv1x1 = max(self.kernel_size) == 1 and (subm or max(self.stride) == 1)
        if self.conv1x1 and not subm and any(self.padding):
            raise ValueError("a 1x1 convolution of stride 1 takes no padding")
        self.fp32_accum = fp32_accum  # sums are always in fp32
        self.act_type, self.act_alpha, self.act_beta = act_type, act_alpha, act_beta
        self.weight_shape = [self.out_channels, *self.kernel_size, self.in_channels // self.groups]
        self.weight = nn.Parameter(torch.empty(self.weight_shape, device=device, dtype=dtype))
        self.register_parameter(
            "bias", nn.Parameter(self.weight.new_empty(self.out_channels)) if bias else None
        )
        self.reset_parameters()
        self._latest = LatestOperator()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_latest": LatestOperator()})

    def reset_parameters(self) -> None:
        """As PyTorch's dense convolutions, so that one seed gives spconv's values."""
        nn.init.kaiming_uniform_(self.weight, a=math.sqrt(5))
        if self.bias is not None:
            bound = 1 / math.sqrt(math.prod(self.weight_shape[1:]))
            nn.init.uniform_(self.bias, -bound, bound)

    def extra_repr(self) -> str:
        groups = f", groups={self.groups}" if self.groups > 1 else ""
        bias = ", bias=False" if self.bias is None else ""
        return f"{self.in_channels}, {self.out_channels}, {super().extra_repr()}{groups}{bias}"

    def _load_weight_different_layout(self, *_: Any) -> None:
        """A layer that spconv pickled names this as a hook."""

    def is_inverseable(self) -> bool:
        return self.indice_key is not None and not self.subm

    def has_activation(self) -> bool:
        """`act_type` is a member of cumm's Activation, which spconv's deployment recipes set."""
        return self.act_type is not None and self.act_type.name != "None_"

    def _activate(self, values: Tensor) -> Tensor:
        if self.act_type.name == "LeakyReLU":
            return nn.functional.leaky_relu(values, self.act_alpha)
        if self.act_type.name not in ("ReLU", "Sigmoid"):
            raise NotImplementedError(f"the activation {self.act_type.name} is left out")
        return values.relu() if self.act_type.name == "ReLU" else values.sigmoid()

    @torch.compiler.disable
    def forward(self, input: SparseConvTensor, add_input: SparseConvTensor | None = None) -> SparseConvTensor:
        link, output = self.follow(input)
        values = self.convolve(link, input._features)
        if add_input is not None:
            values = values + add_input.features
        output._features = self._activate(values) if self.has_activation() else values
        return output

    def weight_and_bias(self) -> tuple[Tensor, Tensor | None]:
        own = self._parameters
        try:
            return own["weight"], own["bias"]  # ten times as quick as the attributes
        except KeyError:  # one is parametrised, pruned or sharded
            return self.weight, self.bias

    def make_operator(
        self,
        dtype: torch.dtype,
        device: torch.device,
        weight: Tensor,
        bias: Tensor | None,
        epilogue: Epilogue,
    ) -> Operator:
        shape = self.out_channels, *self.kernel_size, self.in_channels // self.groups
        if weight.shape != shape:
            raise ValueError(f"the weight must be {list(shape)}, not {list(weight.shape)}")
        operator = self._bare_operator(dtype, device, weight, bias)
        operator.native.relu = epilogue.relu
        if epilogue.vectors:
            operator.set_norm(epilogue.vectors, epilogue.epsilon, epilogue.momentum)
        return operator

    def _bare_operator(
        self, dtype: torch.dtype, device: torch.device, weight: Tensor, bias: Tensor | None
    ) -> Operator:
        channels = self.in_channels, self.out_channels, self.groups
        operator = Operator(native.CONV, dtype, device, channels, self.latest_kernels)
        # spconv reads a 1x1 layer's weight as if it were [in, out], and its checkpoints rely on that.
        order = native.TAPS_IN_OUT if self.conv1x1 and self.groups == 1 else native.OUT_TAPS_IN
        operator.set_weights(weight, order, bias)
        return operator

    def operator_for(
        self, link: Link, dtype: torch.dtype, weight: Tensor, bias: Tensor | None, epilogue: Epilogue
    ) -> Operator:
        """The last one again if it can be. It holds no values: the library packs them anew in each call."""
        device, latest = link.cloud.device, self._latest
        settings = dtype, device, link.geometry, torch.is_grad_enabled(), constants.SPCONV_ALLOW_TF32
        sources = places_of((weight, bias, *epilogue.vectors)), epilogue[1:], settings
        known, operator = latest.entry
        if known != sources:
            operator = self.make_operator(dtype, device, weight, bias, epilogue)
            if not operator.copies:
                latest.entry = sources, operator
        return operator

    def convolve(self, link: Link, features: Tensor) -> Tensor:
        weight, bias = self.weight_and_bias()
        features = cast_for(weight, features)
        operator = self.operator_for(link, features.dtype, weight, bias, NO_EPILOGUE)
        if link.detour is None or link.detour.centre is None:
            return passes.apply(operator, link, features, weight, bias)
        # Each row of a repeated cell keeps its own features under the centre tap.
        taps = weight.flatten(1, -2)
        centre = taps.shape[1] // 2
        around = taps.clone()
        around[:, centre] = 0
        own, others = (
            passes.apply(self._bare_operator(features.dtype, operator.device, *part), edges, features, *part)
            for edges, part in [(link.detour.centre, (taps[:, centre], bias)), (link, (around, None))]
        )
        return own + others


class _Regular(SparseConvolution):
    axes: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        indice_key: Any = None,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        record_voxel_count: bool = False,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias
        super().__init__(
            self.axes,
            *sizes,
            transposed=self.transposed,
            indice_key=indice_key,
            algo=algo,
            fp32_accum=fp32_accum,
            record_voxel_count=record_voxel_count,
            name=name,
        )


class _Submanifold(SparseConvolution):
    axes: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        indice_key: Any = None,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias
        super().__init__(
            self.axes, *sizes, subm=True, indice_key=indice_key, algo=algo, fp32_accum=fp32_accum, name=name
        )


class _Inverse(SparseConvolution):
    axes: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        indice_key: Any,
        bias: bool = True,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
        *,
        groups: int = 1,
    ) -> None:
        super().__init__(
            self.axes,
            in_channels,
            out_channels,
            kernel_size,
            groups=groups,
            bias=bias,
            inverse=True,
            indice_key=indice_key,
            algo=algo,
            fp32_accum=fp32_accum,
            name=name,
        )


class SubMConv1d(_Submanifold):
    axes = 1


class SubMConv2d(_Submanifold):
    axes = 2


class SubMConv3d(_Submanifold):
    axes = 3


class SubMConv4d(_Submanifold):
    axes = 4


class SparseConv1d(_Regular):
    axes = 1


class SparseConv2d(_Regular):
    axes = 2


class SparseConv3d(_Regular):
    axes = 3


class SparseConv4d(_Regular):
    axes = 4


class SparseConvTranspose1d(_Regular):
    axes, transposed = 1, True


class SparseConvTranspose2d(_Regular):
    axes, transposed = 2, True


class SparseConvTranspose3d(_Regular):
    axes, transposed = 3, True


class SparseConvTranspose4d(_Regular):
    axes, transposed = 4, True


class SparseInverseConv1d(_Inverse):
    axes = 1


class SparseInverseConv2d(_Inverse):
    axes = 2


class SparseInverseConv3d(_Inverse):
    axes = 3


class SparseInverseConv4d(_Inverse):
    axes = 4
