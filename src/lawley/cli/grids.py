"""From a file to the grids of cells that it may hold: one for each separator, or for each sheet."""

from __future__ import annotations

import csv
import io
import re
import sys
import warnings
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import pandas

from lawley.cli.cells import Cell, tidy
from lawley.errors import DataError

SEPARATORS = ("\t", ";", ",", "|", " ")
Rows = dict[int, list[Cell]]  # by line, without the empty ones


@dataclass(frozen=True)
class Grid:
    """A sheet, or text split at one separator. `fault` says why the text could not be split to its end."""

    rows: Rows
    separator: str | None = None
    sheet: str | None = None
    fault: str | None = None


def read_grids(path: str, encoding: str, sheet: str | None) -> list[Grid]:
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Give the path of a CSV or xlsx file.") from None
    if content.startswith(b"PK\x03\x04"):
        return _sheets(path, content, sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{path} is an old or encrypted Excel workbook. Save it as xlsx or CSV.")
    if sheet is not None:
        raise DataError(f"{path} is not a workbook, so it has no sheet {sheet!r}. Leave out --sheet.")
    advice = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
    try:
        text = content.decode(encoding).removeprefix("\ufeff").rstrip("\x1a")
    except LookupError:
        raise DataError(f"{encoding!r:.40} is not an encoding. Give one such as cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(f"Line {line} of {path} is not {encoding} text. {advice}") from None
    if "\0" in text:
        raise DataError(f"{path} is not {encoding} text: it holds zero bytes. {advice}")
    if stated := re.match(r'"?sep=([^"\r\n])"?(?=[\r\n])', text):
        return [split(text[stated.end() :], stated[1])]
    # The first is the file as one column, in which a comma can only be part of a number.
    return [split(text, None), *(split(text, separator) for separator in SEPARATORS if separator in text)]


def split(text: str, separator: str | None) -> Grid:
    lines = [*io.StringIO(text, newline="")]
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator or "\0", skipinitialspace=True)
    rows: Rows = {}
    start, fault = 1, None
    try:
        for cells in reader:
            # A stray quote takes the rows up to the next one into its cell, where they would be lost unseen.
            if reader.line_num > start and _swallows(cells, separator):
                raise csv.Error
            if any(row := [*map(tidy, cells)]):
                rows[start] = [*row]
            start = reader.line_num + 1
    except csv.Error:
        fault = f"The quotation mark in row {start} takes in the rows after it. Close it, or remove it."
    return Grid(rows, separator, fault=fault)


def _swallows(cells: list[str], separator: str | None) -> bool:
    inner = (line for cell in cells for line in cell.splitlines()[1:])
    return any(line.count(separator or "\0") >= len(cells) - 1 and re.search(r"\d", line) for line in inner)


def _sheets(path: str, content: bytes, sheet: str | None) -> list[Grid]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles, which are not read
            frames = pandas.read_excel(
                io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise DataError(f"{path} cannot be read as a workbook ({error!s:.80}). Save it as xlsx or CSV.") from None
    if sheet is not None and sheet not in frames:
        raise DataError(f"{path} has no sheet {sheet!r}. Its sheets are {', '.join(frames)}.")
    grids = []
    for name in frames if sheet is None else [sheet]:
        rows = enumerate(([*map(_cell, row)] for row in frames[name].to_numpy()), 1)
        grids.append(Grid({line: row for line, row in rows if any(cell != "" for cell in row)}, sheet=name))
    return grids


def _cell(value: object) -> Cell:
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value) if value == value else "#N/A"
    return tidy(str(value))
