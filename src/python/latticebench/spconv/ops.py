"""The sizes of a layer's output. spconv's functions on index pairs are left out."""

from collections.abc import Sequence

Sizes = Sequence[int]


def get_conv_output_size(
    input_size: Sizes, kernel_size: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes
) -> list[int]:
    """A kernel of -1 spans its axis."""
    axes = zip(input_size, kernel_size, stride, padding, dilation, strict=True)
    return [1 if k == -1 else (size + 2 * p - d * (k - 1) - 1) // s + 1 for size, k, s, p, d in axes]


def get_deconv_output_size(
    input_size: Sizes,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    output_padding: Sizes,
) -> list[int]:
    """As in spconv, and unlike in PyTorch, the dilation does not count."""
    if min(kernel_size) < 1:
        raise ValueError(f"a transposed kernel cannot be {list(kernel_size)}")
    axes = zip(input_size, kernel_size, stride, padding, output_padding, strict=True)
    return [(size - 1) * s - 2 * p + k + extra for size, k, s, p, extra in axes]


def __getattr__(name: str) -> object:
    raise AttributeError(f"latticebench.spconv.ops has no {name}: the layers keep their maps to themselves")
