"""A tensor's coordinates as the library reads them, and the links that layers make between them."""

import ctypes
import itertools
import weakref
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import levels, native
from .cloud import Cloud
from .geometry import POINT, Geometry, Sizes, bounds_of

_ids = itertools.count(1)


class Coords:
    """A private copy: models edit `indices` in place, even between a forward pass and its backward pass."""

    __slots__ = ("count", "memory", "native")

    def __init__(self, memory: Tensor, count: int) -> None:
        if count > native.MOST_ROWS:
            raise ValueError(f"{count} rows are past the limit of {native.MOST_ROWS}")
        self.memory = memory  # int32 [at least count, 4]
        self.count = count
        self.native = native.ROWS.pack(memory.data_ptr(), count, memory.is_cuda, next(_ids))


class Repeats(NamedTuple):
    """Where coordinates repeat, the library works on the distinct cells."""

    first_rows: Tensor  # of each cell
    cells: Tensor  # of each row
    numbered: Coords  # a made-up cell for each row, for layers that read no neighbour


class Link:
    """The edges of one geometry between two sets of rows. It holds no Rows, which hold it."""

    def __init__(self, cloud: Cloud, geometry: Geometry, source: Coords, target: Coords) -> None:
        self.cloud = cloud
        self.native = geometry.native + source.native + target.native
        self.geometry = geometry
        self.source_count = source.count
        self.target_count = target.count
        self.detour: Detour | None = None
        self._coords = source, target
        self._way_back: weakref.ref[WayBack] | None = None

    def way_back(self) -> "WayBack":
        way = self._way_back() if self._way_back else None
        if way is None:
            way = WayBack(self)
            self._way_back = weakref.ref(way)
        return way


class WayBack:
    """Holds the large maps that only gradients need, until the last layer on a link has let go of it."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self._cloud: Cloud | None = None

    def cloud(self) -> Cloud:
        if self._cloud is None:
            self._cloud = self.link.cloud.branch()
        return self._cloud


class Detour(NamedTuple):
    """How a layer gets from rows that repeat to its link's cells, and back."""

    source: Repeats | None
    target: Repeats | None
    centre: Link | None  # for a submanifold layer, from each row to itself


