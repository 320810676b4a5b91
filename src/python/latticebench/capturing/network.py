"""One call of a model, wired as a sweep's network."""

from dataclasses import dataclass
from typing import Any

from .rows import Rows

DEEPEST_LEVEL = 32
WINDOW = ("kernel", "stride", "padding", "dilation")


@dataclass(frozen=True, eq=False)
class Level:
    """Rows as a sweep knows them: given ones, or what a layer made of another level."""

    digest: str
    parent: "Level | None" = None
    made_by: dict[str, Any] | None = None
    depth: int = 0


@dataclass
class Flow:
    name: str
    level: Level
    channels: int
    is_input: bool


class Network:
    def __init__(self) -> None:
        self.flows: list[Flow] = []  # inputs and layers, in order
        self.inputs: list[tuple[Flow, Rows]] = []
        self.layers: list[dict[str, Any]] = []
        self._by_rows: dict[str, Flow] = {}  # the latest on those rows

    def knows(self, rows: Rows) -> bool:
        return rows.digest in self._by_rows

    def _add_flow(self, name: str, level: Level, channels: int, is_input: bool) -> Flow:
        taken = {flow.name for flow in self.flows}
        names = (name if count == 1 else f"{name}-{count}" for count in range(1, len(taken) + 2))
        self.flows.append(Flow(next(free for free in names if free not in taken), level, channels, is_input))
        self._by_rows[level.digest] = self.flows[-1]
        return self.flows[-1]

    def _give(self, rows: Rows, channels: int) -> Flow:
        flow = self._add_flow("given" if self.inputs else "input", Level(rows.digest), channels, True)
        self.inputs.append((flow, rows))
        return flow

    def _flow_on(self, rows: Rows, channels: int) -> Flow:
        return self._by_rows.get(rows.digest) or self._give(rows, channels)

    def _sources(self, rows: Rows, channels: int, origins: tuple[int, ...], generates: bool) -> list[Flow]:
        found = [self.flows[index] for index in origins]
        if not found or any(
            flow.level is not found[0].level or flow.level.digest != rows.digest for flow in found
        ):
            first = next((flow for flow, given in self.inputs if given.digest == rows.digest), None)
            found = [first if first and not origins else self._flow_on(rows, channels)]
        if sum(flow.channels for flow in found) != channels:
            found = found[:1]
        return [self._give(rows, channels)] if generates and found[0].level.depth == DEEPEST_LEVEL else found

    def _output_level(self, layer: dict[str, Any], level: Level, rows: Rows, channels: int) -> Level:
        """Turns an inverse layer that a sweep could not follow into one with a target."""
        support = layer.get("support")
        if support in ("cover", "generate"):
            return Level(rows.digest, level, layer, level.depth + 1)
        if support is None:
            return level
        undone = level.made_by or {}
        mirrors = undone.get("support") == "cover" and all(
            undone.get(key) == layer.get(key) for key in WINDOW
        )
        if support == "inverse" and mirrors and level.parent and level.parent.digest == rows.digest:
            return level.parent
        target = self._flow_on(rows, channels)
        layer |= {"support": "target", "target": target.name}
        return target.level

    def add(
        self,
        name: str,
        keys: dict[str, Any],
        rows: tuple[Rows, Rows],
        channels_in: int,
        origins: tuple[int, ...],
    ) -> int:
        """`origins` and the result are places in `flows`."""
        layer = {"name": name} | keys
        sources = self._sources(rows[0], channels_in, origins, keys.get("support") in ("cover", "generate"))
        follows = self.layers[-1]["name"] if self.layers else "input"
        if [flow.name for flow in sources] != [follows]:
            layer["from"] = [flow.name for flow in sources] if len(sources) > 1 else sources[0].name
        if sum(flow.channels for flow in sources) != channels_in:
            layer["channels_in"] = channels_in
        channels = keys.get("channels", channels_in)
        level = self._output_level(layer, sources[0].level, rows[1], channels)
        layer["name"] = self._add_flow(name, level, channels, False).name
        self.layers.append(layer)
        return len(self.flows) - 1

    def entry(self) -> dict[str, Any]:
        """All of the network's keys but its clouds, with each default left out."""
        dtypes = [layer["dtype"] for layer in self.layers]
        dtype = max(dtypes, key=dtypes.count)
        trains = any(layer["gradients"] for layer in self.layers)
        inputs = {flow.name for flow, _ in self.inputs}
        layers: list[dict[str, Any]] = []
        for layer in self.layers:
            sources = layer.get("from", layers[-1]["name"] if layers else "input")
            usual = ["dgrad"] * (not inputs.issuperset([sources] if isinstance(sources, str) else sources))
            usual += ["wgrad"] * layer["op"].startswith("conv")
            defaults = {"op": "conv", "stride": 1, "dtype": dtype, "gradients": usual if trains else []}
            layers.append({key: value for key, value in layer.items() if defaults.get(key) != value})
        return {
            "channels": self.inputs[0][0].channels,
            "dtype": dtype,
            "step": ["inference", "training"] if trains else "inference",
            "inputs": {flow.name: {"channels": flow.channels} for flow, _ in self.inputs[1:]},
            "layers": layers,
        }
