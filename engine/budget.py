"""The cap on a database's spending. No attempt is sent before its worst case is set aside, on disk."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import anyio

from jostle.engine.wakeup import Wakeup
from jostle.store import ledger
from jostle.store.ledger import yuan
from jostle.store.store import Store

OPEN_SHARE = Decimal("0.1")
"""Of the cap, the most that open reservations may total. A kill is charged all of them."""


class OutOfBudget(Exception):
    pass


@dataclass
class Hold:
    model: str
    amount: Decimal
    number: int | None = None
    """Its place in the ledger, once it is written there."""


class Budget:
    def __init__(self, store: Store, cap: Decimal, spent: Decimal) -> None:
        self.cap, self.spent = cap, spent
        self._store = store
        self._held: defaultdict[str, Decimal] = defaultdict(Decimal)
        self._spenders: Counter[str] = Counter()
        self._turns: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._changed = Wakeup()

    @classmethod
    async def open(cls, store: Store, cap: Decimal | None) -> Self:
        """With no `cap`, the stored one stands."""
        return cls(store, *await store.writer.transact(lambda db: ledger.reopen(db, store.run, cap)))

    @contextmanager
    def spender(self, model: str) -> Iterator[None]:
        """Paid models that are at work share the open reservations equally, so that a slow one holds up no other."""
        self._spenders[model] += 1
        try:
            yield
        finally:
            self._spenders -= Counter([model])
            self._changed.notify()

    async def hold(self, model: str, amount: Decimal) -> Hold:
        """Waits until `amount` fits. Raises OutOfBudget once nothing is in flight that could make room."""
        if amount:
            async with self._turns[model]:
                while not self._fits(model, amount):
                    if not any(self._held.values()):
                        raise OutOfBudget(
                            f"{yuan(self.spent)} of the budget of {yuan(self.cap)} CNY is spent, and the next request "
                            f"could cost {yuan(amount)}. A higher --budget resumes it."
                        )
                    await self._changed.wait()
                self._held[model] += amount
        return Hold(model, amount)

    def _fits(self, model: str, amount: Decimal) -> bool:
        held, own, window = sum(self._held.values()), self._held[model], self.cap * OPEN_SHARE
        if self.spent + held + amount > self.cap:
            return False
        within_share = not own or (own + amount) * len(self._spenders) <= window
        return not held or (held + amount <= window and within_share)

    async def commit(self, hold: Hold, key: str) -> None:
        """Writes the attempt to the ledger. A free one need not wait for the disk."""
        hold.number = ledger.add_attempt(self._store, hold.model, key, hold.amount)
        if hold.amount:
            await self._store.writer.flush()

    def settle(self, hold: Hold, cost: Decimal | None, error: str | None = None) -> Decimal:
        """A cost of None is unknown, and is charged the whole reservation. Returns what was charged.

        The entry goes to disk with the next commit, so with the reply if there is one, and never after an attempt
        that uses the room it makes.
        """
        charged = hold.amount if cost is None else cost
        self._held[hold.model] -= hold.amount
        self.spent += charged
        if hold.number is not None:
            ledger.add_settlement(self._store, hold.number, charged, error, estimated=cost is None)
        self._changed.notify()
        return charged
