"""`generate`: the choice of language, and the names."""

import re
from collections.abc import Mapping
from typing import Any

from lawley.errors import DomainError, ModelError
from lawley.formula.formula import Formula
from lawley.generators import c, python, r
from lawley.generators.entries import Entry, argument_names
from lawley.generators.library import PORTABLE, defined_in, definitions
from lawley.generators.names import distinct, identifier
from lawley.generators.programs import obstacle, programs
from lawley.precision import LOCK

LANGUAGES: dict[str, Any] = {"python": python, "c": c, "r": r}


def check(formula: Formula, language: str, name: str = "It") -> None:
    """Refuse a formula that cannot be generated."""
    with LOCK:
        if reason := obstacle(formula, frozenset(LANGUAGES[language].SPELLED)):
            raise ModelError(f"{name} cannot be generated: {reason}. Evaluate it in the library instead.")


def generate(formulas: Mapping[str, Formula], language: str, *, prefix: str = "") -> str:
    """Standalone source in "python", "c" or "r", with one function for each key.

    Each takes the variables (if it uses any), all the model's parameters in order, its known symbols, then any others.
    `prefix` is put before each name. In C a scalar is returned, and an array is written row by row to a last
    `double *out`. A result is right to eight digits; where that cannot be certified C and R give NaN, and Python
    raises an error.

    >>> import lawley as lw
    >>> source = lw.generate({"b": lw.bartlett(lw.Model.load("gamma"), "a")}, "c", prefix="gamma_")
    >>> "double gamma_b(double a, double b)" in source
    True
    """
    target = LANGUAGES.get(language.lower()) if isinstance(language, str) else None
    if target is None:
        raise DomainError(f"The language must be 'python', 'c' or 'r', not {language!r:.40}.")
    if not isinstance(formulas, Mapping) or not formulas:
        raise DomainError("Give a mapping from names to Formulas, such as {'b': lw.bartlett(model, 'k')}.")
    if not isinstance(prefix, str) or not re.fullmatch(r"([A-Za-z][A-Za-z0-9_]*)?", prefix):
        raise DomainError(f"The prefix must be a letter and then letters, digits or _, not {prefix!r:.40}.")
    for key, formula in formulas.items():
        if not isinstance(formula, Formula) or 0 in formula.shape:
            raise DomainError(f"{key!r:.40} must be a Formula with at least one entry, not {formula!r:.60}.")
        check(formula, language.lower(), str(key))
    entries = []
    with LOCK:
        for name, formula in zip(
            target.function_names(list(map(str, formulas)), prefix), formulas.values(), strict=True
        ):
            symbols = argument_names(formula)
            # Inside the programs a name ends in an underscore, as none of the runtime's does.
            inner = dict(zip(symbols, distinct([f"{identifier(symbol)}_" for symbol in symbols], ()), strict=True))
            own = programs(name, formula, inner, frozenset(target.SPELLED))
            entries.append(Entry(name, dict(zip(symbols, target.argument_names(symbols), strict=True)), formula, own))
    written = definitions("\n".join(text for entry in entries for text in entry.programs.source))
    return str(target.write(entries, defined_in(*PORTABLE) | written, prefix))
