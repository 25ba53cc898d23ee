"""The paper's three agents: Inquiry writes a task, Judge accepts it or sends it back, and Reference answers it."""

import re
import tomllib
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import anyio.to_thread

from jostle.jobs import agents
from jostle.jobs.agents import Agent, SentBack
from jostle.jobs.grading.grader import judge
from jostle.jobs.reading import golds
from jostle.jobs.reading.problems import MAX_QUESTION
from jostle.jobs.studies.cogmath.dimensions import KINDS, SAME_ANSWER, UNSOLVABLE, Inquiry
from jostle.store.records import Expected, Item

VERSION = 1
"""Part of a setting's name. It goes up whenever the agents' prompts change."""
CALLS = 3 * len(KINDS) - 1
"""For one problem, if nothing is sent back. A shuffled problem needs no reference."""
_PROMPTS = Path(__file__).with_name("prompts")
_TASKS = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text("utf-8"))


async def inquire(original: Item, agent: Agent) -> dict[str, Any]:
    """`inquiries`, or the dimension in which the rounds ran out, after which nothing more is spent."""
    inquiries = []
    for kind in KINDS:
        if not (inquiry := await agents.in_rounds(partial(_attempt, original, kind, agent))):
            return {"left_out": kind}
        inquiries.append(asdict(inquiry))
    return {"inquiries": inquiries}


async def _attempt(original: Item, kind: str, agent: Agent, round_: int, reason: str) -> Inquiry:
    language, gold = original.language, original.expected[0].answer
    brief = {"question": original.question, "answer": gold, "task": _TASKS[language][kind]}
    feedback = _TASKS["feedback"][language].replace("{reason}", reason) if reason else ""
    draft = await agent(agents.prompt(_PROMPTS / f"inquiry.{language}.txt", feedback=feedback, **brief), round_)
    question = agents.tagged(draft, "problem")
    if question.split() == original.question.split() or len(question) > MAX_QUESTION or "<masked>" in question:
        raise SentBack("<problem> must hold the new question, and nothing else")
    masked = _gold(agents.tagged(draft, "masked")) if kind == "backward" else ""

    candidate = question + (f"\n<masked>{masked}</masked>" if masked else "")
    review = await agent(
        agents.prompt(_PROMPTS / f"inquiry-judge.{language}.txt", candidate=candidate, **brief), round_
    )
    if agents.tagged(review, "verdict").lower() != "accept":
        raise SentBack(agents.tagged(review, "reason"))

    answer = ""
    if kind != "disruption":
        solution = await agent(agents.prompt(_PROMPTS / f"reference.{language}.txt", question=question), round_)
        answer = _gold(agents.tagged(solution, "answer"))
        await anyio.to_thread.run_sync(_check, kind, question, answer, masked or gold)
    kept = gold if kind in (*SAME_ANSWER, *UNSOLVABLE) else masked or answer
    return Inquiry(kind, question, kept, {"rounds": round_ + 1})


def _gold(text: str) -> str:
    answer = golds.exact(re.sub(r"^\$+(.+?)\$+$", r"\1", text[: golds.MAX_ANSWER + 1]))
    if len(answer) > golds.MAX_ANSWER or not re.search(r"\w", answer):
        raise SentBack("the answer must be one short value")
    return answer


def _check(kind: str, question: str, answer: str, known: str) -> None:
    """The Reference agent sees the new question alone, so its answer is one more test of it."""
    if (kind == "missing") != (is_open := answer.lower() == "unanswerable"):
        raise SentBack("a solver found that it cannot be solved" if is_open else f"a solver could still find {answer}")
    is_known = judge(question, Expected(known), rf"\boxed{{{answer}}}")[0] == "correct"
    if not is_open and is_known != (kind in (*SAME_ANSWER, "backward")):
        raise SentBack(f"a solver found {answer}, and the answer must{' not' * is_known} be {known}")
