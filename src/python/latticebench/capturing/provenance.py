"""Follows the layers' outputs through PyTorch's functions, to find the skips."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

JOINS = (torch.cat, torch.concat, torch.concatenate)


@dataclass(frozen=True)
class Origin:
    call: object  # of the model
    layers: tuple[int, ...]  # whose channels it holds side by side; none if it only depends on some


def tensors_in(values: Any) -> Iterator[Tensor]:
    if isinstance(values, Tensor):
        yield values
    elif isinstance(values, list | tuple):
        for value in values:
            yield from tensors_in(value)


class Provenance(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.origins = WeakIdKeyDictionary()
        self.call: object = None

    def layers_of(self, tensor: Tensor) -> tuple[int, ...] | None:
        """None if it owes nothing to the present call."""
        origin = self.origins.get(tensor)
        return origin.layers if origin and origin.call is self.call else None

    def mark(self, tensor: Tensor, layers: tuple[int, ...]) -> None:
        self.origins[tensor] = Origin(self.call, layers)

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        given = [(one, self.layers_of(one)) for one in tensors_in([args, list((kwargs or {}).values())])]
        known = [(one, layers) for one, layers in given if layers is not None]
        for made in tensors_in(result) if known else ():
            alike = [layers for one, layers in known if one.shape[:1] == made.shape[:1]]
            if function in JOINS and len(alike) == len(given) and all(alike):
                self.mark(made, sum(alike, ()))
            else:  # a sum stands for its latest term
                self.mark(made, max(alike, key=lambda layers: max(layers, default=-1), default=()))
        return result
