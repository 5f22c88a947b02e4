"""A sample as checked columns, one for each of a model's variables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lawley.errors import DataError, DomainError
from lawley.formula.domain import as_array
from lawley.model.model import Model


def columns_of(model: Model, data: Any, given: Mapping[str, Any] | None = None) -> dict[str, np.ndarray]:
    """`given` are values of other symbols, as far as the support is to be checked against them."""
    names = list(model.support)
    if not hasattr(data, "keys"):
        if len(names) > 1:
            raise DataError(f"Give the data as a mapping or DataFrame with the columns {', '.join(names)}.")
        data = {names[0]: data}
    elif len(names) == 1 and getattr(data, "ndim", None) == 1:  # a Series has keys too
        data = {names[0]: data}
    if missing := [name for name in names if name not in data]:
        raise DataError(f"The data have no column named {' or '.join(missing)}.")
    try:
        columns = {name: as_array(name, data[name]) for name in names}
        shapes = {column.shape for column in columns.values()}
        if len(shapes) > 1 or len(shape := shapes.pop()) != 1 or not shape[0]:
            raise DataError("The data must be one sequence of numbers for each variable, all of one length above 0.")
        model.logpdf.domain.check(columns | dict(given or {}))
    except DomainError as error:
        raise DataError(f"The data do not fit the model: {error}") from None
    return columns
