"""How many requests a provider is sent at once: fewer when it throttles, and one at a time while it is away."""

import asyncio
from collections import deque

import anyio

from jostle.engine.api.endpoint import Fault

OUTAGE = 5
"""So many failures with no success among them are the provider's doing."""
FIRST_PROBE_SECONDS, LONGEST_WAIT_SECONDS = 0.5, 15.0
DEAR_WAIT_SECONDS = 300.0
"""Probes grow this far apart once they have cost a noticeable share of the budget."""
LEAD_SECONDS = 0.2
"""This is time enough to commit an attempt to the ledger."""


class Gate:
    def __init__(self, most: int, first: int, lead: float = 0) -> None:
        """The limit starts at `first`, and doubles with each round of replies until the provider throttles.

        While all goes well, requests may enter about `lead` seconds before a connection is free for them.
        """
        self._most, self._lead = most, lead
        self._connections = asyncio.Semaphore(most)
        self._early = 0
        self._limit = float(min(first, most))
        self._growth = 1.0
        self._inside = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._lowered_at = self._paused_until = self._next_probe = float("-inf")
        self._probe_seconds = FIRST_PROBE_SECONDS
        self._streak = 0
        self.probes_are_dear = False
        self._first_failures: deque[float] = deque(maxlen=OUTAGE)
        self.failing_since: float | None = None
        self.healthy_at = float("-inf")
        """When the latest request that succeeded was sent. A reply may well arrive after an outage has begun."""

    @property
    def probing(self) -> bool:
        return self._streak >= OUTAGE

    @property
    def outage(self) -> bool:
        """Several requests have begun to fail, and nothing sent since has succeeded."""
        return len(self._first_failures) == OUTAGE and self._first_failures[0] > self.healthy_at

    async def enter(self) -> None:
        """First come, first served. The caller must `leave`."""
        self._queue.append(turn := asyncio.get_running_loop().create_future())
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def _admit(self) -> None:
        """Places are handed over at once. A waiter that had to wake and look would cost a turn of the loop each."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._queue and self._inside < int(self._limit) + self._early:
            loop = asyncio.get_running_loop()
            if (opens := max(self._paused_until, self._next_probe if self.probing else float("-inf"))) > loop.time():
                self._timer = loop.call_at(opens, self._admit)
                return
            if (turn := self._queue.popleft()).cancelled():
                continue
            turn.set_result(None)
            self._inside += 1
            if self.probing:
                self._next_probe = loop.time() + self._probe_seconds
                longest = DEAR_WAIT_SECONDS if self.probes_are_dear else LONGEST_WAIT_SECONDS
                self._probe_seconds = min(2 * self._probe_seconds, longest)

    async def unpaused(self) -> None:
        """Waits out a pause that began after the request had entered."""
        while self._paused_until > anyio.current_time():
            await anyio.sleep_until(self._paused_until)

    async def connect(self) -> None:
        """This is the last step before sending. The caller must `disconnect`."""
        await self._connections.acquire()
        try:
            await self.unpaused()
        except BaseException:
            self.disconnect()
            raise

    def disconnect(self) -> None:
        self._connections.release()

    def leave(self) -> None:
        self._inside -= 1
        self._admit()

    def succeeded(self, sent_at: float) -> None:
        self.healthy_at = max(self.healthy_at, sent_at)
        self._limit = min(self._most, self._limit + self._growth)
        if self._lead and self._limit == self._most:
            self._early = int(self._most * self._lead / max(self._lead, anyio.current_time() - sent_at))
        self._streak, self.failing_since, self._probe_seconds = 0, None, FIRST_PROBE_SECONDS

    def failed(self, fault: Fault, sent_at: float, *, first_time: bool) -> None:
        moment = anyio.current_time()
        self._streak += 1
        self._early = 0
        if first_time:
            self._first_failures.append(moment)
        self.failing_since = self.failing_since or moment
        if fault.retry_after:
            self._paused_until = max(self._paused_until, moment + fault.retry_after)
        # The rest of a wave that was sent under the old limit says nothing about the new one.
        if fault.verdict == "throttle" and sent_at > self._lowered_at:
            self._limit = max(1.0, 0.7 * min(self._limit, self._inside))
            self._growth, self._lowered_at = 0.25, moment
