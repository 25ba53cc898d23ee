"""Taking thinking, LaTeX and Markdown out of a reply. Every pattern is bounded, so the time is linear."""

import re
import unicodedata

BOX, END_BOX = "⟦", "⟧"
_MAX_BOX = 1000
_BOXED = re.compile(r"\\(?:boxed|fbox)\s{0,3}\{")
_BRACE = re.compile(r"\\[{}]|[{}]")
_WIDE_GROUP = re.compile(r"，(?<=[０-９]，)(?=[０-９]{3}(?![０-９]))")
_KEPT = "，；²³…"  # NFKC would make these a digit group's comma, or digits
_FOLDED = re.compile(f"[^\\x00-\\x7f\\u4e00-\\u9fff{_KEPT}。、“”×÷]")  # nor does it change the last few
_SIMPLE = dict(
    zip(
        "萬億兩個頁塊噸時鐘釐為這應驗檢點負歲輛張隻條題錯對於約貳參陸–—−﹣∶⁄",
        "万亿两个页块吨时钟厘为这应验检点负岁辆张只条题错对于约贰叁陆----:/",
        strict=True,
    )
)
_TRADITIONAL = re.compile(f"[{''.join(_SIMPLE)}]")
_NUMBER = r"-?[0-9][0-9.,]{0,30}"
# Python's `re` skips ahead to a pattern's first character only if it is a plain one, and is slower
# otherwise. So a pattern that starts another way comes with pieces of text, without one of which it cannot match.
_REWRITES = [
    (re.compile(pattern), replacement, needs)
    for pattern, replacement, *needs in (
        (r"<<[^<>\n]{0,200}>>|</?(?:b|strong|em|p|br)/?>|\\left|\\right|\\displaystyle|\\!|&", "", "<", "\\", "&"),
        (r"<answer>\s{0,20}", "\n答案:", "<"),
        (r"</answer>|\\n(?![a-z])|\\\\(?![a-z(\[])", "\n"),
        (r"\\(?:text|textbf|mathrm|mathbf|mbox|textrm|operatorname|underline)\s?\{([^{}]{0,200})\}", r"\1", "{"),
        (r"\{,\}|(?<=[0-9])\\,(?=[0-9]{3}(?![0-9]))", ",", "{,}", "\\,"),
        (r" (?<=[0-9] )(?=000(?![0-9])|[0-9]{3}(?: [0-9]{3}){0,4} ?[\u4e00-\u9fff。])", ","),
        (r"\^\s?\{?\\circ\}?", "°", "^"),
        (r"\\[,;: ]|\\q?quad", " "),
        (r"\\([%$#*_])", r"\1"),
        (r"\\times|\\cdot(?!s)", "×"),
        (r"\\div", "÷"),
        (r"\\approx", "≈"),
        (r"\\pi(?![a-z])", "π"),
        (r"\\[lc]?dots|\.{3,9}", "…", "dots", "..."),
        (r"\\[dt]?frac\s?([0-9])\s?([0-9])", r"\\frac{\1}{\2}", "frac"),
        (r"(?<=[0-9]) ?(?=\\[dt]?frac\{[0-9]{1,9}\}\{[0-9]{1,9}\})", "又", "frac{"),
        (rf"\\[dt]?frac\s?\{{({_NUMBER})(π?)\}}\s?\{{({_NUMBER})\}}", r"\1/\3\2", "frac"),
        (r"(?<=[m米])\s?\^\{?2\}?", "²", "^"),
        (r"(?<=[m米])\s?\^\{?3\}?", "³", "^"),
        (r"\*(?<![0-9A-Za-z)*]\*)([0-9][0-9.,/%]{0,30})\*(?![0-9(*])", r"\1"),
        (r"\\[()\[\]]|\*\*|__|`|\$|¥|£|€", ""),
    )
]
_MARKED_UP = re.compile(r"[<\\&{^*_`$¥£€ .]")


def visible(reply: str) -> str:
    """What follows the thinking. The opening tag may have been in the prompt."""
    if "think" not in reply:
        return reply
    return re.split(r"<think(?:ing)?>", re.split(r"</think(?:ing)?>", reply)[-1])[0]


def boxes(text: str) -> list[tuple[int, int, str]]:
    r"""The start, end and content of each closed `\boxed{}`."""
    found: list[tuple[int, int, str]] = []
    starts = list(_BOXED.finditer(text))
    for index, start in enumerate(starts):
        limit = min(start.end() + _MAX_BOX, starts[index + 1].start() if index + 1 < len(starts) else len(text))
        depth = 1
        for brace in _BRACE.finditer(text, start.end(), limit):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                found.append((start.start(), brace.end(), text[start.end() : brace.start()]))
                break
    return found


def _fold(match: re.Match[str]) -> str:
    character = match[0]
    if "①" <= character <= "⒛":
        return " "
    folded = unicodedata.normalize("NFKC", character)
    after_digit = match.string[match.start() - 1 : match.start()].isdecimal()
    return f"又{folded}" if "⁄" in folded and after_digit else folded


def plain(text: str) -> str:
    """Boxes become ⟦ ⟧."""
    pieces, done = [], 0
    for start, end, content in boxes(text):
        pieces += [text[done:start], BOX, " ".join(content.split()), END_BOX]
        done = end
    text = _FOLDED.sub(_fold, _WIDE_GROUP.sub(",", "".join(pieces) + text[done:]))
    text = _TRADITIONAL.sub(lambda match: _SIMPLE[match[0]], text)
    for pattern, replacement, needs in _REWRITES if _MARKED_UP.search(text) else ():
        for piece in needs or ("",):
            if piece in text:
                text = pattern.sub(replacement, text)
                break
    return text
