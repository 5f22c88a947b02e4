"""Python that needs NumPy, SciPy and mpmath. The runtime's names begin with an underscore."""

import ast
import copy
from collections.abc import Sequence

from lawley.generators import names
from lawley.generators.entries import Entry, header
from lawley.generators.library import MARK, Definitions, assemble, defined_in
from lawley.generators.runtime import multiple, python
from lawley.special.portable import primitives
from lawley.special.spellings import SPELLINGS
from lawley.special.table import TABLE

SPELLED = {name: spelling.numpy for name, spelling in SPELLINGS.items() if spelling.numpy}

_CONTRACT = (
    "Arguments broadcast, and a vector's or matrix's axes come last. Each result is right to eight digits of its "
    "natural size. A ValueError means that an argument is outside its range or the conditions, and an ArithmeticError "
    "that the digits cannot be had."
)
_IMPORTS = """import math
import threading
from types import FunctionType

import mpmath
import numpy as np
from scipy import special"""


class _Marker(ast.NodeTransformer):
    """Marks the runtime's names, and drops the annotations."""

    def __init__(self, known: frozenset[str]) -> None:
        self._known = known

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(MARK + node.id) if node.id in self._known else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(MARK + node.arg if node.arg in self._known else node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        assert node.value is not None
        return ast.Assign([self.visit(node.target)], self.visit(node.value), lineno=0)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)


def _lambda(name: str, text: str) -> str:
    return f"lambda {', '.join('xyz'[: len(TABLE[name].partials)])}: {text}".replace("lambda :", "lambda:")


def _applied(text: str) -> str:
    return text if "(" in text else f"{text}(x)"


def _function(entry: Entry) -> str:
    own, listed = MARK + entry.programs.name, ", ".join(entry.arguments.values())
    parts = [
        f'"{entry.name}"',
        f'"{entry.domain}"',
        f"{entry.formula.shape}, {entry.programs.numerical}",
        f"{own}_inside, {own + '_rounded' if entry.programs.has_rounded else None}, {own}_certified",
        f"{MARK}IN_MATH, {MARK}IN_MPMATH",
    ]
    summary = "\n    ".join(entry.description[1:])
    quantity = f"_{entry.programs.name}_quantity"
    return (
        f"{quantity} = {MARK}Quantity(\n" + "".join(f"    {part},\n" for part in parts) + ")\n\n\n"
        f'def {entry.name}({listed}):\n    """{summary}\n    """\n    return {quantity}({listed})'
    )


def function_names(wanted: Sequence[str], prefix: str) -> list[str]:
    return names.distinct([prefix + name for name in wanted], names.PYTHON_FUNCTIONS)


def argument_names(wanted: Sequence[str]) -> list[str]:
    return names.distinct(wanted, names.PYTHON_WORDS)


def write(entries: Sequence[Entry], definitions: Definitions, prefix: str) -> str:
    definitions = definitions | defined_in(primitives, multiple, python)
    marker = _Marker(frozenset({*definitions, *SPELLED}))
    in_math = {
        name: SPELLINGS[name].math or _lambda(name, f"float({_applied(text)})") for name, text in SPELLED.items()
    }
    in_math["floor"] = "lambda x: x // 1.0"
    in_mpmath = {f"wide_{name}": _lambda(name, s.mpmath.replace("mp.", f"{MARK}mp.")) for name, s in SPELLINGS.items()}
    tables = {"IN_MATH": in_math, "IN_MPMATH": in_mpmath}

    def text_of(name: str) -> str:
        if name in tables:
            return "\n".join(
                [f"{MARK}{name} = {{", *(f'    "{key}": {text},' for key, text in tables[name].items()), "}"]
            )
        if name not in definitions:
            text = SPELLED[name]
            return f"{MARK}{name} = {_lambda(name, text) if '(' in text else text}"
        node = marker.visit(copy.deepcopy(definitions[name]))
        if not isinstance(node, ast.Assign):
            node.name = MARK + name
        return ast.unparse(node)

    parts = assemble([_function(entry) for entry in entries], text_of, "_")
    exports = f"__all__ = {[entry.name for entry in entries]}"
    return "\n\n\n".join([header(entries, _CONTRACT, "#") + "\n\n" + _IMPORTS, exports, *parts]) + "\n"
