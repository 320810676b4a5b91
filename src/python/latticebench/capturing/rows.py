"""The coordinates that a sparse tensor had."""

import hashlib
from dataclasses import dataclass

import numpy as np
from torch import Tensor


@dataclass(frozen=True)
class Rows:
    coords: np.ndarray  # int32 [rows, 4], distinct, in the order in which they first came
    repeats: int  # how many rows were merged into others
    digest: str


def rows_of(indices: Tensor) -> Rows:
    """One or two axes become the last of the three."""
    given = indices.detach().cpu().numpy().astype(np.int32)
    coords = np.insert(given, [1] * (4 - given.shape[1]), 0, axis=1)
    coords = np.ascontiguousarray(coords)
    _, firsts = np.unique(coords.view("V16").ravel(), return_index=True)
    distinct = coords[np.sort(firsts)]
    return Rows(distinct, len(coords) - len(distinct), hashlib.sha256(distinct.tobytes()).hexdigest())
