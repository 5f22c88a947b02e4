"""Profiles, against closed forms."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import lawley as lw

HOURS = np.array([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487.0])
GAMMA = lw.Model.load("gamma")


@pytest.mark.parametrize(("adjustment", "power"), [(None, 0), ("cox-reid", -0.5), ("modified", -0.5)])
def test_gamma_shape(adjustment, power):
    # The rate is not orthogonal to the shape. The mean is, and its information is n a / mean^2.
    fit, shapes = lw.fit(GAMMA, HOURS), np.array([0.2, 0.5, 1, 3])
    plain = np.array([stats.gamma.logpdf(HOURS, a, scale=HOURS.mean() / a).sum() for a in shapes])
    assert_allclose(fit.profile("a", adjustment)(shapes), plain + power * np.log(shapes / fit.params["a"]), atol=1e-8)


@pytest.mark.parametrize("adjustment", ["cox-reid", "modified"])
@pytest.mark.parametrize(("of", "root"), [("v", 1), ("sqrt(v)", 0.5)])
def test_many_means_leave_the_residual_variance(adjustment, of, root):
    x = np.random.default_rng(0).normal(size=(8, 2))
    fit = lw.fit(lw.Model.load("normal"), {"x": x.ravel(), "g": np.repeat(range(8), 2)}, formulas="mu ~ C(g)")
    assert_allclose(fit.profile(of, adjustment).maximum, x.var(axis=1, ddof=1).mean() ** root, rtol=1e-6)


def test_modified_profile_ignores_the_parametrization():
    means = [50, 100, 300]
    by_expression = lw.fit(GAMMA, HOURS).profile("a/b", "modified")
    assert_allclose(
        by_expression(means), lw.fit(lw.Model.load("gamma_mean_shape"), HOURS).profile("mu", "modified")(means)
    )


def test_plot_and_interval():
    fit = lw.fit(GAMMA, HOURS)
    assert_allclose(fit.profile("a").interval(), fit.interval("a", method="lr"), rtol=1e-7)
    profile = fit.profile("a", "modified")
    adjusted, plain, cutoff = profile.plot(Figure().subplots()).lines
    for line, peak in ((adjusted, profile.maximum), (plain, fit.params["a"])):
        values, heights = line.get_data()
        assert_allclose(values[heights.argmax()], peak)
        assert max(heights[0], heights[-1]) < cutoff.get_ydata()[0] == pytest.approx(-1.9207, abs=1e-4)
