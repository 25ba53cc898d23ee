"""What can be told about a text's tokens without the model's tokenizer."""

import re

# No usual tokenizer joins two words, more than three digits, or a word and an operator. Chinese averages under two
# characters to a token.
_PIECE = re.compile(r"[A-Za-z]{1,20}|[0-9]{1,3}|[\u4e00-\u9fff]{1,3}|[=+×÷]{1,64}")
_MARGIN = 0.9


def fewest(text: str) -> int:
    """Returns a lower bound on the text's tokens. A provider's count that is below it cannot be the whole text's."""
    if not text:
        return 0
    return max(1, int(_MARGIN * len(_PIECE.findall(text))))


def exceeds(text: str, count: int) -> bool:
    """Says whether the text plainly has more than `count` tokens. Most counts need no search to be believed."""
    return _MARGIN * (len(text) - text.count(" ") - text.count("\n")) + 1 > count and fewest(text) > count
