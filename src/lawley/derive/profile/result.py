"""An adjusted profile as a Formula that knows its parts, and what its sums add up."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import sympy

from lawley.derive.coordinates import enclosures
from lawley.derive.observations import columns_of
from lawley.derive.report import Row, plain_rows, typeset_rows, written
from lawley.errors import ConvergenceError, DomainError
from lawley.formula.display import Text, latex, plain
from lawley.formula.domain import as_array, by_name, point_text
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.precision import working_precision
from lawley.program.translate import translate

_PRECISIONS = (128, 512, 2048)


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    """`statistics` are the functions of an observation that are summed."""

    model: Model
    statistics: Formula
    profile: Formula
    fit: Formula
    j: Formula
    D: Formula
    method: str
    coordinates: Formula | None


class AdjustedProfile(Formula, Parts):
    """A Formula in the interest, `n` and the sums S1, S2, ..., and where it needs them the estimates, such as `a_hat`.

    `profile` is the unadjusted one, `fit` the constrained fit, `j` the nuisance information there and `D` the Jacobian,
    found as `method` says. For Cox-Reid, `j` is in the orthogonal `coordinates`.
    """

    @classmethod
    def of(cls, formula: Formula, parts: Parts) -> AdjustedProfile:
        result = cls(**{part.name: getattr(formula, part.name) for part in fields(Formula)})
        vars(result).update(vars(parts), _plain=formula, _details=parts)
        return result

    # What is derived from it has other parts, so it is a plain Formula.

    _plain: Formula
    _details: Parts

    def _derived(self, *arguments: Any, **changes: Any) -> Formula:
        return self._plain._derived(*arguments, **changes)

    def subs(self, values: Mapping[Any, Any] | None = None, /, **keywords: Any) -> Formula:
        return self._plain.subs(values, **keywords)

    def __reduce__(self) -> tuple:
        return AdjustedProfile.of, (self._plain, self._details)

    @property
    def sums(self) -> dict[str, sympy.Expr]:
        """The function of an observation that each symbol is the sum of. It may hold the interest."""
        return dict(zip(self.statistics.derivation.labels[0], self.statistics.entries, strict=True))

    def on(self, data: Any, values: Mapping[Any, Any] | None = None, /, **keywords: Any) -> Any:
        """Its value on a sample. The sums are kept to as many digits as their cancellation takes."""
        arrays = {name: as_array(name, value) for name, value in by_name(values, keywords).items()}
        self.domain.check_names(arrays)
        rules = self.domain.conditions
        needed = self.computing[0].symbols.union(self.domain.needed, *(t.symbols for t in self.statistics.reading))
        if clash := [name for name in arrays if name in ("n", *self.sums)]:
            raise DomainError(f"{clash[0]} comes from the data. Leave it out.")
        if missing := [name for name in self.domain.names if name in needed - {"n", *self.sums, *arrays}]:
            estimated = any("_hat" in name for name in missing)
            hint = " A name ending in _hat is that parameter's maximum likelihood estimate." * estimated
            raise DomainError(f"This also needs a value of {' and of '.join(missing)}.{hint}")
        self.domain.check(arrays)
        try:
            spread = dict(zip(arrays, np.broadcast_arrays(*arrays.values()), strict=True))
        except ValueError:
            raise DomainError(f"The values of {', '.join(arrays)} do not broadcast together.") from None
        own = {name: array.reshape(-1, 1) for name, array in spread.items() if name in self.statistics.domain.names}
        columns = columns_of(self.model, data, own)
        point = {name: array.ravel() for name, array in spread.items()}
        for precision in _PRECISIONS:
            with working_precision(precision):
                sums = {"n": np.array([[float(len(next(iter(columns.values()))))]])}
                for name, t in zip(self.sums, self.statistics.reading, strict=True):  # a centred sum holds earlier ones
                    given = {x: v for x, v in (columns | own | sums).items() if x in t.symbols}
                    sums[name] = enclosures([t], given)[0].sum(axis=-1, keepdims=True).reshape(-1, 1)
                inputs = point | {name: value.ravel() for name, value in sums.items()}
                for rule, truths in zip(rules, enclosures(list(map(translate, rules)), inputs), strict=True):
                    for place in (k for k, truth in enumerate(truths) if truth.is_zero()):
                        raise DomainError(
                            f"At {point_text({name: array[place] for name, array in point.items()})} these data have "
                            f"no constrained fit inside the ranges: it needs {plain(rule)}."
                        )
                *truths, balls = enclosures([*map(translate, rules), *self.computing], inputs, 40)
                if all(t > 0 for row in truths for t in row) and all(
                    b.rad() < 1e-10 * (1 + abs(b.mid())) for b in balls
                ):
                    result = np.array([float(ball) for ball in balls]).reshape(next(iter(spread.values())).shape)
                    return result if result.ndim else float(result)
        raise ConvergenceError(
            "The adjusted profile has no finite value on these data. They may be too few, or all equal."
        )

    def rows(self) -> list[Row]:
        def equations(formula: Formula) -> list[Text]:
            pairs = zip(map(sympy.Symbol, formula.derivation.labels[0]), formula.entries, strict=True)
            return [written(name, value) for name, value in pairs]

        def bare(formula: Formula) -> Formula:
            return replace(formula, domain=replace(formula.domain, conditions=()))

        sums = [written(sympy.Symbol(name), sympy.Function("sum")(t)) for name, t in self.sums.items()]
        rows: list[Row] = [(self.derivation.name.plain, self._plain), ("where", sums), ("fit", equations(self.fit))]
        if self.coordinates is not None:
            pairs = zip(equations(self.coordinates), self.coordinates.entries, strict=True)
            rows.append(
                ("orthogonal", [Text(plain(value), latex(value)) if value.is_Symbol else line for line, value in pairs])
            )
            return [*rows, ("j", bare(self.j))]
        return [
            *rows,
            ("j", bare(self.j)),
            ("D", bare(self.D)),
            ("method", self.method + ("" if self.closed_form else "; E_x is a mean at the estimates")),
        ]

    def __repr__(self) -> str:
        return plain_rows(self.rows())

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {typeset_rows(self.rows())}$"
