"""SymPy's side of verification: solve what the story states, without looking at the answer's formula."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import sympy

from jostle.jobs.arithmetic import expression
from jostle.jobs.arithmetic.expression import Expression, Node, Operation, Values
from jostle.jobs.templates.instance import broken_rule
from jostle.jobs.templates.template import ANSWER, Template


class NoSingleSolution(ValueError):
    """The relations have no single admissible solution at these numbers, though they may at others."""


class Irrational(ValueError):
    """A solution is irrational. `answer` approximates its answer, if the answer is among the unknowns."""

    def __init__(self, answer: float | None) -> None:
        super().__init__("the relations have a solution that is not rational")
        self.answer = answer


class System:
    """A template's relations, solved once in symbols. Every method raises ValueError with its reason."""

    def __init__(self, template: Template, relations: Sequence[Expression]) -> None:
        self._template = template
        self._relations = relations
        self._inputs: dict[Any, Node] = {}
        names = sorted({name for relation in relations for name in relation.names} - template.original.keys())
        if len(names) != len(relations):
            raise ValueError(
                f"{len(relations)} relations cannot fix exactly {len(names)} unknowns ({', '.join(names)})"
            )
        self._unknowns = [sympy.Symbol(name) for name in names]
        self._residuals = [self._symbolic(relation.tree) for relation in relations]
        self._jacobian = [[residual.diff(x) for x in self._unknowns] for residual in self._residuals]
        self._solutions = self._solve(self._residuals)

    def _symbolic(self, node: Node) -> Any:
        if isinstance(node, Fraction):
            return sympy.Rational(node)
        if isinstance(node, str):
            if node in self._template.original:
                self._inputs[sympy.Symbol(node)] = node
            return sympy.Symbol(node)
        if node.name in expression.FUNCTIONS:
            return self._opaque(node)
        left, right = (self._symbolic(operand) for operand in node.operands)
        if node.name == "**":
            return left**right
        return expression.ARITHMETIC["-" if node.name == "=" else node.name](left, right)

    def _opaque(self, call: Operation) -> Any:
        """Returns a symbol for a function of givens, which SymPy then treats as one more given."""
        if not set(expression.names(call)) <= self._template.original.keys():
            raise ValueError(f"in a relation, {call.name}() may take only givens and constants")
        symbol = sympy.Symbol(repr(call))
        self._inputs[symbol] = call
        return symbol

    def _solve(self, residuals: list[Any]) -> list[dict[Any, Any]]:
        """Returns candidates that include every solution. `solution` discards the false ones."""
        numerators = [residual.as_numer_denom()[0] for residual in residuals]
        try:
            found = _eliminate(numerators, self._unknowns)
        except NotImplementedError:
            return []
        return [solution for solution in found if len(solution) == len(self._unknowns)]

    def solution(self, known: Values) -> Values:
        """Returns the one admissible solution at these givens."""
        try:
            inputs = {symbol: sympy.Rational(expression.evaluate(node, known)) for symbol, node in self._inputs.items()}
        except ArithmeticError as error:
            raise ValueError(f"a relation cannot be computed: {error}") from error
        if reason := broken_rule(self._template, known):
            raise NoSingleSolution(reason)
        candidates = [{x: value.xreplace(inputs) for x, value in found.items()} for found in self._solutions]
        if not candidates or not all(map(_is_rational, candidates)):
            # The solution in symbols may not apply at these numbers, so solve again with them put in.
            candidates = self._solve([residual.xreplace(inputs) for residual in self._residuals])

        admissible: list[Values] = []
        for found in candidates:
            if not _is_rational(found):
                if all(value.is_real and (self._template.signed or value > 0) for value in found.values()):
                    answer = next((float(value) for x, value in found.items() if x.name == ANSWER), None)
                    raise Irrational(answer)
                continue
            values = {**known, **{x.name: Fraction(value.p, value.q) for x, value in found.items()}}
            if values in admissible or broken_rule(self._template, values) or not self._relations_hold(values):
                continue
            if self._is_singular(inputs | found):
                raise NoSingleSolution("the relations do not pin their solution down at these numbers")
            admissible.append(values)
        if len(admissible) != 1:
            raise NoSingleSolution(f"the relations have {len(admissible)} admissible solutions, not one")
        return admissible[0]

    def _is_singular(self, point: dict[Any, Any]) -> bool:
        jacobian = sympy.Matrix([[derivative.xreplace(point) for derivative in row] for row in self._jacobian])
        return not jacobian.to_DM().det()

    def _relations_hold(self, values: Values) -> bool:
        try:
            return all(expression.evaluate(relation.tree, values) for relation in self._relations)
        except ArithmeticError:
            return False

    def needs(self, given: str) -> bool:
        """Says whether the answer depends on this given."""
        symbols = {symbol for symbol, node in self._inputs.items() if given in expression.names(node)}
        answers = [sympy.cancel(found[sympy.Symbol(ANSWER)]) for found in self._solutions]
        return any(symbols & answer.free_symbols for answer in answers)


def _is_rational(solution: dict[Any, Any]) -> bool:
    return all(value.is_Rational for value in solution.values())


def _eliminate(polynomials: list[Any], unknowns: list[Any]) -> list[dict[Any, Any]]:
    """Calls `sympy.solve`, after substituting away each equation that is linear in its only unknown.

    Most word problems are a chain of those, and this way takes a tenth of the time.
    """
    if not unknowns:
        return [{}]
    for index, polynomial in enumerate(polynomials):
        present = [x for x in unknowns if polynomial.has(x)]
        if len(present) != 1:
            continue
        x = present[0]
        slope = polynomial.diff(x)
        if slope != 0 and not slope.has(x):
            known = {x: -polynomial.xreplace({x: sympy.S.Zero}) / slope}
            rest = [other.xreplace(known) for i, other in enumerate(polynomials) if i != index]
            return [known | found for found in _eliminate(rest, [y for y in unknowns if y != x])]
    return list(sympy.solve(polynomials, unknowns, dict=True, simplify=False, check=False, rational=False))
