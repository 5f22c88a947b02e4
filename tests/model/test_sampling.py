"""Draws against SciPy's distribution functions, known moments, and the score's mean of zero."""

from functools import cache

import numpy as np
import pytest
from model.scipy_catalog import JOINT_REFERENCES, REFERENCES, points_of
from scipy import special, stats

import lawley as lw
from lawley.model.files import read
from lawley.model.sampling import _normalized
from lawley.quadrature.inversion import invert

LINE, POSITIVE = "(-oo, oo)", "(0, oo)"
SIZE = 20_000
LEVELS = np.concatenate([[1e-6, 1e-4], np.linspace(0.0031, 0.9973, 23), [1 - 1e-4, 1 - 1e-6]])

load = cache(lw.Model.load)


def assert_follows(draws, cdf):
    """By Dvoretzky, Kiefer and Wolfowitz's inequality, a right sampler fails this once in a million seeds."""
    ordered = np.sort(draws)
    places = np.unique(ordered[np.linspace(0.02 * len(draws), 0.98 * len(draws), 15).astype(int)])
    observed = np.searchsorted(ordered, places, side="right") / len(draws)
    assert abs(observed - cdf(places)).max() < np.sqrt(np.log(2e6) / (2 * len(draws)))


def assert_mean(values, expected):
    assert np.all(abs(values.mean(axis=0) - expected) < 5 * values.std(axis=0) / np.sqrt(len(values)))


def quantiles(model, point, levels=LEVELS):
    """By numerical inversion, whether or not the model has a kernel."""
    values = {name: np.asarray(value, dtype=float) for name, value in point.items()}
    return invert(_normalized(model.law.whole)[0], values, levels, model.params)


def assert_inverts(model, point, cdf, levels=LEVELS):
    x = quantiles(model, point, levels)
    below = cdf(x - 1) if model.support["x"].integer else cdf(x)
    assert np.all((below - 1e-7 < levels) & (levels < cdf(x) + 1e-7))


@pytest.mark.parametrize("name", REFERENCES)
def test_the_catalog_follows_scipy(name):
    model = load(name)
    for point in points_of(read(name)):
        draws = model.sample(SIZE, point, seed=1)
        assert draws.dtype == (np.int64 if model.support["x"].integer else float)
        assert_follows(draws, REFERENCES[name](**point).cdf)
    if name != "uniform":  # its support moves
        assert_mean(lw.score(model)(x=draws[:2000], **point), 0)


@pytest.mark.parametrize("name", REFERENCES)
def test_inversion_is_right_to_seven_places(name):
    point = points_of(read(name))[1]
    assert_inverts(load(name), point, REFERENCES[name](**point).cdf)


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("gev", {"mu": 1, "sigma": 2, "xi": 0}),
        ("gev", {"mu": 1e6, "sigma": 2, "xi": 1e-13}),
        ("generalized_pareto", {"sigma": 2, "xi": 0}),
        ("gamma", {"a": 0.03, "b": 2}),
        ("gamma", {"a": 1e9, "b": 1e-20}),
        ("student_t", {"mu": 0, "sigma": 1e-30, "nu": 0.2}),
        ("skew_normal", {"mu": 1e25, "sigma": 1e22, "alpha": 300}),
        ("normal_mixture", {"w": 0.1, "mu1": -1e4, "mu2": 3, "sigma": 0.01}),
        ("inverse_gaussian", {"mu": 1e-9, "lam": 1e-4}),
        ("zero_inflated_poisson", {"lam": 1e6, "w": 0.3}),
        ("poisson", {"lam": 3e9}),
        ("binomial", {"p": 0.3, "m": 10**7}),
        ("yule_simon", {"rho": 0.6}),
    ],
)
def test_hard_points(name, point):
    cdf = REFERENCES[name](**point).cdf
    if name == "yule_simon":  # SciPy's beta function loses its digits in so far a tail
        cdf = lambda x: 1 - special.gamma(1.6) / special.poch(x + 1.0, 0.6)  # noqa: E731
    assert_follows(load(name).sample(SIZE, point, seed=2), cdf)
    assert_inverts(load(name), point, cdf, LEVELS[1:-1])


def test_draws_that_round_onto_an_end_stay_inside():
    draws = load("gamma").sample(SIZE, {"a": 0.001, "b": 1}, seed=0)
    assert draws.min() > 0
    assert_mean(draws < 1e-200, stats.gamma(0.001).cdf(1e-200))
    shares = load("beta").sample(SIZE, {"a": 0.002, "b": 0.006}, seed=0)
    assert 0 < shares.min() < shares.max() < 1
    assert_mean(shares, 0.25)


@pytest.mark.parametrize("name", JOINT_REFERENCES)
def test_joint_scores_have_mean_zero(name):
    point = points_of(read(name))[1]
    assert_mean(lw.score(load(name))(load(name).sample(SIZE, point, seed=0) | point), 0)


def test_several_variables():
    draws = load("dirichlet").sample(SIZE, {"a": 0.5, "b": 2, "c": 3}, seed=0)
    assert_follows(draws["y"], stats.beta(2, 3.5).cdf)
    assert_follows(draws["x"] + draws["y"], stats.beta(2.5, 3).cdf)
    draws = load("bivariate_normal").sample(SIZE, {"mu1": 1, "mu2": 2, "s1": 3, "s2": 4, "rho": -0.5}, seed=0)
    assert_follows(draws["x"] + draws["y"], stats.norm(3, np.sqrt(13)).cdf)


