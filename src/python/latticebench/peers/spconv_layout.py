"""A problem in spconv's terms: cells from 0 in a grid, and generated rows in any order."""

from functools import cached_property
from typing import Any

from torch import Tensor

from ..problem import Problem
from .peer import Grid, find_keys


def grid_of(problem: Problem) -> Grid:
    """Of the rows that spconv builds the map from. With no extent, it is so wide that nothing is clipped."""
    low, high = problem.bounds[-1 if problem.support == "inverse" else 0]
    if problem.support == "submanifold":
        return Grid.between(low, high)
    if problem.extent and problem.support != "inverse":
        return Grid((0, 0, 0), problem.extent)
    lowest, highest = [], []
    for axis, stride in enumerate(problem.stride):
        margin = problem.dilation[axis] * (problem.kernel[axis] - 1) + problem.padding[axis]
        lowest.append((low[axis] - margin) // stride * stride)
        highest.append(high[axis] + margin)
    return Grid.between(tuple(lowest), tuple(highest))


def made_grid(problem: Problem) -> Grid:
    """Holds the rows that spconv makes of those, as it numbers them."""
    sizes = zip(grid_of(problem).shape, problem.stride, problem.padding, problem.kernel, strict=True)
    grows = problem.support == "generate"
    return Grid((0, 0, 0), tuple(n * s + k if grows else (n + 2 * p) // s + 1 for n, s, p, k in sizes))


def why_outside_extent(problem: Problem) -> str:
    if not problem.extent or problem.support == "inverse":
        return ""
    low, high = problem.bounds[0]
    if min(low) < 0 or any(cell >= size for cell, size in zip(high, problem.extent, strict=True)):
        return "takes no rows outside the extent"
    if problem.transposed and problem.dilation != (1, 1, 1):
        return "clips a transposed layer as if it had no dilation"
    return ""


class Map:
    """What spconv built, with the way between its rows and the harness's."""

    def __init__(self, problem: Problem, parts: tuple[Any, ...], coarse: Tensor | None) -> None:
        """`coarse` is an inverse layer's input rows."""
        self.problem, self.parts, self.coarse = problem, parts, coarse
        self.made: Tensor = parts[0]

    @cached_property
    def keys(self) -> tuple[Tensor, Tensor]:
        """Of spconv's made rows, and of the harness's."""
        grid = made_grid(self.problem)
        theirs = grid.keys(self.made)
        if self.coarse is None:
            return theirs, theirs.sort().values
        lowest = zip(grid_of(self.problem).lowest, self.problem.stride, strict=True)
        coarse = Grid(tuple(low // stride for low, stride in lowest), grid.shape).shifted(self.coarse)
        # An input row outside the grid has no edge, and must not pass for another.
        inside = ((coarse[:, 1:] >= 0) & (coarse[:, 1:] < coarse.new_tensor(grid.shape))).all(1)
        return theirs, grid.keys(coarse).where(inside, -1)

    def to_peer(self, values: Tensor, bare: bool) -> Tensor:
        if self.problem.support == "submanifold" or (bare and len(values) == len(self.made)):
            return values
        theirs, ours = self.keys
        return taken(values, *find_keys(ours, theirs))

    def from_peer(self, values: Tensor) -> Tensor:
        return values if self.problem.support == "submanifold" else taken(values, *find_keys(*self.keys))


def taken(values: Tensor, rows: Tensor, found: Tensor) -> Tensor:
    return values[rows].where(found[:, None], 0)
