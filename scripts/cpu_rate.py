#!/usr/bin/env python3
"""Compares the CPU convolution's useful FLOP/s with this machine's OpenBLAS SGEMM, on as many threads.

The layer is a 3x3x3 submanifold fp32 convolution of shell-64 at 128 channels. Each side is given its
fastest sample. Needs NumPy. Its BLAS and the system's OpenBLAS are both tried, and the faster counts.
"""

import argparse
import ctypes
import ctypes.util
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SWEEP = {
    "version": 1,
    "clouds": {"shell-64": {"generate": "shell", "resolution": 64}},
    "cases": [{"cloud": "shell-64", "op": "conv", "kernel": 3, "channels": 128}],
}
SIZES = (1024, 2048)
ROW_MAJOR, NO_TRANSPOSE = 101, 111


def convolution_rate(binary: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        sweep, output = Path(folder, "sweep.json"), Path(folder, "result.json")
        sweep.write_text(json.dumps(SWEEP))
        command = [str(binary), "run", str(sweep), "--device", "cpu", "-o", str(output)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        results = json.loads(output.read_text())["results"]
    return max(result["useful_flop"] / min(result["time_us"]["samples"]) * 1e6 for result in results)


def fastest_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def sgemm_rates(size: int) -> dict[str, float]:
    import numpy as np  # OpenBLAS reads its thread count when it is loaded

    a, b, c = np.random.default_rng(0).standard_normal((3, size, size), dtype=np.float32)
    seconds = {f"NumPy {np.__version__}": fastest_seconds(lambda: np.matmul(a, b, out=c))}
    if path := ctypes.util.find_library("openblas"):
        library = ctypes.CDLL(path)
        library.openblas_get_config.restype = ctypes.c_char_p
        one, zero = ctypes.c_float(1), ctypes.c_float(0)
        shape = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, size, size, size)
        operands = (one, a.ctypes, size, b.ctypes, size, zero, c.ctypes, size)
        name = library.openblas_get_config().decode()
        seconds[name] = fastest_seconds(lambda: library.cblas_sgemm(*shape, *operands))
    return {name: 2 * size**3 / taken for name, taken in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "build/latticebench")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(arguments.threads)

    # The convolution goes first, because OpenBLAS's idle threads spin for a while.
    convolution = max(convolution_rate(arguments.binary.resolve()) for _ in range(arguments.rounds))
    sgemm: dict[str, float] = {}
    for size in SIZES * arguments.rounds:
        for name, rate in sgemm_rates(size).items():
            sgemm[name] = max(rate, sgemm.get(name, 0))
    for name, rate in sgemm.items():
        print(f"{rate / 1e9:7.1f} GFLOP/s  SGEMM, {name}")
    share = convolution / max(sgemm.values())
    print(
        f"{convolution / 1e9:7.1f} GFLOP/s  convolution: {share:.0%} of SGEMM, threads: {arguments.threads}"
    )


if __name__ == "__main__":
    main()
