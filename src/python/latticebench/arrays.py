"""The harness's memory as PyTorch tensors, with no copy."""

import ctypes
import math
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

ELEMENTS = {
    "f32": torch.float32,
    "tf32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "i8": torch.int8,
    "i32": torch.int32,
    "f64": torch.float64,
}


def pointer_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def tensor_at(pointer: int, dtype: torch.dtype, shape: list[int], device: torch.device) -> Tensor:
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return torch.empty(shape, dtype=dtype, device=device)
    if device.type == "cpu":
        memory = torch.frombuffer((ctypes.c_byte * size).from_address(pointer), dtype=torch.uint8)
    else:
        interface = {"shape": (size,), "typestr": "|u1", "data": (pointer, False), "version": 2}
        memory = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device=device)
    return memory.view(dtype).view(shape)


class Arrays:
    """Those of the lb_call at `call`, by name. One that the call lacks is None."""

    def __init__(self, specs: dict[str, dict[str, Any]], device: torch.device) -> None:
        self.specs, self.device = specs, device
        self.call = 0
        self.stand_ins: dict[str, Tensor] = {}
        self._wrapped: dict[tuple[str, int], Tensor] = {}

    def __getitem__(self, name: str) -> Any:
        if name in self.stand_ins or name not in self.specs:
            return self.stand_ins.get(name)
        spec = self.specs[name]
        pointer = pointer_at(self.call + spec["offset"])
        if pointer and (name, pointer) not in self._wrapped:
            self._wrapped[name, pointer] = tensor_at(
                pointer, ELEMENTS[spec["element"]], spec["shape"], self.device
            )
        return self._wrapped.get((name, pointer))

    def names(self, kind: str) -> list[str]:
        return [name for name, spec in self.specs.items() if spec["kind"] == kind]

    def holds(self, tensor: Tensor) -> bool:
        """Whether it is a view of the harness's memory."""
        start = tensor.untyped_storage().data_ptr()
        return any(start == pointer for _, pointer in self._wrapped)

    def random_operands(self) -> dict[str, Tensor]:
        generator = torch.Generator(self.device)

        def random(spec: dict[str, Any]) -> Tensor:
            values = torch.randn(spec["shape"], device=self.device, generator=generator)
            return values.to(ELEMENTS[spec["element"]])

        return {name: random(spec) for name, spec in self.specs.items() if spec["kind"] != "map"}
