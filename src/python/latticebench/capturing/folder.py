"""Writes the captured calls as a sweep and its clouds."""

import io
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from .network import Network
from .rows import Rows

SIGNATURE = "Written by latticebench.capture."
CLOUD_FILE = re.compile(r"rows-[0-9a-f]{16}\.npy")


def earlier_clouds(folder: Path) -> set[str]:
    """The files of the capture that the folder holds. Raises if its sweep is anything else."""
    sweep = folder / "sweep.json"
    if not sweep.exists():
        return set()
    try:
        document = json.loads(sweep.read_bytes())
        if document["description"].startswith(SIGNATURE):
            return set(CLOUD_FILE.findall(json.dumps(document["clouds"])))
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise FileExistsError(
        f"{sweep} is not as a capture wrote it, and would be replaced: choose another folder"
    )


def replace_file(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def json_text(value: Any, indent: str = "") -> str:
    """With a line for each layer and cloud."""
    members = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    if not any(
        isinstance(member, dict) or (isinstance(member, list) and dict in map(type, member))
        for member in members
    ):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + json_text(member, inner) for member in value) + f"\n{indent}]"
    lines = [f"{inner}{json.dumps(key)}: {json_text(member, inner)}" for key, member in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


class SweepFolder:
    def __init__(self) -> None:
        self.clouds: dict[str, dict[str, Any]] = {}
        self.networks: dict[str, dict[str, Any]] = {}
        self.cases: list[dict[str, Any]] = []
        self.merged: dict[str, int] = {}
        self._files: dict[str, Rows] = {}
        self._by_shape: dict[str, dict[str, Any]] = {}

    def _cloud(self, name: str, rows: Rows) -> str:
        file = f"rows-{rows.digest[:16]}.npy"
        self.clouds[name] = {"files": file, "fields": "batch,x,y,z"} if len(rows.coords) else {"coords": []}
        if len(rows.coords):
            self._files[file] = rows
        if rows.repeats:
            self.merged[name] = rows.repeats
        return name

    def add_network(self, model: str, call: str, network: Network) -> None:
        """Calls that ran alike are one network on several clouds."""
        fresh = network.entry()
        shape = json.dumps([model, fresh])
        if shape not in self._by_shape:
            name = model if model not in self.networks else f"{model}-{call}"
            inputs = {key: {"cloud": []} | value for key, value in fresh["inputs"].items()}
            self._by_shape[shape] = self.networks[name] = {"cloud": []} | fresh | {"inputs": inputs}
        entry = self._by_shape[shape]
        entry["cloud"].append(self._cloud(call, network.inputs[0][1]))
        for flow, rows in network.inputs[1:]:
            entry["inputs"][flow.name]["cloud"].append(self._cloud(f"{call}.{flow.name}", rows))

    def add_case(self, cloud: str, keys: dict[str, Any], rows: Rows) -> None:
        self.cases.append({"cloud": self._cloud(cloud, rows)} | keys)

    def write(self, folder: Path, remarks: list[str]) -> None:
        """The sweep comes last, so a folder that has one is whole."""
        outdated = earlier_clouds(folder) - self._files.keys()
        networks = {
            name: {key: value for key, value in entry.items() if value}
            for name, entry in self.networks.items()
        }
        parts = {"clouds": self.clouds, "cases": self.cases, "networks": networks}
        document = {"version": 1, "description": " ".join([SIGNATURE, *remarks])}
        document |= {key: part for key, part in parts.items() if part}
        folder.mkdir(parents=True, exist_ok=True)
        for name, rows in self._files.items():
            array = io.BytesIO()
            np.save(array, rows.coords)
            replace_file(folder / name, array.getvalue())
        replace_file(folder / "sweep.json", (json_text(document) + "\n").encode())
        for name in outdated:
            (folder / name).unlink(missing_ok=True)
