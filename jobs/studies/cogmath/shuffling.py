"""Shuffling the words inside each clause."""

import re
from itertools import pairwise
from random import Random

import rjieba

_CLAUSE = re.compile(r"(?:[^，。；？！：,.;?!:]|(?<=[0-9])[.,:：](?=[0-9]))+")
"""A clause runs up to a punctuation mark, unless that is inside a number, as in 3.5, 1,200 or 2:3."""
_CHINESE = re.compile(r"([\u4e00-\u9fff]+)")
_TRIES = 20


def words(clause: str, language: str) -> list[str]:
    """Splits a clause into words. A number, such as 3/8 or 35%, is one word."""
    if language == "en":
        return clause.split()
    found: list[str] = []
    for run in _CHINESE.split(clause):
        found += rjieba.cut(run) if _CHINESE.match(run) else run.split()
    return found


def _join_chinese(shuffled: list[str]) -> str:
    """Joins words with no spaces, except where two numbers or Latin words would become one."""
    text = ""
    for word in shuffled:
        if text and text[-1].isascii() and word[0].isascii():
            text += " "
        text += word
    return text


def disrupt(text: str, language: str, rng: Random) -> str:
    """Shuffles each clause several times, and keeps the order with the fewest words beside their old neighbours."""

    def shuffle(clause: re.Match[str]) -> str:
        before = words(clause[0], language)
        neighbours = set(pairwise(before))
        orders = [rng.sample(before, len(before)) for _ in range(_TRIES)]
        after = min(orders, key=lambda order: sum(pair in neighbours for pair in pairwise(order)))
        if language == "en":
            leading_space = " " if clause[0].startswith(" ") else ""
            return leading_space + " ".join(after)
        return _join_chinese(after)

    return _CLAUSE.sub(shuffle, text)
