"""The API backend: each request's attempts, and everything that must allow one before it is sent."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Self

import anyio
import tenacity

from jostle.engine.api import tokens
from jostle.engine.api.dialect import Dialect
from jostle.engine.api.endpoint import Endpoint, Fault, Overrun
from jostle.engine.api.gate import LEAD_SECONDS, LONGEST_WAIT_SECONDS, Gate
from jostle.engine.api.pace import Pace
from jostle.engine.api.reply import Reply, Usage
from jostle.engine.backend import JobFailed, ModelStopped, Session
from jostle.engine.budget import Hold, OutOfBudget
from jostle.engine.catalogue import ApiSpec, Price
from jostle.store import ledger, plans
from jostle.store.records import CAP_ENDS, Completion, Request, now

log = logging.getLogger(__name__)

MAX_STRIKES = 8
"""A request is given up after so many failures that cannot be put down to throttling or an outage."""
FIRST_WAVE = 2
"""A paid model starts with so many requests, and doubles them only as replies keep within their reservations."""
ENOUGH_TO_JUDGE = 10
"""A paid model has given so many replies before it is paused for cutting most of them off."""
MAX_LIKE_REFUSALS = 12
"""A model that has never replied is stopped after so many requests in a row are refused in the same words."""
DEAR_OUTAGE, INTOLERABLE_OUTAGE = Decimal("0.01"), Decimal("0.15")
"""Once an outage has been charged the first share of the cap, it is probed seldom. At the second, the model stops."""
BACKOFF = tenacity.wait_random_exponential(multiplier=0.25, max=LONGEST_WAIT_SECONDS, min=0.05)
_LONGEST_USUAL_CALL = timedelta(minutes=2)
"""With `off_peak`, nothing is sent so shortly before a peak."""
_SPARE = 8
"""The scheduler keeps so many more requests at hand, to take the places of those that back off."""


@dataclass
class _History:
    """One request's failures so far."""

    failures: int = 0
    strikes: int = 0
    blamed_at: float = float("inf")
    """When it first failed, or last had a strike."""


@dataclass
class _Bill:
    """What one attempt has come to so far. Until it is sent, that is nothing."""

    cost: Decimal = Decimal(0)
    is_estimate: bool = False
    error: str | None = "the run was stopped during this attempt"


def _credible_usage(request: Request, reply: Reply) -> Usage | None:
    """Returns the finished reply's usage, unless the prompt or the reply itself contradicts it."""
    usage = reply.final_usage
    if not usage or tokens.exceeds(reply.everything, usage.completion) or tokens.exceeds(request.prompt, usage.prompt):
        return None
    return usage


