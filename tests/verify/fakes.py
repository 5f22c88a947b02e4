"""Densities from short text, and a stand-in for Formula whose numbers come from a SymPy expression."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from mpmath import mp

from lawley.density import Density, Quantity, Range
from lawley.errors import DomainError
from lawley.precision import working_precision
from lawley.verify.reference import recompute

REAL, POSITIVE, UNIT, COUNTS = "(-oo, oo)", "(0, oo)", "(0, 1)", "{0..oo}"


def parse(text):
    names = set(re.findall(r"\b[A-Za-z]\w*\b(?!\()", text)) - {"pi", "oo", "True", "EulerGamma"}
    return sympy.sympify(text, locals={name: sympy.Symbol(name) for name in names}, rational=True)


def ranges(**texts):
    def extent(text):
        low, high = map(parse, re.split(r"\.\.|, ", text[1:-1]))
        return Range(low, high, text[0] != "(", text[-1] != ")", text[0] == "{")

    return {sympy.Symbol(name): extent(text) for name, text in texts.items()}


def density(logpdf, support, params=None, known=None, constraint="True"):
    spaces = [ranges(**(texts or {})) for texts in (support, params, known)]
    return Density(parse(logpdf), *spaces, sympy.sympify(parse(constraint)))


def derived(kind, model, *names):
    return Quantity(kind, tuple(map(sympy.Symbol, names)), model)


def expect(model, integrand, over=None):
    return Quantity("expect", (parse(integrand), tuple(map(sympy.Symbol, over or ())) or tuple(model.variables)), model)


def estimate(quantity, **at):
    with working_precision(200):
        point = {name: mp.mpf(sympy.Rational(value).p) / sympy.Rational(value).q for name, value in at.items()}
    return recompute(quantity, point)


def value(quantity, **at):
    array = estimate(quantity, **at).array
    return np.array([float(entry.value) for entry in array.items.values()]).reshape(array.shape)


@dataclass
class Fake:
    quantity: Quantity
    ranges: dict
    numbers: Any
    shown: Any = None
    conditions: Any = sympy.true
    refuses: Any = sympy.false
    closed_form: bool = True

    @property
    def expr(self):
        return self.numbers if self.shown is None else self.shown

    @property
    def shape(self):
        shape = getattr(self.numbers, "shape", ())
        return shape[:1] if shape[1:] == (1,) else shape

    def __call__(self, values):
        point = {sympy.Symbol(name): sympy.Rational(number) for name, number in values.items()}
        if not self.conditions.subs(point) or self.refuses.subs(point):
            raise DomainError("outside the conditions")
        result = self.numbers.subs(point).evalf(30)
        return np.array(result, float).reshape(self.shape) if self.shape else float(result)


NORMAL = density("-log(2*pi*v)/2 - (x - mu)**2/(2*v)", {"x": REAL}, {"mu": REAL, "v": POSITIVE})
EXPONENTIAL = density("log(lam) - lam*x", {"x": POSITIVE}, {"lam": POSITIVE})
