"""Rows that summarize the others, and so are not observations."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import fsum

from lawley.cli.cells import Cell, is_missing, readings
from lawley.cli.grids import Rows
from lawley.errors import DataError

_LABEL = re.compile(
    r"(?:grand |sub-? ?|overall )?(?:totals?|totaal|totale|totalt|sum|summe|summa|suma|somme|gesamt|gesamtsumme|"
    r"insgesamt|итого|всего|合计|合計|σ|mean|average|avg|mittelwert|moyenne|median|sd|std|stdev|count|min|max)"
    r"(?:\W*|\W+.*)|.* total",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(?:grand |sub-? ?)?(?:totals?|sum|mean|average)\W*", re.IGNORECASE)
FEWEST = 3  # values other than zero, below which a sum is matched by chance too often to mean anything


def summary_rows(rows: Rows, used: Sequence[int], last_row: str | None) -> list[int]:
    """The lines to leave out. `last_row` is "data" or "total" where the user has said which it is."""
    last = max(rows)
    marked = {line: place for line, row in rows.items() if (place := _label(row)) is not None}
    if last_row is not None:
        marked.pop(last, None)
    plain = {line: row for line, row in rows.items() if line not in marked and (line, last_row) != (last, "total")}
    columns = [*zip(*plain.values(), strict=True)]
    # A word among numbers cannot be an observation; among words it may be a category, such as a total gastrectomy.
    worded = {place for place in set(marked.values()) if not plain or not _mostly_numbers(columns[place])}
    found, group, matched = [last] * (last_row == "total"), [], set()
    for line, row in rows.items():
        if line not in marked:
            group.append(row)
            continue
        wholes = [group, [*plain.values()]] if len(marked) < 100 else [group]
        if marked[line] not in worded:
            found.append(line)
        elif any(_summarizes(row, whole, used, means=True) for whole in wholes):
            matched.add(line)
        group = []
    for place in worded:
        lines = [line for line in marked if marked[line] == place]
        for line in lines:
            namesakes = {other for other in lines[:100] if rows[other][place] == rows[line][place]} | {line}
            if namesakes <= matched:
                found.append(line)
            elif len(namesakes) == 1 and line == last:
                raise _unsure(line, f"is labelled {rows[line][place]!r:.40} but is not the sum or mean of the others")
            elif len(namesakes) == 1 and (_TOTAL.fullmatch(str(rows[line][place])) or line > max(plain, default=line)):
                raise DataError(
                    f"Row {line} is labelled {rows[line][place]!r:.40} but is not the sum or mean of the others. "
                    "Delete it if it is a summary, or give it another label."
                )
    if last_row is None and last in plain:
        *above, row = plain.values()
        if _summarizes(row, above, used, means=False):
            numeric = [place for place, cell in enumerate(row) if readings(cell)]
            if _summarizes(row, above, numeric, means=False) or any(
                cell == "" and all(other[place] != "" for other in above) for place, cell in enumerate(row)
            ):
                raise _unsure(last, "is the sum of the rows above it")
    return sorted(found)


def _unsure(line: int, reason: str) -> DataError:
    return DataError(f"Row {line} {reason}. Pass --last-row total to leave it out, or --last-row data to keep it.")


def _label(row: Sequence[Cell]) -> int | None:
    """The place of a summary's label, which is the first thing in its row."""
    place, cell = next((place, cell) for place, cell in enumerate(row) if cell != "")
    return place if isinstance(cell, str) and _LABEL.fullmatch(cell) else None


def _mostly_numbers(cells: Sequence[Cell]) -> bool:
    return 2 * sum(bool(readings(cell)) for cell in cells) > sum(not is_missing(cell) for cell in cells)


def _summarizes(row: Sequence[Cell], others: Sequence[Sequence[Cell]], places: Sequence[int], means: bool) -> bool:
    """Whether each number at these places is its column's sum, or mean, as far as it is written out."""
    places = [place for place in places if readings(row[place])]
    return bool(places) and all(_matches(row[place], [other[place] for other in others], means) for place in places)


def _matches(cell: Cell, column: Sequence[Cell], means: bool) -> bool:
    for mark, value in readings(cell).items():
        values = [options[mark] for other in column if mark in (options := readings(other))]
        if not values or not all(abs(each) < 1e300 for each in values):
            continue
        written = cell if isinstance(cell, str) else f"{cell:.15g}"
        decimals = len(written.partition(mark)[2])
        slack = 0.51 * 10.0**-decimals * bool(decimals or means) + 1e-9 * abs(value)
        candidates = [fsum(values), fsum(values) / len(values)] if means else [fsum(values)]
        if (means or sum(map(bool, values)) >= FEWEST) and any(abs(value - each) <= slack for each in candidates):
            return True
    return False
