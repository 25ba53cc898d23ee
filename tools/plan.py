"""`jostle plan`: what a run would take. It calls no API and writes no database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import anyio

from jostle.engine import versions
from jostle.engine.api import dialect as dialects
from jostle.engine.api import model as api
from jostle.engine.backend import JobFailed, Model, ModelStopped
from jostle.engine.budget import OPEN_SHARE
from jostle.engine.catalogue import ApiSpec, LocalSpec
from jostle.engine.local import model as local
from jostle.engine.local import speed, weights
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.store.ledger import DEFAULT_CAP, yuan
from jostle.store.query import literal
from jostle.store.records import Request, canonical
from jostle.tools import config, power, reader
from jostle.tools.order import Order
from jostle.tools.terminal import grid, say

# Guesses, used until the database has replies from the model.
REPLY_TOKENS, THINKING_TOKENS = 300, 1500
BYTES_PER_TOKEN, TEMPLATE_TOKENS = 4, 10
API_LATENCY_SECONDS, API_TOKENS_PER_SECOND = 1, 40
_TRIAL_TOKENS = 400
"""Longer prompts would make measuring a local model take minutes."""


@dataclass(frozen=True)
class Estimate:
    calls: int
    tokens_in: float = 0
    tokens_out: float = 0
    likely: Decimal = Decimal(0)
    worst: Decimal = Decimal(0)
    seconds: float | None = 0
    basis: str = "nothing is left to do"
    warning: str | None = None


def _overflow(count: int, context: int | None) -> str | None:
    if not count:
        return None
    return f"{count} prompts will not fit the context of {context} tokens beside a reply of `max_tokens`, and will fail"


def show(order: Order) -> None:
    specs, keys, work = order.specs(), config.keys(order.config), order.work()
    [stored] = _rows(order.database, "SELECT cap, cost + reserved AS spent FROM budget") or [{"cap": None, "spent": 0}]
    cap = next(Decimal(str(value)) for value in (order.budget, stored["cap"], DEFAULT_CAP) if value is not None)
    left = max(Decimal(0), cap - Decimal(str(stored["spent"])))

    estimates = {}
    for name, spec in specs.items():
        if isinstance(spec, ApiSpec):
            # A plan needs the price, but not yet the key.
            model = api.prepare(name, spec.model_copy(update={"api_key_env": None}), keys, say)
            estimate = _remote(spec, *_left(order, work, model), cap)
            needs = "".join(f"; it needs {need}" for need in api.needs(spec, keys))
            estimates[name] = replace(estimate, basis=estimate.basis + needs)
            continue
        try:
            estimates[name] = _local(name, spec, *_left(order, work, local.prepare(name, spec, say)))
        except weights.Unavailable as error:
            calls = sum(len(part.items) * part.samples for part in work.parts)
            estimates[name] = Estimate(calls, 0, calls * REPLY_TOKENS, seconds=None, basis=error.summary)

    print(
        grid(("model", "calls", "tokens in", "tokens out", "CNY", "worst CNY", "hours"), map(_line, estimates.items()))
    )
    print("", *(f"{name}: {estimate.basis}." for name, estimate in estimates.items()), sep="\n")
    for name, estimate in estimates.items():
        if estimate.warning:
            print(f"Warning: for {name}, {estimate.warning}.")
    likely, worst = (sum(getattr(e, case) for e in estimates.values()) for case in ("likely", "worst"))
    if likely > left:
        verdict = f"The study does not fit the budget: it is likely to cost {yuan(likely)} CNY"
    elif worst > left:
        verdict = f"The study is likely to fit the budget, but not in the worst case of {yuan(worst)} CNY"
    else:
        verdict = "The study fits the budget even in the worst case"
    print(f"{verdict}. {yuan(left)} of {yuan(cap)} CNY is left.")
    if "hypotheses" in work.tables:
        print(f"\n{power.describe(work, config.hypotheses(order.config), next(iter(specs)), order.database)}")


def _line(entry: tuple[str, Estimate]) -> list[str]:
    name, e = entry
    hours = "?" if e.seconds is None else f"{e.seconds / 3600:.2f}"
    return [name, str(e.calls), f"{e.tokens_in:,.0f}", f"{e.tokens_out:,.0f}", yuan(e.likely), yuan(e.worst), hours]


def _rows(database: Path, sql: str) -> list[dict[str, Any]]:
    return reader.query(database, sql)[0].dicts() if database.exists() else []


def _left(order: Order, work: Work, model: Model) -> tuple[list[Request], Mapping[str, Any]]:
    """The requests that have no stored reply, and the means of the model's replies so far."""
    events = [(row["event"], row["served"]) for row in _rows(order.database, versions.history_sql(model.identity))]
    known = versions.Versions(model.identity, events)
    model = replace(model, identity=known.identity((order.served == "new" and known.newcomer) or known.current))
    its = f"""FROM raw_completions WHERE (request -> 'model')::VARCHAR = {literal(canonical(model.identity))}
              AND (request ->> 'max_tokens') = '{model.max_tokens}'"""
    stored = {row["key"] for row in _rows(order.database, f"SELECT key {its}")}
    means = "count(*) AS replies, avg(completion_tokens) AS tokens, avg(epoch(finished_at - started_at)) AS seconds"
    [history] = _rows(order.database, f"SELECT {means} {its}") or [{"tokens": None}]
    return list({r.key: r for r in work.requests(model) if r.key not in stored}.values()), history


