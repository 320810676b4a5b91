"""PyTorch's door to latticebench: a model becomes a sweep, and a function becomes a variant."""

from pathlib import Path
from typing import TYPE_CHECKING

from .plugin import variant
from .problem import Problem

if TYPE_CHECKING:
    from .capturing.capture import Capture

__all__ = ["Problem", "capture", "variant"]


def capture(folder: str | Path) -> "Capture":
    """Writes the sparse layers that run in a `with` block, and their rows, as `folder/sweep.json`."""
    from .capturing.capture import Capture  # the rest of the package imports without PyTorch

    return Capture(Path(folder))
