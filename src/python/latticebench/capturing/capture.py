"""Watches the sparse layers that run inside a `with` block."""

import functools
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from . import layers
from .folder import SweepFolder, earlier_clouds
from .network import Network
from .provenance import Provenance
from .rows import Rows, rows_of

LONGEST_NAME = 150


@dataclass(eq=False)
class Call:
    model: str
    network: Network = field(default_factory=Network)
    ran: dict[nn.Module, list[dict[str, Any]]] = field(default_factory=dict)
    transposed_keys: set[str] = field(default_factory=set)


def gradients_of(module: nn.Module, source: Any) -> list[str]:
    weight = getattr(module, "weight", None)
    wanted = {"dgrad": source.features.requires_grad, "wgrad": weight is not None and weight.requires_grad}
    return [name for name, is_wanted in wanted.items() if is_wanted and torch.is_grad_enabled()]


class Capture:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.left_out: dict[str, str] = {}  # why, by the layer's name
        self.merged: dict[str, int] = {}  # repeated coordinates, by cloud
        self._calls: list[Call] = []
        self._global_pools: list[tuple[str, dict[str, Any], Rows]] = []
        self._provenance = Provenance()
        self._thread = threading.current_thread()
        self._running: list[nn.Module] = []  # the outermost first
        self._names: dict[nn.Module, str] = {}
        self._starts_anew = True  # no sparse layer has run in the outermost module yet
        self._latest_rows: tuple[torch.Tensor, Rows] | None = None
        self._exits = ExitStack()

    def __enter__(self) -> "Capture":
        earlier_clouds(self.folder)  # refuses before the model runs
        with ExitStack() as exits:
            if hasattr(torch.compiler, "set_stance"):
                exits.enter_context(torch.compiler.set_stance("force_eager"))
            # On the classes, since a model may call a layer's `forward` past all hooks.
            for kind in layers.loaded_layer_classes():
                exits.enter_context(mock.patch.object(kind, "forward", self._watched(kind)))
            exits.enter_context(register_module_forward_pre_hook(self._enter_module))
            exits.enter_context(register_module_forward_hook(self._leave_module, always_call=True))
            exits.enter_context(self._provenance)
            self._exits = exits.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._exits.close()
        if failure is None:
            self._write()

    def _enter_module(self, module: nn.Module, _: object) -> None:
        if threading.current_thread() is not self._thread:
            return
        if not self._running:
            self._names = {member: name for name, member in module.named_modules()}
            self._starts_anew = True
        self._running.append(module)
        kind = layers.layer_class(module)
        if layers.is_foreign(module):
            self._leave_out(module, f"capture does not know {type(module).__module__}")
        elif kind and not hasattr(vars(kind).get("forward"), "is_watched"):
            self._leave_out(module, "its package was first imported inside the `with` block")

    def _leave_module(self, module: nn.Module, *_: object) -> None:
        if threading.current_thread() is self._thread and self._running and self._running[-1] is module:
            self._running.pop()

    def _name_of(self, module: nn.Module) -> str:
        return (self._names.get(module) or type(module).__name__)[-LONGEST_NAME:]

    def _leave_out(self, module: nn.Module, cause: str) -> None:
        self.left_out[self._name_of(module)] = cause

    def _watched(self, kind: Any) -> Callable[..., Any]:
        forward = kind.forward

        @functools.wraps(forward)
        def watched(module: nn.Module, *arguments: Any, **keywords: Any) -> Any:
            source = arguments[0] if arguments else next(iter(keywords.values()))
            origins = self._provenance.layers_of(source.features)
            result = forward(module, *arguments, **keywords)
            if torch._C._current_graph_task_id() != -1:
                self._note_recomputed(module, source)
            elif threading.current_thread() is not self._thread:
                self._leave_out(module, "it ran in another thread")
            else:
                try:
                    self._record(module, source, result, origins)
                except layers.InexpressibleError as cause:
                    self._leave_out(module, str(cause))
            return result

        vars(watched)["is_watched"] = True
        return watched

    def _note_recomputed(self, module: nn.Module, source: Any) -> None:
        """Gradient checkpointing may have run the layer without gradients at first."""
        call = next((call for call in reversed(self._calls) if module in call.ran), None)
        for layer in call.ran[module] if call else ():
            layer["gradients"] = layer["gradients"] or gradients_of(module, source)

    def _rows_of(self, indices: torch.Tensor) -> Rows:
        latest = self._latest_rows
        if not latest or latest[0].device != indices.device or not latest[0].equal(indices):
            self._latest_rows = latest = indices.clone(), rows_of(indices)
        return latest[1]

    def _call_for(self, module: nn.Module, rows: Rows, continues: bool) -> Call:
        """A call begins where an outermost module is given features that owe nothing to the last one."""
        last = self._calls[-1] if self._calls else None
        is_apart = (self._starts_anew or not self._running) and not continues
        self._starts_anew = False
        if last is None or (is_apart and (module in last.ran or not last.network.knows(rows))):
            model = self._running[0] if self._running else module
            self._calls.append(Call(type(model).__name__))
            self._provenance.call = self._calls[-1]
        return self._calls[-1]

    def _record(self, module: Any, source: Any, result: Any, origins: tuple[int, ...] | None) -> None:
        keys = layers.keys_of(
            module, source, result, self._calls[-1].transposed_keys if self._calls else set()
        )
        rows = self._rows_of(source.indices)
        call = self._call_for(module, rows, continues=origins is not None)
        gradients = gradients_of(module, source)
        if keys["op"].startswith("global"):
            name = f"call{len(self._calls)}.pooled{len(self._global_pools) + 1}"
            self._global_pools.append((name, keys | {"pass": ["forward", *gradients]}, rows))
            call.ran.setdefault(module, [])
            return
        made = self._rows_of(result.indices)
        if keys.get("support") in ("cover", "generate") and len(rows.coords) and not len(made.coords):
            raise layers.InexpressibleError("it leaves none of its rows")
        if getattr(module, "transposed", False):
            call.transposed_keys.add(module.indice_key)
        keys["gradients"] = gradients
        place = call.network.add(
            self._name_of(module), keys, (rows, made), source.features.shape[1], origins or ()
        )
        call.ran.setdefault(module, []).append(call.network.layers[-1])
        self._provenance.mark(result.features, (place,))

    def _write(self) -> None:
        sweep = SweepFolder()
        for number, call in enumerate(self._calls, 1):
            if call.network.layers:
                sweep.add_network(call.model, f"call{number}", call.network)
        for cloud, keys, rows in self._global_pools:
            sweep.add_case(cloud, keys, rows)
        remarks = [f"Left out {name}: {cause}." for name, cause in self.left_out.items()]
        if not sweep.clouds:
            raise RuntimeError(" ".join(["No layer of spconv's interface was captured.", *remarks]))
        self.merged = sweep.merged
        remarks += [
            f"Merged {count} repeated coordinates of {cloud}." for cloud, count in self.merged.items()
        ]
        sweep.write(self.folder, remarks)
        for remark in remarks:
            warnings.warn(f"latticebench.capture: {remark}", stacklevel=3)
