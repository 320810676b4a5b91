"""latticebench's results in the terms that other libraries are compared in."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

# The passes that make up each compared step.
STEPS = {"forward": ("forward",), "backward": ("dgrad", "wgrad"), "one_shot": ("one_shot",)}

COMPARED_LAYER = {
    "op": "conv",
    "support": "submanifold",
    "kernel": 3,
    "dilation": 1,
    "dtype": "fp16",
    "groups": None,
    "bias": None,
    "normalized": None,
    "activation": None,
    "weights": None,
}


class InputError(Exception):
    pass


@dataclass(frozen=True)
class Layer:
    cloud: str
    channels: int
    rows: int
    edges: int

    def __str__(self) -> str:
        return f"{self.cloud}, {self.channels} channels"


@dataclass
class Cost:
    us: float = 0
    floor_us: float = 0  # 0 where the run did not measure the card's ceilings
    variants: list[str] = field(default_factory=list)


def read_versioned(path: Path, key: str) -> dict[str, Any]:
    """Reads a version 1 JSON file that must have `key`."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(document, dict) or document.get("version") != 1 or key not in document:
        raise InputError(f"{path}: expected a version 1 file with `{key}`")
    return document


def charged_us(result: dict[str, Any]) -> float:
    # Training changes the weights at every step, so dgrad pays for its own packing.
    return result["time_us"]["median"] + (result["pack_us"] if result["pass"] == "dgrad" else 0)


def is_compared(result: dict[str, Any]) -> bool:
    return (
        result["status"] == "passed"
        and "time_us" in result
        and result["channels_in"] == result["channels_out"]
        and all(result.get(key) == value for key, value in COMPARED_LAYER.items())
    )


def best_costs(results: list[dict[str, Any]]) -> dict[Layer, dict[str, Cost]]:
    """The fastest variants' cost of each step whose passes all have a result that passed."""
    passes: dict[Layer, dict[str, list[dict[str, Any]]]] = {}
    for result in filter(is_compared, results):
        layer = Layer(result["cloud"], result["channels_in"], result["rows_in"], result["edges"])
        passes.setdefault(layer, {}).setdefault(result["pass"], []).append(result)

    def cost_of(candidates: list[list[dict[str, Any]]]) -> Cost:
        best = [min(rivals, key=charged_us) for rivals in candidates]
        return Cost(
            sum(map(charged_us, best)),
            sum(result.get("floor_us", 0) for result in best),
            [result["variant"] for result in best],
        )

    return {
        layer: {
            step: cost_of([found[name] for name in names])
            for step, names in STEPS.items()
            if all(name in found for name in names)
        }
        for layer, found in passes.items()
    }


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """The columns after the first `text_columns` are aligned right."""
    rule = ["---" if column < text_columns else "--:" for column in range(len(header))]
    lines = [[cell.replace("|", "\\|") for cell in row] for row in [header, rule, *rows]]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
