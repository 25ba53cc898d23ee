"""Messages to tokens and tokens to text, by the GGUF's own template and vocabulary."""

import ctypes
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import llama_cpp as lib
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from jostle.engine.local.llama import Gguf, LlamaError

_MARK = "\U0010fffd"
"""A private-use character. Two of them enclose the index of a literal that is hidden from the template."""


class _Formatter(Jinja2ChatFormatter):
    @staticmethod
    def strftime_now(f: str) -> str:
        """Some templates state the date. A reply must not depend on the day of the run."""
        return datetime(2025, 1, 1).strftime(f)


class Chat:
    def __init__(self, model: Gguf) -> None:
        self._vocab = model.vocab
        template = lib.llama_model_chat_template(model.handle, None)
        if not template:
            raise LlamaError("the file has no chat template; use an instruction-tuned GGUF")
        self._bos = lib.llama_vocab_bos(self._vocab)
        bos = self._special_text(self._bos)
        eos = self._special_text(lib.llama_vocab_eos(self._vocab))
        self._format = _Formatter(template.decode(), eos_token=eos, bos_token=bos)

    def _special_text(self, token: int) -> str:
        """llama.cpp gives a negative id for a special token that the vocabulary lacks."""
        return self.text([token]) if token >= 0 else ""

    def tokens(self, messages: Sequence[Mapping[str, str]]) -> list[int]:
        """A control token such as `<|im_end|>` that is spelled out inside a message stays plain text."""
        literals: list[str] = []

        def hide(match: re.Match[str]) -> str:
            literals.append(match[0])
            return f"{_MARK}{len(literals) - 1}{_MARK}"

        safe: list[Any] = []
        for message in messages:
            found = set(self._tokenize(message["content"], special=True))
            controls = [self.text([token]) for token in found if lib.llama_vocab_is_control(self._vocab, token)]
            pattern = "|".join(map(re.escape, [*sorted(controls, key=len, reverse=True), _MARK]))
            safe.append({**message, "content": re.sub(pattern, hide, message["content"])})
        tokens: list[int] = []
        for index, piece in enumerate(self._format(messages=safe).prompt.split(_MARK)):
            if index % 2:  # the piece lay between two marks
                tokens += self._tokenize(literals[int(piece)], special=False)
            else:
                tokens += self._tokenize(piece, special=True)
        if lib.llama_vocab_get_add_bos(self._vocab) and tokens[:1] != [self._bos]:
            tokens.insert(0, self._bos)
        return tokens

    def _tokenize(self, text: str, *, special: bool) -> list[int]:
        data = text.encode()
        room = 3 * len(data) + 1  # SentencePiece spells a space in three bytes
        buffer = (lib.llama_token * room)()
        count = lib.llama_tokenize(self._vocab, data, len(data), buffer, room, False, special)
        return list(buffer[:count])

    def text(self, tokens: Sequence[int]) -> str:
        """A reply may stop inside a character, which becomes U+FFFD."""
        buffer = ctypes.create_string_buffer(4096)
        data = bytearray()
        for token in tokens:
            size = lib.llama_token_to_piece(self._vocab, token, buffer, len(buffer), 0, True)
            data += ctypes.string_at(buffer, size)
        return data.decode(errors="replace")

    def ends(self, token: int) -> bool:
        return bool(lib.llama_vocab_is_eog(self._vocab, token))
