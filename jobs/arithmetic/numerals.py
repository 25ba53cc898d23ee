"""Numbers as a problem writes them, and what makes two of them equally hard."""

import re
from fractions import Fraction
from typing import Literal, NamedTuple

Form = Literal["decimal", "percent", "fraction"]


class Numeral(NamedTuple):
    value: Fraction
    form: Form

    def __str__(self) -> str:
        written = self.digits
        if written is None:
            return str(self.value)
        mantissa, exponent = written
        if exponent >= 0:
            text = str(mantissa) + "0" * exponent
        else:
            padded = str(mantissa).zfill(1 - exponent)
            text = f"{padded[:exponent]}.{padded[exponent:]}"
        sign = "-" if self.value < 0 else ""
        suffix = "%" if self.form == "percent" else ""
        return f"{sign}{text}{suffix}"

    @property
    def digits(self) -> tuple[int, int] | None:
        """The pair (m, e), where the written number is m × 10^e and m ends in no zero. A fraction has None."""
        if self.form == "fraction":
            return None
        value = self.value * 100 if self.form == "percent" else self.value
        shift = places(value)
        if shift is None:
            return None
        mantissa, exponent = abs(value.numerator) * 10**shift // value.denominator, -shift
        while mantissa and mantissa % 10 == 0:
            mantissa, exponent = mantissa // 10, exponent + 1
        return mantissa, exponent

    @property
    def shape(self) -> tuple[int, ...]:
        """A key that is equal for numerals of the same digit count, decimal places and roundness.

        Roundness is the trailing zeros, and whether the digit before them is a final 5 (as in 35 or 250).
        For a fraction, it is whether the numerator is 1.
        """
        written = self.digits
        if written is None:
            top, bottom = self.value.as_integer_ratio()
            return len(str(top)), len(str(bottom)), top == 1, top < bottom, bottom == 1
        mantissa, exponent = written
        ends_in_five = mantissa > 5 and mantissa % 10 == 5
        return len(str(mantissa)), exponent, ends_in_five, self.value < 0

    def longer_than(self, other: "Numeral") -> bool:
        """Tells whether this has more digits than the other, even without leading and trailing zeros."""
        mine, theirs = (re.sub(r"\D", "", str(numeral)) for numeral in (self, other))
        return len(mine) > len(theirs) and len(mine.strip("0")) > len(theirs.strip("0"))


def parse(text: str) -> Numeral:
    """Reads `12`, `3.6`, `35%` or `3/8`."""
    if not re.fullmatch(r"-?[0-9]{1,15}(/[1-9][0-9]{0,14}|(\.[0-9]{1,15})?%?)", text):
        raise ValueError(f"`{text}` is not a number such as 12, 3.6, 35% or 3/8")
    if text.endswith("%"):
        return Numeral(Fraction(text[:-1]) / 100, "percent")
    return Numeral(Fraction(text), "fraction" if "/" in text else "decimal")


def places(value: Fraction) -> int | None:
    """Returns how many decimal places the value has, or None if it does not terminate."""
    rest, count = value.denominator, 0
    while rest > 1:
        if rest % 10 == 0:
            rest //= 10
        elif rest % 2 == 0:
            rest //= 2
        elif rest % 5 == 0:
            rest //= 5
        else:
            return None
        count += 1
    return count
