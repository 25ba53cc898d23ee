"""The cap on a database's spending. No attempt is sent before its worst case is set aside, on disk."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from typing import Self

import anyio

from jostle.engine.wakeup import Wakeup
from jostle.store import ledger
from jostle.store.ledger import yuan
from jostle.store.store import Store

OPEN_SHARE = Decimal("0.1")
"""Open reservations may total this share of the cap. A kill is charged all of them."""
_ENOUGH_REPLIES = 10
"""From so many replies on, their mean cost is a better guide than the worst case."""


class OutOfBudget(Exception):
    pass


@dataclass
class _Spending:
    """What one model has spent in this run."""

    charged: Decimal = Decimal(0)
    replies: int = 0
    largest_hold: Decimal = Decimal(0)

    @property
    def enough_for_a_reply(self) -> Decimal:
        """Failed attempts are included, and half as much again for replies that turn out longer."""
        mean = self.charged / self.replies if self.replies else Decimal(0)
        return Decimal("1.5") * (mean if self.replies >= _ENOUGH_REPLIES else max(mean, self.largest_hold))


@dataclass
class Hold:
    model: str
    amount: Decimal
    number: int | None = None
    """The attempt's number in the ledger, once it is written there."""


class Budget:
    def __init__(self, store: Store, cap: Decimal, spent: Decimal) -> None:
        self.cap, self.spent = cap, spent
        self._store = store
        self._held: defaultdict[str, Decimal] = defaultdict(Decimal)
        self._spenders: Counter[str] = Counter()
        self._turns: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._changed = Wakeup()
        self._spending: defaultdict[str, _Spending] = defaultdict(_Spending)
        self.ran_out = False
        """A request has been turned down for want of money."""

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
            self._spending[model].largest_hold = max(self._spending[model].largest_hold, amount)
            async with self._turns[model]:
                while not self._fits(model, amount):
                    if not any(self._held.values()):
                        self.ran_out = True
                        raise OutOfBudget(
                            f"{yuan(self.spent)} of the budget of {yuan(self.cap)} CNY is spent, and the next request "
                            f"could cost {yuan(amount)}."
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

    def settle(self, hold: Hold, cost: Decimal, error: str | None = None, *, estimated: bool = False) -> None:
        """Replaces a reservation by its cost.

        The entry goes to disk with the next commit, so with the reply if there is one, and never after an attempt
        that uses the room it makes.
        """
        self._held[hold.model] -= hold.amount
        self.spent += cost
        self._spending[hold.model].charged += cost
        if error is None:
            self._spending[hold.model].replies += 1
        if hold.number is not None:
            ledger.add_settlement(self._store, hold.number, cost, error, estimated=estimated)
        self._changed.notify()

    def enough_for(self, requests_left: Mapping[str, int]) -> Decimal:
        """Returns a round cap under which each model could finish so many more requests."""
        needed = self.spent
        for model, count in requests_left.items():
            spending = self._spending[model]
            needed += count * spending.enough_for_a_reply + spending.largest_hold
        return Context(prec=2, rounding=ROUND_CEILING).create_decimal(needed) + 0  # adding 0 turns 1.2E+2 into 120
