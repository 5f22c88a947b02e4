"""The table reader of every command: a file as people save it, to a DataFrame of the columns that are needed.

The header is the row that names those columns, which also settles the separator and the sheet. Whatever is left out
is reported in a note, and whatever could be read in two ways is refused.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

import pandas

from lawley.cli.cells import Cell, is_missing, is_numeric, labels, numbers, readings
from lawley.cli.grids import Grid, Rows, read_grids
from lawley.cli.totals import summary_rows
from lawley.errors import DataError

LONGEST_PREAMBLE = 500  # rows above the header
_FAULTY = re.compile(r"[+-]?inf(inity)?|∞|#[^ ]+|(.*\W)?\d.*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` has the columns under the names that were asked for, and the file's line numbers as its index."""

    frame: pandas.DataFrame
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Layout:
    """`line` is that of the header, or 0 if there is none, and `places` are the wanted columns'."""

    grid: Grid
    line: int
    places: dict[str, list[int]]

    @property
    def header(self) -> list[Cell]:
        return self.grid.rows.get(self.line, [""])

    @property
    def merit(self) -> tuple[bool, int, int]:
        """Spaces separate only if nothing else does. Then the split with most rows like its header is best."""
        rows = islice(self.grid.rows.items(), 2 * LONGEST_PREAMBLE)
        like = sum(line > self.line and len(row) == len(self.header) and any(map(readings, row)) for line, row in rows)
        return self.grid.separator != " ", like, len(self.header)


def read_table(
    path: str,
    numeric: Sequence[str],
    covariates: Sequence[str] = (),
    *,
    factors: Collection[str] = (),
    unnamed: bool = False,
    hint: Mapping[str, str] | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    last_row: str | None = None,
) -> Table:
    """The `numeric` columns as floats, and the `covariates` as numbers or labels. Missing values are NaN or None.

    `factors` are the covariates that the user has called categories. With `unnamed`, a table of one column serves for
    the one that is asked for, whatever its header and without one. `hint` has the option that renames a column.
    """
    names = list(dict.fromkeys([*numeric, *covariates]))
    grids = read_grids(path, encoding, sheet)
    layout = _layout(path, grids, names, unnamed and len(names) == 1, hint or {})
    if layout.grid.fault:
        raise DataError(layout.grid.fault)
    for name, places in layout.places.items():
        if len(places) > 1:
            raise DataError(
                f"Columns {places[0] + 1} and {places[1] + 1} of {path} are both named {name}. Rename one of them."
            )
    notes: list[str] = []
    if unnamed and len(names) == 1 and not _places(layout.header, names)[names[0]]:
        _check_lone(path, layout, names[0], notes)
    rows = _body(layout, notes)
    if rows and (summaries := summary_rows(rows, [place for (place,) in layout.places.values()], last_row)):
        notes.append(f"Left out as a total or other summary: {_listed(summaries)}.")
        rows = {line: rows[line] for line in sorted(rows.keys() - summaries)}
    if not rows:
        raise DataError(f"{path} has no rows of data under its header. Check that it is the right file.")
    frame = pandas.DataFrame(index=list(rows))
    for name, (place,) in layout.places.items():
        column = {line: row[place] for line, row in rows.items()}
        if name in numeric or is_numeric(column):
            others = (cell for row in rows.values() for cell in row)
            values = numbers(name, column, others, decimal, layout.grid.separator == ",")
            # A category is then called C(day)[T.2], not C(day)[T.2.0].
            whole = name in factors and all(value.is_integer() and abs(value) < 2**53 for value in values)
            frame[name] = [*map(int, values)] if whole else values
        else:
            frame[name] = pandas.Series(labels(name, column, name in factors), frame.index, object)
    return Table(frame, tuple(notes))


def _key(name: Cell) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", _title(name)).casefold())


def _title(cell: Cell) -> str:
    return cell.removeprefix("# ") if isinstance(cell, str) else f"{cell:.15g}"


def _places(row: Sequence[Cell], names: Sequence[str]) -> dict[str, list[int]]:
    """Where each name is in a row: as it is spelled or, failing that, in another case or with other spaces."""
    titles = [*map(_title, row)]
    return {
        name: [place for place, title in enumerate(titles) if title == name]
        or [place for place, title in enumerate(titles) if title not in names and _key(title) == _key(name)]
        for name in names
    }


def _headed(grid: Grid, names: Sequence[str]) -> _Layout | None:
    """A title may name the columns too, so the header is the last row that does before the numbers begin."""
    found = None
    for line, row in islice(grid.rows.items(), LONGEST_PREAMBLE):
        if all((places := _places(row, names)).values()):
            if found is None or row != found.header:
                found = _Layout(grid, line, places)
        elif found and any(map(readings, row)):
            break
    return found


def _one_column(grid: Grid, name: str) -> _Layout | None:
    if any(cell != "" for row in grid.rows.values() for cell in row[1:]):
        return None
    cells = {line: row[0] for line, row in grid.rows.items()}
    if (first := next((line for line, cell in cells.items() if readings(cell)), None)) is None:
        return None
    # A faulty first value must not pass for the header.
    above = [line for line, cell in cells.items() if line < first and not (is_missing(cell) or _is_units([cell]))]
    line = max((line for line in above if not _FAULTY.fullmatch(str(cells[line]))), default=0)
    if re.search("[,;]", str(cells.get(line, ""))):  # under "a,b", 3,5 is two columns
        return None
    return _Layout(grid, line, {name: [0]})


