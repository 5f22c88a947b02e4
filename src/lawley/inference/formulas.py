"""Regression formulas: reading them safely, and building their design matrices.

formulaic evaluates the calls in a formula as Python, so each is first checked against a list of what is allowed.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from lawley.errors import DataError, ModelError, ParseError
from lawley.formula.domain import suggestion
from lawley.inference.links import LINKS

LONGEST = 10_000
LARGEST_OPTION = 200  # a degree or a number of basis functions
_NUMPY = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan", "minimum", "maximum")
_BASES = ("poly", "bs", "cr", "cc")
_CONTRASTS = ("Treatment", "Sum", "Helmert", "Diff", "Poly")
_CONTEXT = {name: getattr(np, name) for name in _NUMPY} | {"offset": lambda column: column}
_CALLS = {"C", "I", "center", "scale", *_BASES, *_CONTRASTS, *_CONTEXT}
_DOTTED = {*(f"np.{name}" for name in _NUMPY), *(f"contr.{name.lower()}" for name in _CONTRASTS)}
_OPTIONS = {"df", "degree", "raw", "knots", "base", "reference", "center", "scale", "ddof", "constraints"}
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.BitAnd, ast.BitOr)
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_LEFT = re.compile(r"\s*(?:(\w+)\s*\(\s*(\w+)\s*\)|(\w+))\s*")


@dataclass(frozen=True)
class Regression:
    """link(parameter) ~ terms. `columns` are those that the terms use, `levels` within C() and `computed` outside."""

    text: str
    parameter: str
    link: str
    terms: Any
    columns: tuple[str, ...]
    computed: frozenset[str]
    levels: frozenset[str]

    def matrix(self, table: Mapping[str, Any], labels: Any) -> tuple[list[str], np.ndarray, np.ndarray | None]:
        """The columns' names, a row of values for each, and the offset."""
        table = {
            name: _typed(table[name], name, labels) if name in self.computed else table[name] for name in self.columns
        }
        names, values = self._plain(table, len(labels)) or self._built(table, len(labels))
        if not np.isfinite(values).all():
            column, row = np.argwhere(~np.isfinite(values))[0]
            raise DataError(
                f"The term {names[column]} is {values[column, row]} in row {labels[row]}. Correct that row."
            )
        given = np.array([name.startswith("offset(") and name.endswith(")") for name in names], dtype=bool)
        if given.all():
            raise ModelError(f"The formula {self.text!r} has no coefficient. To hold a parameter, use Model.fix.")
        if not given.any():
            return names, values, None
        return [name for name, held in zip(names, given, strict=True) if not held], values[~given], values[given].sum(0)

    def _plain(self, table: Mapping[str, Any], count: int) -> tuple[list[str], np.ndarray] | None:
        """Terms that are just numeric columns, for which a data frame would take longer than the fit."""
        names = [str(term) for term in self.terms]
        if any(name != "1" and (name not in self.columns or not name.isidentifier()) for name in names):
            return None
        if any(getattr(getattr(table[name], "dtype", None), "kind", "O") not in "iuf" for name in self.columns):
            return None
        values = np.array([np.ones(count) if name == "1" else table[name] for name in names], dtype=float)
        return ["Intercept" if name == "1" else name for name in names], values.reshape(len(names), count)

    def _built(self, table: Mapping[str, Any], count: int) -> tuple[list[str], np.ndarray]:
        import pandas

        frame = pandas.DataFrame({name: table[name] for name in self.columns}, index=pandas.RangeIndex(count))
        # Arithmetic on whole numbers would overflow without a word.
        whole = [name for name in frame if frame[name].dtype.kind in "iu"]
        kinds = {name: "int64" if name in self.levels else float for name in whole if name in self.computed}
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                frame = frame.astype(kinds) if kinds else frame
                built = self.terms.get_model_matrix(frame, output="numpy", context=_CONTEXT, na_action="ignore")
            return list(built.model_spec.column_names), np.array(np.asarray(built).T, dtype=float, order="C")
        except Exception as error:  # formulaic lets through whatever NumPy and pandas raise
            raise DataError(f"The formula {self.text!r} cannot be applied to these data: {error}") from None


def _typed(column: Any, name: str, labels: Any) -> Any:
    """Numbers held as objects are numbers. Numbers with some stray text must not pass for the levels of a factor."""
    kind = getattr(column, "dtype", np.dtype(object))
    if kind.kind not in "OUT" or kind.name == "category":
        return column
    if all(isinstance(entry, Real | Decimal) and not isinstance(entry, bool) for entry in column):
        return np.array(list(column), dtype=None if all(isinstance(entry, Integral) for entry in column) else float)
    numeric = {entry: bool(_NUMBER.fullmatch(str(entry))) for entry in set(column)}
    if len(numeric) / 2 < sum(numeric.values()) < len(numeric):
        row, entry = next((row, entry) for row, entry in enumerate(column) if not numeric[entry])
        raise DataError(
            f"{name} is mostly numbers, but is {str(entry)!r:.40} in row {labels[row]}. Correct that, or write "
            f"C({name}) if its values are categories."
        )
    return column


