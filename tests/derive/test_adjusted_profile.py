import pickle

import numpy as np
import pytest
import sympy
from scipy import integrate, optimize, special, stats

import lawley as lw

POSITIVE = "(0, oo)"
load = lw.Model.load
DATA = np.random.default_rng(7).gamma(3, 0.7, 12)
N, GRID = len(DATA), np.array([0.8, 1.3, 2.2, 3.5])


def assert_same_shape(found, expected, tolerance=1e-9):
    """Log likelihoods agree up to a constant."""
    np.testing.assert_allclose(np.diff(found), np.diff(expected), tolerance, tolerance)


@pytest.mark.parametrize("adjustment", ["cox-reid", "modified"])
def test_the_normal_variance_has_n_minus_one(adjustment):
    found, (n, v) = lw.adjusted_profile(load("normal"), "v", adjustment), sympy.symbols("n v")
    assert found.D.expr == 1
    assert found.j.entries == [n / v]
    assert_same_shape(found.on(DATA, v=GRID), -(N - 1) / 2 * np.log(GRID) - N * DATA.var() / (2 * GRID))
    (best,) = sympy.solve(found.expr.diff(v), v)
    assert float(best.subs({"n": N, "S1": DATA.sum(), "S2": DATA @ DATA})) == pytest.approx(DATA.var(ddof=1))


def test_a_canonical_nuisance_adds_half_the_log_information():
    found = lw.adjusted_profile(load("gamma"), "a", "modified")
    rate = GRID / DATA.mean()
    profile = stats.gamma.logpdf(DATA[:, None], GRID, scale=1 / rate).sum(axis=0)
    assert "exact" in found.method
    assert_same_shape(found.on(DATA, a=GRID), profile + np.log(N * GRID / rate**2) / 2)


def test_the_weibull_shape_has_its_marginal_likelihood():
    """In a scale model that is the likelihood integrated against d lam / lam, here by quadrature."""

    def marginal(k):
        return np.log(
            integrate.quad(
                lambda s: np.prod(stats.weibull_min.pdf(DATA, k, scale=s)) / s,
                0.3,
                60,
                epsabs=0,
                epsrel=1e-11,
                points=[2, 4],
            )[0]
        )

    found = lw.adjusted_profile(load("weibull"), "k", "modified")
    assert found.method == "exact, in a transformation model"
    assert_same_shape(found.on(DATA, k=GRID[1:]), [marginal(k) for k in GRID[1:]], 1e-7)


def constrained(loglik, low=0.01, high=50):
    """The maximizer and minus the second derivative, by differences."""
    best = optimize.brentq(lambda t: loglik(t * (1 + 1e-5)) - loglik(t * (1 - 1e-5)), low, high, xtol=1e-14)
    h = 1e-3 * best
    return best, (
        16 * (2 * loglik(best) - loglik(best + h) - loglik(best - h))
        - (2 * loglik(best) - loglik(best + 2 * h) - loglik(best - 2 * h))
    ) / (12 * h * h)


def test_cox_reid_depends_on_the_coordinates():
    model, c = load("weibull"), 1 - np.euler_gamma

    def direct(k, scale_of):
        def loglik(eta):
            return stats.weibull_min.logpdf(DATA, k, scale=scale_of(eta) * np.exp(-c / k)).sum()

        best, j = constrained(loglik, 0.5, 6)
        return loglik(best) - np.log(j) / 2

    default = lw.adjusted_profile(model, "k", "cox-reid")
    logged = lw.adjusted_profile(model, "k", "cox-reid", coordinates="log(lam) + (1 - EulerGamma)/k")
    assert_same_shape(default.on(DATA, k=GRID), [direct(k, lambda eta: eta) for k in GRID], 1e-6)
    assert_same_shape(logged.on(DATA, k=GRID), [direct(k, np.exp) for k in GRID], 1e-6)
    assert np.ptp(default.on(DATA, k=GRID) - logged.on(DATA, k=GRID)) > 0.01
    assert "eta_lam = lam*exp(" in repr(default)
    with pytest.raises(lw.ModelError, match="not orthogonal"):
        lw.adjusted_profile(model, "k", "cox-reid", coordinates="lam")


