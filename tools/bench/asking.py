"""The files and the command with which a benchmark has jostle ask the loopback provider."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import orjson
import tomlkit

from jostle.jobs.studies.perturb.options import PerturbOptions
from jostle.jobs.studies.perturb.study import build
from jostle.store.records import Item
from jostle.tools.bench.measure import JOSTLE
from jostle.tools.bench.provider import ANSWER

CONNECTIONS = 128
QUESTIONS = "questions.jsonl"


@cache
def bank() -> list[Item]:
    return build(PerturbOptions()).items


def write_questions(folder: Path, count: int) -> None:
    """Writes pairs of the bank's questions, each made distinct. The provider answers a quarter of them wrongly."""
    with (folder / QUESTIONS).open("wb") as file:
        for n in range(count):
            row = {
                "problem": f"p{n // 2}",
                "variant": "changed" if n % 2 else "original",
                "question": f"({n}) {bank()[n % len(bank())].question}",
                "answer": "7" if n % 8 in (0, 3) else ANSWER,
            }
            file.write(orjson.dumps(row) + b"\n")


def command(folder: Path, models: Mapping[str, Mapping[str, object]], *flags: str) -> list[str]:
    """Writes the models' configuration into `folder`, and returns the command that runs them.

    The models are paid, so every attempt is in the ledger, on disk, before it is sent.
    """
    usual = {"model": "scripted", "price": {"input": 2, "output": 8}, "stream": False, "concurrency": CONNECTIONS}
    tables = {name: {**usual, **fields} for name, fields in models.items()}
    (folder / "jostle.toml").write_text(tomlkit.dumps({"models": tables}), "utf-8")
    run = ["run", "custom", "--data", QUESTIONS, "--model", ",".join(models), "--budget", "100000", "--no-report"]
    return [*JOSTLE, *run, *flags]
