"""What is stored, as frozen records."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, Self

import orjson

Outcome = Literal["correct", "wrong", "unparsed", "truncated"]


def canonical(value: object) -> str:
    """JSON that is the same text for equal values."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def digest(*values: object) -> str:
    return hashlib.sha256(canonical(values).encode()).hexdigest()[:32]


def now() -> datetime:
    """UTC with no zone attached, as the tables hold it."""
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass(frozen=True)
class Setting:
    """Which items exist: a study's data and seed."""

    study: str
    name: str
    seed: int
    details: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Condition:
    """How items are asked. `prompt` holds `{question}`."""

    name: str
    prompt: str
    language: str
    temperature: float


@dataclass(frozen=True)
class Expected:
    answer: str
    check: Literal["equals", "differs", "unanswerable"] = "equals"
    part: str = "answer"


@dataclass(frozen=True)
class Item:
    problem: str
    variant: str
    kind: str
    position: int
    """The problem's place in the setting's shuffle."""
    question: str
    expected: tuple[Expected, ...]
    meta: Mapping[str, object] = field(default_factory=dict)
    language: str = "zh"


@dataclass(frozen=True)
class Request:
    """Everything that can change a reply, and nothing else: no address, time limit or batch size."""

    model: Mapping[str, Any]
    """The model's identity, its own options included."""
    messages: tuple[Mapping[str, str], ...]
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0
    sample: int = 0

    @cached_property
    def json(self) -> str:
        # Stored replies are found by the digest of this text. A new field must be left out while it has its default.
        return canonical(
            {
                "model": self.model,
                "messages": self.messages,
                "max_tokens": self.max_tokens,
                "temperature": float(self.temperature),
                "seed": self.seed,
                "sample": self.sample,
            }
        )

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.json.encode()).hexdigest()[:32]

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = orjson.loads(text)
        return cls(**fields | {"messages": tuple(fields["messages"])})


@dataclass(frozen=True)
class Completion:
    """The fields are in the order of their columns."""

    text: str
    reasoning: str | None
    finish_reason: str
    prompt_tokens: int | None
    cached_tokens: int | None
    completion_tokens: int | None
    token_ms: list[float]
    """The wait for each token. The first is from `started_at`, and so is the time to first token."""
    started_at: datetime
    finished_at: datetime
    served: str
    """What answered: the name that a provider reports, or the local build."""
    fingerprint: str | None = None
    cost: Decimal = Decimal(0)


@dataclass(frozen=True)
class Grade:
    """The verdict on one expected answer."""

    part: str
    expected: str
    extracted: str | None
    outcome: Outcome


@dataclass(frozen=True)
class Job:
    id: str
    item: Item
    request: Request
