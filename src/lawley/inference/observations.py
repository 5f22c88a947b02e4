"""From what a user gives as data to checked columns of floats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy

from lawley.density import Range
from lawley.errors import DataError
from lawley.formula.domain import suggestion
from lawley.model.model import Model
from lawley.program.translate import translate
from lawley.quadrature.integrate import estimate

EVENT, TIME = "#event", "#time"


@dataclass(frozen=True, eq=False)
class Observations:
    """`values` has the variables and known symbols, and under EVENT and TIME what is known of the censoring.

    A value that is the same in every row may be one number. `labels` name the rows in messages.
    """

    values: dict[str, np.ndarray]
    labels: Any
    dropped: int = 0

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Observations:
        values = {name: column[rows] if column.ndim else column for name, column in self.values.items()}
        return replace(self, values=values, labels=rows)


def read_data(
    model: Model,
    data: Any,
    columns: Mapping[str, str],
    covariates: Sequence[str],
    event: Any,
    censoring: Any,
    missing: str,
) -> tuple[Observations, dict[str, Any]]:
    """The observations, and the covariates' columns as they came."""
    if missing not in ("raise", "drop"):
        raise DataError(f"missing must be 'raise' or 'drop', not {missing!r:.40}.")
    symbols = [*model.support, *model.known]
    for name in columns:
        if name not in (*symbols, *covariates):
            raise DataError(f"columns renames {name}, which the model does not use. {suggestion(name, symbols)}")
    table = _as_table(data, [columns.get(name, name) for name in model.support])
    given = {name: _column(table, columns.get(name, name), name) for name in symbols}
    titles = {name: str(columns.get(name, name)) for name in (*symbols, *covariates)}
    for key, option, source in ((EVENT, "event", event), (TIME, "censoring", censoring)):
        if source is not None:
            given[key] = _column(table, source, None) if isinstance(source, str) else source
            titles[key] = source if isinstance(source, str) else option
    extra = {name: _column(table, columns.get(name, name), None) for name in covariates}
    shapes = {titles[name]: _shape(column, titles[name]) for name, column in (given | extra).items()}
    first = titles[symbols[0]]
    for title, shape in shapes.items():
        if len(shape) > 1 or (not shape and title in (titles[name] for name in (*model.support, *covariates))):
            raise DataError(f"{title} must be one column of values, but has the shape {shape}.")
        if shape not in ((), shapes[first]):
            raise DataError(
                f"The columns differ in length: {first} has {shapes[first][0]} rows and {title} {shape[0]}."
            )
    labels = data.index if hasattr(data, "iloc") else range(shapes[first][0])
    values = {name: _numbers(column, titles[name], labels) for name, column in given.items()}
    extra = {name: getattr(column, "array", column) for name, column in extra.items()}
    incomplete = np.zeros(len(labels), dtype=bool)
    for name, gaps in [*((name, np.isnan(column)) for name, column in values.items()), *_gaps(extra)]:
        if gaps.any():
            if missing == "raise":
                raise DataError(
                    f"{titles[name]} is missing in row {labels[int(gaps.argmax())]}"
                    f"{f' and {gaps.sum() - 1} more' if gaps.sum() > 1 else ''}. "
                    "Fill it in, or pass missing='drop' to leave out incomplete rows."
                )
            incomplete |= gaps
    if incomplete.any():
        values = {name: column[~incomplete] if column.ndim else column for name, column in values.items()}
        extra = {name: (c if hasattr(c, "dtype") else np.array(c, object))[~incomplete] for name, c in extra.items()}
        extra = {name: list(c) if c.dtype == object else c for name, c in extra.items()}
        labels = np.asarray(labels)[~incomplete]
    if not len(labels):
        raise DataError("The data have no complete rows." if incomplete.any() else "The data have no rows.")
    for name, column in extra.items():
        if hasattr(column, "remove_unused_categories"):
            extra[name] = column.remove_unused_categories()
    _check_censoring(model, values, titles, labels)
    _check_ranges(model, values, titles, labels)
    for name in (*model.known, TIME):
        if name in values and values[name].min() == values[name].max():
            values[name] = values[name].flat[0]
    return Observations(values, labels, int(incomplete.sum())), extra


def _as_table(data: Any, variables: Sequence[str]) -> Any:
    if isinstance(data, str | bytes) or not hasattr(data, "__len__"):
        raise DataError(
            f"The data must be a sequence of numbers, a DataFrame or a mapping of columns, not {data!r:.40}."
        )
    if hasattr(data, "keys") and getattr(data, "ndim", 2) == 2:
        return data
    if names := getattr(getattr(data, "dtype", None), "names", None) or getattr(data, "columns", None):
        return {name: np.asarray(data[name]) for name in names}
    if _shape(data, "the data")[1:] == (len(variables),):
        return dict(zip(variables, np.asarray(data).T, strict=True))
    if len(variables) > 1:
        raise DataError(f"The model has the variables {', '.join(variables)}. Give a column for each.")
    return {variables[0]: data}


