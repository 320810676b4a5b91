"""Finds the rows of a model's levels, all with one wait where the last cloud shows which they are."""

import ctypes
from typing import NamedTuple

from torch import Tensor

from . import native
from .cloud import Cloud
from .geometry import Geometry, bounds_of, three

Key = tuple[Geometry, tuple[int, ...]]  # a layer, and the spatial shape of its input


class Level(NamedTuple):
    key: Key
    memory: Tensor  # int32 [at least rows, 4]
    rows: int


class Descent(NamedTuple):
    """A strided layer that a cloud went through, and its output rows for each input row."""

    geometry: Geometry
    growth: float


# The layers that the latest cloud went through one after another, by the first of them.
_trails: dict[Geometry, tuple[Descent, ...]] = {}


def remember(trail: tuple[Descent, ...]) -> None:
    _trails[trail[0].geometry] = trail


def expected_after(geometry: Geometry) -> tuple[Descent, ...]:
    """For a cloud whose first strided layer this is: that layer and those that are likely to follow."""
    return _trails.get(geometry, ())


def _rooms(key: Key, count: int, expected: tuple[Descent, ...]) -> list[tuple[Key, int]]:
    rooms = []
    likely = float(count)
    shape = key[1]
    for geometry, growth in expected:
        try:
            output_shape = bounds_of(geometry, *shape)[1]
        except ValueError:  # another model's layer, which this shape does not suit
            break
        likely *= growth
        count = min(count * geometry.fan_out, int(1.3 * likely) + 1024, native.MOST_ROWS)
        rooms.append(((geometry, shape), count))
        shape = output_shape
    return rooms


def _search(cloud: Cloud, source: bytes, like: Tensor, rooms: list[tuple[Key, int]]) -> list[Level]:
    """The levels up to the first that has too little room."""
    memories = [like.new_empty(capacity, 4) for _, capacity in rooms]
    wanted = b"".join(
        geometry.native + bounds_of(geometry, *shape)[0] + native.ROOM.pack(len(memory), memory.data_ptr())
        for ((geometry, shape), _), memory in zip(rooms, memories, strict=True)
    )
    counts = (ctypes.c_int * len(rooms))()
    cloud.call(native.find_rows, wanted, len(rooms), source, counts)
    levels = []
    for (key, capacity), memory, count in zip(rooms, memories, counts, strict=True):
        if count > capacity:
            break
        levels.append(Level(key, memory, count))
    return levels


def find(
    cloud: Cloud, source: bytes, memory: Tensor, count: int, key: Key, expected: tuple[Descent, ...]
) -> list[Level]:
    """The level that `key` makes of the rows `source`, and then some of those expected after it."""
    geometry, shape = key
    output_shape = bounds_of(geometry, *shape)[1]
    levels = _search(cloud, source, memory, _rooms(key, count, expected)) if expected else []
    most = min(count * geometry.fan_out, native.MOST_ROWS)
    # Room costs time, and a scan's rows seldom more than double.
    capacity = min(most, count * (8 if geometry.is_transposed else 2))
    while not levels:
        levels = _search(cloud, source, memory, [(key, capacity)])
        if not levels and capacity == most:
            raise ValueError(f"the layer's output rows are past the limit of {native.MOST_ROWS}")
        capacity = min(most, 4 * capacity)
    if not geometry.overshoots:
        return levels
    cells = levels[0].memory[: levels[0].rows]
    cells = cells[(cells[:, 1:] < cells.new_tensor(three(output_shape, 1))).all(1)]
    return [Level(key, cells, len(cells))]
