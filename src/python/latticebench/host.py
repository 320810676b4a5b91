"""Runs the harness in this process, for an executable whose command needs Python."""

import ctypes
import json
import os
import signal
import sys
import traceback
from importlib import resources
from pathlib import Path
from typing import Any

from .source import InputError

PACKAGE = Path(__file__).parent
Ask = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
Step = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int64, ctypes.c_int, ctypes.c_void_p)


class Callbacks(ctypes.Structure):
    _fields_ = (("ask", Ask), ("step", Step))


def traced(error: BaseException) -> str:
    """Prints the traceback from the user's code on, and gives it as one line with no folder or source."""
    frames = error.__traceback__
    while frames and frames.tb_next and Path(frames.tb_frame.f_code.co_filename).parent == PACKAGE:
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    places = [
        f"{Path(at.filename).name} line {at.lineno} in {at.name}" for at in traceback.extract_tb(frames)
    ]
    # Result files get shared, and between these two lines a compiler quotes the kernel.
    lines = f"{type(error).__name__}: {error}".strip().splitlines()
    message = " ".join(line.strip() for line in lines[:1] + lines[1:][-1:])
    return f"{message[:2000]}. Traceback: {'; '.join(places[:40])}"


class Host:
    def __init__(self) -> None:
        self._requests: Any = None
        self._why_not = ""
        self._reply = ctypes.create_string_buffer(1)
        try:
            from .requests import Requests

            self._requests = Requests()
        except ImportError as error:
            self._why_not = (
                f"needs PyTorch, which {sys.executable} cannot import ({error}): "
                "pip install torch, or name another Python in LATTICEBENCH_PYTHON"
            )

    def ask(self, text: bytes) -> int:
        request = json.loads(text)
        if self._why_not:
            return self._send({"refused": self._why_not})
        try:
            return self._send(getattr(self._requests, request["verb"])(**request["arguments"]))
        except BaseException as error:
            return self._fail(error, "refused" if request["verb"].startswith("load") else "failed")

    def step(self, number: int, step: int, call: int) -> int | None:
        try:
            self._requests.objects[number].step(step, call)
        except BaseException as error:
            return self._fail(error, "failed")
        return None

    def _fail(self, error: BaseException, kind: str) -> int:
        if isinstance(error, InputError):
            return self._send({"refused": str(error)})
        if isinstance(error, MemoryError | sys.modules["torch"].cuda.OutOfMemoryError):
            return self._send({"out_of_memory": str(error) or "out of host memory"})
        return self._send({kind: traced(error)})

    def _send(self, reply: dict[str, Any]) -> int:
        self._reply = ctypes.create_string_buffer(
            json.dumps(reply, ensure_ascii=False).encode(errors="replace")
        )
        return ctypes.addressof(self._reply)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout = sys.stderr  # standard output may be the results
    arguments = [os.fsencode(word) for word in sys.argv[1:]]
    del sys.argv[1:]
    host = Host()  # first, so that the harness uses PyTorch's OpenMP
    harness = ctypes.CDLL(str(resources.files(__package__) / "libharness.so"))
    callbacks = Callbacks(Ask(host.ask), Step(host.step))
    words = (ctypes.c_char_p * len(arguments))(*arguments)
    sys.exit(harness.latticebench_main(len(arguments), words, ctypes.byref(callbacks)))
