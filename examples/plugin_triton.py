"""A latticebench plug-in in Triton: an implicit GEMM over the table of each row's neighbours.

latticebench conform --plugin examples/plugin_triton.py
latticebench run quick --plugin examples/plugin_triton.py --peer all
"""

import latticebench
import triton
import triton.language as tl
from torch import Tensor


@triton.jit(do_not_specialize=["rows", "taps"])  # so that a new cloud compiles nothing
def convolve(
    features: tl.tensor, weights: tl.tensor, bias: tl.tensor, table: tl.tensor, output: tl.tensor,
    rows: tl.int64, taps: tl.int64, channels_in: tl.tensor, channels_out: tl.tensor,
    TILE: tl.constexpr, DEPTH: tl.constexpr,
) -> None:  # fmt: skip
    row = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)
    has_row, has_column = row < rows, column < channels_out
    total = tl.zeros((TILE, TILE), tl.float32)
    for tap in range(taps):
        neighbour = tl.load(table + tap * rows + row, has_row, other=-1).to(tl.int64)
        matrix = weights + tap * channels_in * channels_out
        for first in range(0, channels_in, DEPTH):
            channel = first + tl.arange(0, DEPTH)
            has_channel = channel < channels_in
            gathered = features + neighbour[:, None] * channels_in + channel[None, :]
            left = tl.load(gathered, (neighbour >= 0)[:, None] & has_channel[None, :], other=0)
            part = matrix + channel[:, None] * channels_out + column[None, :]
            right = tl.load(part, has_channel[:, None] & has_column[None, :], other=0)
            total = tl.dot(left, right, total)
    if bias is not None:
        total += tl.load(bias + column, has_column)[None, :].to(tl.float32)
    tile = output + row[:, None] * channels_out + column[None, :]
    tl.store(tile, total, has_row[:, None] & has_column[None, :])


@latticebench.variant(
    device="cuda",
    ops="conv conv_transposed",
    dtypes="fp16 bf16",
    configs="64 32",
    settings="bias",
    deterministic=True,
)
def example_triton(
    features: Tensor, weights: Tensor, bias: Tensor | None, table: Tensor, output: Tensor, config: str
) -> None:
    """an implicit GEMM with square tiles"""
    (taps, channels_in, channels_out), rows, tile = weights.shape, len(output), int(config)
    grid = (triton.cdiv(rows, tile), triton.cdiv(channels_out, tile))
    convolve[grid](features, weights, bias, table, output, rows, taps, channels_in, channels_out, tile, 32)
