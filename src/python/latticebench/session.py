"""Walks a kernel through the harness's steps."""

import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from .arrays import Arrays, pointer_at
from .problem import Problem
from .source import Kernel

SCHEDULE, PACK, LAUNCH, LAUNCH_BARE = range(4)  # lb::plugin::Step


@dataclass
class Schedule:
    value: Any = None
    size: int = 0


# By the address of the harness's map part, which says who shares one.
_schedules: WeakValueDictionary[int, Schedule] = WeakValueDictionary()


class Session:
    def __init__(self, kernel: Kernel, problem: Problem, layout: dict[str, Any]) -> None:
        self.kernel = kernel
        self.device = torch.device(problem.device)
        self.arrays = Arrays(layout["arrays"], self.device)
        self._layout = layout
        self._stream: torch.cuda.Stream | None = None
        self._schedule = Schedule()
        self._packed: Any = None
        self.returned: Any = None

    def start(self, call: int, builds_schedule: bool) -> dict[str, int]:
        """Runs each step on operands of its own, to compile it. Gives the GPU memory that they take."""
        if self.device.type == "cuda":
            stream = pointer_at(call + self._layout["stream"])
            self._stream = torch.cuda.ExternalStream(stream, self.device)
        self.enter(call)
        self.kernel.prepare(self.arrays)
        part = pointer_at(call + self._layout["schedule"])
        if builds_schedule:
            _schedules[part] = self._schedule
            self._schedule.size = self._kept_by(SCHEDULE, call)
        elif part:
            self._schedule = _schedules[part]
        self.arrays.stand_ins = self.arrays.random_operands()
        packed = self._kept_by(PACK, call)
        self.step(LAUNCH, call)
        workspace = self._workspace(call)
        self.arrays.stand_ins = {}
        self._packed = self.returned = None
        return {"workspace": workspace, "schedule": self._schedule.size, "packed": packed}

    def enter(self, call: int) -> None:
        self.arrays.call = call
        if self._stream is not None:
            torch.cuda.set_stream(self._stream)

    def step(self, step: int, call: int) -> None:
        self.enter(call)
        # What the last call made goes first, so that this one can have its memory.
        if step == SCHEDULE:
            self._schedule.value = None
            self._schedule.value = self.kernel.schedule(self.arrays)
        elif step == PACK:
            self._packed = None
            self._packed = self.kernel.pack(self.arrays)
        else:
            self.returned = None
            self.returned = self.kernel.launch(
                self.arrays, self._schedule.value, self._packed, step == LAUNCH_BARE
            )

    def _allocated(self) -> int:
        return 0 if self._stream is None else torch.cuda.memory_allocated(self.device)

    def _kept_by(self, step: int, call: int) -> int:
        before = self._allocated()
        self.step(step, call)
        return max(0, self._allocated() - before)

    def _workspace(self, call: int) -> int:
        if self._stream is None:
            return 0
        torch.cuda.reset_peak_memory_stats(self.device)
        self.step(LAUNCH, call)
        self._stream.synchronize()
        return torch.cuda.max_memory_allocated(self.device) - self._allocated()


class Results:
    """What one launch returned. If it was recorded in a graph, each replay writes them again."""

    def __init__(self, session: Session) -> None:
        self._session, self._returned = session, session.returned

    def step(self, step: int, call: int) -> None:
        """Copies them into the outputs."""
        self._session.enter(call)
        arrays = self._session.arrays
        results = by_name(self._session.kernel.outputs(self._returned), arrays.names("output"))
        for name, result in results.items():
            require_alike(name, result, arrays[name])
            arrays[name].copy_(result.detach())
        # As the outputs are poisoned: a launch must not pass on what the last one left there.
        with torch.inference_mode():
            for result in results.values():
                if not arrays.holds(result):
                    result.fill_(math.nan if result.is_floating_point() else -1)


def by_name(returned: Any, outputs: list[str]) -> dict[str, Tensor]:
    if not isinstance(returned, dict):
        returned = dict(zip(outputs, returned if isinstance(returned, tuple) else (returned,), strict=False))
    return {name: returned[name] for name in outputs if returned.get(name) is not None}


def require_alike(name: str, result: Any, output: Tensor) -> None:
    """A conversion would be work that no clock sees."""

    def described(tensor: Tensor) -> str:
        return f"{tensor.dtype} {list(tensor.shape)} on {tensor.device}"

    if type(result) is not Tensor or result.layout != torch.strided:
        raise TypeError(f"returned a {type(result).__name__} as {name}, which must be a plain dense tensor")
    if described(result) != described(output):
        raise TypeError(f"returned {described(result)} as {name}, which must be {described(output)}")
