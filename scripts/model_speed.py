#!/usr/bin/env python3
"""Measures whole models on spconv and on latticebench.spconv, side by side and from the same weights.

Prints Markdown tables. Exits with 1 if an output disagrees with spconv's in fp32, or if memory runs out.
"""

import argparse
import copy
import gc
import importlib
import json
import math
import os
import random
import re
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from latticebench import profiler
from sparse_models import IN_CHANNELS, MODELS, SCANS, voxels
from torch import Tensor, nn

THEIRS, OURS = "spconv", "latticebench"
PACKAGES = {THEIRS: "spconv.pytorch", OURS: "latticebench.spconv"}
MIB = 2**20
PROFILED_STEPS = 3
GROWTH_PERIODS = 10

# Of the RMS error over the RMS output. In fp16, being as close as spconv's own fp16 is also enough.
TOLERANCES = {"fp32": 1e-3, "fp16": 0.02, "autocast": 0.02}

Figures = dict[str, Any]


@dataclass(frozen=True)
class Step:
    precision: str
    training: bool = False
    frozen: bool = False

    @property
    def scans(self) -> int:
        return 3 if self.training else 1


STEPS = {
    "fp16-inference": Step("fp16"),
    "fp16-frozen": Step("fp16", frozen=True),
    "autocast-training": Step("autocast", training=True),
    "fp32-inference": Step("fp32"),
    "fp32-training": Step("fp32", training=True),
}
GROWTH_STEPS = ["fp16-inference", "fp16-frozen", "autocast-training"]


@dataclass
class Cloud:
    features: Tensor
    indices: Tensor
    shape: list[int]
    batch: int


class Device:
    """The GPU's clock and memory counters. On the CPU, which is for debugging, the counters read 0."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_gpu = name == "cuda"

    def seconds(self, work: Callable[[], Any]) -> float:
        wait = torch.cuda.synchronize if self.is_gpu else torch.cpu.synchronize
        wait()
        start = time.perf_counter()
        work()
        wait()
        return time.perf_counter() - start

    def allocated(self) -> int:
        return torch.cuda.memory_allocated() if self.is_gpu else 0

    def take_peak(self) -> int:
        """The most allocated since the last call."""
        if not self.is_gpu:
            return 0
        peak = torch.cuda.max_memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        return peak


class Runner:
    """One library's copy of a model and its input, on the device. A call is one step."""

    def __init__(self, library: str, model: nn.Module, cloud: Cloud, step: Step, device: Device) -> None:
        if library == THEIRS:  # it has no freeze, and no fp16 on the CPU
            step = Step(step.precision if device.is_gpu else "fp32", step.training)
        self.sp = importlib.import_module(PACKAGES[library])
        self.step, self.device = step, device.name
        dtype = torch.half if step.precision == "fp16" else torch.float
        self.model = copy.deepcopy(model).to(device.name, dtype).train(step.training)
        if step.frozen:
            self.model = self.sp.freeze(self.model)
        self.cloud = replace(
            cloud, features=cloud.features.to(device.name, dtype), indices=cloud.indices.to(device.name)
        )

    def __call__(self, cloud: Cloud | None = None, with_indices: bool = False) -> tuple[Any, Tensor]:
        cloud = cloud or self.cloud
        autocast = torch.autocast(self.device, torch.half, self.step.precision == "autocast")
        with torch.set_grad_enabled(self.step.training), autocast:
            y = self.model(self.sp.SparseConvTensor(cloud.features, cloud.indices, cloud.shape, cloud.batch))
        indices, features = y.indices if with_indices else None, y.features
        del y  # only autograd keeps maps alive through the backward pass
        if self.step.training:
            self.model.zero_grad()
            features.backward(torch.ones_like(features))
        return indices, features.detach()


