"""Many maxima, angles, poles and folds: where following the likelihood from one point is not enough."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import lawley as lw

R, Q = "(-oo,oo)", "(0,oo)"
NORMAL, VON_MISES = lw.Model.load("normal"), lw.Model.load("von_mises")
WAVE = lw.Model(
    logpdf="-log(2*pi*s^2)/2-(y-a*sin(w*t)-b*cos(w*t))^2/(2*s^2)",
    support={"y": R},
    params={"a": R, "b": R, "w": Q, "s": Q},
    known={"t": R},
)
ANGLES = np.array([3.0, -3.1, 2.8, -2.9, 3.1, 2.5, -2.7, 3.05])
CENTRED = np.array([-3, -2.5, -2.8, 0.3, 0.9, 1.4, 0.1, -0.2, 2, 1.1, -1, -2]) + 0.2


@pytest.mark.parametrize("seed", range(4))
def test_a_frequency_is_found_among_many_maxima(seed):
    t = np.arange(1, 121.0)
    y = 2 * np.sin(2 * np.pi * t / 12 + 1) + 0.5 * np.random.default_rng(seed).normal(size=120)

    def squares(w):
        return np.linalg.lstsq(np.column_stack([np.sin(w * t), np.cos(w * t)]), y)[1][0]

    best = minimize_scalar(squares, bounds=(0.51, 0.54), options={"xatol": 1e-10})
    fit = lw.fit(WAVE, {"y": y, "t": t})
    assert fit.params["w"] == pytest.approx(best.x, abs=1e-6)
    assert fit.loglik == pytest.approx(-60 * (np.log(2 * np.pi * best.fun / 120) + 1), abs=1e-6)


def test_peaks_too_narrow_to_scan_need_a_start():
    generator = np.random.default_rng(0)
    t = generator.uniform(0, 1e5, 60)
    table = {"t": t, "y": 2 * np.sin(2.1 * t + 1) + 0.5 * generator.normal(size=60)}
    with pytest.raises(lw.ConvergenceError, match=r"many local maxima.*start="):
        lw.fit(WAVE, table)
    assert lw.fit(WAVE, table, start={"w": 2.1, "a": 1, "b": 1, "s": 1}).params["w"] == pytest.approx(2.1, abs=1e-5)


def test_the_lowest_alias_is_taken():
    t = np.arange(1, 121.0)
    y = 2 * np.sin(2.1 * t + 1) + 0.5 * np.random.default_rng(0).normal(size=120)
    assert lw.fit(WAVE, {"y": y, "t": t}).params["w"] == pytest.approx(2.1, abs=0.005)


@pytest.mark.parametrize("seed", [14, 20, 44])
def test_a_wider_search_does_not_trade_a_mixture_for_a_spike(seed):
    mixture = lw.Model(
        logpdf="log(p*exp(-(x-a)^2/(2*s^2))/s+(1-p)*exp(-(x-b)^2/(2*u^2))/u)-log(2*pi)/2",
        support={"x": R},
        params={"p": "(0,1)", "a": R, "b": R, "s": Q, "u": Q},
    )
    x = np.random.default_rng(seed).normal(size=45) + np.repeat([0, 3], [30, 15])
    known = lw.fit(mixture, x, start={"p": 2 / 3, "a": 0, "b": 3, "s": 1, "u": 1})
    assert lw.fit(mixture, x).loglik == pytest.approx(known.loglik)


@pytest.mark.parametrize("method", ["rstar", "bartlett", "lr"])
def test_an_arc_passes_the_end_of_the_range(method):
    turned = lw.fit(VON_MISES, ANGLES % (2 * np.pi) - np.pi).interval("mu", method=method)
    arc = lw.fit(VON_MISES, ANGLES).interval("mu", method=method)
    assert arc == pytest.approx(np.add(turned, np.pi), abs=1e-6)
    assert arc[1] > np.pi


def test_an_angle_is_tested_and_profiled_the_short_way_round():
    fit, turned = lw.fit(VON_MISES, ANGLES), lw.fit(VON_MISES, ANGLES % (2 * np.pi) - np.pi)
    test = fit.test({"mu": -3.1})
    assert test.pvalues == pytest.approx(turned.test({"mu": np.pi - 3.1}).pvalues, abs=1e-6)
    assert test.null_params["mu"] == pytest.approx(-3.1)
    assert fit.profile("mu").interval() == pytest.approx(fit.interval("mu", method="lr"))


def test_a_mean_direction_at_the_end_of_the_range_is_fitted():
    angles = np.array([3, -3, 2.5, -2.5])
    fit, turned = lw.fit(VON_MISES, angles), lw.fit(VON_MISES, angles % (2 * np.pi) - np.pi)
    assert abs(fit.params["mu"]) == pytest.approx(np.pi)
    assert fit.se == pytest.approx(turned.se)
    assert fit.interval("kappa") == pytest.approx(turned.interval("kappa"))


def test_angles_with_no_clear_direction_give_the_whole_circle():
    assert lw.fit(VON_MISES, [0.3, 2, -2, 1, -0.8, 3]).interval("mu", method="lr") == (-np.pi, np.pi)


def test_a_symmetric_likelihood_is_not_taken_for_a_periodic_one():
    model = lw.Model(logpdf="-log(2*pi)/2-(x-m^2)^2/2", support={"x": R}, params={"m": "[-1,1]"})
    assert lw.fit(model, [0.2, 1.2], start={"m": 0.5}).interval("m", method="lr")[1] == 1


@pytest.mark.parametrize(
    ("null", "same", "lr"), [({"1/mu": 2}, {"mu": 0.5}, 2.3382), ({"sqrt(v)/mu": 3}, {"3*mu/sqrt(v)": 1}, 2.9358)]
)
def test_a_null_across_a_pole(null, same, lr):
    fit = lw.fit(NORMAL, CENTRED)
    test, other = fit.test(null), fit.test(same)
    assert test.lr == pytest.approx(lr, abs=5e-5)
    assert test.r < 0
    assert (test.rstar, test.bartlett_factor) == pytest.approx((other.rstar, other.bartlett_factor))


@pytest.mark.parametrize("method", ["lr", "rstar"])
def test_a_square_whose_interval_reaches_zero(method):
    fit = lw.fit(NORMAL, CENTRED)
    far = max(np.square(fit.interval("mu", method=method)))
    assert fit.interval("mu^2", method=method) == pytest.approx((0, far))


def test_a_square_takes_its_far_end_from_either_side():
    fit = lw.fit(lw.Model.load("exponential"), {"x": [0.5, 1, 1.4]}, formulas=["log(lam) ~ 1"])
    low, high = fit.interval("lam.Intercept", method="lr")
    assert fit.params["lam.Intercept"] > 0
    assert -low > high
    assert fit.interval("lam.Intercept^2", method="lr") == pytest.approx((0, low**2))
