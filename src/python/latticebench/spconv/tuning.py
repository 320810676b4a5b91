"""Which kernels the layers run."""

import ctypes
import os
import warnings
from typing import NamedTuple

import torch
from torch import nn

from . import native
from .frozen.model import Frozen
from .layer import NativeModule


class Kernel(NamedTuple):
    variant: str
    config: str
    tuned: bool  # a table chose it, not the built-in rule


def use_tuning(table: str | os.PathLike[str] | None) -> None:
    """This process's layers run the winners of a table from `latticebench tune`; with None, the rule's."""
    path = b"" if table is None else os.fsencode(os.path.abspath(table))
    gpus = (
        [torch.cuda.get_device_name(gpu).encode() for gpu in range(torch.cuda.device_count())] if path else []
    )
    remarks = native.use_tuning(path, (ctypes.c_char_p * len(gpus))(*gpus), len(gpus))
    if remarks is None:
        raise native.failure()
    for remark in remarks.decode(errors="replace").splitlines():
        warnings.warn(remark, stacklevel=2)


def kernels(model: nn.Module) -> dict[str, dict[str, Kernel]]:
    """The kernel that each layer ran last, by the layer's name and the pass."""
    found: dict[str, dict[str, Kernel]] = {}
    for name, module in model.named_modules():
        if isinstance(module, Frozen):
            inner = kernels(module._snapshot).items()
            found |= {".".join(filter(None, (name, layer))): passes for layer, passes in inner}
        elif isinstance(module, NativeModule) and module.latest_kernels:
            words = {step: text.decode().split() for step, text in module.latest_kernels.items() if text}
            found[name] = {
                step: Kernel(said[0], said[1], "tuned" in said[2:]) for step, said in words.items()
            }
    return found
