"""A template's arithmetic. Text is parsed into a small tree, and is never run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

MAX_LENGTH = 300
MAX_POWER = 4
MAX_BITS = 4096

_SINGLE_EQUALS = re.compile(r"(?<![<>!=])=(?!=)")
# A character that arithmetic does not need, or a Python literal that is not a plain decimal: 1e9, 0x10, 1_000.
_FORBIDDEN = re.compile(r"[^\w .,+\-*/()<>=!]|(?<![\w.])[\d.]+[^\W\d]")

Values: TypeAlias = Mapping[str, Fraction]


class Operation(NamedTuple):
    name: str
    operands: tuple["Node", ...]


Node: TypeAlias = Fraction | str | Operation


def _sqrt(value: Fraction) -> Fraction:
    root = Fraction(math.isqrt(abs(value.numerator)), math.isqrt(value.denominator))
    if root * root != value:
        raise ArithmeticError(f"{value} has no rational square root")
    return root


def _whole(value: Fraction) -> int:
    if value.denominator != 1:
        raise ArithmeticError(f"gcd and lcm take whole numbers, not {value}")
    return value.numerator


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if max(base.numerator.bit_length(), base.denominator.bit_length()) > MAX_BITS:
        raise ArithmeticError("a power is too large")
    return base ** int(exponent)


FUNCTIONS: dict[str, Callable[..., Fraction]] = {
    "sqrt": _sqrt,
    "floor": lambda a: Fraction(math.floor(a)),
    "ceil": lambda a: Fraction(math.ceil(a)),
    "gcd": lambda a, b: Fraction(math.gcd(_whole(a), _whole(b))),
    "lcm": lambda a, b: Fraction(math.lcm(_whole(a), _whole(b))),
    "mod": operator.mod,
    "min": min,
    "max": max,
}
_UNARY = {"sqrt", "floor", "ceil"}
ARITHMETIC: dict[str, Callable[..., Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
COMPARISONS: dict[str, Callable[..., Fraction]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_APPLY = {**FUNCTIONS, **ARITHMETIC, **COMPARISONS, "**": _power}
_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "=",
    ast.NotEq: "!=",
}


@dataclass(frozen=True)
class Expression:
    """A formula, or one comparison of two formulas."""

    text: str
    tree: Node

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(names(self.tree))

    @property
    def comparison(self) -> str | None:
        if isinstance(self.tree, Operation) and self.tree.name in COMPARISONS:
            return self.tree.name
        return None


def parse(text: str) -> Expression:
    """Raises ValueError for anything but numbers, names, arithmetic and `FUNCTIONS`."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an expression is longer than {MAX_LENGTH} characters")
    source = _SINGLE_EQUALS.sub("==", " ".join(text.split()))
    try:
        if _FORBIDDEN.search(source):
            raise SyntaxError
        body = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"`{text}` is not an expression") from error
    match body:
        case ast.Compare(left, [op], [right]) if type(op) in _SYMBOLS:
            tree: Node = Operation(_SYMBOLS[type(op)], (_convert(left, source), _convert(right, source)))
        case _:
            tree = _convert(body, source)
    return Expression(text, tree)


def _convert(node: ast.expr, source: str) -> Node:
    match node:
        case ast.Name(name):
            return name
        case ast.Constant(value) if type(value) in (int, float):
            # The source text is exact, where a float is not. `ast` gives its offsets in bytes.
            return Fraction(source.encode()[node.col_offset : node.end_col_offset].decode())
        case ast.UnaryOp(ast.USub(), operand):
            return Operation("-", (Fraction(0), _convert(operand, source)))
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power))) if 2 <= power <= MAX_POWER:
            return Operation("**", (_convert(base, source), Fraction(power)))
        case ast.BinOp(left, op, right) if type(op) in _SYMBOLS:
            return Operation(_SYMBOLS[type(op)], (_convert(left, source), _convert(right, source)))
        case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
            if len(arguments) == (1 if name in _UNARY else 2):
                return Operation(name, tuple(_convert(argument, source) for argument in arguments))
    raise ValueError(
        f"`{ast.unparse(node)}` is not allowed: use numbers, names, + - * /, "
        f"** with a power of 2 to {MAX_POWER}, and {', '.join(FUNCTIONS)} of one or two values"
    )


def names(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, Operation):
        for operand in node.operands:
            yield from names(operand)


def evaluate(node: Node, values: Values, trace: list[Fraction] | None = None) -> Fraction:
    """Returns the exact value, or raises ArithmeticError. `trace` receives the result of every operation."""
    if isinstance(node, str):
        return values[node]
    if not isinstance(node, Operation):
        return node
    result = _APPLY[node.name](*[evaluate(operand, values, trace) for operand in node.operands])
    if trace is not None:
        trace.append(result)
    return result
