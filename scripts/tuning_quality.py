#!/usr/bin/env python3
"""Shows how well a network's tuning table repeats, and how well it carries over to other scans.

Tunes for fp16 inference twice on the first scan and once on each other one. Every later tuning replays
the first table and `auto` beside its own winners, in the same process. All times include the maps.
Unknown options, such as --device or --budget, go to `latticebench tune`.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def tune(options: argparse.Namespace, scan: Path, name: str, extra: list[str]) -> dict[str, Any]:
    table = options.out / f"{name}.json"
    command = [
        options.binary,
        "tune",
        options.sweep,
        "--scans",
        scan,
        "--filter",
        "*/fp16/forward",
        "-o",
        table,
        *extra,
    ]
    table.unlink(missing_ok=True)
    start = time.monotonic()
    with table.with_suffix(".txt").open("w") as log:
        status = subprocess.run(command, stdout=log, check=False).returncode
    seconds = time.monotonic() - start
    stored = json.loads(table.read_text()) if table.exists() else {}
    if not stored.get("networks"):
        sys.exit(f"tune (exit status {status}) replayed no network on {scan}")
    choices = [(entry["variant"], entry["config"]) for entry in stored["entries"]]
    return {
        "rivals_us": {},
        **stored["networks"][0],
        "seconds": seconds,
        "choices": choices,
        "status": status,
    }


def show(scan: Path, run: dict[str, Any]) -> None:
    times = {"tuned": run["replayed_us"], **run["rivals_us"]}
    best = min(times.values())
    cells = [f"{name} {us:.1f} us (+{100 * (us / best - 1):.1f}%)" for name, us in times.items()]
    print(f"{scan.name}, in {run['seconds']:.0f} s: {', '.join(cells)}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scans", nargs="+", type=Path, metavar="SCAN")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the tables and their printouts")
    parser.add_argument("--sweep", default="minkunet", help="with one network on a generated street")
    parser.add_argument("--binary", default=Path(__file__).parent.parent / "build/latticebench")
    options, extra = parser.parse_known_args()
    options.out.mkdir(parents=True, exist_ok=True)

    runs = [tune(options, options.scans[0], "first", extra)]
    show(options.scans[0], runs[0])
    for index, scan in enumerate(options.scans):
        name = f"other{index}" if index else "second"
        runs.append(tune(options, scan, name, [*extra, "--tuning", str(options.out / "first.json")]))
        show(scan, runs[-1])
    first, second = runs[:2]
    same = sum(a == b for a, b in zip(first["choices"], second["choices"], strict=True))
    change = 100 * (second["replayed_us"] / first["replayed_us"] - 1)
    print(f"two tunings in a row: {change:+.1f}%, the same choice on {same} of {len(first['choices'])} cases")
    return max(int(run["status"]) for run in runs)


if __name__ == "__main__":
    sys.exit(main())