def read_formula(text: Any, params: Collection[str]) -> Regression:
    """
    >>> regression = read_formula("logit(p) ~ C(day) + I(dose^2)", ["p"])
    >>> regression.link, regression.columns
    ('logit', ('day', 'dose'))
    """
    from formulaic import Formula, SimpleFormula

    if not isinstance(text, str) or len(text) > LONGEST:
        raise ParseError(f"A formula is text of at most {LONGEST} characters, such as 'log(mu) ~ dose': {text!r:.60}.")
    left, tilde, right = text.partition("~")
    if not tilde or not (match := _LEFT.fullmatch(left)):
        raise ParseError(
            f"Cannot read the formula {text!r}: write it as 'mu ~ dose' or, with a link, 'log(mu) ~ dose'."
        )
    link, parameter = match[1] or "identity", match[2] or match[3]
    if link not in LINKS:
        raise ParseError(f"{link} in {text!r} is not a link. The links are {', '.join(LINKS)}.")
    if parameter not in params:
        raise ModelError(
            f"The left side of {text!r} must name a parameter of the model. {suggestion(parameter, params)}"
        )
    right = re.sub(r"""(`[^`]*`|'[^']*'|"[^"]*")|\^""", lambda found: found[1] or "**", right)
    if re.search(r"\)\s*\*\*\s*(\d\d|[5-9])", re.sub(r"\w\([^()]*\)", "", right)):
        raise ParseError(f"The formula {text!r} asks for interactions of more than four terms. Write them out.")
    try:
        terms = Formula(right)
    except Exception as error:  # its tokenizer raises Python's own errors too
        reason = str(error).partition("\n")[0]
        raise ParseError(f"Cannot read the formula {text!r}: {reason}") from None
    if not isinstance(terms, SimpleFormula):
        raise ParseError(f"The formula {text!r} has several parts. Give one formula for each parameter.")
    columns: list[str] = []
    computed: set[str] = set()
    levels: set[str] = set()
    for factor in (factor for term in terms for factor in term.factors):
        if factor.eval_method.value != "literal":
            used = [factor.expr] if factor.eval_method.value == "lookup" else _columns_of(factor.expr)
            columns += used
            (levels if factor.expr.startswith("C(") else computed).update(used)
    return Regression(
        text.strip(), parameter, link, terms, tuple(dict.fromkeys(columns)), frozenset(computed), frozenset(levels)
    )


def _columns_of(code: str) -> list[str]:
    """The columns that a term uses, if it is only arithmetic on them and allowed calls."""
    quoted = {f"quoted_{place}_": name for place, name in enumerate(re.findall(r"`([^`]*)`", code))}
    aliases = iter(quoted)
    refusal = ParseError(
        f"The term {code} is not allowed in a formula. A term may hold columns, numbers, arithmetic, comparisons and "
        f"the functions {', '.join(sorted(_CALLS, key=str.lower))}. Compute anything else as a column of the data."
    )

    def is_literal(node: ast.expr) -> bool:
        if isinstance(node, ast.List | ast.Tuple):
            return all(map(is_literal, node.elts))
        return is_literal(node.operand) if isinstance(node, ast.UnaryOp) else isinstance(node, ast.Constant)

    def argument(node: ast.expr) -> list[str]:
        return [] if is_literal(node) or ast.unparse(node) in (*_CONTRASTS, *_DOTTED) else visit(node)

    def visit(node: ast.expr) -> list[str]:
        match node:
            case ast.Name(name) if not name.startswith("__"):
                return [quoted.get(name, name)]
            case ast.Constant(int() | float()):
                return []
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return visit(operand)
            case ast.BinOp(left, operator, right) if isinstance(operator, _OPERATORS):
                found = visit(left) + visit(right)
                if found or not isinstance(operator, ast.Pow):  # a tower of whole numbers never ends
                    return found
            case ast.Compare(left, [_], [right]):
                return argument(left) + argument(right)
            case ast.Call(function, [*given], options) if ast.unparse(function) in _CALLS | _DOTTED:
                values = [*given, *(option.value for option in options)]
                sizes = [*given[1:], *(option.value for option in options if option.arg in ("df", "degree"))]
                modest = ast.unparse(function) not in _BASES or all(
                    isinstance(size, ast.Constant) and size.value in range(LARGEST_OPTION) for size in sizes
                )
                modest &= ast.unparse(function) != "C" or len(given) < 3  # a list of levels would merge any left out
                plain = ast.unparse(function).removeprefix("np.")
                if plain in _CONTEXT and (options or len(given) != 1 + (plain in ("minimum", "maximum"))):
                    raise ParseError(f"The term {code} is not allowed: {plain} has the wrong number of arguments.")
                if modest and all(option.arg in _OPTIONS for option in options):
                    return [name for value in values for name in argument(value)]
        raise refusal

    # A back-tick inside a string would let this check and formulaic read different code.
    if any("`" in text for text in re.findall(r"""'[^']*'|"[^"]*\"""", code)) or "\\" in code:
        raise refusal
    try:
        return visit(ast.parse(re.sub(r"`[^`]*`", lambda _: next(aliases), code).strip(), mode="eval").body)
    except (SyntaxError, RecursionError, ValueError):
        raise refusal from None
