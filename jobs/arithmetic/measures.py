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
    **{prefix + name: f"{unit}**{power}" for prefix, _, _, power in _POWERS for name, unit in LENGTHS.items()},
    **{unit + suffix: f"{unit}**{power}" for _, suffix, _, power in _POWERS for unit in LENGTHS.values()},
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
"""Maps each written name of a unit to pint's name for it."""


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
    """Returns how many of `target` make one `source`, or None if they do not convert. Both are written names."""
    if source == target:
        return Fraction(1)
    # 分 is a minute or a hundredth of a yuan, whichever suits the other unit.
    for meaning_of_fen in ("minute", "fen"):
        from_unit, to_unit = (meaning_of_fen if name == "分" else UNITS.get(name) for name in (source, target))
        if from_unit is None or to_unit is None:
            return None
        if from_unit == to_unit:
            return Fraction(1)
        # Months and years convert only to each other: how many days or weeks they have is the problem's to say.
        if len({from_unit, to_unit} & {"month", "year"}) == 1:
            return None
        one = registry().Quantity(Fraction(1), from_unit)
        if one.is_compatible_with(to_unit):
            return Fraction(one.m_as(to_unit))
    return None
