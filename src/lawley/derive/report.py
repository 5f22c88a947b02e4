"""Results that hold several formulas: how they print, and how a closed form becomes a Formula."""

from collections.abc import Sequence

import sympy

from lawley.algebra.convert import Writer
from lawley.algebra.linear import terms_in
from lawley.algebra.ring import Element
from lawley.density import Quantity
from lawley.formula import display
from lawley.formula.display import Derivation, Text
from lawley.formula.domain import Domain
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.program.graph import Node, total
from lawley.program.symbolic import tree_sizes

Value = Formula | str | Sequence[Text]
Row = tuple[str, Value]
_ESCAPES = str.maketrans({"_": r"\_", "^": r"\^{}", "{": r"\{", "}": r"\}", "#": r"\#", "%": r"\%", "&": r"\&"})


class Report:
    """Prints as labelled rows, in a terminal or a notebook."""

    def rows(self) -> list[Row]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return plain_rows(self.rows())

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {typeset_rows(self.rows())}$"


def plain_rows(rows: Sequence[Row]) -> str:
    width, lines = max(len(label) for label, _ in rows) + 2, []
    for label, value in rows:
        if not isinstance(value, str):
            value = display.text(value) if isinstance(value, Formula) else "\n".join(line.plain for line in value)
        lines.append(f"{label:{width}}" + value.replace("\n", "\n" + " " * width))
    return "\n".join(lines)


def typeset_rows(rows: Sequence[Row]) -> str:
    lines = []
    for label, value in rows:
        if isinstance(value, Formula):
            parts = [display.notebook(value).removeprefix(r"$\displaystyle ").removesuffix("$")]
        elif isinstance(value, str):
            parts = [words(line) for line in value.splitlines()]
        else:
            parts = [line.latex for line in value]
        lines += [rf"&{words(label) if not place else ''} &&{part}" for place, part in enumerate(parts)]
    return r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}"


def words(text: str) -> str:
    return rf"\text{{{text.translate(_ESCAPES)}}}"


def written(left: sympy.Basic, right: sympy.Basic, *, maps: bool = False) -> Text:
    """An equation, or with `maps` a transformation."""
    signs = (" -> ", r" \mapsto ") if maps else (" = ", " = ")
    return Text(
        display.plain(left) + signs[0] + display.plain(right), display.latex(left) + signs[1] + display.latex(right)
    )


def formula_of(
    model: Model,
    kind: str,
    name: Text,
    nodes: Sequence[Node],
    domain: Domain,
    steps: Sequence[str],
    *labels: Sequence[str],
) -> Formula:
    """With an axis for each sequence of labels."""
    record = Derivation(name, steps=tuple(steps), labels=tuple(map(tuple, labels)))
    return Formula(Quantity(kind, (), model.density), domain, tuple(map(len, labels)), tuple(nodes), derivation=record)


def shortest(write: Writer, element: Element, names: Sequence[str]) -> Node:
    """As one fraction, or term by term in what holds the names, whichever is shorter."""
    terms = terms_in(write.field, element, names)
    forms = [total([write(a) * write(b) for a, b in terms]), write(element)]
    return min(forms, key=tree_sizes(forms).__getitem__)
