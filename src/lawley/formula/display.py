"""How a formula is printed: whole if it is short, and otherwise by its theorem and named parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from lawley.program.graph import Node, walk
from lawley.program.symbolic import to_sympy, tree_sizes

if TYPE_CHECKING:
    from lawley.formula.formula import Formula

LONGEST = 900  # operations in an entry that is printed whole
WIDTH = 100
MOST_LINES = 8


class Text(NamedTuple):
    plain: str
    latex: str


@dataclass(frozen=True)
class Derivation:
    """What a formula is called, the theorem behind it, the named parts that the theorem takes, and its steps."""

    name: Text = Text("f", "f")  # noqa: RUF009
    theorem: tuple[Text, ...] = ()
    parts: tuple[Text, ...] = ()
    steps: tuple[str, ...] = ()
    labels: tuple[tuple[str, ...], ...] = field(default=())


class _Plain(StrPrinter):
    """Text that the parser reads back."""

    def _print_Pow(self, expr: sympy.Pow, rational: bool = False) -> str:
        return super()._print_Pow(expr, rational).replace("**", "^")

    def _print_Mul(self, expr: sympy.Mul) -> str:
        return super()._print_Mul(expr).replace("**", "^")

    def _print_polygamma(self, expr: sympy.polygamma) -> str:
        name = {0: "digamma", 1: "trigamma"}.get(expr.args[0])
        return f"{name}({self._print(expr.args[1])})" if name else self._print_Function(expr)


class _Latex(LatexPrinter):
    def _print_polygamma(self, expr: sympy.polygamma, exp: str | None = None) -> str:
        order, argument = expr.args
        primes = "'" * int(order) if order in (0, 1, 2, 3) else f"^{{({self._print(order)})}}"
        text = rf"\psi{primes}\left({self._print(argument)}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"

    def _print_Symbol(self, expr: sympy.Symbol, style: str = "plain") -> str:
        name = expr.name
        if name.startswith("_") or name.endswith("_") or "__" in name:
            return r"\mathit{" + name.replace("_", r"\_") + "}"
        return r"\lambda" if name == "lam" else super()._print_Symbol(expr, style)

    def _print_EulerGamma(self, expr: sympy.Expr) -> str:
        return r"\gamma_{E}"


def plain(expr: sympy.Basic) -> str:
    return _Plain().doprint(expr)


def latex(expr: sympy.Basic) -> str:
    return _Latex().doprint(expr)


def _is_short(nodes: Sequence[Node]) -> bool:
    sizes = tree_sizes(nodes)
    return all(sizes[node] <= (LONGEST // 6 if node.depth else LONGEST) for node in nodes)


def _entry_names(formula: Formula) -> list[Text]:
    name, labels = formula.derivation.name, formula.derivation.labels
    if not formula.shape:
        return [name]
    labels = labels or tuple(tuple(map(str, range(length))) for length in formula.shape)
    places = [[labels[axis][i] for axis, i in enumerate(index)] for index in np.ndindex(formula.shape)]
    return [subscripted(name, place) for place in places]


def subscripted(name: Text, labels: Sequence[str]) -> Text:
    below = r"\,".join(latex(sympy.Symbol(label)) for label in labels)
    return Text(f"{name.plain}[{','.join(labels)}]", f"{{{name.latex}}}_{{{below}}}")


def _named(nodes: Sequence[Node], names: Sequence[Text]) -> list[tuple[Text, sympy.Expr]]:
    """Definitions that are each short, the entries first: a long subexpression is given a name of its own."""
    sizes: dict[Node, int] = {}
    named: dict[Node, sympy.Expr] = {}
    for node in walk(nodes):
        sizes[node] = 1 + sum(1 if arg in named else sizes[arg] for arg in node.args)
        if sizes[node] > LONGEST // 10 and node.op != "measure" and node not in nodes:
            named[node] = sympy.Symbol(f"T_{len(named) + 1}")

    def written(node: Node) -> sympy.Expr:
        used = {other: named[other] for other in walk([node], lambda n: n in named and n is not node) if other in named}
        used.pop(node, None)
        return to_sympy([node], used)[0]

    labels = [*names, *(Text(plain(symbol), latex(symbol)) for symbol in reversed(named.values()))]
    return [(label, written(node)) for label, node in zip(labels[:400], [*nodes, *reversed(named)], strict=False)]


def _definitions(formula: Formula, limit: int | None) -> tuple[list[Text], int]:
    """Lines that define the formula, and how many were left out."""
    derivation = formula.derivation
    if derivation.theorem and not _is_short(formula.reading):
        lines, pairs = list(derivation.theorem), list(zip(derivation.parts, formula.parts, strict=True))
    else:
        lines, pairs = [], list(zip(_entry_names(formula), formula.reading, strict=True))
        if len(formula.shape) == 2 and formula.shape[0] == formula.shape[1]:
            table = np.array(formula.reading, dtype=object).reshape(formula.shape)
            if (table == table.T).all():
                pairs = [pair for pair, (i, j) in zip(pairs, np.ndindex(formula.shape), strict=True) if i <= j]
        if not _is_short(formula.reading):
            named = _named([node for _, node in pairs], [name for name, _ in pairs])
            shown = named if limit is None else named[: max(limit, len(pairs))]
            return [_equation(name, expr) for name, expr in shown], len(named) - len(shown)
        limit = None
    sizes = tree_sizes([node for _, node in pairs])
    kept = [(name, node) for name, node in pairs if limit is None or (sizes[node] <= 120 and not node.depth)][:limit]
    for name, node in kept:
        if node.depth and not _is_short([node]):
            lines.append(
                Text(f"{name.plain} by numerical integration", rf"{name.latex} \text{{ by numerical integration}}")
            )
        else:
            lines.append(_equation(name, to_sympy([node])[0]))
    return lines, len(pairs) - len(kept)


def _equation(name: Text, expr: sympy.Expr) -> Text:
    return Text(f"{name.plain} = {plain(expr)}", f"{name.latex} = {latex(expr)}")


def _conditions(formula: Formula) -> Text:
    rules = formula.domain.conditions
    return Text(" and ".join(map(plain, rules)), r",\ ".join(map(latex, rules)))


def _grid(formula: Formula) -> str | None:
    """A short formula on one line, or a matrix with its columns lined up."""
    if not _is_short(formula.reading):
        return None
    entries = np.array([plain(entry) for entry in formula.entries], dtype=object).reshape(formula.shape)
    if not formula.shape:
        return str(entries)
    rows = np.atleast_2d(entries)
    widths = [max(map(len, column), default=0) for column in rows.T]
    if sum(widths) + 2 * len(widths) > WIDTH:
        return None
    return "\n".join("[" + ", ".join(map(str.rjust, row, widths)) + "]" for row in rows)


def text(formula: Formula, *, named: bool = False) -> str:
    """For a terminal. With `named`, a short formula is also preceded by its name."""
    body, conditions = _grid(formula), _conditions(formula).plain
    if body is None:
        lines, more = _definitions(formula, MOST_LINES)
        body = "\n".join(line.plain for line in lines)
        body += f"\n... and {more} more, which .steps() lists" if more else ""
    elif named:
        head = f"{formula.derivation.name.plain} = "
        body = head + body.replace("\n", "\n" + " " * len(head))
    return body + (f"{chr(10) if chr(10) in body else '   '}for {conditions}" if conditions else "")


def typeset(formula: Formula, *, complete: bool) -> str:
    if _is_short(formula.reading):
        return latex(formula.expr)
    lines, more = _definitions(formula, None if complete else MOST_LINES)
    rows = [line.latex for line in lines] + ([rf"\text{{and {more} more}}"] if more else [])
    return "\\begin{aligned}\n" + " \\\\\n".join(f"&{row}" for row in rows) + "\n\\end{aligned}"


def notebook(formula: Formula) -> str:
    conditions = _conditions(formula).latex
    tail = rf" \quad \text{{for }} {conditions}" if conditions else ""
    return rf"$\displaystyle {typeset(formula, complete=False)}{tail}$"


class Steps(str):
    """Text that shows as itself at a prompt."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def steps(formula: Formula) -> Steps:
    derivation = formula.derivation
    lines = [f"{number}. {step}" for number, step in enumerate(derivation.steps, 1)]
    if _is_short(formula.reading):
        lines += [line.plain for line in derivation.theorem]
        lines += [
            _equation(name, to_sympy([node])[0]).plain
            for name, node in zip(derivation.parts, formula.parts, strict=True)
            if not node.depth
        ]
        return Steps("\n".join([*lines, text(formula, named=True)]))
    lines += [line.plain for line in _definitions(formula, None)[0]]
    return Steps("\n".join(lines + ([f"for {conditions}"] if (conditions := _conditions(formula).plain) else [])))
