"""SymPy's side of verification: solve what the story states, without looking at the answer's formula."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import sympy

from jostle.jobs.arithmetic import expression
from jostle.jobs.arithmetic.expression import Expression, Node, Operation, Values
from jostle.jobs.templates.instance import absurdity
from jostle.jobs.templates.template import ANSWER, Template


class NoSingleSolution(ValueError):
    """A fault of these numbers, which other numbers may not have."""


class Irrational(ValueError):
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
        """A function of givens is one more given."""
        if not set(expression.names(call)) <= self._template.original.keys():
            raise ValueError(f"in a relation, {call.name}() may take only givens and constants")
        symbol = sympy.Symbol(repr(call))
        self._inputs[symbol] = call
        return symbol

    def _solve(self, residuals: list[Any]) -> list[dict[Any, Any]]:
        """Candidates: they include every solution, and `solution` throws out the false ones."""
        numerators = [residual.as_numer_denom()[0] for residual in residuals]
        try:
            found = _eliminate(numerators, self._unknowns)
        except NotImplementedError:
            return []
        return [solution for solution in found if len(solution) == len(self._unknowns)]

    def solution(self, known: Values) -> Values:
        """The one admissible solution at these givens."""
        try:
            inputs = {s: sympy.Rational(expression.evaluate(node, known)) for s, node in self._inputs.items()}
        except ArithmeticError as error:
            raise ValueError(f"a relation cannot be computed: {error}") from error
        if reason := absurdity(self._template, known):
            raise NoSingleSolution(reason)
        candidates = [{x: value.xreplace(inputs) for x, value in found.items()} for found in self._solutions]
        if not candidates or not all(v.is_Rational for found in candidates for v in found.values()):
            candidates = self._solve([residual.xreplace(inputs) for residual in self._residuals])

        admissible: list[Values] = []
        for found in candidates:
            if not all(v.is_Rational for v in found.values()):
                if all(v.is_real and (self._template.signed or v > 0) for v in found.values()):
                    raise Irrational(next((float(v) for x, v in found.items() if x.name == ANSWER), None))
                continue
            values = {**known, **{x.name: Fraction(v.p, v.q) for x, v in found.items()}}
            if values in admissible or absurdity(self._template, values) or not self._hold(values):
                continue
            point = inputs | found
            if not sympy.Matrix([[d.xreplace(point) for d in row] for row in self._jacobian]).to_DM().det():
                raise NoSingleSolution("the relations do not pin their solution down at these numbers")
            admissible.append(values)
        if len(admissible) != 1:
            raise NoSingleSolution(f"the relations have {len(admissible)} admissible solutions, not one")
        return admissible[0]

    def _hold(self, values: Values) -> bool:
        try:
            return all(expression.evaluate(relation.tree, values) for relation in self._relations)
        except ArithmeticError:
            return False

    def needs(self, given: str) -> bool:
        """Whether the answer depends on this given."""
        symbols = {symbol for symbol, node in self._inputs.items() if given in expression.names(node)}
        answers = [sympy.cancel(found[sympy.Symbol(ANSWER)]) for found in self._solutions]
        return any(symbols & answer.free_symbols for answer in answers)


def _eliminate(polynomials: list[Any], unknowns: list[Any]) -> list[dict[Any, Any]]:
    """`sympy.solve`, after substituting away each equation that is linear in its only unknown.

    Most word problems are a chain of those, and this way takes a tenth of the time.
    """
    if not unknowns:
        return [{}]
    for index, polynomial in enumerate(polynomials):
        present = [x for x in unknowns if polynomial.has(x)]
        if len(present) == 1 and (slope := polynomial.diff(x := present[0])) != 0 and not slope.has(x):
            known = {x: -polynomial.xreplace({x: sympy.S.Zero}) / slope}
            rest = [other.xreplace(known) for i, other in enumerate(polynomials) if i != index]
            return [known | found for found in _eliminate(rest, [y for y in unknowns if y != x])]
    return list(sympy.solve(polynomials, unknowns, dict=True, simplify=False, check=False, rational=False))
