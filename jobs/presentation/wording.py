"""What the tables and pages say, in English or in Chinese."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

Bilingual = Sequence[str]
"""A text in English, and then in Chinese."""


@dataclass(frozen=True)
class Wording:
    """The tables `[prose]`, `[words]` and `[kinds]` of every report.toml, in one language."""

    language: str
    prose: Mapping[str, Bilingual]
    """Sentences by key, with fields in braces."""
    words: Mapping[str, str]
    """The Chinese for words that the views return, such as a verdict. In an entry, `{}` stands for any text."""
    kinds: Mapping[str, Bilingual]
    """How a sentence refers to each kind of variant, in the order in which charts show them."""

    def choose(self, text: Bilingual) -> str:
        english, chinese = text
        return chinese if self.language == "zh" else english

    def say(self, key: str, **fields: object) -> str:
        return self.choose(self.prose[key]).format(**fields)

    def word(self, text: str) -> str:
        """Translates what a view returned. Text that has no entry stays as it is."""
        if self.language != "zh":
            return text
        if text in self.words:
            return self.words[text]
        for english, chinese in self.words.items():
            before, has_slot, after = english.partition("{}")
            if has_slot and (found := re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", text)):
                return chinese.format(found[1])
        return text

    def kind(self, kind: str) -> str:
        return self.choose(self.kinds[kind]) if kind in self.kinds else f"“{self.word(kind)}”"

    def join(self, sentences: Iterable[str]) -> str:
        return self.say("space").join(sentences)

    def listing(self, phrases: Iterable[str]) -> str:
        return self.say("comma").join(phrases)
