"""One vendor's way of being asked, and of saying no. The facts are in dialects.toml."""

from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from jostle.engine.catalogue import DIALECTS, ApiSpec
from jostle.store.records import Request

FaultClass = Literal["throttle", "retry", "job", "provider"]
Fields = dict[str, Any]

_CAP_SLACK = 10
"""DashScope says that it may pass a cap by this many tokens."""
_TEMPLATE_TOKENS = 64
"""For each message: its role markers, and the system text that a server may add."""


class _Rule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: FaultClass = Field(alias="is")
    code: set[str] = set()
    status: int | None = None
    message: str = ""


class Dialect(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cap: str
    thinking_cap: str | None = None
    thinking: bool | None = None
    """What is sent when the user has not chosen."""
    seeded: bool = False
    temperatures: tuple[float, float] = (0, 2)
    always: Fields
    greedy: Fields
    sampled: Fields = {}
    streamed: Fields = {}
    thinking_on: Fields
    thinking_off: Fields
    finish: dict[str, FaultClass]
    errors: list[_Rule]

    def body(self, spec: ApiSpec, request: Request) -> Fields:
        """Every sampling field that the vendor takes is sent, because their defaults differ."""
        body = {"model": spec.model, "messages": request.messages, "stream": spec.stream, **self.always}
        if request.temperature:
            low, high = self.temperatures
            body |= self.sampled | {"temperature": min(max(request.temperature, low), high)}
        else:
            body |= self.greedy
        if self.seeded:
            body["seed"] = int(request.key, 16) % 2**31
        if spec.stream:
            body |= self.streamed
        if (thinking := self.thinking if spec.thinking is None else spec.thinking) is not None:
            body |= self.thinking_on if thinking else self.thinking_off
        body = {name: value for name, value in (body | spec.extra).items() if name not in spec.omit}
        return body | dict.fromkeys(self._caps(spec), request.max_tokens)

    def _caps(self, spec: ApiSpec) -> list[str]:
        cap = spec.cap_field or self.cap
        may_think = spec.thinking or "enable_thinking" in (*spec.extra, *spec.omit)
        return [cap, self.thinking_cap] if self.thinking_cap and may_think and cap == "max_tokens" else [cap]

    def most_tokens(self, spec: ApiSpec, request: Request) -> tuple[int, int]:
        """The most that a request can be billed for, in and out. No token is shorter than a byte."""
        prompt = sum(len(message["content"].encode()) + _TEMPLATE_TOKENS for message in request.messages)
        return prompt, request.max_tokens * len(self._caps(spec)) + _CAP_SLACK

    def classify(self, status: int, codes: set[str], message: str) -> FaultClass:
        """The status alone does not tell: an empty account is 402 at one vendor, 429 at another and 400 at a third."""
        for rule in self.errors:
            if (
                (not rule.code or rule.code & codes)
                and rule.status in (None, status)
                and rule.message in message.lower()
            ):
                return rule.verdict
        if status == 429:
            return "throttle"
        if status in (401, 402, 403, 404, 405, 407) or 300 <= status < 400:
            return "provider"
        return "job" if 400 <= status < 500 and status not in (408, 409, 425) else "retry"


def load(spec: ApiSpec) -> Dialect:
    fields = dict(DIALECTS[spec.provider])
    hosts = fields.pop("hosts", {})
    return Dialect.model_validate(fields | hosts.get(urlsplit(spec.url).hostname, {}))
