"""Reading a response body, streamed or whole, as its bytes arrive."""

import json
import time
from dataclasses import dataclass
from typing import Any


class Malformed(Exception):
    """The body is not a chat completion."""


@dataclass(frozen=True)
class Usage:
    prompt: int
    cached: int
    completion: int
    """This includes the reasoning."""


@dataclass(frozen=True)
class ApiError:
    """An error object, in any of the layouts that servers use."""

    message: str
    codes: set[str]
    status: int | None
    """vLLM and llama-server repeat an HTTP status as the code."""
    parameter: str = ""


def decode(data: bytes) -> Any:
    """A server may cut a character in two between chunks. Python's own parser accepts the halves, unlike orjson."""
    text = data.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Malformed(" ".join(text.split()) or "an empty body") from None


def read_error(body: Any) -> ApiError | None:
    if not isinstance(body, dict):
        return None
    error = body.get("error") or (body if "choices" not in body and ("message" in body or "code" in body) else None)
    if not error:
        return None
    if not isinstance(error, dict):
        return ApiError(str(error), set(), None)
    code = error.get("code")
    codes = {str(value) for value in (code, error.get("type")) if value is not None}
    status = code if isinstance(code, int) and 400 <= code < 600 else None
    return ApiError(
        str(error.get("message") or error.get("msg") or error), codes, status, str(error.get("param") or "")
    )


def whole(text: str) -> str:
    """Joins surrogate halves that came in separate chunks. A lone one could not be stored."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Reply:
    """Whether the body is a stream is told from its first bytes: servers ignore `stream` and mislabel both kinds."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.times = [time.monotonic()]
        """When the request left, and then when each piece of text came."""
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        """The latest that the provider has reported. Some report it with every piece."""
        self._pieces_at_usage = 0
        self.characters = 0
        self.served: str | None = None
        self.fingerprint: str | None = None
        self.host: str | None = None
        """OpenRouter names the company that ran the model."""
        self.error: ApiError | None = None
        self.streamed: bool | None = None
        self.ended = False
        self._pending = bytearray()

    @property
    def pieces(self) -> int:
        return len(self.times) - 1

    @property
    def everything(self) -> str:
        return "".join(self.reasoning) + "".join(self.text)

    @property
    def final_usage(self) -> Usage | None:
        """Usage covers the whole reply only if the reply has ended, and no text came after the usage."""
        return self.usage if self.finish_reason and self._pieces_at_usage == self.pieces else None

    def feed(self, data: bytes) -> None:
        self._pending += data
        if self.streamed is None:
            self._pending = self._pending.lstrip().removeprefix(b"\xef\xbb\xbf")  # blank lines are keep-alives
            if self._pending[:1].isascii() and self._pending:
                self.streamed = self._pending[0] in b":deir"  # a comment, data, event, error, id or retry
        if self.streamed and b"\n" in data:
            *lines, self._pending = self._pending.split(b"\n")
            moment = time.monotonic()
            for line in lines:
                self._line(bytes(line), moment)

    def close(self) -> None:
        if self.streamed:
            self._line(bytes(self._pending), time.monotonic())
        else:
            self._take(decode(bytes(self._pending)), "message", time.monotonic())

    def _line(self, line: bytes, moment: float) -> None:
        field, _, payload = line.partition(b":")
        if self.ended or not (payload := payload.strip()):
            return
        if field == b"data":
            if payload == b"[DONE]":
                self.ended = True
            else:
                self._take(decode(payload), "delta", moment)
        elif field == b"error":  # llama-server, in 2025
            self._take({"error": decode(payload)}, "delta", moment)

    def _take(self, event: Any, part: str, moment: float) -> None:
        try:
            if found := read_error(event):
                self.error, self.ended = found, True
                return
            self.served = event.get("model") or self.served
            self.fingerprint = event.get("system_fingerprint") or self.fingerprint
            self.host = event.get("provider") or self.host
            if choices := event.get("choices"):
                self._take_choice(choices[0], part, moment)
            if event.get("usage") and (usage := _usage(event["usage"])):
                self.usage, self._pieces_at_usage = usage, self.pieces
        except (AttributeError, TypeError, KeyError):
            raise Malformed(f"unexpected JSON: {event}") from None

    def _take_choice(self, choice: Any, part: str, moment: float) -> None:
        message = choice.get(part) or {}
        text = message.get("content") or ""
        reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        if not isinstance(text, str) or not isinstance(reasoning, str):
            raise TypeError
        if text:
            self.text.append(text)
        if reasoning:
            self.reasoning.append(reasoning)
        if text or reasoning:
            self.times.append(moment)
            self.characters += len(text) + len(reasoning)
        if finish_reason := choice.get("finish_reason"):
            self.finish_reason = str(finish_reason)


def _usage(fields: dict[str, Any]) -> Usage | None:
    """Returns None unless the counts make sense, since money is settled from them."""

    def count(value: object) -> int | None:
        return value if type(value) is int and 0 <= value < 2**31 else None

    prompt, completion = count(fields.get("prompt_tokens")), count(fields.get("completion_tokens"))
    if not prompt or completion is None:
        return None
    cached = fields.get("prompt_cache_hit_tokens") or (fields.get("prompt_tokens_details") or {}).get("cached_tokens")
    # Some servers count reasoning in the total alone.
    completion = max(completion, (count(fields.get("total_tokens")) or 0) - prompt)
    return Usage(prompt, min(prompt, count(cached) or 0), completion)
