"""Finds the rows of a model's levels, all at once and early where the last cloud shows which they are."""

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


# The layers that the latest cloud went through one after another, by the first of them. Under None
# are those of the very latest.
_trails: dict[Geometry | None, tuple[Descent, ...]] = {}


def remember(trail: tuple[Descent, ...]) -> None:
    _trails[trail[0].geometry] = _trails[None] = trail


def take_latest() -> tuple[Descent, ...]:
    """For one new cloud only, so that those which never descend cost no searches."""
    return _trails.pop(None, ())


def expected_after(geometry: Geometry) -> tuple[Descent, ...]:
    """For a cloud whose first strided layer this is: that layer and those that are likely to follow."""
    return _trails.get(geometry, ())


def rooms_along(shape: tuple[int, ...], count: int, expected: tuple[Descent, ...]) -> list[tuple[Key, int]]:
    rooms = []
    likely = float(count)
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


class Search:
    """Runs beside the layers that the cloud is given meanwhile."""

    _close = native.close_search  # the module's names may be gone at exit

    def __init__(self, cloud: Cloud, source: bytes, memory: Tensor, rooms: list[tuple[Key, int]]) -> None:
        self._handle = ctypes.c_void_p()
        self.key = rooms[0][0]
        self._cloud, self._source_memory, self._rooms = cloud, memory, rooms
        self._memories = [memory.new_empty(capacity, 4) for _, capacity in rooms]
        wanted = b"".join(
            geometry.native + bounds_of(geometry, *shape)[0] + native.ROOM.pack(capacity, output.data_ptr())
            for ((geometry, shape), capacity), output in zip(rooms, self._memories, strict=True)
        )
        cloud.call(native.start_search, wanted, len(rooms), source, self._handle)

    def __del__(self) -> None:
        self._close(self._handle)

    def levels(self) -> list[Level]:
        """Those before the first that has too little room."""
        counts = (ctypes.c_int * len(self._rooms))()
        self._cloud.call(native.read_search, self._handle, counts)
        levels = []
        for (key, capacity), memory, count in zip(self._rooms, self._memories, counts, strict=True):
            if count > capacity:
                break
            levels.append(Level(key, memory, count))
        return levels


def find(
    cloud: Cloud, source: bytes, memory: Tensor, count: int, key: Key, begun: Search | None
) -> list[Level]:
    """The level that `key` makes of the rows `source`, and those after it that `begun` has found."""
    geometry, shape = key
    output_shape = bounds_of(geometry, *shape)[1]
    levels = begun.levels() if begun else []
    most = min(count * geometry.fan_out, native.MOST_ROWS)
    # Room costs time, and a scan's rows seldom more than double.
    capacity = min(most, count * (8 if geometry.is_transposed else 2))
    while not levels:
        levels = Search(cloud, source, memory, [(key, capacity)]).levels()
        if not levels and capacity == most:
            raise ValueError(f"the layer's output rows are past the limit of {native.MOST_ROWS}")
        capacity = min(most, 4 * capacity)
    if not geometry.overshoots:
        return levels
    cells = levels[0].memory[: levels[0].rows]
    cells = cells[(cells[:, 1:] < cells.new_tensor(three(output_shape, 1))).all(1)]
    return [Level(key, cells, len(cells))]
