#!/usr/bin/env python3
"""Times latticebench and the installed ones of FlexGEMM, spconv-triton, spconv and plain PyTorch.

latticebench runs configs/peer-cases.json, and each library then runs the same layers on the same voxels.
A library's time is the sum of its kernels, copies and fills in the PyTorch profiler, warm and in the best of
several runs, so it leaves out Python and the gaps between launches. Its outputs are checked against fp32.
Needs PyTorch with CUDA, and NumPy. Exits with 2 for bad input, and 3 if anything failed or was wrong.
"""

import argparse
import dataclasses
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peer_libraries import LIBRARIES, Operands, Step, find_pairs, pytorch_steps
from peer_results import ROOT, Cost, InputError, Layer, best_costs, markdown_table, read_versioned

RUNS, LAUNCHES = 3, 10
GPU_ACTIVITIES = {"kernel", "gpu_memcpy", "gpu_memset"}
# The worst element's error over the root mean square. fp16 rounding gives about 0.01, and one lost edge 0.5.
TOLERANCE = 0.05


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, help="the JSON file to write")
    add("--binary", type=Path, default=ROOT / "build/latticebench", help="default: build/latticebench")
    add("--sweep", type=Path, default=ROOT / "configs/peer-cases.json", help="another sweep of such layers")
    add("--data-dir", type=Path, help="the folder of the KITTI scans")
    add("--filter", action="append", default=[], metavar="GLOB", help="as in run: 'shell-256/*/c64/*'")
    add("--library", action="append", choices=LIBRARIES, help="default: all that are installed")
    add("--default-algorithms", action="store_true", help="skip each library's other algorithms")
    options = parser.parse_args()
    options.binary = options.binary.absolute()  # Path drops a leading "./"
    return options


def run_latticebench(options: argparse.Namespace, folder: Path) -> tuple[dict[str, Any], bool]:
    """The result file, and whether all of it passed."""
    path = folder / "results.json"
    command = [options.binary, "run", options.sweep, "--device", "cuda:0", "-o", path]
    command += [f"--filter={pattern}" for pattern in options.filter]
    command += ["--data-dir", options.data_dir] if options.data_dir else []
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    if not path.exists():
        raise InputError(f"latticebench exited with {status} and wrote no results")
    return read_versioned(path, "results"), status == 0


def load_voxels(cloud: dict[str, Any], options: argparse.Namespace, folder: Path) -> np.ndarray:
    if cloud.keys() == {"generate", "resolution"}:
        path = folder / "cloud.npy"
        command = [options.binary, "generate", cloud["generate"], f"--resolution={cloud['resolution']}"]
        subprocess.run([*command, "-o", path], check=True)
        return np.load(path)
    names = np.atleast_1d(cloud.get("files", []))
    if cloud.keys() != {"files", "voxel"} or not all(name.endswith(".bin") for name in names):
        raise InputError(f"only shells and plain KITTI scans can be handed to other libraries, not {cloud}")
    items = []
    for batch, name in enumerate(names):
        scan = np.fromfile((options.data_dir or options.sweep.parent) / name, "<f4").reshape(-1, 4)
        cells = np.unique(np.floor(scan[:, :3].astype(np.float64) / cloud["voxel"]).astype(np.int32), axis=0)
        items.append(np.insert(cells, 0, batch, axis=1))
    return np.concatenate(items)


def make_operands(layer: Layer, voxels: np.ndarray, device: str) -> Operands:
    def random(*shape: int, deviation: float = 1) -> torch.Tensor:
        return (torch.randn(shape, device=device) * deviation).half()

    torch.manual_seed(0)
    coords = voxels - voxels.min(axis=0)
    rows, channels = len(coords), layer.channels
    operands = Operands(
        torch.from_numpy(coords).to(device),
        (coords.max(axis=0) + 1).tolist(),
        random(rows, channels),
        random(channels, 3, 3, 3, channels, deviation=1 / math.sqrt(channels * layer.edges / rows)),
        random(rows, channels),
    )
    edges = sum(len(inputs) for inputs, _ in find_pairs(operands))
    if (rows, edges) != (layer.rows, layer.edges):
        raise InputError(
            f"{layer}: {rows} rows and {edges} edges here, {layer.rows} and {layer.edges} in run"
        )
    return operands


def expected_outputs(operands: Operands) -> dict[str, tuple[torch.Tensor, ...]]:
    wide = {name: getattr(operands, name).float() for name in ("features", "weights", "gradient")}
    return {name: step() for name, step in pytorch_steps(dataclasses.replace(operands, **wide), "").items()}


