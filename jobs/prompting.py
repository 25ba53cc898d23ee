"""Turning an item into a request."""

from collections.abc import Sequence
from pathlib import Path

from jostle.engine.backend import Model
from jostle.jobs.reading.text import read_text
from jostle.store.errors import InputError
from jostle.store.records import Condition, Item, Part, Request, digest

# A style is the path of a prompt without its ending, which is `.zh.txt` or `.en.txt`. A prompt that has been used is
# never edited: a change gets a new version, and so a condition of its own.
ZERO_SHOT = Path(__file__).with_name("prompts") / "zero-shot-v1"
BARE = None
"""With this style, the question is the whole prompt."""
_SLOT = "{question}"


def condition(language: str, temperature: float, file: Path | None = None, style: Path | None = ZERO_SHOT) -> Condition:
    """A user's `file` replaces the style. It is named by its text, so that editing it cannot pool two prompts."""
    if file:
        prompt = read_text(file).strip()
        name = f"prompt-{digest(prompt)[:8]}"
        if _SLOT not in prompt:
            raise InputError(f"{file}: a prompt must hold {_SLOT}, which is replaced by the problem")
    elif style:
        name, prompt = style.name, read_text(Path(f"{style}.{language}.txt")).strip()
    else:
        name, prompt = "bare", _SLOT
    temperature = abs(float(temperature))  # -0 is 0
    return Condition(f"{name} {language} t={temperature:.15g}", prompt, language, temperature)


def part(
    items: Sequence[Item],
    *,
    style: Path | None = ZERO_SHOT,
    file: Path | None = None,
    temperature: float = 0,
    samples: int = 1,
) -> Part:
    """Says how the items are asked. The prompt is in the language of the first."""
    return Part(condition(items[0].language, temperature, file, style), items, samples)


def request(model: Model, condition: Condition, seed: int, item: Item, sample: int) -> Request:
    messages = ({"role": "user", "content": condition.prompt.replace(_SLOT, item.question)},)
    # A greedy reply does not depend on the seed, so settings share the items that they have in common.
    seed = seed if condition.temperature else 0
    return Request(model.identity, messages, model.max_tokens, condition.temperature, seed, sample)
