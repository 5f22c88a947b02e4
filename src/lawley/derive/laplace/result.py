"""The result of Laplace's method, and how it prints."""

import textwrap
from dataclasses import dataclass, replace

import mpmath
import sympy

from lawley.derive.laplace.problem import N, Problem
from lawley.derive.report import Report, Row, typeset_rows
from lawley.formula import display
from lawley.formula.display import Text
from lawley.formula.domain import Domain
from lawley.formula.formula import Formula
from lawley.program.symbolic import tree_sizes

_WIDTH = 88
_TOO_LONG = Text("(too long to show here)", r"\text{(too long to show here)}")


@dataclass(frozen=True, repr=False)
class LaplaceExpansion(Report):
    """The integral of g exp(n h) is `approximation` = `leading` (1 + c1/n + ...), with the c in `corrections`.

    `mode` is a vector in the order of the support. The logs stay within the floats at any n, and need the value to
    be positive. `notes` says what else a reader should know.
    """

    mode: Formula
    leading: Formula
    corrections: tuple[Formula, ...]
    approximation: Formula
    log_leading: Formula
    log_approximation: Formula
    problem: Problem
    notes: tuple[str, ...] = ()

    def rows(self) -> list[Row]:
        problem, conditions = self.problem, self.leading.domain.conditions
        region = ", ".join(f"{x} in {extent}" for x, extent in problem.support.items()).replace("**", "^")
        region += f", where {display.plain(problem.constraint)}" if problem.constraint is not sympy.true else ""
        rows: list[Row] = [
            ("integral", [self._series()]),
            ("h", [_text(problem.h)]),
            ("g", [_text(problem.g)]),
            ("over", textwrap.fill(region, _WIDTH)),
            ("mode", self._mode()),
            *((formula.derivation.name.plain, _value(formula)) for formula in (self.leading, *self.corrections)),
        ]
        rows += [("for", [_text(rule) for rule in conditions])] if conditions else []
        return rows + [("note", textwrap.fill(note, _WIDTH)) for note in self.notes]

    def latex(self) -> str:
        return typeset_rows(self.rows())

    def _series(self) -> Text:
        powers = [_text(N**k) for k in range(1, len(self.corrections) + 2)]
        plain = "".join(f" + c{k}/{power.plain}" for k, power in enumerate(powers[:-1], 1))
        latex = "".join(f" + c_{{{k}}}/{power.latex}" for k, power in enumerate(powers[:-1], 1))
        return Text(
            f"of g*exp(n*h) = leading*(1{plain} + O(1/{powers[-1].plain}))",
            rf"\int g\,e^{{nh}} = \text{{leading}} \cdot \left(1{latex} + O(1/{powers[-1].latex})\right)",
        )

    def _mode(self) -> list[Text]:
        """A few coordinates to a line."""
        lines: list[Text] = []
        for variable, entry in zip(map(_text, self.problem.support), self.mode, strict=True):
            shown = _value(entry)
            value = _text(entry.expr) if isinstance(shown, Formula) else shown[0]
            part = Text(f"{variable.plain} = {value.plain}", f"{variable.latex} = {value.latex}")
            if lines and len(lines[-1].plain + part.plain) < _WIDTH:
                lines[-1] = Text(f"{lines[-1].plain}, {part.plain}", rf"{lines[-1].latex},\ {part.latex}")
            else:
                lines.append(part)
        return lines


def _text(expression: sympy.Basic) -> Text:
    return Text(display.plain(expression), display.latex(expression))


def _value(formula: Formula) -> Formula | list[Text]:
    """Without the conditions, which are stated once. An irrational constant has its digits; a long one, only them."""
    (node,) = formula.reading
    bare = replace(formula, domain=Domain(formula.ranges), guards=(), regular=())
    if node.symbols or node.op == "number":
        return bare if tree_sizes([node])[node] <= display.LONGEST else [_TOO_LONG]
    digits = mpmath.nstr(bare.evalf(12), 10)
    if tree_sizes([node])[node] > _WIDTH or len((text := _text(bare.expr)).plain) > _WIDTH:
        return [Text(digits, digits)]
    return [Text(f"{text.plain} = {digits}", rf"{text.latex} \approx {digits}")]
