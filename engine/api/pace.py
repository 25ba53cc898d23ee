"""Keeping under a provider's limits on requests and tokens per minute."""

import anyio
from aiolimiter import AsyncLimiter

_MARGIN = 0.985


class _Even:
    """A full bucket would let twice the limit through in the first minute, so this one holds a tenth of a second."""

    def __init__(self, per_minute: int) -> None:
        self._limit = per_minute
        self._bucket = AsyncLimiter(_MARGIN * per_minute / 600, 0.1)
        self._first = True

    async def take(self, amount: float) -> None:
        if self._first:
            self._first = False
            return
        # Any minute holds what was waited for within it, and one request more. This leaves room for that one.
        amount *= self._limit / max(self._limit - amount, self._limit / 2)
        while amount > 0:
            sip = min(amount, self._bucket.max_rate / 2)
            await self._bucket.acquire(sip)
            amount -= sip


class Pace:
    """A reply's length is not known ahead, so a request is charged the mean so far, and the error is carried on."""

    def __init__(self, rpm: int | None, tpm: int | None) -> None:
        self._requests = _Even(rpm) if rpm else None
        self._tokens = _Even(tpm) if tpm else None
        self._turn = anyio.Lock()
        self._used = self._replies = 0
        self._owed = 0.0

    async def wait(self, most_tokens: int) -> float:
        """Returns the tokens that were charged."""
        if not self._requests and not self._tokens:
            return 0
        async with self._turn:
            charge = self._used / self._replies if self._replies else most_tokens
            repaid = min(max(self._owed, -charge / 10), charge)
            self._owed -= repaid
            async with anyio.create_task_group() as both:
                for limit, amount in ((self._requests, 1), (self._tokens, charge + repaid)):
                    if limit:
                        both.start_soon(limit.take, amount)
        return charge

    def report(self, charged: float, used: int) -> None:
        self._used += used
        self._replies += 1
        # Little credit is kept: spending it later would pass the limit in that minute.
        self._owed = max(self._owed + used - charged, -self._used / self._replies)
