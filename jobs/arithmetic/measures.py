"""Units of measure by their Chinese and English names, and exact conversion between them."""

from fractions import Fraction
from functools import cache
from typing import Any

LENGTHS = {"毫米": "mm", "厘米": "cm", "分米": "dm", "米": "m", "千米": "km", "公里": "km"}
CHINESE = {
    **LENGTHS,
    "公顷": "hectare",
    "毫升": "mL",
    "升": "L",
    "克": "g",
    "千克": "kg",
    "吨": "tonne",
    "秒": "s",
    "分钟": "minute",
    "小时": "hour",
    "天": "day",
    "周": "week",
    "月": "month",
    "年": "year",
}
_ENGLISH = (
    "millimeter",
    "centimeter",
    "meter",
    "kilometer",
    "metre",
    "gram",
    "kilogram",
    "liter",
    "litre",
    "milliliter",
)
_ENGLISH_ONLY = (
    "second",
    "minute",
    "hour",
    "day",
    "week",
    "month",
    "year",
    "mile",
    "yard",
    "ounce",
    "gallon",
    "dollar",
)
_POWERS = (("平方", "²", "square ", 2), ("立方", "³", "cubic ", 3))

UNITS = {
    **CHINESE,
    **{symbol: symbol for symbol in ("mm", "cm", "dm", "m", "km", "g", "kg", "mL", "L", "s")},
    **{name + plural: name for name in (*_ENGLISH, *_ENGLISH_ONLY) for plural in ("", "s")},
    **{word + name: f"{unit}**{n}" for word, _, _, n in _POWERS for name, unit in LENGTHS.items()},
    **{unit + mark: f"{unit}**{n}" for _, mark, _, n in _POWERS for unit in LENGTHS.values()},
    **{"公斤": "kg", "斤": "jin", "ml": "mL", "秒钟": "s", "min": "minute", "h": "hour", "时": "hour", "星期": "week"},
    **{
        "个月": "month",
        "个小时": "hour",
        "元": "yuan",
        "角": "jiao",
        "美元": "dollar",
        "美分": "cent",
        "cents": "cent",
    },
    **{"inch": "inch", "inches": "inch", "foot": "foot", "feet": "foot", "英寸": "inch", "英尺": "foot", "磅": "pound"},
}
"""Each written name, with pint's."""


@cache
def registry() -> Any:
    import pint

    units: Any = pint.UnitRegistry(non_int_type=Fraction, on_redefinition="ignore")
    for line in ("jin = 500 g", "yuan = [cny]", "jiao = yuan / 10", "fen = yuan / 100", "dollar = [usd]"):
        units.define(line)
    units.define("cent = dollar / 100")
    return units


@cache
def factor(source: str, target: str) -> Fraction | None:
    """How many of `target` make one `source`, both by written name. None if they are not of one kind."""
    if source == target:
        return Fraction(1)
    # 分 is a minute or a hundredth of a yuan, as the other unit has it.
    for fen in ("minute", "fen"):
        a, b = (fen if name == "分" else UNITS.get(name) for name in (source, target))
        if a is None or b is None:
            return None
        if a == b:
            return Fraction(1)
        if len({a, b} & {"month", "year"}) == 1:  # how many days or weeks they have is the problem's to say
            return None
        if (one := registry().Quantity(Fraction(1), a)).is_compatible_with(b):
            return Fraction(one.m_as(b))
    return None
