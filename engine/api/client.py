"""The API backend: each request's attempts, and everything that must allow one before it is sent."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from itertools import pairwise

import anyio
import tenacity

from jostle.engine.api.dialect import Dialect
from jostle.engine.api.endpoint import Endpoint, Fault
from jostle.engine.api.gate import LEAD_SECONDS, LONGEST_WAIT_SECONDS, Gate
from jostle.engine.api.pace import Pace
from jostle.engine.api.reply import Reply
from jostle.engine.backend import JobFailed, ModelStopped, Session
from jostle.engine.budget import Hold, OutOfBudget
from jostle.engine.catalogue import ApiSpec, Price
from jostle.store.records import Completion, Request, now

log = logging.getLogger(__name__)

MAX_STRIKES = 8
"""Failures of one request that cannot be put down to throttling or an outage."""
FIRST_WAVE = 16
"""A paid model starts with no more, so that a wrong setting is found out cheaply."""
ENOUGH_TO_JUDGE = 10
"""Replies, before a paid model is paused for cutting most of them off."""
BACKOFF = tenacity.wait_random_exponential(multiplier=0.25, max=LONGEST_WAIT_SECONDS, min=0.05)
_SPARE = 8
"""Requests beyond those that are getting ready, in flight or being stored, for those that back off."""


@dataclass
class _History:
    """Of one request."""

    failures: int = 0
    strikes: int = 0
    blamed_at: float = float("inf")
    """When it first failed, or last had a strike."""


class Client:
    def __init__(self, endpoint: Endpoint, spec: ApiSpec, price: Price, dialect: Dialect, session: Session) -> None:
        self.replies = self.cut_off = 0
        """The model's, in every run."""
        self._endpoint, self._spec, self._price, self._dialect = endpoint, spec, price, dialect
        self._session = session
        # Paced requests may not queue for a connection: after a stall they would leave in a burst.
        lead = 0 if price.free or spec.rpm or spec.tpm else LEAD_SECONDS
        self.capacity = (3 if lead else 2) * spec.concurrency + _SPARE
        self._gate = Gate(spec.concurrency, spec.concurrency if price.free else FIRST_WAVE, lead)
        self._pace = Pace(spec.rpm, spec.tpm)
        self._stopped: ModelStopped | None = None
        self._waiting: set[anyio.CancelScope] = set()
        self._said_outage = False

    def stop(self, reason: ModelStopped) -> None:
        """Nothing more is sent. What has been sent may be paid for, and is left to finish."""
        self._stopped = self._stopped or reason
        for scope in self._waiting:
            scope.cancel()

    @contextmanager
    def _unless_stopped(self) -> Iterator[None]:
        if self._stopped:
            raise self._stopped
        with anyio.CancelScope() as scope:
            self._waiting.add(scope)
            try:
                yield
            finally:
                self._waiting.remove(scope)
        if self._stopped:
            raise self._stopped

    async def complete(self, request: Request, problem: str = "") -> Completion:
        """Cancelling a request that was sent charges its reservation."""
        history = _History()
        try:
            try:
                return await self._attempt(request, history)
            except Fault as fault:
                return await self._retry(request, history, fault)
        except Fault as fault:
            if fault.verdict == "provider" and self._stopped:
                raise self._stopped from None
            tries = f" (after {history.failures} attempts)" if history.failures > 1 else ""
            raise JobFailed(fault.reason + tries) from None

    async def _retry(self, request: Request, history: _History, first: Fault) -> Completion:
        """Setting up retries costs CPU, so it waits for the first fault."""

        async def again() -> Completion:
            if faults:
                raise faults.pop()
            return await self._attempt(request, history)

        async def back_off(seconds: float) -> None:
            with self._unless_stopped():
                await anyio.sleep(seconds)

        faults = [first]
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda e: isinstance(e, Fault) and e.verdict in ("throttle", "retry")),
            stop=lambda _: history.strikes >= MAX_STRIKES,  # `_judge` bounds the other retries, by time
            wait=BACKOFF,
            sleep=back_off,
            reraise=True,
        )
        return await retrying(again)

    async def _attempt(self, request: Request, history: _History) -> Completion:
        budget = self._session.budget
        most = self._dialect.most_tokens(self._spec, request)
        self._pause_if_cut_off()
        entered, connected, hold = False, False, None
        cost: Decimal | None = Decimal(0)
        error: str | None = "the run was stopped during this attempt"
        try:
            with self._unless_stopped():
                await self._gate.enter()
                entered = True
                hold = await self._hold(self._price.of(most[0], 0, most[1]))
                charged = await self._pace.wait(sum(most))
                await self._gate.unpaused()
                await budget.commit(hold, request.key)
                await self._gate.connect()
                connected = True
            assert hold
            self._session.store.writer.raise_if_broken()  # there might be no room for the reply
            reply, sent_at, cost = Reply(), anyio.current_time(), None
            try:
                await self._endpoint.call(request, reply)
            except Fault as fault:
                error, cost = fault.reason, None if fault.billable else Decimal(0)
                self._judge(fault, history, sent_at)
                raise
            finally:
                if usage := reply.usage:
                    cost = self._price.of(usage.prompt, usage.cached, usage.completion)
                    self._pace.report(charged, usage.prompt + usage.completion)
                    self._stop_if_overcharged(cost, hold, usage.completion)
            error = None
            self._gate.succeeded(sent_at)
            self._said_outage = False
            self.replies += 1
            self.cut_off += reply.finish_reason == "length"
            self._pause_if_cut_off()
            return self._completion(reply, hold.amount if cost is None else cost)
        finally:
            if hold:
                budget.settle(hold, cost, error)
            if connected:
                self._gate.disconnect()
            if entered:
                self._gate.leave()

    async def _hold(self, amount: Decimal) -> Hold:
        try:
            return await self._session.budget.hold(self._session.label, amount)
        except OutOfBudget as error:
            self.stop(reason := ModelStopped(str(error)))
            raise reason from None

    def _judge(self, fault: Fault, history: _History, sent_at: float) -> None:
        """Lays a fault at the door of the request, or of the provider."""
        gate, patience = self._gate, self._spec.patience
        history.failures += 1
        if fault.verdict == "provider":
            self.stop(ModelStopped(fault.reason))
        if fault.verdict in ("provider", "job"):
            return
        gate.failed(fault, sent_at, first_time=history.failures == 1)
        others_succeed = gate.healthy_at > history.blamed_at
        strike = fault.verdict == "retry" and (others_succeed or not (fault.outage or gate.outage))
        history.strikes += strike
        if strike or history.failures == 1:
            history.blamed_at = anyio.current_time()
        failing = anyio.current_time() - (gate.failing_since or 0)
        if (fault.retry_after or 0) > patience:
            self.stop(ModelStopped(f"it asks for a wait of {fault.retry_after:.0f} seconds: {fault.reason}"))
        elif failing > patience:
            self.stop(ModelStopped(f"nothing has succeeded for {failing:.0f} seconds: {fault.reason}"))
        elif failing > 3 and not self._said_outage:
            self._said_outage = True
            log.info(f"{self._session.label}: nothing succeeds; trying for up to {patience:g} seconds. {fault.reason}")

    def _stop_if_overcharged(self, cost: Decimal, hold: Hold, tokens: int) -> None:
        if cost > hold.amount:
            self.stop(
                ModelStopped(
                    f"a reply of {tokens} tokens cost more than its worst case, so the budget cannot be kept. "
                    "The server may ignore this cap: see `cap_field` and `thinking` in docs/models.md."
                )
            )

    def _pause_if_cut_off(self) -> None:
        watched = not (self._price.free or self._spec.allow_cut_off)
        if watched and self.replies >= ENOUGH_TO_JUDGE and 2 * self.cut_off > self.replies:
            self.stop(
                ModelStopped(
                    f"{self.cut_off} of its {self.replies} replies were cut off at {self._spec.max_tokens} tokens. "
                    "In jostle.toml, raise `max_tokens` or set `thinking = false`, "
                    "or set `allow_cut_off = true` to go on as it is."
                )
            )

    def _completion(self, reply: Reply, cost: Decimal) -> Completion:
        clean, usage = self._endpoint.clean, reply.usage
        return Completion(
            text=clean("".join(reply.text)),
            reasoning=clean("".join(reply.reasoning)) or None,
            finish_reason=clean(reply.finish_reason),
            prompt_tokens=usage.prompt if usage else None,
            cached_tokens=usage.cached if usage else None,
            completion_tokens=usage.completion if usage else None,
            token_ms=[1000 * (after - before) for before, after in pairwise(reply.times)],
            started_at=now() - timedelta(seconds=time.monotonic() - reply.times[0]),
            finished_at=now(),
            served=clean(reply.served or self._spec.model),
            fingerprint=clean(reply.fingerprint) if reply.fingerprint else None,
            cost=cost,
        )
