import pickle

import numpy as np
import pytest
import sympy

import lawley as lw

POSITIVE, REAL = "(0, oo)", "(-oo, oo)"
load = lw.Model.load


def largest_correlation(model, result, at):
    """Between the estimates of the interest and of the new parameters, by the delta method on differences."""
    names, step = list(model.params), 1e-5
    moved = [[result.nuisance(at | {name: at[name] + side * step}) for side in (1, -1)] for name in names]
    rows = np.transpose([(up - down) / (2 * step) for up, down in moved])
    jacobian = np.vstack([np.eye(len(names))[[names.index(name) for name in result.interest]], rows])
    covariance = jacobian @ np.linalg.solve(lw.information(model)(at), jacobian.T)
    correlation = covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    assert np.linalg.det(correlation) > 1e-6
    return abs(correlation[: len(result.interest), len(result.interest) :]).max()


CLOSED = {
    "gamma": [
        "a",
        "b",
    ],
    "weibull": ["k", "lam"],
    "gumbel": ["mu", "sigma"],
    "lomax": ["a", "lam"],
    "generalized_pareto": ["sigma", "xi"],
    "beta_mean_precision": ["mu", "phi"],
    "student_t": ["nu", ["mu", "nu"]],
    "exponential_power": ["p"],
    "generalized_gamma": ["p"],
    "dirichlet": ["a", ["a", "b"]],
    "bivariate_normal": ["mu1", "s1", "rho", ["mu1", "s1"]],
    "zero_inflated_poisson": ["lam"],
}


@pytest.mark.parametrize("name", CLOSED)
def test_closed_forms_are_orthogonal_at_random_points(name):
    model, draw = load(name), np.random.default_rng(3)
    for interest in CLOSED[name]:
        for _ in range(2):
            at = {p: draw.uniform(0.2, 0.8) if r.high == 1 else draw.uniform(0.8, 3) for p, r in model.params.items()}
            assert largest_correlation(model, lw.orthogonalize(model, interest), at) < 1e-6


def test_the_normal_mean_and_variance_are_orthogonal_already():
    model = load("normal")
    result = lw.orthogonalize(model, "v")
    assert result.slope.expr == sympy.Matrix([0])
    assert result.nuisance.entries == [sympy.Symbol("mu")]
    assert result.model is model


def test_the_tidy_solution_is_the_mean():
    a, b, r, p = sympy.symbols("a b r p")
    assert lw.orthogonalize(load("gamma"), "a").nuisance.entries == [a / b]
    counts = lw.Model(
        logpdf="loggamma(x + r) - loggamma(r) - loggamma(x + 1) + r*log(p) + x*log(1 - p)",
        support={"x": "{0..oo}"},
        params={"r": POSITIVE, "p": "(0, 1)"},
    )
    assert sympy.cancel(lw.orthogonalize(counts, "r").nuisance.entries[0] - r * (1 - p) / p) == 0


@pytest.mark.parametrize(("name", "interest"), [("weibull", "k"), ("gumbel", "mu"), ("bivariate_normal", "rho")])
def test_the_new_model_is_orthogonal(name, interest):
    assert lw.information_blocks(lw.orthogonalize(load(name), interest).model, interest).orthogonal


def test_no_model_without_an_inverse():
    result = lw.orthogonalize(load("beta"), "a")
    assert result.nuisance is not None
    assert result.model is None


def test_equations_are_sympy_s():
    (equation,) = lw.orthogonalize(load("gamma"), "a").equations
    a = sympy.Symbol("a")
    assert sympy.checkodesol(equation, sympy.Eq(sympy.Function("b")(a), 3 * a))[0]


def test_the_slope_can_be_verified_and_the_solution_says_that_it_cannot():
    result = lw.orthogonalize(load("weibull"), "k")
    assert result.slope.verify(points=1)
    with pytest.raises(lw.LawleyError, match="no route"):
        result.nuisance.verify()


def test_a_path_keeps_the_new_parameter_constant():
    result, values = lw.orthogonalize(load("weibull"), "k"), np.array([3, 0.2, 1.5, 40, 0.7])
    path = result.path(values, {"k": 1.5, "lam": 2e-7})[:, 0]
    np.testing.assert_allclose(result.nuisance(k=values, lam=path)[:, 0], result.nuisance(k=1.5, lam=2e-7)[0], 1e-9)


def test_a_path_of_several_interests():
    result = lw.orthogonalize(load("dirichlet"), ["a", "b"])
    start, targets = {"a": 1, "b": 2, "c": 3}, np.array([[2, 1.5], [1, 2], [0.4, 5]])
    ends = result.nuisance(a=targets[:, 0], b=targets[:, 1], c=result.path(targets, start)[:, 0])
    np.testing.assert_allclose(ends[:, 0], result.nuisance(start)[0], 1e-9)


def test_a_path_that_leaves_the_ranges_is_refused():
    result = lw.orthogonalize(load("gumbel"), "mu")
    with pytest.raises(lw.ConvergenceError, match="cannot be followed"):
        result.path([-50], {"mu": 0, "sigma": 1})
    with pytest.raises(lw.DomainError, match="sigma"):
        result.path([1], {"mu": 0})


@pytest.mark.parametrize(("name", "interest"), [("gev", ["mu", "xi"]), ("skew_normal", ["sigma", "alpha"])])
def test_incompatible_equations_are_refused(name, interest):
    with pytest.raises(lw.NonRegularError, match="not integrable"):
        lw.orthogonalize(load(name), interest)


def test_compatible_equations_without_a_closed_form_are_kept():
    assert lw.orthogonalize(load("student_t"), ["mu", "sigma"]).nuisance is None


def test_it_needs_a_nuisance_parameter():
    with pytest.raises(lw.ModelError, match="no nuisance"):
        lw.orthogonalize(load("exponential"), "lam")


def test_it_prints_and_pickles():
    result = pickle.loads(pickle.dumps(lw.orthogonalize(load("gamma"), "a")))
    assert "eta_b = a/b" in repr(result)
    assert r"\frac{a}{b}" in result._repr_latex_()


def test_a_nuisance_parameter_of_either_sign_is_not_folded():
    real = "(-oo, oo)"
    ratio = lw.Model(pdf="phi(x - m)*phi(y - p*m)", support={"x": real, "y": real}, params={"p": real, "m": real})
    assert lw.orthogonalize(ratio, "p").nuisance(p=0.75, m=-2) == pytest.approx([-2.5])
