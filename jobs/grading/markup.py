"""Taking thinking, LaTeX and Markdown out of a reply. Every pattern is bounded, so the time is linear."""

import re
import unicodedata
from functools import lru_cache

from opencc import OpenCC

from jostle.jobs.grading.turns import split_thinking

BOX, END_BOX = "⟦", "⟧"
CURRENCY = "¤"
"""In plain text this follows an amount, like any other unit: $5 becomes 5¤."""
_MAX_BOX = 1000
_BOXED = re.compile(r"\\(?:boxed|fbox)\s{0,3}\{")
_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*[:：]?|\\(?:mathbf|textbf)\{([^{}\n]{1,80})\}")
_LABEL = re.compile(r"[:：]\*\*$|^\D{4,}.*\*\*[:：]$|^\*\*(?:[0-9]{1,2}(?:[.)] |、)|Step|第|步骤)")
_BRACE = re.compile(r"\\[{}]|[{}]")
_OTHER_THOUSANDS_MARK = re.compile(
    r"[，\u00a0\u2009\u202f](?:(?<=[０-９]，)(?=[０-９]{3}(?![０-９]))|(?<=[0-9][^，])(?=[0-9]{3}(?![0-9])))"
)
_EXPONENT = re.compile("[⁰¹²³⁴-⁹⁻](?<=[0-9)].)(?:(?<![²³])|(?=[⁰¹²³⁴-⁹]))[⁰¹²³⁴-⁹]{0,9}")
_PROSE_DASH = re.compile(r"—(?:(?<=[a-z]{3}—)|(?<=[a-z]{3} —))(?= ?\$?[0-9])(?![^=\n]{0,80}=)")  # not a minus sign
_KEPT = "，；²³…"  # NFKC would turn these into parts of a number, such as a thousands comma or a digit
_FOLDED = re.compile(f"[^\\x00-\\x7f\\u4e00-\\u9fff{_KEPT}。、“”×÷]")  # NFKC leaves the other exclusions as they are
_SIGNS = str.maketrans("–—−﹣∶⁄", "----:/")
_SIMPLIFIER = OpenCC("t2s")
_HANZI = re.compile("[\u4e00-\u9fff]+")
_LACKED_HANZI = re.compile(rb"\\u(?:4[ef]|[5-9][0-9a-f])[0-9a-f]{2}")
_NUMBER = r"-?[0-9][0-9.,]{0,30}"
# What follows the digits tells a dollar sign from the one that opens a formula: $5$, $5x$, $5\sqrt{2}$, $5 = x$.
_AMOUNT = (
    r"((?>[0-9]{1,30}(?:[.,][0-9]{1,30}){0,9}(?: (?:thousand|[mb]illion))?))"
    r"(?![$A-Za-z^:%(又°]|/[0-9]| ?[\\√π万亿美元]| [0-9]| dollar| cent| [^$\n]{0,60}[0-9a-z}]\$(?![0-9]))"
)
# Each row is a pattern, its replacement, and any triggers: strings without one of which the pattern cannot match.
# Python's `re` is slow on a pattern that does not start with a literal, so such a pattern runs only on a trigger.
_REWRITES = [
    (re.compile(pattern), replacement, triggers)
    for pattern, replacement, *triggers in (
        (r"<<[^<>\n]{0,200}>>|</?(?:b|strong|em|p|br)/?>|\\left|\\right|\\displaystyle|\\!|&", "", "<", "\\", "&"),
        (r"<answer>\s{0,20}", "\n答案:", "<"),
        (r"</answer>|\\n(?![a-z])|\\\\(?![a-z(\[])", "\n", "<", "\\"),
        (r"\\(?:text|textbf|mathrm|mathbf|mbox|textrm|operatorname|underline)\s?\{([^{}]{0,200})\}", r"\1", "{"),
        (r"\{,\}|(?<=[0-9])\\,(?=[0-9]{3}(?![0-9]))", ",", "{,}", "\\,"),
        (r" (?<=[0-9] )(?=000(?![0-9])|[0-9]{3}(?: [0-9]{3}){0,4}(?: ?[\u4e00-\u9fff。⟧]|\*\*|\.?$))", ","),
        (r"\^\s?\{?\\circ\}?", "°", "^"),
        (r"\\[,;: ]|\\q?quad", " ", "\\"),
        (r"\\([%$#*_])", r"\1", "\\"),
        (r"\\times|\\cdot(?!s)", "×", "\\"),
        (r"\\div", "÷", "\\"),
        (r"\\approx", "≈", "\\"),
        (r"\\pi(?![a-z])", "π", "\\"),
        (r"\\[lc]?dots|\.{3,9}", "…", "dots", "..."),
        (r"\\[dt]?frac\s?([0-9])\s?([0-9])", r"\\frac{\1}{\2}", "frac"),
        (r"(?<=[0-9]) ?(?=\\[dt]?frac\{[0-9]{1,9}\}\{[0-9]{1,9}\})", "又", "frac{"),
        (rf"\\[dt]?frac\s?\{{({_NUMBER})(π?)\}}\s?\{{({_NUMBER})\}}", r"\1/\3\2", "frac"),
        (r"(?:(?<=[m米])|(?<=[a-z]{2}))\s?\^\{?2\}?", "²", "^"),
        (r"(?:(?<=[m米])|(?<=[a-z]{2}))\s?\^\{?3\}?", "³", "^"),
        (r"\*(?<![0-9A-Za-z)*]\*)([0-9][0-9.,/%]{0,30})\*(?![0-9(*])", r"\1"),
        (rf"\${_AMOUNT}", rf"\1{CURRENCY}", "$"),
        (rf"[£€]{_AMOUNT}", rf"\1{CURRENCY}", "£", "€"),
        (rf"¥{_AMOUNT}", r"\1元", "¥"),
        (r"\\[()\[\]]|\*\*|__|`|\$|¥|£|€", ""),
        (r"  +", " ", "  "),
    )
]
_MARKED_UP = re.compile(r"[<\\&{^*_`$¥£€ .]")


