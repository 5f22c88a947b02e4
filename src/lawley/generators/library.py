"""The definitions that generated code may call, and the choice of those that it does."""

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from types import ModuleType

from lawley.generators.runtime import cells, integrals, settling
from lawley.program.doubled import MODULES
from lawley.special.portable import ranges

MARK = "§"  # before each name of the runtime, until the language's own prefix takes its place
PORTABLE = (*MODULES, ranges, settling, cells, integrals)
_MARKED = re.compile(rf"{MARK}(\w+)")

Definitions = dict[str, ast.stmt]


def definitions(source: str) -> Definitions:
    """The functions, classes and constants of some source that this package wrote. It is read, never run."""
    found: Definitions = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found[statement.name] = statement
        elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            found[statement.targets[0].id] = statement
    return found


@cache
def defined_in(*modules: ModuleType) -> Definitions:
    return {name: node for module in modules for name, node in definitions(inspect.getsource(module)).items()}


def assemble(roots: Sequence[str], write: Callable[[str], str], prefix: str) -> list[str]:
    """The text of every definition that the `roots` need, each after those that it needs; then the roots."""
    texts: list[str] = []
    seen: set[str] = set()

    def visit(names: Iterable[str]) -> None:
        for name in names:
            if name not in seen:
                seen.add(name)
                text = write(name)
                visit(_MARKED.findall(text))
                texts.append(text)

    for root in roots:
        visit(_MARKED.findall(root))
    return [text.replace(MARK, prefix) for text in (*texts, *roots)]
