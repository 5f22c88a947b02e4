"""A Formula, and its value at a point, as text, JSON and LaTeX. This imports SymPy: import it inside a command."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from lawley.cli.output import for_terminal
from lawley.formula import display
from lawley.formula.domain import exact_value
from lawley.formula.formula import Formula
from lawley.program.symbolic import tree_sizes
from lawley.quadrature.integrate import estimate

DIGITS = 9
LONGEST_EXPRESSION = 5000  # operations; shared parts are written out each time, so a nested formula can be vast

Point = Mapping[str, sympy.Expr]


def exact_point(at: Mapping[str, str]) -> dict[str, sympy.Expr]:
    """The numbers that were typed, such as 1/3 or pi/4, with nothing rounded."""
    return {name: exact_value(text, (), f"the value of {name}") for name, text in at.items()}


def point_text(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items())


def value_at(formula: Formula, point: Point) -> np.ndarray:
    """The formula's floats. Names that it does not know are passed over."""
    point = {name: value for name, value in point.items() if name in formula.domain.names}
    if formula.closed_form:
        value = formula.evalf(17, point)
        floats = np.array(value.tolist() if formula.shape else value, dtype=float).reshape(formula.shape)
        if np.isfinite(floats).all():
            return floats
    numbers = {name: np.asarray(float(value)) for name, value in point.items()}
    return _without_noise(formula, np.asarray(formula(numbers)), numbers)


def _without_noise(formula: Formula, values: np.ndarray, point: dict[str, np.ndarray]) -> np.ndarray:
    """Quadrature is right to nine digits of an entry's natural size, so 3e-17 beside entries of 1 must print as 0."""
    factors = estimate([node for pair in formula.scales for node in pair], formula.caller.generic[0] | point)
    sizes = np.fmax(np.sqrt(abs(factors[::2])) * np.sqrt(abs(factors[1::2])), abs(values.ravel()))
    rounded = [
        round(float(value), DIGITS - 1 - int(np.floor(np.log10(size)))) + 0.0 if 0 < size < np.inf else value
        for value, size in zip(values.flat, sizes, strict=True)
    ]
    return np.reshape(rounded, values.shape)


def formula_text(formula: Formula) -> str:
    return for_terminal(display.text(formula, named=True))


def value_text(formula: Formula, value: np.ndarray) -> str:
    """The name and the value, with a matrix's columns lined up."""
    head = f"{formula.derivation.name.plain} = "
    rows = [[f"{number:.{DIGITS}g}" for number in row] for row in np.atleast_2d(value)]
    if not formula.shape:
        return head + rows[0][0]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return head + f"\n{' ' * len(head)}".join(f"[{', '.join(map(str.rjust, row, widths))}]" for row in rows)


def formula_json(formula: Formula) -> dict[str, Any]:
    """`expression` is text for each entry, or None if that is too long; `text` and `latex` then use named parts."""
    sizes, expression = tree_sizes(formula.reading), None
    if all(sizes[node] <= LONGEST_EXPRESSION for node in formula.reading):
        expression = np.array([*map(display.plain, formula.entries)], dtype=object).reshape(formula.shape).tolist()
    return {
        "expression": expression,
        "labels": formula.derivation.labels,
        "closed_form": formula.closed_form,
        "conditions": [display.plain(rule) for rule in formula.domain.conditions],
        "text": formula_text(formula),
        "latex": formula.latex(),
    }


def formula_latex(formula: Formula) -> str:
    """An equation, with its conditions, for math mode."""
    body, conditions = formula.latex(), r",\ ".join(map(display.latex, formula.domain.conditions))
    if not body.startswith(r"\begin{aligned}"):  # a long formula is a list of equations already
        body = f"{formula.derivation.name.latex} = {body}"
    return body + (rf" \quad \text{{for }} {conditions}" if conditions else "")


def value_latex(formula: Formula, value: np.ndarray) -> str:
    rows = [" & ".join(map(_number_latex, row)) for row in np.reshape(value, (*formula.shape, 1, 1)[:2])]
    body = r"\left[\begin{matrix}" + r" \\ ".join(rows) + r"\end{matrix}\right]" if formula.shape else rows[0]
    return f"{formula.derivation.name.latex} = {body}"


def _number_latex(number: float) -> str:
    digits, _, exponent = f"{number:.{DIGITS}g}".replace("inf", r"\infty").partition("e")
    return digits + (rf" \times 10^{{{int(exponent)}}}" if exponent else "")