def visible(reply: str) -> str:
    """Returns the reply without its thinking, an echoed prompt, or a later turn."""
    return split_thinking(reply)[1]


def boxes(text: str) -> list[tuple[int, int, str]]:
    r"""Returns the start, end and content of each closed `\boxed{}`."""
    found: list[tuple[int, int, str]] = []
    starts = list(_BOXED.finditer(text))
    for index, start in enumerate(starts):
        next_start = starts[index + 1].start() if index + 1 < len(starts) else len(text)
        limit = min(start.end() + _MAX_BOX, next_start)
        depth = 1
        for brace in _BRACE.finditer(text, start.end(), limit):
            if brace[0] == "{":
                depth += 1
            elif brace[0] == "}":
                depth -= 1
            if not depth:
                found.append((start.start(), brace.end(), text[start.end() : brace.start()]))
                break
    return found


def bold(text: str) -> list[tuple[str, str]]:
    """Returns the last few passages in bold, other than labels and headings. Each is plain, and comes with its line."""
    passages = [
        (match[1] or match[2], line)
        for line in text.splitlines()
        for match in _BOLD.finditer(line)
        if not _LABEL.search(match[0]) and not line.startswith("#")
    ]
    return [(plain(passage), plain(line).strip()) for passage, line in passages[-8:]]


def _fold(match: re.Match[str]) -> str:
    """Normalises one character by NFKC, without letting it join the number beside it: 3½ becomes 3又1⁄2."""
    character = match[0]
    if "①" <= character <= "⒛":  # a list's numbering
        return " "
    folded = unicodedata.normalize("NFKC", character)
    after_digit = match.string[match.start() - 1 : match.start()].isdecimal()
    if "⁄" in folded and after_digit:
        folded = f"又{folded}"
    return folded.translate(_SIGNS)


def _simplified(text: str) -> str:
    """GB 2312 has no traditional characters, and trying it is far quicker than a conversion."""
    if not _LACKED_HANZI.search(text.encode("gb2312", "backslashreplace")):
        return text
    return _HANZI.sub(lambda run: _SIMPLIFIER.convert(run[0]), text)


@lru_cache(4)  # a wrong reply is read again, for its error code
def plain(text: str) -> str:
    r"""Returns the text without markup, and with its characters in one form. `\boxed{5}` becomes ⟦5⟧."""
    pieces, done = [], 0
    for start, end, content in boxes(text):
        pieces += [text[done:start], BOX, " ".join(content.split()), END_BOX]
        done = end
    text = "".join(pieces) + text[done:]
    if not text.isascii():
        text = _OTHER_THOUSANDS_MARK.sub(",", text)
        text = _PROSE_DASH.sub(":", text)
        text = _EXPONENT.sub(lambda raised: "^" + unicodedata.normalize("NFKC", raised[0]), text)
        text = (
            _simplified(_FOLDED.sub(_fold, text.replace("：", ":").replace("？", "?")))
            .replace("倍根号", "√")
            .replace("根号", "√")
        )
    if not _MARKED_UP.search(text):
        return text
    for pattern, replacement, triggers in _REWRITES:
        if not triggers:
            text = pattern.sub(replacement, text)
        for trigger in triggers:
            if trigger in text:
                text = pattern.sub(replacement, text)
                break
    return text
