"""Expected answers, as data sets and people write them."""

import contextlib
import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

from jostle.jobs.arithmetic import expression
from jostle.jobs.arithmetic.numerals import Numeral
from jostle.jobs.reading.rows import Row
from jostle.store.records import Expected

MAX_ANSWER = 400
_PLAIN = re.compile(r"-?[0-9]{1,60}(\.[0-9]{1,60})?(/0*[1-9][0-9]{0,60})?%?")
_WHOLE = re.compile("0|-?[1-9][0-9]{0,59}")
_DATE = re.compile(
    r"[0-9]{1,2}月[0-9]{1,2}日|[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}.*|[0-9]+/[0-9]+/[0-9]{2,4}|[0-9]+-[A-Z][a-z]{2}|[A-Z][a-z]{2}-[0-9]+"
)


def exact(text: str) -> str:
    """A number as `14.4`, `2/3` or `20%`. Anything else, such as LaTeX, comes back as it was."""
    text = text.rpartition("####")[2].strip()  # GSM8K gives the working first
    plain = unicodedata.normalize("NFKC", re.sub("(?<=[0-9])(?=[¼-¾⅐-⅞])", " ", text))
    plain = plain.replace("−", "-").replace("⁄", "/").replace("\\%", "%").replace(",\\!", ",").replace("{,}", ",")
    plain = re.sub(r"^['+]|^\\?[$¥€£]|\$$", "", plain).strip()
    if re.fullmatch(r"-?[1-9][0-9]{0,2}([, '][0-9]{3})+(\.[0-9]+)?%?", plain):
        plain = re.sub("[, ']", "", plain)
    if re.fullmatch(r"-?[0-9]*\.?[0-9]+[eE][-+]?[0-9]{1,2}|-?\.[0-9]+", plain):
        plain = f"{Decimal(plain):f}"
    plain = re.sub(
        r"\\[dt]?frac ?\{?([0-9]+?)\}? ?\{?([0-9]+)\}?$" if "{" in plain else r"\\[dt]?frac ?([0-9]) ?([0-9])$",
        r"(\1/\2)",
        plain,
    )
    plain = re.sub(r"\((-?[0-9.]+)\)", r"\1", plain)
    if mixed := re.fullmatch(r"(-?)([0-9]{1,30})(?: ?\(|[ 又])([0-9]{1,30})/([1-9][0-9]{0,30})\)?", plain):
        return f"{mixed[1]}{int(mixed[2]) + Fraction(int(mixed[3]), int(mixed[4]))}"
    plain = re.sub(r"^(-?)\((.*)\)$", r"\1\2", plain).replace(" %", "%")
    return plain if _PLAIN.fullmatch(plain) else _worked_out(text)


def _worked_out(text: str) -> str:
    """Ape210K leaves a few answers as sums, such as (18+3)/3."""
    if re.fullmatch(r"[0-9.()+\-*/%]+", text):
        formula = re.sub(r"([0-9.]+)%", r"(\1/100)", text[:MAX_ANSWER])
        with contextlib.suppress(ValueError, ArithmeticError):
            return str(Numeral(expression.evaluate(expression.parse(formula).tree, {}), "decimal"))
    return text


def value(text: str) -> Fraction | None:
    """Of what `exact` returned, if that is a number."""
    if not _PLAIN.fullmatch(text):
        return None
    top, _, bottom = text.removesuffix("%").partition("/")
    return Fraction(top) / int(bottom or 1) / (100 if text.endswith("%") else 1)


def of(row: Row, column: str = "answer") -> str:
    """A row's expected answer. One that a spreadsheet has spoilt, or that has two readings, is refused."""
    if _WHOLE.fullmatch(text := row.value(column)):
        return text
    if re.fullmatch(r"(?i)(about|approx|ca|大?约|[~≈])\.? ?-?[0-9.,]+", text):
        raise row.error(f"the answer {text!r} is not exact; write the number alone")
    if re.fullmatch(r"[0-9][0-9.,]* ?[-−]", text):
        raise row.error(f"the answer {text!r} ends in a minus sign; write that before the number")
    if _DATE.fullmatch(text):
        raise row.error(f"the answer {text!r} is a date; a spreadsheet may have turned a fraction into it")
    if row.decimal_comma and re.fullmatch(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise row.error(f"the answer {text!r} could be thousands or a decimal; write it with no separator, or add a 0")
    if row.decimal_comma and re.fullmatch(r"-?([0-9]+|[0-9]{1,3}([. \xa0\u202f][0-9]{3})+),[0-9]+ ?%?", text):
        text = re.sub("[. \xa0\u202f]", "", text).replace(",", ".")
    elif row.path.suffix.lower() not in (".json", ".jsonl") and re.fullmatch(r"-?[0-9]+,[0-9]{1,2}", text):
        raise row.error(f"the answer {text!r} could be a decimal or a list; write 3.5, or 3, 5")
    return exact(text)


def expected(row: Row, column: str = "answer", *, strict: bool = True) -> Expected:
    """GSM-Plus writes None where a problem cannot be solved. `strict` refuses what no reply could equal."""
    if (answer := of(row, column)).lower() in ("none", "unanswerable", "无法解答", "无法确定"):
        return Expected("unanswerable", "unanswerable")
    if strict and (not re.search(r"\w", answer) or len(answer) > MAX_ANSWER):
        raise row.error(f"the answer {answer[:40]!r} is no number, word or formula of up to {MAX_ANSWER} characters")
    return Expected(answer)