def _check_lone(path: str, layout: _Layout, name: str, notes: list[str]) -> None:
    """With no name to go by, say which row was taken for the header, and do not take two columns for one."""
    rows = layout.grid.rows
    if layout.line > min(rows):
        notes.append(f"{name} is the column under {layout.header[0]!r:.40} in row {layout.line}.")
    body = [str(row[0]) for line, row in rows.items() if line > layout.line]
    spaced = all(" " in cell for cell in body)
    if spaced or (not layout.line and all("," in cell for cell in body)):
        raise DataError(
            f"{body[0]!r:.40} in {path} may be one number or several columns. If it is one, put the header {name} "
            "above it; if not, name each column."
        )


def _layout(path: str, grids: Sequence[Grid], names: Sequence[str], unnamed: bool, hint: Mapping[str, str]) -> _Layout:
    found = [layout for grid in grids if (layout := _headed(grid, names))]
    if unnamed and not any(layout.merit[1] for layout in found):
        single = [layout for grid in grids if (layout := _one_column(grid, names[0]))]
        found = [layout for layout in single if layout.grid.sheet] or single[:1] or found
    if len(sheets := [layout.grid.sheet for layout in found if layout.grid.sheet]) > 1:
        raise DataError(f"The sheets {', '.join(sheets)} of {path} all have such columns. Choose one with --sheet.")
    if found:
        return max(found, key=lambda layout: layout.merit)
    # The likeliest header is the row that has most of the names, or else the most words.
    rows = [
        (grid.separator != " ", [*filter(None, map(_title, row))])
        for grid in grids
        for row in islice(grid.rows.values(), 20)
        if not any(map(readings, row)) and (grid.separator or grid.sheet or not re.search(r"\d[,; |]", str(row[0])))
    ]
    if not any(grid.rows for grid in grids):
        raise DataError(next(filter(None, (grid.fault for grid in grids)), f"{path} is empty. Check the path."))
    if not rows:
        raise DataError(f"{path} has no header. Add a first row that names its columns: {', '.join(names)}.")
    _, header = max(rows, key=lambda row: (row[0], sum(map(bool, _places(row[1], names).values())), len(row[1])))
    absent = next((name for name, places in _places(header, names).items() if not places), names[0])
    close = get_close_matches(absent, header, n=1)
    advice = f"Did you mean {close[0]!r}?" if close else "Use one of those names."
    if absent in hint:
        advice = f"Choose one with {hint[absent]}."
    raise DataError(f"{path} has no column {absent}. Its columns are {', '.join(header):.300}. {advice}")


def _body(layout: _Layout, notes: list[str]) -> Rows:
    """The rows under the header, each as wide as it, without comments, footnotes and repeats of the header."""
    header, grid = layout.header, layout.grid
    rows = {line: row for line, row in grid.rows.items() if line > layout.line}
    remarks = [line for line, row in rows.items() if row == header or _is_comment(row, len(header))]
    if rows and _is_units(rows[first := min(rows)]) and first not in remarks:
        remarks.append(first)
    for line in remarks:
        del rows[line]
    while rows and _is_footnote(rows, last := next(reversed(rows)), len(header)):
        remarks.append(last)
        del rows[last]
    if remarks:
        notes.append(f"Left out as a remark, units or a repeated header: {_listed(sorted(remarks))}.")
    width = len(header)
    named = max((place + 1 for place, cell in enumerate(header) if cell != ""), default=1)
    for line, row in rows.items():
        # Cells beyond the header's, or too few between spaces, mean that the columns have shifted.
        if grid.separator and (any(row[width:]) or (grid.separator == " " and len(row) < width)):
            raise DataError(
                f"Row {line} has {len(row)} cells, and the header in row {layout.line} has {width}. Give each column a "
                "name and each row a cell for it, and put quotes around a value that holds the separator."
            )
    if short := [line for line, row in rows.items() if len(row) < named]:
        notes.append(f"Shorter than the header, and read as if the last cells were empty: {_listed(short)}.")
    return {line: [*row, *[""] * (width - len(row))][:width] for line, row in rows.items()}


def _is_comment(row: Sequence[Cell], width: int) -> bool:
    """An item such as #12, or an error such as #N/A, is not one."""
    if not isinstance(row[0], str) or not re.match(r"#(\s|#|$)|```", row[0]):
        return False
    return len(row) != width or not any(map(readings, row))


def _is_units(row: Sequence[Cell]) -> bool:
    """Such as (kg) or [h], with nothing else in the row; or a dash for each of several columns."""
    filled = [str(cell) for cell in row if not is_missing(cell)]
    return row.count("-") > 1 if not filled else all(re.fullmatch(r"[(\[]\D.*[)\]]", cell) for cell in filled)


def _is_footnote(rows: Rows, line: int, width: int) -> bool:
    """Words at the foot of the table, in its first column, with no number beside them."""
    first, *others = rows[line]
    if not isinstance(first, str) or " " not in first or not re.match(r"\W*[^\W\d]", first):
        return False
    if any(map(readings, others)) or any(row[0] == first for at, row in rows.items() if at != line):
        return False
    return line - 1 not in rows or (width > 1 and not any(others)) or ":" in first


def _listed(lines: Sequence[int]) -> str:
    more = f" and {len(lines) - 8} more" if len(lines) > 8 else ""
    return f"row{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:8]))}{more}"
