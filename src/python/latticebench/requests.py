"""Answers the harness. Each public method of Requests is a verb of src/variants/python."""

import itertools
from dataclasses import asdict
from typing import Any

import torch

from . import peers, plugin, profiler
from .problem import Problem
from .session import Results, Session
from .source import InputError, Source

Reply = dict[str, Any]


class Requests:
    def __init__(self) -> None:
        self.objects: dict[int, Any] = {}  # that the harness holds
        self._numbers = itertools.count()

    def _keep(self, held: object) -> Reply:
        number = next(self._numbers)
        self.objects[number] = held
        return {"object": number}

    def _listing(self, sources: list[Source]) -> Reply:
        return {"variants": [asdict(source.describe()) | self._keep(source) for source in sources]}

    def drop(self, number: int) -> Reply:
        # The harness allocates beside PyTorch's cache.
        was_session = isinstance(self.objects.pop(number), Session)
        if was_session and torch.cuda.is_initialized() and torch.cuda.memory_reserved() > 4 << 30:
            torch.cuda.empty_cache()
        return {}

    def load_file(self, path: str) -> Reply:
        return self._listing(plugin.load_file(path))

    def load_peers(self, names: list[str]) -> Reply:
        return self._listing(peers.load(names))

    def plan(self, number: int, problem: dict[str, Any], config: str) -> Reply:
        if problem["device"] != "cpu" and not torch.cuda.is_available():
            raise InputError(f"PyTorch {torch.__version__} cannot use {problem['device']}")
        plan = self.objects[number].plan_for(Problem.from_json(problem), config)
        return {"refusal": plan} if isinstance(plan, str) else asdict(plan)

    def open(self, number: int, problem: dict[str, Any], config: str, layout: dict[str, Any]) -> Reply:
        posed = Problem.from_json(problem)
        return self._keep(Session(self.objects[number].kernel_for(posed, config), posed, layout))

    def start(self, number: int, call: int, builds_schedule: bool) -> Reply:
        return self.objects[number].start(call, builds_schedule)

    def hold_results(self, number: int) -> Reply:
        session = self.objects[number]
        return {} if session.returned is None else self._keep(Results(session))

    def start_profile(self) -> Reply:
        profiler.require_gpu_records()
        return self._keep(profiler.start())

    def stop_profile(self, number: int) -> Reply:
        return {"spans": profiler.stop(self.objects[number])}
