"""What the harness needs of a variant, be it a plug-in's function or a peer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .problem import Problem

if TYPE_CHECKING:
    from .arrays import Arrays


class InputError(Exception):
    """The user's mistake, which needs no traceback."""


@dataclass(frozen=True)
class Description:
    """As in lb_variant: words between spaces."""

    name: str
    summary: str
    device: str
    ops: str
    passes: str
    dtypes: str
    configs: str
    peer: str = ""


@dataclass
class Plan:
    """As lb_plan."""

    maps: Sequence[str] = ()
    roundings: Sequence[str] = ()
    accumulator_bits: int = 24
    deterministic: bool = False
    synchronises: bool = False
    executed_flop: float = 0
    schedules: bool = False
    schedule_synchronises: bool = False
    schedule_name: str | None = None
    packs: bool = False
    both_gradients: bool = False


class Kernel(ABC):
    """One configuration at work on one problem."""

    def prepare(self, arrays: "Arrays") -> None:  # noqa: B027 (optional)
        """Once and untimed, with the maps."""

    def schedule(self, arrays: "Arrays") -> Any:
        return None

    def pack(self, arrays: "Arrays") -> Any:
        return None

    @abstractmethod
    def launch(self, arrays: "Arrays", schedule: Any, packed: Any, bare: bool) -> Any:
        """A `bare` launch is never checked, so a peer leaves out what only the harness needs."""

    def outputs(self, returned: Any) -> Any:
        """Untimed: what a launch returned, in the harness's layout."""
        return returned


class Source(ABC):
    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def plan_for(self, problem: Problem, config: str) -> Plan | str:
        """A text says why this configuration cannot run the problem."""

    @abstractmethod
    def kernel_for(self, problem: Problem, config: str) -> Kernel: ...


def unhandled_settings(problem: Problem, handled: set[str]) -> str:
    """Why a variant with only these settings declines the problem; empty if it does not."""
    others = sorted(problem.settings - handled)
    return f"does not handle {' or '.join(others)}" if others else ""
