"""Expected answers, as data sets and people write them."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

from jostle.jobs.reading.rows import Row

_PLAIN = re.compile(r"-?[0-9]{1,60}(\.[0-9]{1,60})?(/0*[1-9][0-9]{0,60})?%?")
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
    return plain if _PLAIN.fullmatch(plain) else text


def value(text: str) -> Fraction | None:
    """Of what `exact` returned, if that is a number."""
    if not _PLAIN.fullmatch(text):
        return None
    top, _, bottom = text.removesuffix("%").partition("/")
    return Fraction(top) / int(bottom or 1) / (100 if text.endswith("%") else 1)


def of(row: Row, column: str = "answer") -> str:
    """A row's expected answer. One that a spreadsheet has spoilt, or that has two readings, is refused."""
    text = row[column]
    if _DATE.fullmatch(text):
        raise row.error(f"the answer {text!r} is a date; a spreadsheet may have turned a fraction into it")
    if row.decimal_comma and re.fullmatch(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise row.error(f"the answer {text!r} could be thousands or a decimal; write it with no separator, or add a 0")
    if row.decimal_comma and re.fullmatch(r"-?([0-9]+|[0-9]{1,3}([. \xa0\u202f][0-9]{3})+),[0-9]+ ?%?", text):
        text = re.sub("[. \xa0\u202f]", "", text).replace(",", ".")
    elif row.path.suffix.lower() not in (".json", ".jsonl") and re.fullmatch(r"-?[0-9]+,[0-9]{1,2}", text):
        raise row.error(f"the answer {text!r} could be a decimal or a list; write 3.5, or 3, 5")
    return exact(text)
