"""Routing requests to workers so that a problem's variants meet, and share their prefix."""

from collections.abc import Mapping
from typing import Generic, TypeVar

AHEAD = 8
"""A worker is given this many requests beyond its batch, so that a free slot waits for nothing."""

Worker = TypeVar("Worker")


class Router(Generic[Worker]):
    def __init__(self) -> None:
        self._latest_problem = ""
        self._latest_worker: Worker | None = None

    def route(self, problem: str, loads: Mapping[Worker, int]) -> Worker:
        """Chooses the worker that got the problem's last request, unless it is much busier than the least loaded."""
        chosen = min(loads, key=loads.__getitem__)
        previous = self._latest_worker if problem and problem == self._latest_problem else None
        if previous is not None and previous in loads and loads[previous] <= loads[chosen] + AHEAD:
            chosen = previous
        self._latest_problem, self._latest_worker = problem, chosen
        return chosen
