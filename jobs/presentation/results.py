"""The rows from which a report's sentences and charts are made."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from jostle.store.query import ViewRow


class Scope(NamedTuple):
    """Results are compared only within one of these."""

    study: str
    setting: str
    condition: str

    @classmethod
    def of(cls, row: ViewRow) -> Self:
        return cls(row["study"], row["setting"], row["condition"])

    def __str__(self) -> str:
        return f"{self.study}: {self.setting}, {self.condition}"


@dataclass(frozen=True)
class Finding:
    """A short paragraph for the top of the report. It claims nothing that the tables do not support."""

    scope: Scope
    text: str


@dataclass(frozen=True)
class Results:
    by_name: Mapping[str, Sequence[ViewRow]]
    """The rows of each table or view that has been read."""

    def rows(self, name: str, scope: Scope | None = None) -> list[ViewRow]:
        return [row for row in self.by_name.get(name, ()) if scope is None or Scope.of(row) == scope]

    def main_conditions(self, name: str) -> dict[Scope, list[ViewRow]]:
        """Returns the rows of each setting's main condition: a greedy one, and of those the one with the most results.

        Rows that rest on no problem are left out.
        """
        rows = [row for row in self.rows(name) if row.get("problems") != 0]
        sizes: Counter[Scope] = Counter()
        for row in rows:
            sizes[Scope.of(row)] += row.get("problems") or row.get("queries") or 1

        def rank(scope: Scope) -> tuple[bool, int, bool, bool]:
            return scope.condition.endswith("t=0"), sizes[scope], "plain" in scope.condition, " zh " in scope.condition

        best = {(scope.study, scope.setting): scope for scope in sorted(sizes, key=rank)}
        return {scope: [row for row in rows if Scope.of(row) == scope] for scope in sorted(best.values())}


def group_by(rows: Iterable[ViewRow], column: str) -> dict[Any, list[ViewRow]]:
    groups: dict[Any, list[ViewRow]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups
