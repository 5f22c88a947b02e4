"""The result of Laplace's method, and how it prints."""

import textwrap
from dataclasses import dataclass, replace

import sympy

from lawley.derive.laplace.problem import Problem
from lawley.formula import display
from lawley.formula.display import Derivation, Text
from lawley.formula.domain import Domain
from lawley.formula.formula import Formula


@dataclass(frozen=True, repr=False)
class LaplaceExpansion:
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

    def _mode(self) -> Text:
        mode, parts = self.mode, []
        for variable, entry in zip(self.problem.support, mode, strict=True):
            if entry.closed_form or entry.reading[0].symbols:
                parts.append(_equation(entry, Text(variable.name, display.latex(variable))))
            else:
                parts.append(_equation(entry, Text(display.plain(entry.expr), display.latex(entry.expr)), alone=True))
        lines = textwrap.wrap(", ".join(part.plain.replace(" ", "\0") for part in parts), display.WIDTH)
        plain = "\n      ".join(lines).replace("\0", " ")
        return Text(f"mode: {plain}", r"\text{mode: } " + r",\ ".join(part.latex for part in parts))

    def _lines(self) -> list[Text]:
        return [self._mode(), *(_equation(f, f.derivation.name) for f in (self.leading, *self.corrections))]

    def _series(self) -> Text:
        powers = [sympy.Symbol("n") ** k for k in range(1, len(self.corrections) + 2)]
        plain = [f"c{k}/{display.plain(power)}" for k, power in enumerate(powers[:-1], 1)]
        latex = [rf"\frac{{c_{{{k}}}}}{{{display.latex(power)}}}" for k, power in enumerate(powers[:-1], 1)]
        return Text(
            " + ".join(["1", *plain, f"O(1/{display.plain(powers[-1])})"]),
            " + ".join(["1", *latex, f"O(n^{{-{len(powers)}}})"]),
        )

    def __repr__(self) -> str:
        problem, conditions = self.problem, self.leading.domain.conditions
        region = ", ".join(f"{x} in {e}" for x, e in problem.support.items())
        region += f", where {display.plain(problem.constraint)}" if problem.constraint is not sympy.true else ""
        return "\n".join(
            [
                f"integral of g*exp(n*h) = leading*({self._series().plain})",
                f"  h = {display.plain(problem.h)}",
                f"  g = {display.plain(problem.g)}",
                f"  over {region.replace('**', '^')}",
                *(line.plain for line in self._lines()),
                *([f"for {' and '.join(map(display.plain, conditions))}"] if conditions else []),
                *self.notes,
            ]
        )

    def latex(self) -> str:
        conditions = r",\ ".join(map(display.latex, self.leading.domain.conditions))
        rows = [
            rf"\int g\,e^{{nh}} = L \left({self._series().latex}\right)",
            rf"h = {display.latex(self.problem.h)}, \quad g = {display.latex(self.problem.g)}",
            *(line.latex for line in self._lines()),
            *([rf"\text{{for }} {conditions}"] if conditions else []),
        ]
        return "\\begin{aligned}\n" + " \\\\\n".join(f"&{row}" for row in rows) + "\n\\end{aligned}"

    def _repr_markdown_(self) -> str:
        notes = (note.replace("*", r"\*").replace("_", r"\_") for note in self.notes)
        return "\n\n".join([f"$$\n{self.latex()}\n$$", *notes])


def _equation(formula: Formula, name: Text, *, alone: bool = False) -> Text:
    """name = formula, and its digits if it is an irrational constant; the digits `alone` if it is a long one."""
    bare = replace(formula, domain=Domain(formula.ranges), derivation=Derivation(name))  # conditions are stated once
    text, latex = display.text(bare, named=True), display.typeset(bare, complete=False)
    latex = latex if latex.startswith(r"\begin{aligned}") else f"{name.latex} = {latex}"
    if formula.reading[0].symbols or formula.reading[0].op == "number":
        return Text(text, latex)
    if alone or len(text) > display.WIDTH:
        text, latex = name
    digits = f"{float(replace(bare, guards=(), regular=()).evalf(12)):.10g}"
    return Text(f"{text} = {digits}", rf"{latex} \approx {digits}")
