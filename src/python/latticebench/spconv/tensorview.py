"""As much of `cumm.tensorview` as carries arrays to and from a voxeliser."""

import numpy as np


class Tensor:
    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    @property
    def shape(self) -> list[int]:
        return list(self._array.shape)

    @property
    def ndim(self) -> int:
        return self._array.ndim

    def dim(self, axis: int) -> int:
        return self._array.shape[axis]

    def cpu(self) -> "Tensor":
        return self

    def numpy(self) -> np.ndarray:
        return self._array.copy()

    def numpy_view(self) -> np.ndarray:
        return self._array


def from_numpy(array: np.ndarray) -> Tensor:
    """Shares the array's memory."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"from_numpy needs a numpy array, not {type(array).__name__}")
    return Tensor(array)
