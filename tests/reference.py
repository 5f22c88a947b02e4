"""Reference values, from 120-digit quadrature, exact arithmetic and published tables; short ways to state a model."""

import functools
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import lawley as lw

REAL, POSITIVE, UNIT, COUNTS = "(-oo, oo)", "(0, oo)", "(0, 1)", "{0..oo}"
load = functools.cache(lw.Model.load)


def each(name):
    """Run a test once for each case in a file."""
    cases = json.loads((Path(__file__).with_name("cases") / f"{name}.json").read_text())
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def model_of(case):
    return lw.Model(**{key: case[key] for key in ("logpdf", "support", "params")})


def model(x=POSITIVE, *, known=None, normalize=False, **keywords):
    """model(pdf="a*exp(-a*x)", a=POSITIVE)"""
    forms = {form: keywords.pop(form) for form in ("logpdf", "pdf", "cdf", "hazard") if form in keywords}
    support = x if isinstance(x, dict) else {"x": x}
    return lw.Model(**forms, support=support, params=keywords, known=known, normalize=normalize)


def floats(values):
    return {name: float(Fraction(value)) for name, value in values.items()}


def assert_close(actual, expected, scale=None, tolerance=1e-9):
    expected = np.array(expected, dtype=float)
    assert np.shape(actual) == expected.shape
    allowed = tolerance * (abs(expected) if scale is None else scale)
    assert np.all(abs(np.array(actual, dtype=float) - expected) <= allowed), f"{actual} is not {expected}"
