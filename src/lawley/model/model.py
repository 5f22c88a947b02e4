"""The Model type: a checked density."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy

from lawley.density import Density, Quantity, Range
from lawley.errors import ModelError
from lawley.expectation.cumulants import Cumulants
from lawley.expectation.law import Law
from lawley.formula.display import Derivation, Text, latex, plain
from lawley.formula.domain import Domain, by_name, unique
from lawley.formula.formula import Formula
from lawley.language import expression
from lawley.model import censoring, files, forms, transforms
from lawley.model.declarations import check_acyclic, declare, declare_support, names_of
from lawley.model.validation import check_mass
from lawley.precision import LOCK

_FORMS = {
    "logpdf": lambda logpdf, density: replace(density, logpdf=logpdf),
    "pdf": forms.from_pdf,
    "cdf": forms.from_cdf,
    "hazard": forms.from_hazard,
}


class Model:
    """A parametric density, stated by exactly one of `logpdf`, `pdf`, `cdf` and `hazard`.

    `support`, `params` and `known` map names to ranges. Known symbols are given, not estimated. The mass is checked,
    or with `normalize` supplied.

    >>> Model(pdf="lam*exp(-lam*x)", support={"x": "(0, oo)"}, params={"lam": "(0, oo)"}).params
    {'lam': (0, oo)}
    """

    def __init__(
        self,
        *,
        logpdf: Any = None,
        pdf: Any = None,
        cdf: Any = None,
        hazard: Any = None,
        support: Mapping[Any, Any],
        params: Mapping[Any, Any] | None = None,
        known: Mapping[Any, Any] | None = None,
        normalize: bool = False,
        name: str | None = None,
        description: str | None = None,
    ) -> None:
        stated = {form: text for form, text in zip(_FORMS, (logpdf, pdf, cdf, hazard), strict=True) if text is not None}
        if len(stated) != 1:
            raise ModelError(f"Give exactly one of logpdf, pdf, cdf and hazard, not {' and '.join(stated) or 'none'}.")
        ((form, text),) = stated.items()
        params, known = {} if params is None else params, {} if known is None else known
        with LOCK:
            names = names_of(params, "params", [])
            given = declare(known, "known", names, names)
            visible = [*names, *map(str, given)]
            estimated = declare(params, "params", [], visible[len(names) :])
            check_acyclic(given | estimated)
            variables, constraint = declare_support(support, visible)
            formula = expression(text, [*map(str, variables), *visible], what=f"the {form}")
            density = _FORMS[form](formula, Density(sympy.S.Zero, variables, estimated, given, constraint))
            density = transforms.without_special_values(density)
            self._adopt(forms.normalized(density) if normalize else density, name, description)
            check_mass(self.law)

    def _adopt(self, density: Density, name: str | None, description: str | None) -> None:
        self.density, self.name, self.description = density, name, description
        self.derived: dict[tuple, Any] = {}

    @classmethod
    def from_density(cls, density: Density, name: str | None = None, description: str | None = None) -> Model:
        model = cls.__new__(cls)
        model._adopt(density, name, description)
        with LOCK:
            check_mass(model.law)
        return model

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Model:
        """From a TOML file with the constructor's keys, or by its name in the catalog."""
        return cls(**files.read(source))

    @property
    def params(self) -> dict[str, Range]:
        return {symbol.name: extent for symbol, extent in self.density.params.items()}

    @property
    def known(self) -> dict[str, Range]:
        return {symbol.name: extent for symbol, extent in self.density.known.items()}

    @property
    def support(self) -> dict[str, Range]:
        """Each variable's range. Any further inequality is `density.constraint`."""
        return {symbol.name: extent for symbol, extent in self.density.observed.items()}

    @cached_property
    def law(self) -> Law:
        return Law(self.density)

    @cached_property
    def cumulants(self) -> Cumulants:
        return Cumulants(self.law)

    @cached_property
    def logpdf(self) -> Formula:
        """The log density, as a Formula in the variables and the other symbols."""
        density, step = self.density, f"The log density is {plain(self.density.logpdf)}."
        domain = Domain(
            self.law.ranges | density.observed, density.conditions, unique(sympy.And.make_args(density.constraint))
        )
        record = Derivation(Text("l", r"\ell"), steps=(step,))
        return Formula(
            Quantity("expression", (density.logpdf,), density), domain, (), (self.law.logpdf,), derivation=record
        )

    def fix(self, values: Mapping[Any, Any] | None = None, /, **keywords: Any) -> Model:
        """The model with some parameters or known symbols held at values, or tied to the others (`b="2*a"`)."""
        with LOCK:
            return Model.from_density(transforms.fixed(self.density, by_name(values, keywords)))

    def reparametrize(self, old: Mapping[Any, Any], params: Mapping[Any, Any]) -> Model:
        """The same densities in new `params`; `old` writes each parameter that goes in terms of them."""
        with LOCK:
            return Model.from_density(transforms.reparametrized(self.density, by_name(old, {}), params))

    def censored(self, *, right: str) -> Model:
        """The model of min(x, c), where c is a new known symbol with the given name."""
        with LOCK:
            return Model.from_density(censoring.censored(self.density, str(right)))

    def sample(self, size: int, at: Mapping[Any, Any] | None = None, *, seed: Any = None) -> Any:
        """Independent draws: an array, or for several variables a mapping from each name to an array."""
        from lawley.model.sampling import sample

        return sample(self.law, size, by_name(at, {}), seed)

    def _lines(self) -> list[tuple[str, str]]:
        tables = {"support": self.support, "params": self.params, "known": self.known}
        lines = {
            key: ", ".join(f"{name} in {extent}" for name, extent in table.items()) for key, table in tables.items()
        }
        if self.density.constraint is not sympy.true:
            lines["support"] += " with " + " and ".join(map(plain, sympy.And.make_args(self.density.constraint)))
        return [("logpdf", plain(self.density.logpdf)), *((key, text) for key, text in lines.items() if text)]

    def __repr__(self) -> str:
        title = ": ".join(part for part in (self.name or "Model", self.description) if part)
        return "\n".join([title, *(f"  {key:8}{text}" for key, text in self._lines())])

    def _repr_latex_(self) -> str:
        symbols = [",".join(map(latex, table)) for table in (self.density.variables, self.density.params) if table]
        return rf"$\displaystyle \log f({'; '.join(symbols)}) = {latex(self.density.logpdf)}$"

    def __getstate__(self) -> tuple:
        return self.density, self.name, self.description

    def __setstate__(self, state: tuple) -> None:
        self._adopt(*state)
