"""Each catalog model against SciPy."""

import numpy as np
import pytest
import sympy
from model.scipy_catalog import JOINT_REFERENCES, REFERENCES, log_of, points_of

import lawley as lw
from lawley.language import check_name, support, value_range
from lawley.model.files import catalog_names, read


def test_every_model_has_a_reference():
    assert catalog_names() == sorted(REFERENCES | JOINT_REFERENCES)


@pytest.mark.parametrize("name", REFERENCES)
def test_log_density_and_support_agree_with_scipy(name):
    model, ours = read(name), lw.Model.load(name).logpdf
    extent, rest = support(model["support"]["x"], "x", [*model["support"], *model["params"], *model.get("known", {})])
    for point in points_of(model):
        reference = REFERENCES[name](**point)
        assert extent.integer == (hasattr(reference, "logpmf") or name == "zero_inflated_poisson")
        for x in reference.ppf(np.array([0.02, 0.3, 0.6, 0.97])):
            assert ours(x=x, **point) == pytest.approx(log_of(reference)(x), rel=1e-11, abs=1e-11)

        holds = sympy.And(rest, *extent.inequalities(sympy.Symbol("x"))).subs(point)
        step = 1 if extent.integer else 1e-6
        for end, outward in zip(reference.support(), (-1, 1), strict=True):
            if np.isfinite(end):
                assert holds.subs("x", end if extent.integer else end - outward * step)
                assert not holds.subs("x", end + outward * step)
            else:
                assert holds.subs("x", outward * 10**9)


@pytest.mark.parametrize("name", JOINT_REFERENCES)
def test_joint_log_density_agrees_with_scipy(name):
    ours = lw.Model.load(name).logpdf
    for point in points_of(read(name)):
        for x, y in [(0.1, 0.7), (0.45, 0.2)]:
            assert ours(x=x, y=y, **point) == pytest.approx(JOINT_REFERENCES[name](x, y, **point), rel=1e-11)


@pytest.mark.parametrize("name", catalog_names())
def test_the_description_explains_every_symbol(name):
    model = read(name)
    assert model["name"] == name
    words = "".join(letter if letter.isalnum() else " " for letter in model["description"]).split()
    for symbol, extent in (model["params"] | model.get("known", {})).items():
        check_name(symbol)
        assert symbol in words
        assert str(value_range(extent, [])) == extent