def test_the_modified_profile_does_not():
    logged = load("weibull").reparametrize({"lam": "exp(t)"}, {"k": POSITIVE, "t": "(-oo, oo)"})
    found = [lw.adjusted_profile(model, "k", "modified").on(DATA, k=GRID) for model in (load("weibull"), logged)]
    assert_same_shape(*found)


def test_the_jacobian_is_the_derivative_of_the_constrained_fit():
    """For the inverse Gaussian's mean, whose sufficient statistic is written in the estimates by hand."""
    found = lw.adjusted_profile(load("inverse_gaussian"), "mu", "modified")

    def sums(lam_hat, mu_hat=2.0):
        values = {"1/x": N * (1 / lam_hat + 1 / mu_hat), "x": N * mu_hat}
        return {name: values[str(t)] for name, t in found.sums.items()} | {"n": N, "mu": 1.4}

    slope = (found.fit(sums(3 + 1e-5)) - found.fit(sums(3 - 1e-5)))[0] / 2e-5
    assert found.D(sums(3)) == pytest.approx(slope, rel=1e-8)


def test_severini_s_approximation():
    found, a_hat, lam_hat = lw.adjusted_profile(load("lomax"), "lam", "modified"), 2.5, 3.0

    def direct(lam):
        def loglik(a):
            return stats.lomax.logpdf(DATA, a, scale=lam).sum()

        a, j = constrained(loglik)
        mixed = stats.lomax(a_hat, scale=lam_hat).expect(
            lambda x: (1 / a - np.log1p(x / lam)) * (1 / a_hat - np.log1p(x / lam_hat)), epsabs=1e-12
        )
        return loglik(a) + np.log(j) / 2 - np.log(mixed)

    assert "Severini" in found.method
    assert_same_shape(found.on(DATA, lam=GRID, a_hat=a_hat, lam_hat=lam_hat), list(map(direct, GRID)), 1e-6)
    with pytest.raises(lw.DomainError, match="a_hat"):
        found.on(DATA, lam=1)


def test_a_fit_that_is_the_root_of_a_quadratic():
    """The lognormal's mean m, with v the variance of the logs."""
    model = load("lognormal").reparametrize({"mu": "log(m) - v/2", "sigma": "sqrt(v)"}, {"m": POSITIVE, "v": POSITIVE})
    y = np.log(DATA)
    fitted = stats.norm(y.mean(), y.std())

    def score(y, m, v):
        z = y - np.log(m) + v / 2
        return -1 / (2 * v) - z / (2 * v) + z * z / (2 * v * v)

    def direct(m):
        def loglik(v):
            return stats.norm.logpdf(y, np.log(m) - v / 2, np.sqrt(v)).sum()

        v, j = constrained(loglik)
        mixed = fitted.expect(lambda t: score(t, m, v) * score(t, np.exp(y.mean() + y.var() / 2), y.var()))
        return loglik(v) + np.log(j) / 2 - np.log(abs(mixed))

    assert_same_shape(lw.adjusted_profile(model, "m", "modified").on(DATA, m=GRID), list(map(direct, GRID)), 1e-6)


def test_two_nuisance_parameters_and_two_variables():
    """The slope of a regression, whose Cox-Reid profile is -(n - 2)/2 log RSS."""
    model = lw.Model(
        logpdf="-log(2*pi) - log(s) - x^2/2 - (y - a - b*x)^2/(2*s^2)",
        support={"x": "(-oo, oo)", "y": "(-oo, oo)"},
        params={"a": "(-oo, oo)", "b": "(-oo, oo)", "s": POSITIVE},
    )
    x, y = np.random.default_rng(0).normal(size=(2, N))
    found = lw.adjusted_profile(model, "b", "cox-reid").on({"x": x, "y": y}, b=GRID)
    assert_same_shape(found, [-(N - 2) / 2 * np.log(np.var(y - b * x)) for b in GRID])


