"""`jostle templatize`: a file of records in, a folder of templates out."""

import multiprocessing
import re
import signal
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import starmap
from pathlib import Path

import orjson
import tomlkit

from jostle.engine.local import machine
from jostle.jobs.agents import Agent
from jostle.jobs.reading.rows import read_rows
from jostle.jobs.reading.text import read_text
from jostle.jobs.templatize import drafting, enriching
from jostle.jobs.templatize.drafting import Draft
from jostle.store.errors import InputError, Stopped
from jostle.tools import agent as agents
from jostle.tools.agent import AgentOrder
from jostle.tools.terminal import grid, say

_REJECTED = "rejected.jsonl"
_REPORT_EVERY = 500


def templatize(file: Path, out: Path, limit: int | None, agent: AgentOrder | None) -> None:
    """Nothing is written until every template is complete, and no file that differs is overwritten."""
    rows = read_rows(file)[:limit]
    drafts: dict[str, Draft] = {}
    rejected = []
    seen: set[str] = set()
    fields = [(row.get("id") or f"line-{row.line}", row["question"], row["equation"], row["answer"]) for row in rows]
    for (id_, text, _, _), result in zip(fields, _attempts(file.stem, fields), strict=True):
        name = "record-" + re.sub(r"[^\w-]", "_", id_.lower())[:60]
        if name in drafts or text in seen:
            result = "an earlier record has the same id or text"
        if isinstance(result, str):
            rejected.append({"id": id_, "reason": result, "question": text})
        else:
            drafts[name] = result
            seen.add(text)

    for old in out.glob("*.toml"):
        if old.stem not in drafts or read_text(old) != _toml(drafts[old.stem]):
            raise InputError(f"{old} would be lost or mixed in. Choose another folder with --out.")
    if agent and drafts:
        drafts = agents.run(agent, lambda ask, width, _: _enrich(drafts, ask, width, agent))
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, draft in drafts.items():
            (out / f"{name}.toml").write_text(_toml(draft), "utf-8")
        (out / _REJECTED).write_bytes(b"".join(orjson.dumps(entry) + b"\n" for entry in rejected))
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from error

    print(f"Accepted {len(drafts)} of {len(rows)} records ({len(drafts) / len(rows):.0%}) into {out}.")
    if agent:
        written = [sum(len(d["zh"].get(key, ())) for d in drafts.values()) for key in ("distractors", "retellings")]
        print("The judge passed {} distractors and {} retellings, of {} each.".format(*written, 2 * len(drafts)))
    if rejected:
        reasons = Counter(entry["reason"] for entry in rejected).most_common()
        print(grid(("rejected because", "records"), ([reason, str(count)] for reason, count in reasons)))
        print(f"{out / _REJECTED} lists each.")


def _attempts(dataset: str, fields: Sequence[tuple[str, str, str, str]]) -> list[Draft | str]:
    """Searching for new numbers takes most of the time, so a long file is spread over the cores."""
    attempt = partial(drafting.attempt, dataset)
    if len(fields) < _REPORT_EVERY // 5:
        return list(starmap(attempt, fields))
    results: list[Draft | str] = []
    cores = len(machine.inspect().cpus)
    with multiprocessing.get_context("spawn").Pool(cores, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        for start in range(0, len(fields), _REPORT_EVERY):
            results += pool.starmap(attempt, fields[start : start + _REPORT_EVERY], chunksize=10)
            say(f"{len(results)} of {len(fields)} records read")
    return results


async def _enrich(drafts: dict[str, Draft], ask: Agent, width: int, order: AgentOrder) -> dict[str, Draft]:
    """A template whose call fails, as under moderation, would fail on every run, and so stays as it is."""
    enriched = dict(drafts)

    async def enrich(index: int, name: str) -> None:
        enriched[name] = await enriching.enrich(drafts[name], ask, order.model, index)

    failures = await agents.each([partial(enrich, *entry) for entry in enumerate(drafts)], width, "templates")
    if len(failures) == len(drafts):
        raise Stopped(f"Every call to {order.model} failed; the latest: {failures[-1]}")
    if failures:
        say(f"{len(failures)} templates have number variants only, because a call failed; the latest: {failures[-1]}")
    return enriched


def _toml(draft: Draft) -> str:
    """Laid out as the bank's files are, with a line for each given and step."""

    def inline(fields: dict[str, object]) -> object:
        table = tomlkit.inline_table()
        table.update(fields)
        return table

    lines = {key: {name: inline(fields) for name, fields in draft[key].items()} for key in ("givens", "steps")}
    return tomlkit.dumps(draft | lines | {"source": inline(draft["source"])})
