"""What a traced block calls."""

import ctypes
from typing import Any

import torch

from .. import constants, native
from ..conv import SparseConvolution, autocast_dtype
from ..core import SparseConvTensor
from ..fusion import Fused
from ..passes import Operator
from ..rows import Link


class Packed(Fused):
    """Its parameters never change, so the library keeps them packed."""

    _close = native.close_kept_weights  # the module's names may be gone at exit

    def __init__(self, conv: SparseConvolution) -> None:
        self._kept = native.open_kept_weights()
        self._operators: dict[tuple[Any, ...], Operator] = {}
        super().__init__(conv)

    def __del__(self) -> None:
        self._close(self._kept)

    def operator(self, dtype: torch.dtype, device: torch.device) -> Operator:
        key = dtype, device, constants.SPCONV_ALLOW_TF32
        operator = self._operators.get(key)
        if operator is None:
            operator = super().operator(dtype, device)
            operator.native.kept = self._kept
            self._operators[key] = operator
        return operator


def with_rows(x: SparseConvTensor) -> SparseConvTensor:
    """So that the branches of a block share them."""
    y = x.shadow_copy()
    y._rows, y._indices = x.rows(), None
    return y


class MapBuilder:
    """Builds the maps of many convolutions in one native call, before any of them runs."""

    def __init__(self, steps: list[Packed]) -> None:
        self._steps = steps

    def build_maps(self, *links: Link) -> None:
        cloud = links[0].cloud
        cast = autocast_dtype(self._steps[0].weight)
        addresses = [
            (
                ctypes.addressof(link.native),
                ctypes.addressof(step.operator(cast or step.weight.dtype, cloud.device).native),
            )
            for link, step in zip(links, self._steps, strict=True)
            if link.cloud is cloud and not link.detour
        ]
        if addresses:
            lists = [(ctypes.c_void_p * len(addresses))(*column) for column in zip(*addresses, strict=True)]
            cloud.call(
                native.build_maps, len(addresses), *lists, torch.are_deterministic_algorithms_enabled()
            )
