"""The outcome of checking a formula: whether it holds, what was checked, and a counterexample if there is one."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any


def describe(point: Mapping[str, float]) -> str:
    """A point as one would type it, with every digit kept."""
    return ", ".join(f"{name}={float(value)!r}".removesuffix(".0") for name, value in point.items()) or "any point"


@dataclass(frozen=True)
class Check:
    """One comparison at one point. `digits` is the agreement of its worst entry, on that entry's natural size."""

    what: str
    point: Mapping[str, float]
    digits: float
    holds: bool


@dataclass(frozen=True)
class Counterexample:
    """A point at which the value under test, `claimed`, is not the `reference`. `index` names the entry of an array."""

    what: str
    point: Mapping[str, float]
    claimed: float | tuple[int, ...]
    reference: float | tuple[int, ...]
    index: tuple[int, ...] = ()

    def __str__(self) -> str:
        entry = str(list(self.index)) if self.index else ""
        return f"at {describe(self.point)}, {self.what}{entry} is {self.claimed!r} but should be {self.reference!r}"


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether a formula or a claim holds. Agreement at some points is evidence; only `proved` says more.

    >>> Verdict(True, checks=(Check("the value", {"k": 2.5}, 15.2, True),))
    Holds numerically (not proved).
      ok  the value  at k=2.5  15 digits
    """

    holds: bool
    proved: bool = False
    counterexample: Counterexample | None = None
    checks: tuple[Check, ...] = ()
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self._headline(), *table, *self.notes])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'
        rows = "".join(f"<tr>{''.join(cell.format(escape(text)) for text in row)}</tr>" for row in self._rows())
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<p><strong>{escape(self._headline())}</strong></p><table>{rows}</table>{notes}"

    def _headline(self) -> str:
        if self.holds:
            return "Proved." if self.proved else "Holds numerically (not proved)."
        return f"Does not hold: {self.counterexample}." if self.counterexample else "Does not hold."

    def _rows(self) -> list[tuple[str, ...]]:
        return [
            ("ok" if check.holds else "FAILS", check.what, f"at {describe(check.point)}", f"{int(check.digits)} digits")
            for check in self.checks
        ]