def test_a_bivariate_normal_s_standard_deviation_has_its_marginal_profile():
    x, y = np.random.default_rng(0).normal(size=(2, N))
    found = lw.adjusted_profile(load("bivariate_normal"), "s1", "modified").on({"x": x, "y": y - x}, s1=GRID)
    assert_same_shape(found, -(N - 1) * np.log(GRID) - N * x.var() / (2 * GRID**2))


def test_the_von_mises_concentration():
    angles = np.random.default_rng(2).vonmises(2.8, 2, N)
    length = abs(np.exp(1j * angles).sum())
    found = lw.adjusted_profile(load("von_mises"), "kappa", "modified").on(angles, kappa=GRID)
    assert_same_shape(found, GRID * length - N * np.log(special.i0(GRID)) - np.log(GRID) / 2)


def test_sums_keep_their_digits_far_from_zero():
    for name, interest, shift in [("normal", "v", 2.0**40), ("gumbel", "sigma", 2.0**13)]:
        found, data = lw.adjusted_profile(load(name), interest, "modified"), np.round(DATA * 64) / 64
        assert_same_shape(found.on(data + shift, {interest: GRID}), found.on(data, {interest: GRID}))


def test_a_fit_outside_the_ranges_is_refused():
    found = lw.adjusted_profile(load("zero_inflated_poisson"), "lam", "modified")
    assert np.isfinite(found.on([0, 0, 0, 2, 3], lam=2))
    with pytest.raises(lw.DomainError, match="no constrained fit"):
        found.on([1, 2, 3], lam=2)
    with pytest.raises(lw.DataError):
        found.on([0, 1.5], lam=2)


def test_it_is_a_formula():
    found = pickle.loads(pickle.dumps(lw.adjusted_profile(load("normal"), "v", "modified")))
    at = {"n": N, "S1": DATA.sum(), "S2": DATA @ DATA, "v": 2}
    assert found(at) == pytest.approx(found.on(DATA, v=2))
    assert (2 * found).subs(n=N)({name: at[name] for name in ("S1", "S2", "v")}) == pytest.approx(2 * found(at))
    assert r"\log" in found._repr_latex_()
    with pytest.raises(lw.LawleyError, match="no route"):
        found.verify()


@pytest.mark.parametrize(
    ("name", "interest", "adjustment", "reason"),
    [
        ("gamma", "b", "modified", "No closed form"),
        ("cauchy", "mu", "modified", "does not part"),
        ("exponential", "lam", "modified", "nothing to profile"),
        ("normal", "v", "coxreid", "cox-reid"),
        ("kumaraswamy", "a", "cox-reid", "orthogonal"),
    ],
)
def test_refusals(name, interest, adjustment, reason):
    with pytest.raises(lw.ModelError, match=reason):
        lw.adjusted_profile(load(name), interest, adjustment)


def test_a_declared_n_is_refused():
    model = load("gamma").reparametrize({"a": "n"}, {"n": POSITIVE, "b": POSITIVE})
    with pytest.raises(lw.ModelError, match="Rename"):
        lw.adjusted_profile(model, "n", "modified")


def test_the_correlation_agrees_with_the_numerical_profile():
    model, rho = lw.Model.load("bivariate_normal"), np.array([-0.4, 0.1, 0.7])
    data = model.sample(9, {"mu1": 50, "mu2": -3, "s1": 2, "s2": 0.5, "rho": 0.5}, seed=0)
    numerical = lw.fit(model, data).profile("rho", adjustment="modified")(rho)
    assert np.ptp(lw.adjusted_profile(model, "rho", "modified").on(data, rho=rho) - numerical) < 1e-7
