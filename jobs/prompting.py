"""Turning an item into a request."""

from pathlib import Path

from jostle.engine.backend import Model
from jostle.jobs.reading.text import read_text
from jostle.store.errors import InputError
from jostle.store.records import Condition, Item, Request, digest

# A prompt that has been used is never edited: a change gets a new version, and so a condition of its own.
DEFAULT = "zero-shot-v1"
BARE = "bare"
"""The question is the whole prompt."""
_FOLDER = Path(__file__).with_name("prompts")
_SLOT = "{question}"


def condition(language: str, temperature: float, file: Path | None = None, style: str = DEFAULT) -> Condition:
    """A user's prompt is named by its text, so that editing the file cannot pool two prompts."""
    is_bare = style == BARE and not file
    prompt = _SLOT if is_bare else read_text(file or _FOLDER / f"{style}.{language}.txt").strip()
    if _SLOT not in prompt:
        raise InputError(f"{file}: a prompt must hold {_SLOT}, which is replaced by the problem")
    style = f"prompt-{digest(prompt)[:8]}" if file else style
    return Condition(f"{style} {language} t={temperature:.15g}", prompt, language, temperature)


def request(model: Model, condition: Condition, seed: int, item: Item, sample: int) -> Request:
    messages = ({"role": "user", "content": condition.prompt.replace(_SLOT, item.question)},)
    # A greedy reply does not depend on the seed, so settings share the items that they have in common.
    seed = seed if condition.temperature else 0
    return Request(model.identity, messages, model.max_tokens, condition.temperature, seed, sample)
