"""What the cells of a table mean: numbers in either decimal convention, labels, or nothing."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import isinf, nan

from lawley.errors import DataError

Cell = str | float  # only a workbook has floats
Column = Mapping[int, Cell]  # by line
MARKS = {"point": ".", "comma": ","}
MISSING = {"", "na", "n/a", "nan", "null", "#n/a", "<na>"}
_NO_NUMBER = MISSING | {".", "-", "–", "—", "?", "none", "\\n"}  # among labels, these may be labels
_TRUTHS = {"true": 1.0, "false": 0.0}
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d?\d?(?P<group>[{other} '’])(?:\d\d\d?(?P=group))*\d\d\d)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full-width forms; NFKC would make 10² into 102
_QUANTITY = re.compile(r"[^\w]*\d.*")  # 5%, $3, 12 kg, <0.1, a date


def tidy(text: str) -> str:
    """The text with one space for each run of them, and without what does not show."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", re.sub("[\ufeff\u200b\u200e\u200f]", "", text).translate(_NARROW))
    return " ".join(text.split())


@lru_cache(maxsize=2**16)
def readings(cell: Cell) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number.

    >>> readings("1.234"), readings("0,5"), readings("1.2.3")
    ({'.': 1.234, ',': 1234.0}, {',': 0.5}, {})
    """
    if not isinstance(cell, str):
        return dict.fromkeys(_SPELLINGS, cell)
    text, found = cell.replace("−", "-"), {}
    for mark, spelling in _SPELLINGS.items():
        if match := spelling.fullmatch(text):
            found[mark] = float(text.replace(match["group"] or " ", "").replace(mark, "."))
    return found


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.casefold() in _NO_NUMBER


def _proofs(cells: Iterable[Cell]) -> set[tuple[str, str]]:
    """The roles that cells with one reading show the marks to have."""
    found = set()
    for cell in cells:
        if len(options := readings(cell)) == 1:
            found |= {(mark, "decimal" if mark in options else "group") for mark in _SPELLINGS if mark in str(cell)}
    return found


def _proven_mark(cell: str, proofs: set[tuple[str, str]]) -> str | None:
    """A 2.5 elsewhere does not make 1,234 a thousand: it may be a slip for 1.234. Only a 1,234.5 does."""
    marks = {mark if role == "decimal" else ",."[mark == ","] for mark, role in proofs}
    return marks.pop() if len(marks) == 1 and any(mark in cell for mark, _ in proofs) else None


def numbers(name: str, column: Column, others: Iterable[Cell], decimal: str | None, commas: bool) -> list[float]:
    """A column's values, with NaN where missing.

    Without `decimal`, a cell such as 1.234 is settled by its own column, then by `others`, and then by `commas`: a
    file that is separated by commas has decimal points.
    """
    sure: dict[str, int] = {}
    for line, cell in column.items():
        if len(options := readings(cell)) == 1:
            sure.setdefault(next(iter(options)), line)
    if len(sure) > 1:
        raise DataError(
            f"{name} is {column[sure['.']]!r} in row {sure['.']} but {column[sure[',']]!r} in row {sure[',']}. "
            "Write the whole column with one decimal mark."
        )
    proofs: set[tuple[str, str]] | None = None
    values = []
    for line, cell in column.items():
        options = readings(cell)
        if not options:
            if not is_missing(cell) and str(cell).casefold() not in _TRUTHS:
                raise DataError(
                    f"{name} is {cell!r:.40} in row {line}, which is not a number. Write a plain number, with no "
                    "unit or remark, or leave the cell empty."
                )
            value = _TRUTHS.get(str(cell).casefold(), nan)
        elif decimal:
            if MARKS[decimal] not in options:
                raise DataError(
                    f"{name} is {cell!r} in row {line}, which is not a number with a decimal {decimal}. "
                    "Correct it, or leave out --decimal."
                )
            value = options[MARKS[decimal]]
        elif len(set(options.values())) == 1:
            value = next(iter(options.values()))
        else:
            if proofs is None:
                proofs = _proofs(column.values()) or _proofs(others)
                proofs |= {(".", "decimal")} if commas and proofs <= {(",", "group")} else set()
            if (mark := _proven_mark(str(cell), proofs)) is None:
                raise DataError(
                    f"{name} is {cell!r} in row {line}, which is {options['.']:g} with --decimal point and "
                    f"{options[',']:g} with --decimal comma. Pass the one that is meant."
                )
            value = options[mark]
        if isinf(value):
            raise DataError(f"{name} is {cell!r:.40} in row {line}, which is too large. Correct it, or change units.")
        values.append(value)
    return values


def is_numeric(column: Column) -> bool:
    """Whether every cell is a number, a truth value or missing."""
    return all(readings(cell) or is_missing(cell) or str(cell).casefold() in _TRUTHS for cell in column.values())


def labels(name: str, column: Column, declared: bool) -> list[str | None]:
    """A column's categories. Unless they are `declared` to be that, anything that looks like a slip is refused."""
    texts = {line: cell if isinstance(cell, str) else f"{cell:.15g}" for line, cell in column.items()}
    present = {line: text for line, text in texts.items() if text.casefold() not in MISSING}
    if not declared:
        advice = f"or write C({name}) in the formula if they are categories as they stand"
        if any(_QUANTITY.fullmatch(text) for text in present.values()):
            line = next(line for line in present if not is_numeric({line: column[line]}))
            raise DataError(
                f"{name} is {present[line]!r:.40} in row {line}, which is not a number. Write the column as plain "
                f"numbers, {advice}."
            )
        spellings: dict[str, int] = {}
        for line, text in present.items():
            if present[first := spellings.setdefault(text.casefold(), line)] != text:
                raise DataError(
                    f"{name} is {present[first]!r:.40} in row {first} but {text!r:.40} in row {line}. Spell them "
                    f"alike, {advice}."
                )
    return [present.get(line) for line in column]