class Rows:
    def __init__(self, cloud: Cloud, coords: Coords, axes: int) -> None:
        self.cloud = cloud
        self.count = coords.count
        self.axes = axes
        self._coords = coords
        self._cells = coords
        self._repeats: Repeats | None = None
        self._indices: Tensor | None = None
        self._version = 0
        self._links: dict[object, Link] = {}
        self._generated: dict[object, tuple[Link, Rows, Sizes]] = {}
        self._trail: tuple[levels.Descent, ...] | None = ()  # the layers that led here, if all were strided
        self._ahead: list[levels.Level] = []  # coarser levels, found before any layer asked
        self._search: levels.Search | None = None  # for those, while the first layers run

    @classmethod
    def of(cls, indices: Tensor) -> "Rows":
        if indices.dtype != torch.int32 or indices.ndim != 2 or not 2 <= indices.shape[1] <= 4:
            raise ValueError(
                f"indices must be int32 with 2 to 4 columns, not {indices.dtype} {list(indices.shape)}"
            )
        count, columns = indices.shape
        if columns == 4:
            memory = indices.clone(memory_format=torch.contiguous_format)
        else:
            memory = torch.cat([indices[:, :1], indices.new_zeros(count, 4 - columns), indices[:, 1:]], 1)
        rows = cls(Cloud.open(indices.device), Coords(memory.contiguous(), count), columns - 1)
        if not indices.is_inference():  # those have no version to tell of an edit
            rows._indices, rows._version = indices, indices._version
        distinct = ctypes.c_int()
        rows.cloud.call(native.count_distinct, rows._coords.native, distinct)
        if distinct.value != count:
            rows._find_repeats()
        return rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows.of, (self.indices,)

    def _find_repeats(self) -> None:
        memory = self._coords.memory
        cells, cell_of_row = torch.unique(memory, dim=0, return_inverse=True)
        numbers = torch.arange(self.count, device=memory.device)
        first_rows = numbers.new_full((len(cells),), self.count)
        first_rows.scatter_reduce_(0, cell_of_row, numbers, "amin")
        numbered = torch.nn.functional.pad(numbers.int()[:, None], (3, 0))
        self._cells = Coords(cells.contiguous(), len(cells))
        self._repeats = Repeats(first_rows, cell_of_row, Coords(numbered, self.count))

    @property
    def indices(self) -> Tensor:
        """As the user sees them. Most tensors inside a model are never asked."""
        if self._indices is None:
            with torch.inference_mode(False):
                self._indices = self._copy()
            self._version = self._indices._version
        return self._indices

    def _copy(self) -> Tensor:
        memory = self._coords.memory[: self.count]
        if not self.cloud.is_current():
            memory.record_stream(torch.cuda.current_stream(memory.device))
        if self.axes == 3:
            return memory.clone()
        return torch.cat([memory[:, :1], memory[:, 4 - self.axes :]], 1)

    def serves(self, indices: Tensor | None) -> bool:
        """Whether these are still the rows of a tensor with those indices, or with None for its rows' own."""
        own = self._indices
        is_same = (
            indices is None
            if own is None
            else (indices is None or indices is own) and own._version == self._version
        )
        return is_same and self.cloud.is_current()

    def on_current_stream(self) -> "Rows":
        return self if self.cloud.is_current() else Rows.of(self._copy())

    def link_to(self, target: "Rows", geometry: Geometry) -> Link:
        key = geometry, target._coords
        link = self._links.get(key)
        if link is None:
            link = self._links[key] = self._make_link(target, geometry)
        return link

    def _make_link(self, target: "Rows", geometry: Geometry) -> Link:
        if self._repeats and geometry is POINT:
            return Link(self.cloud, POINT, self._repeats.numbered, self._repeats.numbered)
        link = Link(self.cloud, geometry, self._cells, target._cells)
        if self._repeats or target._repeats:
            centre = self.link_to(self, POINT) if geometry.is_submanifold else None
            link.detour = Detour(self._repeats, target._repeats, centre)
        return link

    def link_to_items(self, batch_size: int) -> Link:
        """For a global pool, which reads every row, repeated or not."""
        return Link(self.cloud, POINT, self._coords, Coords(self._coords.memory[:0], batch_size))

    def generate(self, geometry: Geometry, shape: list[int]) -> tuple[Link, "Rows", Sizes]:
        """A strided or transposed layer's link, its output rows in ascending order, and their shape."""
        key = geometry, tuple(shape)
        found = self._generated.get(key)
        if found is None or not found[1].serves(None):
            target = self._descend(key)
            output_shape = bounds_of(geometry, *shape)[1]
            found = self._generated[key] = self._make_link(target, geometry), target, output_shape
        return found

    def look_ahead(self, shape: list[int]) -> None:
        """Starts to find the levels that the last cloud went through."""
        self._search = self._search_along(levels.take_latest(), tuple(shape))

    def _search_along(self, trail: tuple[levels.Descent, ...], shape: Sizes) -> levels.Search | None:
        cells = self._cells
        rooms = levels.rooms_along(shape, cells.count, trail)
        return levels.Search(self.cloud, cells.native, cells.memory, rooms) if rooms else None

    def _descend(self, key: levels.Key) -> "Rows":
        geometry, cells = key[0], self._cells
        found, self._ahead = self._ahead, []
        if not found or found[0].key != key:
            search, self._search = self._search, None
            if self._trail == () and (search is None or search.key != key):
                search = self._search_along(levels.expected_after(geometry), key[1])
            found = levels.find(self.cloud, cells.native, cells.memory, cells.count, key, search)
        target = Rows(self.cloud, Coords(found[0].memory, found[0].rows), self.axes)
        target._ahead = found[1:]
        target._trail = None
        if self._trail is not None and not geometry.is_transposed:
            target._trail = *self._trail, levels.Descent(geometry, target.count / max(cells.count, 1))
            levels.remember(target._trail)
        return target
