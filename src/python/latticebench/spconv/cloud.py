"""Where the native calls for one set of coordinates run, and where their maps stay."""

from typing import Any

import torch

from . import native


class Cloud:
    """Serves one device and stream, so that it needs no events: on another stream, a tensor gets another."""

    _close = native.close_cloud  # the module's names may be gone at exit

    def __init__(self, handle: int, device: torch.device, stream: int | None) -> None:
        self.handle = handle
        self.device = device
        self._ordinal = device.index
        self._stream = stream  # None on the CPU

    @classmethod
    def open(cls, device: torch.device) -> "Cloud":
        if device.type not in ("cpu", "cuda") or (device.type == "cuda" and torch.version.hip):
            raise NotImplementedError(f"the layers run on NVIDIA GPUs and the CPU, not on {device}")
        stream = None if device.type == "cpu" else torch._C._cuda_getCurrentRawStream(device.index)
        kind = native.CPU if stream is None else native.CUDA
        handle = native.open_cloud(native.TORCH, kind, device.index or 0, stream, torch.get_num_threads())
        return cls(handle, device, stream)

    def __del__(self) -> None:
        self._close(self.handle)

    def branch(self) -> "Cloud":
        return Cloud(native.branch_cloud(self.handle), self.device, self._stream)

    def is_current(self) -> bool:
        return self._stream is None or torch._C._cuda_getCurrentRawStream(self._ordinal) == self._stream

    def call(self, function: Any, *arguments: Any) -> bytes:
        if self._stream is not None and torch._C._cuda_getDevice() != self._ordinal:
            with torch.cuda.device(self._ordinal):
                return self.call(function, *arguments)
        text = function(self.handle, *arguments)
        if text is None:
            raise native.failure()
        return text
