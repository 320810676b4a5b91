"""What ran on the GPU, by PyTorch's profiler."""

import functools
import warnings

import torch
from torch.profiler import ProfilerActivity, profile

from .source import InputError


def start() -> profile:
    started = profile(activities=[ProfilerActivity.CUDA])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of schedules, which this has none of
        started.start()
    return started


def stop(started: profile) -> list[tuple[float, float]]:
    """The start and end of each kernel, copy and fill, in microseconds."""
    started.stop()
    on_gpu = [event for event in started.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return [(event.time_range.start, event.time_range.end) for event in on_gpu]


@functools.cache
def require_gpu_records() -> None:
    """A profiler that sees nothing would make every variant take no time."""
    if not torch.cuda.is_available():
        raise InputError(f"--peer: PyTorch {torch.__version__} cannot use the GPU; add --device cpu")
    probe = torch.ones(1, device="cuda")
    started = start()
    probe.add(1).item()
    if not stop(started):
        raise InputError(
            "--peer: PyTorch's profiler records no GPU activity here; is another profiler attached?"
        )
