"""The decorator that makes a function a variant. See docs/python-plugins.md."""

import inspect
import sys
import types
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .problem import Problem
from .source import Description, InputError, Kernel, Plan, Source, unhandled_settings

if TYPE_CHECKING:
    from .arrays import Arrays

Words = str | Iterable[object]
Function = TypeVar("Function", bound=Callable[..., Any])

LAYOUTS = {"coords_in", "coords_out", "table", "reversed_table", "pairs", "pair_starts"}
MAPS = LAYOUTS | {"points", "point_batch"}
PARAMETERS = {"weights", "bias", "scales", "offsets", "channel_scale", "channel_shift"}
ACTIVATIONS = {"features", "grad_output", "saved_output", "residual"}
OUTPUTS = {"output", "grad_features", "grad_weights", "grad_bias"}
OUTPUTS |= {"output_coords", "output_table", "output_pair_starts", "output_pairs"}
ARGUMENTS = {
    "schedule": MAPS,
    "pack": PARAMETERS,
    "launch": MAPS | PARAMETERS | ACTIVATIONS | OUTPUTS | {"schedule", "packed"},
}
SETTINGS = {"bias", "scale_shift", "residual", "relu", "groups", "normalized", "quantised"}
ROUNDINGS = {"tap-partials", "running-total", "derived-operand", "weight-gradient", "tf32-inputs"}
DECLARATIONS: dict[str, Callable[[Any], Any]] = {
    "roundings": lambda words: known_words("roundings", words, ROUNDINGS),
    "accumulator_bits": int,
    "deterministic": bool,
    "synchronises": bool,
    "executed_flop": float,
    "schedule_synchronises": bool,
    "schedule_name": str,
}

# The variants that the file being loaded has defined.
_defined: list["Variant"] = []


def words_of(words: Words) -> list[str]:
    return words.split() if isinstance(words, str) else [str(word) for word in words]


def known_words(what: str, words: Words, known: Iterable[str]) -> list[str]:
    found = words_of(words)
    for word in found:
        if word not in known:
            raise InputError(f'{what}: "{word}" is not one of {", ".join(sorted(known))}')
    return found


def checked(declarations: dict[str, Any]) -> dict[str, Any]:
    known_words("declarations", declarations, DECLARATIONS)
    return {key: DECLARATIONS[key](value) for key, value in declarations.items()}


class Step:
    """A user's function, whose parameters' names say what it is called with."""

    def __init__(self, function: Callable[..., Any], kind: str) -> None:
        self.function = function
        known = ARGUMENTS[kind] | {"problem", "config"}
        parameters = inspect.signature(function).parameters.values()
        wanted = [one.name for one in parameters if one.name in known or one.default is one.empty]
        self.names = known_words(f"the parameters of {function.__name__}", wanted, known)

    def __call__(self, arrays: "Arrays", **given: Any) -> Any:
        return self.function(**{name: given[name] if name in given else arrays[name] for name in self.names})


class Variant(Source):
    """A decorated function. Its methods decorate the variant's further steps."""

    def __init__(
        self,
        launch: Callable[..., Any],
        description: Description,
        settings: set[str],
        declared: dict[str, Any],
    ) -> None:
        self._function = launch
        self._description = description
        self._settings = settings
        self._declared = Plan(**declared)
        self._launches = dict.fromkeys(description.passes.split(), Step(launch, "launch"))
        self._plan: Callable[[Problem, str], Any] = lambda problem, config: None
        self._schedule: Step | None = None
        self._pack: Step | None = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def plan(self, function: Function) -> Function:
        """`function(problem, config)` returns why it declines, a dict of declarations, or None."""
        self._plan = function
        return function

    def schedule(self, function: Function) -> Function:
        """Once per map. What it returns is the launch's `schedule`."""
        self._schedule = Step(function, "schedule")
        return function

    def pack(self, function: Function) -> Function:
        """Once per weights. What it returns is the launch's `packed`."""
        self._pack = Step(function, "pack")
        return function

    def dgrad(self, function: Function) -> Function:
        self._launches["dgrad"] = Step(function, "launch")
        return function

    def wgrad(self, function: Function) -> Function:
        self._launches["wgrad"] = Step(function, "launch")
        return function

    def describe(self) -> Description:
        for name, step in (("schedule", self._schedule), ("packed", self._pack)):
            if step is None and any(name in launch.names for launch in self._launches.values()):
                raise InputError(f"{self._description.name}: takes `{name}`, but has no step that makes it")
        return replace(self._description, passes=" ".join(self._launches))

    def plan_for(self, problem: Problem, config: str) -> Plan | str:
        steps = self.kernel_for(problem, config)
        answer = unhandled_settings(problem, self._settings) or self._plan(problem, config)
        if isinstance(answer, str):
            return answer
        if answer is not None and not isinstance(answer, dict):
            raise TypeError(f"a plan returns a text, a dict or None, not {answer!r}")
        names = {*steps.launching.names, *(steps.scheduling.names if steps.scheduling else ())}
        return replace(
            self._declared,
            **checked(answer or {}),
            maps=sorted("pairs" if name == "pair_starts" else name for name in names & LAYOUTS),
            schedules=steps.scheduling is not None,
            packs=steps.packing is not None,
        )

    def kernel_for(self, problem: Problem, config: str) -> "UserKernel":
        launch = self._launches[problem.pass_]
        has_weights = problem.op.startswith("conv") and (problem.pass_ != "wgrad" or problem.normalized)
        return UserKernel(
            {"problem": problem, "config": config},
            launch,
            self._schedule if "schedule" in launch.names else None,
            self._pack if "packed" in launch.names and has_weights else None,
        )


class UserKernel(Kernel):
    def __init__(
        self, given: dict[str, Any], launching: Step, scheduling: Step | None, packing: Step | None
    ) -> None:
        self.given, self.launching, self.scheduling, self.packing = given, launching, scheduling, packing

    def schedule(self, arrays: "Arrays") -> Any:
        return self.scheduling and self.scheduling(arrays, **self.given)

    def pack(self, arrays: "Arrays") -> Any:
        return self.packing and self.packing(arrays, **self.given)

    def launch(self, arrays: "Arrays", schedule: Any, packed: Any, bare: bool) -> Any:
        return self.launching(arrays, schedule=schedule, packed=packed, **self.given)


def variant(
    *,
    device: str,
    dtypes: Words,
    ops: Words = "conv",
    passes: Words = "forward one_shot",
    configs: Words = "",
    settings: Words = "",
    name: str | None = None,
    **declarations: Any,
) -> Callable[[Callable[..., Any]], Variant]:
    """Makes a function a variant of `latticebench --plugin FILE.py`."""

    def decorate(launch: Callable[..., Any]) -> Variant:
        summary = (inspect.getdoc(launch) or "").partition("\n")[0]
        lists = [" ".join(words_of(words)) for words in (ops, passes, dtypes, configs)]
        description = Description(name or launch.__name__, summary, device, *lists)
        handled = set(known_words("settings", settings, SETTINGS))
        _defined.append(Variant(launch, description, handled, checked(declarations)))
        return _defined[-1]

    return decorate


def load_file(path: str) -> list[Source]:
    file = Path(path).absolute()
    if not file.is_file():
        raise InputError("no such file")
    _defined.clear()
    sys.path.append(str(file.parent))  # for the modules beside it
    # Its own name could be another module's, such as triton's.
    module = types.ModuleType(f"plugin_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    # From the source: cached bytecode misses an edit within one second, and litters the user's folder.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    if not _defined:
        raise InputError("has no variants: decorate a function with @latticebench.variant(...)")
    return list(_defined)
