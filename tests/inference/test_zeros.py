"""A covariate that is zero in some rows and raised to a parameter."""

import numpy as np
import pytest
from reference import POSITIVE, REAL, load, model

import lawley as lw


@pytest.mark.parametrize("mean", ["a*t^h", "a*(t/3)^h/(1 + (t/3)^h)"])
def test_a_zero_dose_is_the_limit_of_small_ones(mean):
    curve = model(REAL, pdf=f"phi((x - {mean})/s)/s", a=REAL, h=POSITIVE, s=POSITIVE, known={"t": "[0, oo)"})
    t = np.repeat(np.arange(8.0), 2)
    x = curve.sample(len(t), {"a": 4, "h": 1.5, "s": 0.2, "t": t + 1e-30}, seed=0)
    exact, near = (lw.fit(curve, {"x": x, "t": dose}).test({"h": 1.4}) for dose in (t, t + 1e-30))
    for name in ("lr", "bartlett_factor", "rstar"):
        assert getattr(exact, name) == pytest.approx(getattr(near, name), rel=1e-6)


@pytest.mark.parametrize("term", ["log(z, t)", "minimum(z, t, z)", "np.exp(z, t)"])
def test_an_extra_argument_is_not_ignored(term):
    table = {"x": [1, 2, 4.5, 3], "z": [1, 2, 3, 4], "t": [2, 3, 2, 5]}
    with pytest.raises(lw.ParseError, match="number of arguments"):
        lw.fit(load("normal"), table, formulas=[f"mu ~ {term}"])