class Client:
    def __init__(self, endpoint: Endpoint, spec: ApiSpec, price: Price, dialect: Dialect, session: Session) -> None:
        self._replies = self._cut_off = 0
        """These count the model's replies in every run."""
        self._least_reservation = Decimal(0)
        self._endpoint, self._spec, self._price, self._dialect = endpoint, spec, price, dialect
        self._session = session
        # Paced requests may not queue for a connection: after a stall they would leave in a burst.
        is_paced = bool(spec.rpm or spec.tpm)
        lead = 0 if price.free or is_paced else LEAD_SECONDS
        # Beside those on a connection and those that are early, many have a reply that waits for its commit.
        self.capacity = (2 if is_paced else 5) * spec.concurrency + _SPARE
        self._gate = Gate(spec.concurrency, spec.concurrency if price.free else FIRST_WAVE, lead)
        self._pace = Pace(spec.rpm, spec.tpm)
        self._stopped: ModelStopped | None = None
        self._waiting: set[anyio.CancelScope] = set()
        self._said_outage = False
        self._announced_end: datetime | None = None
        self._outage_cost = Decimal(0)
        self._like_refusals: list[str] = []

    @classmethod
    async def open(cls, endpoint: Endpoint, spec: ApiSpec, price: Price, dialect: Dialect, session: Session) -> Self:
        """Makes a client that knows what earlier runs found out. A server that has ignored the cap may do so again."""
        client, store = cls(endpoint, spec, price, dialect, session), session.store
        client._replies, client._cut_off = await store.scan(
            lambda db: plans.cut_off(db, session.label, spec.max_tokens)
        )
        client._least_reservation = await store.scan(lambda db: ledger.largest_overrun(db, session.label))
        return client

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
        most_in, most_out = self._dialect.most_tokens(self._spec, request)
        self._pause_if_cut_off()
        entered, connected, hold = False, False, None
        bill = _Bill()
        try:
            with self._unless_stopped():
                await self._gate.enter()
                entered = True
                await self._wait_for_off_peak()
                hold = await self._hold(max(self._price.of(most_in, 0, most_out), self._least_reservation))
                paced_tokens = await self._pace.wait(most_in + most_out)
                await self._gate.unpaused()
                await budget.commit(hold, request.key)
                await self._gate.connect()
                connected = True
            assert hold
            self._session.store.writer.raise_if_broken()  # there might be no room for the reply
            return await self._send(request, history, hold, bill, paced_tokens)
        finally:
            if hold:
                budget.settle(hold, bill.cost, bill.error, estimated=bill.is_estimate)
            if connected:
                self._gate.disconnect()
            if entered:
                self._gate.leave()

    async def _send(
        self, request: Request, history: _History, hold: Hold, bill: _Bill, paced_tokens: float
    ) -> Completion:
        """Makes the call. However that ends, `bill` says what it has cost."""
        reply, sent_at = Reply(), anyio.current_time()
        bill.cost, bill.is_estimate = hold.amount, True
        fault = None
        try:
            await self._endpoint.call(request, reply)
            bill.error = None
        except Overrun:
            # What was read is charged at the worst rate, a token for each byte.
            received = len(reply.everything.encode(errors="replace"))
            most_in = self._dialect.most_tokens(self._spec, request)[0]
            bill.cost = max(hold.amount, self._price.of(most_in, 0, received))
            bill.error = "the reply went on past its reservation"
            raise self._stop_for_overrun("a reply went on past its worst case") from None
        except Fault as error:
            fault, bill.error = error, error.reason

        usage = _credible_usage(request, reply)
        if usage:
            off_peak = self._was_off_peak(reply)
            bill.cost = self._price.of(usage.prompt, usage.cached, usage.completion, off_peak=off_peak)
            bill.is_estimate = False
            self._pace.report(paced_tokens, usage.prompt + usage.completion)
        elif fault and not fault.billable:
            bill.cost, bill.is_estimate = Decimal(0), False
        else:
            bill.cost = max(hold.amount, self._least_cost(request, reply))
        if bill.cost > hold.amount:
            self._stop_for_overrun("a reply cost more than its worst case")

        if fault:
            self._outage_cost += bill.cost
            self._judge(fault, history, sent_at)
            raise fault
        self._succeeded(reply, sent_at)
        return self._completion(reply, usage, bill.cost)

    async def _wait_for_off_peak(self) -> None:
        """It goes by the wall clock, which goes on while a machine sleeps."""
        peak = self._price.peak if self._spec.off_peak else None
        while peak and (end := peak.end(now(), now() + _LONGEST_USUAL_CALL)):
            if end != self._announced_end:
                self._announced_end = end
                local_end = end.replace(tzinfo=UTC).astimezone()
                log.info(f"{self._session.label}: waiting for the off-peak price, which begins at {local_end:%H:%M}.")
            await anyio.sleep(min(30, (end - now()).total_seconds()))

    def _was_off_peak(self, reply: Reply) -> bool:
        """A call that touched a peak is charged in full, since the vendor may go by either of its ends."""
        peak, finished = self._price.peak, now()
        return bool(peak and not peak.end(finished - timedelta(seconds=time.monotonic() - reply.times[0]), finished))

    def _least_cost(self, request: Request, reply: Reply) -> Decimal:
        """Even usage that is not believed, or not final, shows how much has been used at least."""
        reported = reply.usage.completion if reply.usage else 0
        return self._price.of(tokens.fewest(request.prompt), 0, max(reported, tokens.fewest(reply.everything)))

    def _succeeded(self, reply: Reply, sent_at: float) -> None:
        self._gate.succeeded(sent_at)
        self._gate.probes_are_dear = self._said_outage = False
        self._outage_cost = Decimal(0)
        self._replies += 1
        if str(reply.finish_reason).lower() in CAP_ENDS:
            self._cut_off += 1
        self._pause_if_cut_off()

    async def _hold(self, amount: Decimal) -> Hold:
        try:
            return await self._session.budget.hold(self._session.label, amount)
        except OutOfBudget as error:
            self.stop(reason := ModelStopped(str(error)))
            raise reason from None

    def _judge(self, fault: Fault, history: _History, sent_at: float) -> None:
        """Decides whether a fault is the request's own or the provider's."""
        history.failures += 1
        if fault.verdict == "provider":
            self.stop(ModelStopped(fault.reason))
        elif fault.verdict == "refused":
            self._count_refusal(fault)
        elif fault.verdict != "job":
            self._gate.failed(fault, sent_at, first_time=history.failures == 1)
            others_succeed = self._gate.healthy_at > history.blamed_at
            is_strike = fault.verdict == "retry" and (others_succeed or not (fault.outage or self._gate.outage))
            if is_strike:
                history.strikes += 1
            if is_strike or history.failures == 1:
                history.blamed_at = anyio.current_time()
            self._watch_outage(fault)

    def _count_refusal(self, fault: Fault) -> None:
        """A server may refuse a parameter without naming it. Then every request fails alike."""
        wording = re.sub(r"[0-9a-f-]{8,}|[0-9]+", "", fault.reason)  # without its counts and request ids
        if wording not in self._like_refusals:
            self._like_refusals.clear()
        self._like_refusals.append(wording)
        if not self._replies and len(self._like_refusals) >= MAX_LIKE_REFUSALS:
            self.stop(
                ModelStopped(
                    f"it has refused every request: {fault.reason}. If a parameter is the cause, see `omit`, "
                    "`thinking` and `cap_field` in docs/models.md."
                )
            )

    def _watch_outage(self, fault: Fault) -> None:
        gate, patience, cap = self._gate, self._spec.patience, self._session.budget.cap
        failing = anyio.current_time() - (gate.failing_since or 0)
        gate.probes_are_dear = self._outage_cost > DEAR_OUTAGE * cap
        if (fault.retry_after or 0) > patience:
            self.stop(ModelStopped(f"it asks for a wait of {fault.retry_after:.0f} seconds: {fault.reason}"))
        elif failing > patience:
            self.stop(ModelStopped(f"nothing has succeeded for {failing:.0f} seconds: {fault.reason}"))
        elif gate.probing and self._outage_cost > INTOLERABLE_OUTAGE * cap:
            cost = ledger.yuan(self._outage_cost)
            self.stop(ModelStopped(f"nothing succeeds, and the failed calls may have cost {cost} CNY: {fault.reason}"))
        elif failing > 3 and not self._said_outage:
            self._said_outage = True
            log.info(f"{self._session.label}: nothing succeeds; trying for up to {patience:g} seconds. {fault.reason}")

    def _stop_for_overrun(self, what: str) -> ModelStopped:
        reason = ModelStopped(
            f"{what}, so the budget cannot be kept. The server may ignore this cap: see `cap_field` and `thinking` in "
            "docs/models.md."
        )
        self.stop(reason)
        return reason

    def _pause_if_cut_off(self) -> None:
        watched = not (self._price.free or self._spec.allow_cut_off)
        if watched and self._replies >= ENOUGH_TO_JUDGE and 2 * self._cut_off > self._replies:
            self.stop(
                ModelStopped(
                    f"{self._cut_off} of its {self._replies} replies were cut off at {self._spec.max_tokens} tokens. "
                    "Raise --max-tokens or give --no-thinking; or in jostle.toml, set `max_tokens`, "
                    "`thinking = false`, or `allow_cut_off = true` to go on as it is."
                )
            )

    def _completion(self, reply: Reply, usage: Usage | None, cost: Decimal) -> Completion:
        clean = self._endpoint.clean
        fingerprint = " ".join(str(part) for part in (reply.host, reply.fingerprint) if part)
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
            fingerprint=clean(fingerprint) or None,
            cost=cost,
        )