def _reply_length(history: Mapping[str, Any], guess: int) -> tuple[float, str]:
    if history["tokens"]:
        return history["tokens"], f"{history['tokens']:.0f} tokens a reply, the mean of its {history['replies']} so far"
    return guess, f"{guess} tokens a reply, a guess until it has answered a few (try --limit 5)"


def _remote(spec: ApiSpec, requests: Sequence[Request], history: Mapping[str, Any], cap: Decimal) -> Estimate:
    assert spec.price
    if not (calls := len(requests)):
        return Estimate(0)
    length, basis = _reply_length(history, min(spec.max_tokens, THINKING_TOKENS if spec.thinking else REPLY_TOKENS))
    prompts = [_tokens(request) for request in requests]
    tokens_in, tokens_out = sum(prompts), round(length * calls)
    over = sum(size + spec.max_tokens > spec.context for size in prompts) if spec.context else 0
    dialect = dialects.load(spec)
    worst = sum((spec.price.of(p, 0, c) for p, c in (dialect.most_tokens(spec, r) for r in requests)), Decimal(0))
    at_once = min(spec.concurrency, calls, max(1, int(cap * OPEN_SHARE * calls / worst)) if worst else calls)
    each = history.get("seconds") or API_LATENCY_SECONDS + length / API_TOKENS_PER_SECOND
    seconds = max(
        calls * each / at_once,
        60 * calls / spec.rpm if spec.rpm else 0,
        60 * (tokens_in + tokens_out) / spec.tpm if spec.tpm else 0,
    )
    likely = spec.price.of(tokens_in, 0, tokens_out)
    return Estimate(calls, tokens_in, tokens_out, likely, worst, seconds, basis, _overflow(over, spec.context))


def _tokens(request: Request) -> int:
    """Most tokenizers spend one on each digit, sign and line end."""
    text = "".join(message["content"] for message in request.messages).encode()
    rest = len(text.translate(None, b"0123456789=\n"))
    return len(text) - rest + rest // BYTES_PER_TOKEN + TEMPLATE_TOKENS


def _local(name: str, spec: LocalSpec, requests: Sequence[Request], history: Mapping[str, Any]) -> Estimate:
    if not (calls := len(requests)):
        return Estimate(0)
    length, basis = _reply_length(history, min(spec.max_tokens, REPLY_TOKENS))
    say(f"Measuring {name} on this machine, for under a minute.")
    try:
        over, context, prompt_tokens = speed.too_long(path := weights.locate(name, spec, say), spec, requests)
        unfit, warning = {request.key for request in over}, _overflow(len(over), context)
        trials = [request for request in requests if request.key not in unfit and _tokens(request) < _TRIAL_TOKENS]
        if not (trials := trials or sorted((r for r in requests if r.key not in unfit), key=_tokens)[:1]):
            return Estimate(calls, calls * prompt_tokens, seconds=None, basis=basis, warning=warning)
        found = anyio.run(speed.measure, path, spec, trials)
    except* (JobFailed, ModelStopped) as errors:
        error: BaseException = errors
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise InputError(f"Model {name}: {error}") from None
    seconds = calls * (
        found.seconds_per_prompt * prompt_tokens / found.prompt_tokens + length / found.tokens_per_second
    )
    basis += f"; {found.tokens_per_second:.0f} tokens/s, measured just now"
    return Estimate(calls, calls * prompt_tokens, calls * length, seconds=seconds, basis=basis, warning=warning)
