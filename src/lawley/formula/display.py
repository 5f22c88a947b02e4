"""How a formula is printed: whole if it is short, and otherwise by its theorem and named parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from lawley.precision import LOCK
from lawley.program.graph import Node, walk
from lawley.program.symbolic import is_abbreviated, to_sympy, tree_sizes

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


class _PositiveFirst:
    """x - mu, not -mu + x."""

    def _as_ordered_terms(self, expr: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        terms = expr.as_ordered_terms()
        first = next((place for place, term in enumerate(terms) if not term.could_extract_minus_sign()), 0)
        return [terms[first], *terms[:first], *terms[first + 1 :]]


class _Plain(_PositiveFirst, StrPrinter):
    """Text that the parser reads back."""

    def _print_Pow(self, expr: sympy.Pow, rational: bool = False) -> str:
        if expr.exp.is_Integer and expr.exp < -1:
            return f"1/{self._print(sympy.Pow(expr.base, -expr.exp, evaluate=False))}"
        return super()._print_Pow(expr, rational).replace("**", "^")

    def _print_Mean(self, expr: sympy.Expr) -> str:
        return f"E_{self._print(expr.args[1])}[{self._print(expr.args[0])}]"

    def _print_Mul(self, expr: sympy.Mul) -> str:
        return super()._print_Mul(expr).replace("**", "^")

    def _print_polygamma(self, expr: sympy.polygamma) -> str:
        name = {0: "digamma", 1: "trigamma"}.get(expr.args[0])
        return f"{name}({self._print(expr.args[1])})" if name else self._print_Function(expr)


class _Latex(_PositiveFirst, LatexPrinter):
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

    def _print_Mean(self, expr: sympy.Expr, exp: str | None = None) -> str:
        text = rf"\mathrm{{E}}_{{{self._print(expr.args[1])}}}\left[{self._print(expr.args[0])}\right]"
        return text if exp is None else f"{text}^{{{exp}}}"

    def _print_loggamma(self, expr: sympy.Expr, exp: str | None = None) -> str:
        text = rf"\log \Gamma\left({self._print(expr.args[0])}\right)"
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"

    def _print_EulerGamma(self, expr: sympy.Expr) -> str:
        return r"\gamma_{E}"


def plain(expr: sympy.Basic) -> str:
    return _Plain().doprint(expr)


def latex(expr: sympy.Basic) -> str:
    return _Latex().doprint(expr)


def _is_short(nodes: Sequence[Node]) -> bool:
    sizes = tree_sizes(nodes, brief=True)
    return all(sizes[node] <= (LONGEST // 4 if node.depth else LONGEST) for node in nodes)


def _written(nodes: Sequence[Node]) -> list[sympy.Expr]:
    with LOCK:
        return to_sympy(nodes, brief=True)


def _shown(formula: Formula) -> list[sympy.Expr]:
    return _written(formula.reading) if any(node.depth for node in formula.reading) else formula.entries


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


def _named(pairs: Sequence[tuple[Text, Node]], limit: int | None) -> tuple[list[Text], int]:
    """Definitions that are each short, the entries first: a long subexpression is given a name of its own."""
    nodes = [node for _, node in pairs]
    sizes: dict[Node, int] = {}
    long: list[Node] = []
    for node in walk(nodes):
        size = 1 + sum(sizes[arg] for arg in node.args[is_abbreviated(node) :])
        long += [node] if size > LONGEST // 6 and node.op != "measure" and node not in nodes else []
        sizes[node] = 1 if long[-1:] == [node] else size
    named = {node: sympy.Symbol(f"T_{number}") for number, node in enumerate(reversed(long), 1)}
    every = [*pairs, *((Text(plain(name), latex(name)), node) for node, name in named.items())]
    shown = every if limit is None else every[: max(limit, len(pairs))]
    with LOCK:
        lines = [
            _equation(name, to_sympy([node], {k: v for k, v in named.items() if k is not node}, brief=True)[0])
            for name, node in shown
        ]
    return lines, len(every) - len(shown)


def _parts(formula: Formula, limit: int | None) -> tuple[list[Text], int]:
    """The theorem and the parts that it takes; with a limit, only some short ones."""
    pairs = list(zip(formula.derivation.parts, formula.parts, strict=True))
    sizes = tree_sizes(formula.parts, brief=True)
    kept = [(name, node) for name, node in pairs if limit is None or sizes[node] <= LONGEST // 8][:limit]
    lines = [
        Text(f"{name.plain} is found numerically", rf"{name.latex} \text{{ is found numerically}}")
        if node.depth and not _is_short([node])
        else _equation(name, _written([node])[0])
        for name, node in kept
    ]
    return [*formula.derivation.theorem, *lines], len(pairs) - len(kept)


def _definitions(formula: Formula, limit: int | None) -> tuple[list[Text], int]:
    """Lines that define the formula, and how many were left out."""
    if formula.derivation.theorem and not _is_short(formula.reading):
        return _parts(formula, limit)
    pairs = list(zip(_entry_names(formula), formula.reading, strict=True))
    table = np.array(formula.reading, dtype=object).reshape(formula.shape)
    if table.ndim == 2 and table.shape == table.T.shape and (table == table.T).all():
        pairs = [pair for pair, (i, j) in zip(pairs, np.ndindex(formula.shape), strict=True) if i <= j]
    if not _is_short(formula.reading):
        return _named(pairs, limit)
    shown = dict(zip(formula.reading, _shown(formula), strict=True))
    sparse = sum(not node for _, node in pairs) > 3
    lines = [_equation(name, shown[node]) for name, node in pairs if node or not sparse]
    return lines + [Text("and the other entries are 0", r"\text{and the other entries are 0}")] * sparse, 0


def _equation(name: Text, expr: sympy.Expr) -> Text:
    return Text(f"{name.plain} = {plain(expr)}", f"{name.latex} = {latex(expr)}")


def _conditions(formula: Formula) -> Text:
    rules = formula.domain.conditions
    return Text(" and ".join(map(plain, rules)), r",\ ".join(map(latex, rules)))


def _grid(formula: Formula) -> str | None:
    """A short formula on one line, or a matrix with its columns lined up."""
    if not _is_short(formula.reading):
        return None
    entries = np.array([plain(entry) for entry in _shown(formula)], dtype=object).reshape(formula.shape)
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
        body += f"\n({more} more {'part is' if more == 1 else 'parts are'} listed in the steps)" if more else ""
    elif named:
        head = f"{formula.derivation.name.plain} = "
        body = head + body.replace("\n", "\n" + " " * len(head))
    return body + (f"{chr(10) if chr(10) in body else '   '}for {conditions}" if conditions else "")


def typeset(formula: Formula, *, complete: bool) -> str:
    if _is_short(formula.reading):
        shown = _shown(formula)
        return latex(sympy.ImmutableMatrix(*(*formula.shape, 1)[:2], shown) if formula.shape else shown[0])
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
        lines += [line.plain for line in _parts(formula, None)[0]]
        return Steps("\n".join([*lines, text(formula, named=True)]))
    lines += [line.plain for line in _definitions(formula, None)[0]]
    return Steps("\n".join(lines + ([f"for {conditions}"] if (conditions := _conditions(formula).plain) else [])))
