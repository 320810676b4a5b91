#!/usr/bin/env python3
"""Compares a run of configs/peer-cases.json with the recorded times of the fastest other libraries.

Writes a chart of the speed-ups, and prints them as Markdown tables.
"""

import argparse
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from peer_results import ROOT, STEPS, Cost, InputError, Layer, best_costs, markdown_table, read_versioned

TITLES = {"forward": "Forward", "backward": "Backward", "one_shot": "From coordinates"}
LABEL_WIDTH, PANEL_WIDTH, LONGEST_BAR, TOP, PITCH = 200, 230, 170, 64, 22


@dataclass
class Match:
    own: Cost
    peer_us: float

    @property
    def speedup(self) -> float:
        return self.peer_us / self.own.us

    @property
    def floor_ratio(self) -> float:
        return self.own.us / self.own.floor_us if self.own.floor_us else math.nan


# By step, then by recorded layer; None where latticebench has no result that passed.
Matches = dict[str, dict[Layer, Match | None]]


def match_layers(results: dict[str, Any], recorded: dict[str, Any]) -> Matches:
    device = results["environment"]["device"]["name"]
    if device != recorded["gpu"]:
        raise InputError(f"the results are from {device} and the other libraries' from {recorded['gpu']}")
    costs = best_costs(results["results"])
    matches: Matches = {step: {} for step in STEPS}
    for entry in recorded["layers"]:
        layer = Layer(entry["cloud"], entry["channels"], entry["rows"], entry["edges"])
        if any(str(other) == str(layer) and other != layer for other in costs):
            raise InputError(f"{layer}: not the recorded cloud of {layer.rows} rows and {layer.edges} edges")
        for step in STEPS:
            own = costs.get(layer, {}).get(step)
            matches[step][layer] = Match(own, entry["best"][step]["us"]) if own else None
    if not any(any(layers.values()) for layers in matches.values()):
        raise InputError("the results hold none of the recorded layers")
    return matches


def whole(layers: dict[Layer, Match | None]) -> dict[Layer, Match]:
    """Empty if a layer is missing: a mean of the rest would flatter."""
    found = {layer: match for layer, match in layers.items() if match}
    return found if len(found) == len(layers) else {}


def times(ratio: float) -> str:
    return "-" if math.isnan(ratio) else f"{ratio:.2f}x"


def summary_row(step: str, layers: dict[Layer, Match]) -> list[str]:
    if not layers:
        return [TITLES[step], "incomplete", "-", "-", "-"]
    worst = min(layers, key=lambda layer: layers[layer].speedup)
    furthest = max(layers, key=lambda layer: layers[layer].floor_ratio)
    return [
        TITLES[step],
        times(geometric_mean(match.speedup for match in layers.values())),
        f"{times(layers[worst].speedup)} ({worst})",
        times(geometric_mean(match.floor_ratio for match in layers.values())),
        f"{times(layers[furthest].floor_ratio)} ({furthest})",
    ]


def cells(match: Match | None) -> list[str]:
    if not match:
        return ["-"] * 4
    return [f"{match.own.us:.1f}", f"{match.peer_us:.1f}", times(match.speedup), times(match.floor_ratio)]


def tables(matches: Matches) -> str:
    summary = markdown_table(
        ["step", "speed-up, geometric mean", "worst", "time over floor, geometric mean", "furthest"],
        [summary_row(step, whole(layers)) for step, layers in matches.items()],
    )
    header = ["cloud", "channels"]
    for step in matches:
        header += [f"{TITLES[step]}, us", "best peer", "speed-up", "over floor"]
    rows = [
        [
            layer.cloud,
            str(layer.channels),
            *(cell for step in matches for cell in cells(matches[step][layer])),
        ]
        for layer in matches["forward"]
    ]
    return summary + "\n" + markdown_table(header, rows)


def label(x: float, y: float, words: object, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(str(words))}</text>'


def panel(left: int, step: str, layers: dict[Layer, Match | None], unit: float) -> list[str]:
    speedups = [match.speedup for match in whole(layers).values()]
    mean = f": {times(geometric_mean(speedups))}" if speedups else ""
    shapes = [label(left, TOP - 10, TITLES[step] + mean, ' font-weight="bold"')]
    for line, match in enumerate(layers.values()):
        y = TOP + line * PITCH
        length = match.speedup * unit if match else 0
        colour = "#2b6cb0" if length >= unit else "#c05621"
        shapes.append(f'<rect x="{left}" y="{y + 3}" width="{length:.1f}" height="16" fill="{colour}"/>')
        shapes.append(label(left + max(length, unit) + 5, y + 15, times(match.speedup) if match else "none"))
    bottom = TOP + len(layers) * PITCH
    shapes.append(f'<path d="M{left + unit:.1f} {TOP}V{bottom + 4}" stroke="#1a202c" stroke-dasharray="3"/>')
    return [*shapes, label(left + unit, bottom + 18, "best peer", ' text-anchor="middle"')]


def chart(matches: Matches, gpu: str) -> str:
    layers = list(matches["forward"])
    width, height = LABEL_WIDTH + len(matches) * PANEL_WIDTH, TOP + len(layers) * PITCH + 30
    speedups = [match.speedup for step in matches.values() for match in step.values() if match]
    title = f"Speed-up over the fastest other library on each layer, and its geometric mean ({gpu})"
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1a202c">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" fill="white"/>',
        label(12, 24, title, ' font-size="14"'),
    ]
    for line, layer in enumerate(layers):
        shapes.append(label(LABEL_WIDTH - 10, TOP + line * PITCH + 15, layer, ' text-anchor="end"'))
    for index, step in enumerate(matches):
        shapes += panel(
            LABEL_WIDTH + index * PANEL_WIDTH, step, matches[step], LONGEST_BAR / max(1, *speedups)
        )
    return "\n".join([*shapes, "</svg>\n"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("results", type=Path, nargs="?", default=ROOT / "results/h100/peer-cases.json", help="from run")
    add("--peers", type=Path, default=ROOT / "docs/peer-times.json", help="default: docs/peer-times.json")
    add("-o", "--output", type=Path, default=ROOT / "docs/speedup.svg", help="default: docs/speedup.svg")
    options = parser.parse_args()
    try:
        recorded = read_versioned(options.peers, "layers")
        matches = match_layers(read_versioned(options.results, "results"), recorded)
        options.output.write_text(chart(matches, recorded["gpu"]), encoding="utf-8")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(tables(matches), end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
