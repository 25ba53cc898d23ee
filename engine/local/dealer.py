"""Dealing requests out so that a problem's variants meet, and share their prefix."""

from collections.abc import Mapping
from typing import Generic, TypeVar

AHEAD = 8
"""Requests queued at a worker beyond its batch, so that a free slot waits for nothing."""

Hand = TypeVar("Hand")


class Dealer(Generic[Hand]):
    def __init__(self) -> None:
        self._latest: tuple[str, Hand] | None = None

    def deal(self, problem: str, loads: Mapping[Hand, int]) -> Hand:
        """The one that got the problem's last request, unless it is far ahead of the least loaded."""
        hand = min(loads, key=loads.__getitem__)
        earlier, holder = self._latest or ("", hand)
        if problem and problem == earlier and holder in loads and loads[holder] <= loads[hand] + AHEAD:
            hand = holder
        self._latest = problem, hand
        return hand
