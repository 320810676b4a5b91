"""A layer's window, in spconv's terms and the library's."""

import functools
import math
from collections.abc import Iterable

from . import native, ops

Sizes = tuple[int, ...]


def three(values: Iterable[int], absent: int) -> list[int]:
    """One and two axes are the last of three."""
    given = list(values)
    if any(abs(value) >= 2**31 for value in given):
        raise ValueError(f"{given} does not fit 32 bits")
    return [absent] * (3 - len(given)) + given


class Geometry:
    """Equal ones are the same object, if they come from `geometry_of`."""

    def __init__(
        self,
        support: int,
        kernel: Sizes,
        stride: Sizes,
        padding: Sizes,
        dilation: Sizes,
        output_padding: Sizes,
    ) -> None:
        if min(*kernel, *stride, *dilation) < 1 or min(*padding, *output_padding) < 0:
            raise ValueError("kernel_size, stride and dilation must be at least 1, and paddings at least 0")
        self.support = support
        self.kernel, self.stride, self.padding, self.dilation = kernel, stride, padding, dilation
        self.output_padding = output_padding
        self.sizes = kernel, stride, padding, dilation, output_padding
        self.is_submanifold = support == native.SUBMANIFOLD
        self.is_transposed = support in (native.INVERSE, native.GENERATE)
        window = three(kernel, 1) + three(stride, 1) + three(padding, 0) + three(dilation, 1)
        self.native = native.GEOMETRY.pack(support, self.is_transposed, *window)
        # The library's bound for a transposed layer's rows counts the dilation, and no output padding.
        self.overshoots = self.is_transposed and (max(dilation) > 1 or any(output_padding))
        steps = zip(kernel, stride, dilation, strict=True)
        # The most output rows that one input row has an edge to.
        self.fan_out = math.prod(
            k if self.is_transposed else math.ceil(k * math.gcd(s, d) / s) for k, s, d in steps
        )

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return geometry_of, (self.support, *self.sizes)

    @functools.cached_property
    def inverse(self) -> "Geometry":
        return geometry_of(native.TARGET if self.is_transposed else native.INVERSE, *self.sizes)


@functools.lru_cache(maxsize=1024)
def bounds_of(geometry: Geometry, *shape: int) -> tuple[bytes, Sizes]:
    """The extent for the library, and the output's spatial shape."""
    if geometry.is_transposed:
        sizes = ops.get_deconv_output_size(shape, *geometry.sizes)
        extent = [size + extra for size, extra in zip(shape, geometry.output_padding, strict=True)]
    else:
        sizes, extent = ops.get_conv_output_size(shape, *geometry.sizes[:4]), list(shape)
    if min(sizes) < 1:
        raise ValueError(f"the layer turns a spatial_shape of {list(shape)} into {sizes}")
    return native.AXES.pack(*three(extent, 1)), tuple(sizes)


@functools.cache
def geometry_of(support: int, *sizes: Sizes) -> Geometry:
    return Geometry(support, *sizes)


@functools.cache
def submanifold(kernel: Sizes, dilation: Sizes) -> Geometry:
    if any(size % 2 == 0 for size in kernel):
        raise ValueError(f"a submanifold layer needs an odd kernel_size, not {list(kernel)}")
    centred = tuple(step * (size // 2) for size, step in zip(kernel, dilation, strict=True))
    axes = len(kernel)
    return geometry_of(native.SUBMANIFOLD, kernel, (1,) * axes, centred, dilation, (0,) * axes)


POINT = submanifold((1, 1, 1), (1, 1, 1))
