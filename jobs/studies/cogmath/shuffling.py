"""Shuffling the words inside each clause."""

import re
from itertools import pairwise
from random import Random

import rjieba

_CLAUSE = re.compile(r"(?:[^，。；？！：,.;?!:]|(?<=[0-9])[.,:：](?=[0-9]))+")
_CHINESE = re.compile(r"([\u4e00-\u9fff]+)")
_TRIES = 20


def words(clause: str, language: str) -> list[str]:
    """A number, such as 3/8 or 35%, is one word."""
    if language == "en":
        return clause.split()
    runs = filter(None, _CHINESE.split(clause))
    return [word for run in runs for word in (rjieba.cut(run) if _CHINESE.match(run) else run.split())]


def disrupt(text: str, language: str, rng: Random) -> str:
    """Of several shuffles, the one that leaves the fewest words beside their old neighbours."""

    def shuffle(clause: re.Match[str]) -> str:
        before = words(clause[0], language)
        neighbours = set(pairwise(before))
        orders = [rng.sample(before, len(before)) for _ in range(_TRIES)]
        after = min(orders, key=lambda order: sum(pair in neighbours for pair in pairwise(order)))
        if language == "en":
            return " " * clause[0].startswith(" ") + " ".join(after)
        # Two numbers that come to stand together must not become one.
        return "".join(" " * (a[-1:].isascii() and bool(a) and b[0].isascii()) + b for a, b in pairwise(["", *after]))

    return _CLAUSE.sub(shuffle, text)