def test_an_inverted_variable_before_an_exact_one():
    model = lw.Model(
        pdf="t^2*(1 + x)*exp(-t*x)/(1 + t) * x^k*exp(-x)/factorial(k)",
        support={"x": POSITIVE, "k": "{0..oo}"},
        params={"t": POSITIVE},
    )
    draws = model.sample(SIZE, {"t": 0.5}, seed=0)
    assert (draws["x"].dtype, draws["k"].dtype) == (float, np.int64)
    assert_follows(draws["x"], REFERENCES["lindley"](0.5).cdf)
    assert_mean((draws["k"] - draws["x"]) ** 2 - draws["x"], 0)


def test_a_conditional_with_no_kernel_on_a_region():
    model = lw.Model(pdf="3*(x + y)", support={"x": "(0, 1)", "y": "y > 0 and x + y < 1"})
    draws = model.sample(1500, seed=0)
    assert_follows(draws["x"] + draws["y"], lambda s: s**3)
    assert_follows(draws["y"], lambda y: (3 * y - y**3) / 2)


def test_a_kink_that_moves():
    model = lw.Model(
        pdf="Piecewise((2*x/c, x < c), (2*(1 - x)/(1 - c), True))", support={"x": "(0, 1)"}, params={"c": "(0, 1)"}
    )
    assert_follows(model.sample(SIZE, {"c": 0.2}, seed=0), stats.triang(0.2).cdf)
    assert_inverts(model, {"c": 0.2}, stats.triang(0.2).cdf)


def test_a_numerical_normalizing_constant():
    model = lw.Model(logpdf="-a*abs(x)", support={"x": "{-oo..oo}"}, params={"a": POSITIVE}, normalize=True)
    assert_follows(model.sample(SIZE, {"a": 0.01}, seed=0), stats.dlaplace(0.01).cdf)
    assert_inverts(model, {"a": 0.01}, stats.dlaplace(0.01).cdf)


def test_a_censored_variable_stops_at_its_ceiling():
    draws = load("exponential").censored(right="c").sample(SIZE, {"lam": 1, "c": 1.5}, seed=0)
    assert_mean(draws == 1.5, np.exp(-1.5))
    assert_follows(draws, lambda x: np.where(x < 1.5, -np.expm1(-x), 1))


@pytest.mark.parametrize(
    ("name", "varied", "levels", "held"),
    [
        ("gev", "xi", [-0.3, 0, 0.5], {"mu": 1, "sigma": 2}),
        ("binomial", "m", [1, 5, 400], {"p": 0.3}),
        ("bernoulli", "p", [0.1, 0.5, 0.8], {}),
        ("rice", "nu", [0.5, 3, 40], {"sigma": 1}),
        ("logarithmic", "p", [0.2, 0.9, 0.99], {}),
    ],
)
def test_each_draw_has_its_own_value(name, varied, levels, held):
    draws = load(name).sample(6000, held | {varied: np.tile(levels, 2000)}, seed=0)
    for place, level in enumerate(levels):
        assert_follows(draws[place::3], REFERENCES[name](**held, **{varied: level}).cdf)


def test_more_distinct_values_than_one_table_holds():
    mu, levels = np.linspace(30, 0.1, 300), np.random.default_rng(0).random(300)
    assert_inverts(load("inverse_gaussian"), {"mu": mu, "lam": 2}, stats.invgauss(mu / 2, scale=2).cdf, levels)


@pytest.mark.parametrize("name", ["weibull", "lindley"])
def test_seeds(name):
    model, point = load(name), points_of(read(name))[0]
    assert np.array_equal(model.sample(9, point, seed=4), model.sample(9, point, seed=np.random.default_rng(4)))
    assert not np.array_equal(model.sample(9, point, seed=4), model.sample(9, point, seed=5))
    assert model.sample(0, point).shape == (0,)


@pytest.mark.parametrize(
    ("size", "point", "seed", "message"),
    [
        (-1, {"lam": 1}, 0, "whole number"),
        (2.5, {"lam": 1}, 0, "whole number"),
        (True, {"lam": 1}, 0, "whole number"),
        (3, {}, 0, "needs a value of lam"),
        (3, {"lamb": 1}, 0, "Did you mean lam"),
        (3, {"lam": [1, -2, 3]}, 0, "lam = -2 is outside"),
        (3, {"lam": np.nan}, 0, "outside"),
        (3, {"lam": [1, 2]}, 0, "one for each of 3 draws"),
        (3, {"lam": 1}, "a", "seed"),
    ],
)
def test_bad_requests(size, point, seed, message):
    with pytest.raises(lw.DomainError, match=message):
        load("exponential").sample(size, point, seed=seed)


@pytest.mark.parametrize(
    ("name", "point", "message"),
    [
        ("zeta", {"s": 1.05}, "64-bit integer"),
        ("poisson", {"lam": 1e20}, "64-bit integer"),
        ("pareto", {"a": 1e-4, "xm": 1}, "too large for a float"),
    ],
)
def test_draws_too_large_to_hold_are_refused(name, point, message):
    with pytest.raises(lw.ConvergenceError, match=message):
        load(name).sample(50, point, seed=0)


def test_a_point_at_which_it_is_no_density_is_refused():
    model = lw.Model(pdf="(1 + x)*exp(-x)/2*Max(1, a/1e6)", support={"x": POSITIVE}, params={"a": POSITIVE})
    with pytest.raises(lw.ModelError, match="its mass there is 3"):
        model.sample(5, {"a": 3e6})