def _shape(column: Any, title: str) -> tuple[int, ...]:
    try:
        return np.shape(column)
    except ValueError:
        raise DataError(f"The rows of {title} differ in length. Give one value in each.") from None


def _column(table: Any, title: str, symbol: str | None) -> Any:
    if title not in table:
        hint = f" To take {symbol} from another column, pass columns={{{symbol!r}: ...}}." if symbol == title else ""
        raise DataError(f"The data have no column {title}. {suggestion(str(title), list(map(str, table)))}{hint}")
    return table[title]


def _numbers(column: Any, title: str, labels: Any) -> np.ndarray:
    if np.ma.isMaskedArray(column):
        column = np.ma.filled(column.astype(float), np.nan)
    array = np.asarray(column)
    if array.dtype.kind in "biuf":
        return array.astype(float)
    result = np.empty(array.shape)
    for row, entry in enumerate(np.asarray(column, dtype=object).flat):
        try:
            if array.dtype.kind in "cmM":
                raise TypeError
            result.flat[row] = np.nan if entry is None or type(entry).__name__ == "NAType" else float(entry)
        except (TypeError, ValueError, OverflowError):
            raise DataError(f"{title} is {entry!r:.40} in row {labels[row]}, which is not a real number.") from None
    return result


def _gaps(covariates: Mapping[str, Any]) -> list[tuple[str, np.ndarray]]:
    if not covariates:
        return []
    from pandas import isna

    return [(name, np.asarray(isna(list(c) if isinstance(c, tuple | range) else c))) for name, c in covariates.items()]


def _refuse(bad: np.ndarray, column: np.ndarray, title: str, labels: Any, reason: str) -> None:
    if np.any(bad):
        row = int(np.argmax(bad))
        value = np.broadcast_to(column, np.shape(bad)).flat[row]
        raise DataError(f"{title} is {value:.10g} in row {labels[row]}, {reason}.")


def _check_censoring(model: Model, values: dict[str, np.ndarray], titles: Mapping[str, str], labels: Any) -> None:
    name = next(iter(model.support))
    x = values[name]
    if TIME in values:
        times = values[TIME]
        _refuse(np.isinf(times), times, titles[TIME], labels, "and a censoring time must be finite")
        _refuse(x > times, x, titles[name], labels, "which is after that row's censoring time")
        if EVENT not in values:
            values[EVENT] = (x < times).astype(float)
        reason = "and it is censored, so it must equal that row's censoring time"
        _refuse((values[EVENT] == 0) & (x != times), x, titles[name], labels, reason)
    if EVENT in values:
        event = values[EVENT] = np.broadcast_to(values[EVENT], x.shape)
        reason = "but must be 1 for a failure or 0 for a censored time"
        _refuse((event != 0) & (event != 1), event, titles.get(EVENT, "event"), labels, reason)
        if not event.any():
            raise DataError("Every row is censored, so there is no estimate. An event is marked by 1.")


def _check_ranges(model: Model, values: Mapping[str, np.ndarray], titles: Mapping[str, str], labels: Any) -> None:
    """Whatever part of the support does not move with the parameters."""
    observed = {x.name for x in model.density.ceilings}
    for name, extent in (model.known | model.support).items():
        column = values[name]
        reason = f"outside its {'range' if name in model.known else 'support'} {extent}"
        _refuse(~_within(column, extent, values, closed=name in observed), column, titles[name], labels, reason)
    for rule in sympy.And.make_args(model.density.constraint):
        if (node := translate(rule)).symbols and node.symbols <= values.keys():
            name = min(node.symbols & model.support.keys() or node.symbols)
            holds = estimate([node], {key: values[key] for key in node.symbols})[0] > 0
            _refuse(~holds, values[name], titles[name], labels, f"outside the support, where {rule}")


def _within(column: np.ndarray, extent: Range, values: Mapping[str, np.ndarray], closed: bool) -> np.ndarray:
    good = np.isfinite(column) & (column == np.round(column)) if extent.integer else np.isfinite(column)
    ends = [
        (extent.low, np.greater_equal if extent.low_closed else np.greater),
        (extent.high, np.less_equal if extent.high_closed or closed else np.less),
    ]
    for end, compare in ends:
        if end.is_Number:
            good = good & compare(column, float(end))
        elif (node := translate(end)).symbols <= values.keys():
            good = good & compare(column, estimate([node], {key: values[key] for key in node.symbols})[0])
    return good