def worst_error(outputs: tuple[torch.Tensor, ...], expected: tuple[torch.Tensor, ...]) -> float:
    errors = [
        (output.float() - wanted).abs().max() / wanted.square().mean().sqrt()
        for output, wanted in zip(outputs, expected, strict=True)
    ]
    return torch.stack(errors).max().item()  # unlike Python's max, it keeps a NaN


def gpu_microseconds(step: Step, trace: Path) -> float:
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in range(LAUNCHES):
            step()
        torch.cuda.synchronize()
    profiler.export_chrome_trace(str(trace))
    events = json.loads(trace.read_bytes())["traceEvents"]
    durations = [event["dur"] for event in events if event.get("cat") in GPU_ACTIVITIES]
    if len(durations) < LAUNCHES:
        raise RuntimeError("the profiler recorded too little GPU activity")
    return sum(durations) / LAUNCHES


def judge_and_time(step: Step, expected: tuple[torch.Tensor, ...], folder: Path) -> dict[str, Any]:
    step()  # tunes
    error = worst_error(step(), expected)
    if not error <= TOLERANCE:
        return {"status": "wrong", "reason": f"an element is off by {error:.3g} of the root mean square"}
    us = min(gpu_microseconds(step, folder / "trace.json") for _ in range(RUNS))
    return {"status": "passed", "us": round(us, 2), "error": float(f"{error:.2g}")}


def time_libraries(
    operands: Operands, step_names: list[str], options: argparse.Namespace, folder: Path
) -> Iterator[dict[str, Any]]:
    expected = expected_outputs(operands)
    for name in options.library:
        library = LIBRARIES[name]
        for algorithm in library.algorithms[: 1 if options.default_algorithms else None]:
            label = {"library": name, "algorithm": algorithm}
            try:
                steps = library.steps(operands, algorithm)
                for step in step_names:
                    yield label | {"step": step} | judge_and_time(steps[step], expected[step], folder)
            except Exception as error:  # one library's failure must not cost the others' times
                yield label | {"status": "crashed", "reason": f"{type(error).__name__}: {error}"}


def table_rows(
    layer: Layer, costs: dict[str, Cost], peers: list[dict[str, Any]], libraries: list[str]
) -> Iterator[list[str]]:
    for step, cost in costs.items():
        passed = [peer for peer in peers if peer.get("step") == step and peer["status"] == "passed"]
        best = [min((p["us"] for p in passed if p["library"] == name), default=None) for name in libraries]
        speedup = f"{min(peer['us'] for peer in passed) / cost.us:.2f}x" if passed else "-"
        yield [str(layer), step, f"{cost.us:.1f}", *(f"{us:.1f}" if us else "failed" for us in best), speedup]


def compare(options: argparse.Namespace, folder: Path, device: str) -> bool:
    """Whether everything passed. The output file is complete after each layer."""
    clouds = read_versioned(options.sweep, "clouds")["clouds"]
    results, all_passed = run_latticebench(options, folder)
    layers = {layer: costs for layer, costs in best_costs(results["results"]).items() if costs}
    if not layers:
        raise InputError("no fp16 submanifold 3x3x3 layer passed a whole step; backward is dgrad and wgrad")
    versions = {name: LIBRARIES[name].version() for name in options.library}
    report = {"version": 1, "environment": results["environment"], "libraries": versions}
    records = []
    rows: list[list[str]] = []
    for layer, costs in layers.items():
        operands = make_operands(layer, load_voxels(clouds[layer.cloud], options, folder), device)
        peers = []
        for peer in time_libraries(operands, list(costs), options, folder):
            print(f"{layer}:", *peer.values(), file=sys.stderr, flush=True)
            all_passed &= peer["status"] == "passed"
            peers.append(peer)
        own = {step: {"us": round(cost.us, 2), "variants": cost.variants} for step, cost in costs.items()}
        records.append(dataclasses.asdict(layer) | {"latticebench": own, "peers": peers})
        options.output.write_text(json.dumps(report | {"layers": records}, indent=1) + "\n")
        rows += table_rows(layer, costs, peers, options.library)
    print(f"{results['environment']['device']['name']}, microseconds\n")
    print(markdown_table(["layer", "step", "latticebench", *options.library, "speed-up"], rows, 2), end="")
    return all_passed


def main() -> int:
    options = parse_options()
    installed = [name for name, library in LIBRARIES.items() if library.is_installed()]
    options.library = options.library or installed
    try:
        if missing := [name for name in options.library if name not in installed]:
            raise InputError(f"not installed: {', '.join(missing)}")
        if not options.output.parent.is_dir():
            raise InputError(f"there is no folder {options.output.parent}")
        if not torch.cuda.is_available():
            raise InputError("PyTorch finds no CUDA device")
        with tempfile.TemporaryDirectory() as folder:
            return 0 if compare(options, Path(folder), "cuda:0") else 3
    except (InputError, OSError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
