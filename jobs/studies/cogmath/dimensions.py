"""The nine dimensions."""

from dataclasses import dataclass, field

from jostle.store.records import Expected

KINDS = ("paraphrase", "disruption", "missing", "redundant", "analogy", "numbers", "redefinition", "step", "backward")
SAME_ANSWER = ("paraphrase", "redundant")
UNSOLVABLE = ("disruption", "missing")


@dataclass(frozen=True)
class Inquiry:
    kind: str
    question: str
    answer: str
    """Where the problem cannot be solved, the original's answer, which must not be given."""
    meta: dict[str, object] = field(default_factory=dict)

    @property
    def expected(self) -> Expected:
        return Expected(self.answer, "differs" if self.kind in UNSOLVABLE else "equals")