class Subject:
    """A model in both libraries, and its clouds. They stay on the CPU, out of the GPU's memory figures."""

    def __init__(self, name: str, folder: Path, most_rows: int | None, device: Device) -> None:
        torch.manual_seed(0)
        self.device = device
        self.models = {lib: MODELS[name](importlib.import_module(sp)) for lib, sp in PACKAGES.items()}
        self.load(self.models[THEIRS].state_dict())
        self.clouds = {}
        for batch in {step.scans for step in STEPS.values()}:
            indices, shape = voxels(folder, name, batch)
            items = [indices[indices[:, 0] == item] for item in range(batch)]
            indices = torch.cat([middle(rows, most_rows or len(rows)) for rows in items])
            self.clouds[batch] = Cloud(torch.randn(len(indices), IN_CHANNELS), indices, shape, batch)

    def load(self, weights: dict[str, Tensor]) -> None:
        for model in self.models.values():
            model.load_state_dict(weights)

    def runner(self, library: str, step: Step) -> Runner:
        return Runner(library, self.models[library], self.clouds[step.scans], step, self.device)

    def set_running_statistics(self) -> None:
        """With a new batch norm's statistics, activations vanish on their way through the model."""
        runner = self.runner(THEIRS, Step("fp32"))
        for module in runner.model.train().modules():
            if isinstance(module, nn.BatchNorm1d):
                module.momentum = 1.0
        runner()
        self.load(runner.model.state_dict())


def middle(rows: Tensor, count: int) -> Tensor:
    """Sorted rows' middle is a slab of the scan, as dense as the whole."""
    return rows[max(0, (len(rows) - count) // 2) :][:count]


def measure_alone(subject: Subject, library: str, step: Step, retained: dict[str, int]) -> Figures:
    """`retained` holds the bytes that outlive each library's models. They count against that library only."""
    device = subject.device
    gc.collect()
    others = device.allocated() - retained[library]
    runner = subject.runner(library, step)
    first_call = device.seconds(runner)
    gc.collect()
    device.take_peak()
    runner(), runner()
    peak = device.take_peak() - others
    del runner
    gc.collect()
    retained[library] = device.allocated() - others
    return {"first_call_s": round(first_call, 2), "peak_mib": round(peak / MIB, 1)}


def by_coordinate(indices: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
    order = torch.arange(len(indices), device=indices.device)
    for column in indices.flip(1).unbind(1):
        order = order[column[order].argsort(stable=True)]
    return indices[order], features[order].double()


def relative_error(output: tuple[Tensor, Tensor], expected: tuple[Tensor, Tensor]) -> float | None:
    """None if the rows differ, or the error is not finite."""
    (rows, features), (expected_rows, expected_features) = by_coordinate(*output), by_coordinate(*expected)
    if not torch.equal(rows, expected_rows):
        return None
    error = float((features - expected_features).norm() / expected_features.norm())
    return float(f"{error:.3g}") if math.isfinite(error) else None


def measure_side_by_side(subject: Subject, step: Step, rounds: int, turn_s: float, result: Figures) -> None:
    expected = subject.runner(THEIRS, Step("fp32", step.training))(with_indices=True)
    runners = {library: subject.runner(library, step) for library in PACKAGES}
    for library, runner in runners.items():
        result[library]["error"] = relative_error(runner(with_indices=True), expected)
    allowed = max(TOLERANCES[step.precision], result[THEIRS]["error"] or 0)
    result["agrees"] = result[OURS]["error"] is not None and result[OURS]["error"] <= allowed

    times: dict[str, list[float]] = {library: [] for library in runners}
    for _ in range(rounds):
        for library, runner in runners.items():
            runner()
            end = time.perf_counter() + turn_s
            times[library].append(subject.device.seconds(runner))
            while time.perf_counter() < end:
                times[library].append(subject.device.seconds(runner))
    medians = {library: statistics.median(seconds) for library, seconds in times.items()}
    for library, median in medians.items():
        result[library] |= {"wall_us": round(median * 1e6), "timed_steps": len(times[library])}
    result["speed_up"] = round(medians[THEIRS] / medians[OURS], 2)


def measure_activity(runner: Runner) -> Figures:
    runner()
    torch.cuda.synchronize()
    started = profiler.start()
    for _ in range(PROFILED_STEPS):
        runner()
    torch.cuda.synchronize()
    spans = sorted(profiler.stop(started))
    if not spans:
        return {}
    busy, covered = 0.0, -math.inf
    for start, end in spans:  # kernels that overlap count once
        busy += max(0.0, end - max(start, covered))
        covered = max(covered, end)
    return {"gpu_busy_us": round(busy / PROFILED_STEPS), "launches": round(len(spans) / PROFILED_STEPS)}


def changed(cloud: Cloud) -> Cloud:
    """A random part of the cloud, moved by a few cells, with new features."""
    count = math.ceil(random.uniform(0.3, 0.9) * len(cloud.indices))
    shift = [random.randrange(16) for _ in cloud.shape]
    rows = torch.randperm(len(cloud.indices), device=cloud.indices.device)[:count].sort().values
    return Cloud(
        torch.randn_like(cloud.features[:count]),
        cloud.indices[rows] + cloud.indices.new_tensor([0, *shift]),
        [extent + cells for extent, cells in zip(cloud.shape, shift, strict=True)],
        cloud.batch,
    )


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def measure_growth(runner: Runner, device: Device, steps: int) -> Figures:
    """Memory in the second tenth of the steps and in the last. The first tenth warms up."""
    periods = []
    gc.collect()
    gc.disable()  # so that reference cycles show
    try:
        for _ in range(GROWTH_PERIODS):
            device.take_peak()
            runner()  # the whole cloud, so that every period's peak is of the same work
            between = device.allocated()
            for _ in range(math.ceil(steps / GROWTH_PERIODS)):
                runner(changed(runner.cloud))
                between = max(between, device.allocated())
            sizes = {"between_mib": between, "peak_mib": device.take_peak(), "host_mib": resident_bytes()}
            periods.append({name: round(size / MIB, 1) for name, size in sizes.items()})
    except torch.cuda.OutOfMemoryError:  # what a leak comes to; the other figures still stand
        return {"early": {}, "late": {}, "out_of_memory": True}
    finally:
        gc.enable()
    return {"early": periods[1], "late": periods[-1]}


def measure(options: argparse.Namespace, device: Device) -> Figures:
    subjects = {name: Subject(name, options.scans, options.rows, device) for name in options.models}
    results: list[Figures] = [
        {"model": model, "step": step, "rows": len(subject.clouds[STEPS[step].scans].indices)}
        for model, subject in subjects.items()
        for step in options.steps
    ]

    def each(phase: str, entries: list[Figures]) -> Iterator[tuple[Subject, Step, Figures]]:
        for entry in entries:
            print(f"{phase}: {entry['model']} {entry['step']}", file=sys.stderr, flush=True)
            yield subjects[entry["model"]], STEPS[entry["step"]], entry

    # Before anything else has run, so that first calls are first.
    retained = dict.fromkeys(PACKAGES, 0)
    gc.collect()
    gc.freeze()  # or each collection below walks all that was imported
    for subject, step, result in each("first call and peak", results):
        result |= {library: measure_alone(subject, library, step, retained) for library in PACKAGES}

    for subject in subjects.values():
        subject.set_running_statistics()
    for subject, step, result in each("agreement and wall time", results):
        measure_side_by_side(subject, step, options.rounds, options.turn, result)

    growth = [
        {"model": result["model"], "step": result["step"], "steps": options.growth}
        for result in results
        if options.growth and result["step"] in GROWTH_STEPS
    ]
    for subject, step, entry in each("growth", growth):
        entry |= measure_growth(subject.runner(OURS, step), device, options.growth)
        gc.collect()

    # Last, since launches stay slower once the profiler has been attached.
    for subject, step, result in each("profile", results if device.is_gpu else []):
        for library in PACKAGES:
            result[library] |= measure_activity(subject.runner(library, step))
    return {"results": results, "growth": growth}


def describe(options: argparse.Namespace, device: Device) -> Figures:
    project = (Path(__file__).resolve().parents[1] / "CMakeLists.txt").read_text()
    return {
        "device": torch.cuda.get_device_name() if device.is_gpu else "cpu",
        "versions": {
            OURS: re.findall(r"latticebench VERSION ([0-9.]+)", project)[0],
            THEIRS: importlib.import_module("spconv").__version__,
            "torch": torch.__version__,
            "cuda": torch.version.cuda,
        },
        "tuned": options.tuning is not None,
    }


def print_table(caption: str, headings: list[str], rows: list[list[str]]) -> None:
    print(f"\n{caption}\n\n| model | step | {' | '.join(headings)} |\n|---|---|{'--:|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def cells(first: Figures, second: Figures, formats: dict[str, str]) -> list[str]:
    return [
        " / ".join("-" if side.get(key) is None else format(side[key], spec) for side in (first, second))
        for key, spec in formats.items()
    ]


def print_report(report: Figures) -> None:
    formats = {"wall_us": ",", "gpu_busy_us": ",", "launches": ",", "peak_mib": ",.0f"}
    formats |= {"first_call_s": ".2f", "error": ".1e"}
    print_table(
        f"{report['device']}: spconv / latticebench. Errors are against spconv in fp32.",
        ["speed-up", "wall us", "GPU busy us", "launches", "peak MiB", "first call s", "error"],
        [
            [row["model"], row["step"], f"{row['speed_up']:.2f}x", *cells(row[THEIRS], row[OURS], formats)]
            for row in report["results"]
        ],
    )
    if report["growth"]:
        formats = dict.fromkeys(["between_mib", "peak_mib", "host_mib"], ",.1f")
        print_table(
            f"latticebench's memory in MiB over {report['growth'][0]['steps']:,} clouds: early / late.",
            ["GPU, between steps", "GPU, peak", "host, resident"],
            [
                [row["model"], row["step"], *cells(row["early"], row["late"], formats)]
                for row in report["growth"]
            ],
        )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help=f"the folder of {', '.join(SCANS)}")
    parser.add_argument("-o", "--output", type=Path, help="write the figures as JSON")
    parser.add_argument("--tuning", type=Path, metavar="TABLE", help="a tuning table for latticebench")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--rounds", type=int, default=8, help="turns of each library (8)")
    parser.add_argument("--turn", type=float, default=0.2, help="seconds of steps in a turn (0.2)")
    parser.add_argument("--growth", type=int, default=1000, help="steps on changing clouds, or 0 (1000)")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu is for debugging")
    parser.add_argument("--rows", type=int, help="keep only this many rows of each scan")
    options = parser.parse_args()

    for name, least in {"rounds": 1, "turn": 0, "growth": 0, "rows": 1}.items():
        if getattr(options, name) is not None and getattr(options, name) < least:
            parser.error(f"--{name} must be at least {least}")
    for path in filter(None, [*(options.scans / scan for scan in SCANS), options.tuning]):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if options.output and not options.output.parent.is_dir():
        parser.error(f"{options.output.parent} is not a folder")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU")
    return options


def prepare_spconv_for_cpu() -> None:
    """Its CPU kernels are wrong on more threads than one, and its backward pass asks for a CUDA stream."""
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    vars(importlib.import_module("spconv.pytorch.ops"))["get_current_stream"] = lambda: 0


def main() -> int:
    options = parse_options()
    device = Device(options.device)
    random.seed(0)
    if not device.is_gpu:
        prepare_spconv_for_cpu()
    if options.tuning:
        importlib.import_module(PACKAGES[OURS]).use_tuning(str(options.tuning))

    report = describe(options, device) | measure(options, device)
    print_report(report)
    if options.output:
        options.output.write_text(json.dumps(report, indent=1) + "\n")
    failures = [(row, "disagrees with spconv") for row in report["results"] if not row["agrees"]]
    failures += [(row, "ran out of memory") for row in report["growth"] if "out_of_memory" in row]
    for row, failure in failures:
        print(f"{row['model']} {row['step']} {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
