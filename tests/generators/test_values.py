"""Generated code, compiled and run, against reference values, SciPy and mpmath."""

import mpmath
import numpy as np
import pytest
from generators.running import each_language, run, run_source
from reference import POSITIVE, assert_close, load, model
from scipy import special, stats

import lawley as lw


def precisely(formula, point):
    exact = {name: mpmath.mpf(value) for name, value in point.items()}
    value = formula.evalf(15, exact)
    return np.array(value.tolist() if formula.shape else value, dtype=float).reshape(formula.shape)


def assert_all_right(language, cases, folder, optimization="-O0"):
    for (formula, point), value in zip(cases, run(language, cases, folder, optimization), strict=True):
        exact = precisely(formula, point)
        root = np.sqrt(np.diag(exact)) if exact.ndim == 2 else None
        assert_close(value, exact, abs(exact) if root is None else np.outer(root, root), 1e-8)


@each_language
def test_the_gamma_kit_agrees_with_scipy(language, tmp_path):
    gamma, at = load("gamma"), {"x": 1.7, "a": 2.5, "b": 1.5}
    formulas = [gamma.logpdf, lw.score(gamma), lw.information(gamma)]
    logpdf, score, information = run(language, [(formula, at) for formula in formulas], tmp_path, "-O2")
    assert_close(logpdf, stats.gamma.logpdf(1.7, 2.5, scale=1 / 1.5))
    assert_close(score, [np.log(1.5 * 1.7) - special.digamma(2.5), 2.5 / 1.5 - 1.7])
    assert_close(information, [[special.polygamma(1, 2.5), -1 / 1.5], [-1 / 1.5, 2.5 / 1.5**2]])


@each_language
def test_points_where_float64_fails(language, tmp_path):
    student, kumaraswamy = lw.bartlett(load("student_t"), "nu"), lw.bartlett(load("kumaraswamy"), "a")
    gev, gamma = lw.information(load("gev")), lw.bartlett(load("gamma"), "a")
    cases = [
        *((student, {"mu": 0, "sigma": 1, "nu": nu}) for nu in (30, 1000)),
        *((kumaraswamy, {"a": 2.5, "b": b}) for b in (1, 1.99, 2, 2 + 1e-9)),
        *((gev, {"mu": 0, "sigma": 2, "xi": xi}) for xi in (-0.3, 0, 1e-9, 1e-4, 0.05)),
        *((gamma, {"a": a, "b": 1}) for a in (1e-12, 1e8)),
        (lw.bartlett(load("von_mises"), "kappa"), {"mu": 0, "kappa": 800}),
        (load("gev").logpdf, {"x": 1.5, "mu": 0, "sigma": 1, "xi": 0}),
    ]
    assert_all_right(language, cases, tmp_path)


@each_language
def test_beyond_double_double_only_python_answers(language, tmp_path):
    cases = [(lw.bartlett(load("student_t"), "nu"), {"mu": 0, "sigma": 1, "nu": 1e15})]
    if language == "python":
        assert_all_right(language, cases, tmp_path)
    else:
        assert np.isnan(run(language, cases, tmp_path)).all()


@each_language
def test_an_ordinary_zero_is_zero(language, tmp_path):
    cases = [
        (lw.score(load("weibull")), {"x": 3, "k": 1.7, "lam": 3}),
        (lw.score(load("normal")), {"x": 0.1, "mu": 0.1, "v": 3}),
        (load("beta").logpdf, {"x": 0.3, "a": 1, "b": 1}),
    ]
    weibull, normal, beta = run(language, cases, tmp_path)
    assert (weibull[1], normal[0], beta) == (0, 0, 0)
    assert_close([weibull[0], normal[1]], [1 / 1.7, -1 / 6])


@each_language
def test_a_far_component_does_not_spoil_a_mixture_s_score(language, tmp_path):
    at = {"x": 1, "w": 0.25, "mu1": 0, "mu2": 100, "sigma": 2**-0.5}
    (score,) = run(language, [(lw.score(load("normal_mixture")), at)], tmp_path)
    assert_close(score, [4, 2, 0, 2**0.5], 1)


@each_language
def test_a_pole_a_bad_argument_and_an_underflow_give_no_number(language, tmp_path):
    base = model(pdf="a*exp(-a*x)", a=POSITIVE)
    information = lw.information(base)[0, 0]
    cases = [
        (information / "a - 2", {"a": 2}),
        (information / "(a - 2)^2", {"a": 2}),
        (information, {"a": -1}),
        (information, {"a": 0}),
        (information, {"a": 1e-200}),
        (lw.bartlett(load("generalized_pareto"), "xi"), {"sigma": 1, "xi": -0.3}),
        (load("generalized_pareto").logpdf, {"x": 5, "sigma": 1, "xi": -0.3}),
        (load("poisson").logpdf, {"x": 1.5, "lam": 1}),
    ]
    assert np.isnan(run(language, cases, tmp_path)).all()


@each_language
def test_integrals_and_sums(language, tmp_path):
    quartic = model("(-oo, oo)", logpdf="-a*x^4 - x^2", a=POSITIVE, normalize=True)
    counts = lw.information(load("negative_binomial"))
    cases = [
        (lw.information(load("skew_normal")), {"mu": 1e3, "sigma": 1e-2, "alpha": 3}),
        (lw.expect(load("beta"), "sqrt(abs(x - 1/3))"), {"a": 0.5, "b": 2.5}),
        (lw.expect(load("cauchy"), "exp(-abs(x))"), {"mu": 1, "sigma": 2}),
        (lw.information(quartic), {"a": 0.7}),
        (quartic.logpdf, {"x": 0.5, "a": 0.7}),
        *((counts, {"mu": mu, "k": 2.5}) for mu in (4, 3000)),
        (lw.information(load("yule_simon")), {"rho": 0.3}),
        (lw.information(load("zeta")), {"s": 2.5}),
    ]
    assert not any(formula.closed_form for formula, _ in cases[:-1])
    assert_all_right(language, cases, tmp_path)


def mean_on_grid(values, logweight):
    return np.average(values, weights=np.exp(logweight - logweight.max()))


@each_language
def test_an_integral_takes_in_every_peak(language, tmp_path):
    line, x = "(-oo, oo)", np.linspace(-15, 115, 130_001)
    wells = model(line, pdf="exp(-x^4 + b*x^2 + c*x)", b=line, c=line, normalize=True)
    three = model(line, pdf="exp(-b*x^2*(x^2 - 9)^2 + x/3)", b=POSITIVE, normalize=True)
    variance = lw.information(wells)[1, 1]
    cases = [
        *((variance, {"b": b, "c": 0.1}) for b in (40, 100)),
        (lw.expect(wells, "x"), {"b": 34, "c": 0.01}),
        (lw.expect(three, "x"), {"b": 10}),
        (lw.expect(load("normal_mixture"), "sqrt(1 + x^2)"), {"w": 0.3, "mu1": 0, "mu2": 100, "sigma": 1}),
    ]
    levels = [-(x**4) + b * x**2 + 0.1 * x for b in (40, 100)]
    exact = [
        *(mean_on_grid((x - mean_on_grid(x, level)) ** 2, level) for level in levels),
        mean_on_grid(x, -(x**4) + 34 * x**2 + 0.01 * x),
        mean_on_grid(x, -10 * x**2 * (x**2 - 9) ** 2 + x / 3),
        np.average(np.hypot(1, x), weights=0.3 * stats.norm.pdf(x) + 0.7 * stats.norm.pdf(x, 100)),
    ]
    assert_close(run(language, cases, tmp_path), exact, tolerance=1e-8)


@each_language
def test_a_sum_takes_in_every_peak(language, tmp_path):
    counts, x = "{0..oo}", np.arange(40_000.0)
    mixture = model(counts, pdf="(exp(-a)*a^x + exp(-b)*b^x)/(2*factorial(x))", a=POSITIVE, b=POSITIVE)
    wells = model(counts, pdf="exp(-(x - 5)^2*(x - b)^2/b^2)", b=POSITIVE, normalize=True)
    root = lw.expect(mixture, "sqrt(x)")
    cases = [*((root, {"a": 2, "b": b}) for b in (900, 30_000)), (lw.expect(wells, "x"), {"b": 700})]
    exact = [
        *(np.average(np.sqrt(x), weights=stats.poisson.pmf(x, 2) + stats.poisson.pmf(x, b)) for b in (900, 30_000)),
        mean_on_grid(x, -((x - 5) ** 2) * (x - 700) ** 2 / 700**2),
    ]
    assert_close(run(language, cases, tmp_path), exact, tolerance=1e-8)


@each_language
def test_two_close_peaks_far_along_a_sum(language, tmp_path):
    wells = model("{0..oo}", pdf="exp(-(x - a)^2*(x - a - 3000)^2/60000^2)", a=POSITIVE, normalize=True)
    assert_close(run(language, [(lw.expect(wells, "x"), {"a": 50_000})], tmp_path), [51_500], tolerance=1e-8)


@each_language
def test_a_kink_far_in_a_light_tail(language, tmp_path):
    excess = lw.expect(load("gumbel"), "Max(x, 0)")
    values = run(language, [(excess, {"mu": mu, "sigma": 1}) for mu in (60, 70)], tmp_path)
    assert_close(values, [60 + np.euler_gamma, 70 + np.euler_gamma], tolerance=1e-8)


def test_an_expectation_that_diverges_unseen_is_refused(tmp_path):
    generating = lw.expect(load("weibull"), "exp(t*x)", symbols={"t": "(-oo, oo)"})
    with pytest.raises(lw.ModelError, match=r"infinite at .*narrow the ranges"):
        lw.generate({"generating": generating}, "c")
    narrowed = lw.expect(load("weibull"), "exp(t*x)", symbols={"t": "(-oo, 0)"})
    assert_close(run("python", [(narrowed, {"k": 1, "lam": 1, "t": -3})], tmp_path), [0.25], tolerance=1e-8)


def test_python_integrates_in_mpmath_where_it_must(tmp_path):
    assert_all_right("python", [(lw.bartlett(load("negative_binomial"), "k"), {"mu": 3, "k": 1e5})], tmp_path)


FUNCTIONS = {
    "besselk(3/2, a)": lambda a: mpmath.besselk(1.5, a),
    "besseli(2, a)": lambda a: mpmath.besseli(2, a),
    "erfc(a)": mpmath.erfc,
    "erf(a)": mpmath.erf,
    "gamma(a)": mpmath.gamma,
    "loggamma(a)": mpmath.loggamma,
    "uppergamma(1/4, a)": lambda a: mpmath.gammainc(0.25, a),
    "zeta(1 + a)": lambda a: mpmath.zeta(1 + a),
    "atan(a)*sinh(a)": lambda a: mpmath.atan(a) * mpmath.sinh(a),
    "Max(a, 2)^a": lambda a: max(a, 2) ** a,
}


@each_language
def test_special_functions(language, tmp_path):
    one = lw.expect(model(pdf="a*exp(-a*x)", a=POSITIVE), "1")
    formulas = {text: one * text for text in FUNCTIONS}
    places = [(text, a) for text in FUNCTIONS for a in (0.125, 2.25, 17.5)]
    values = run(language, [(formulas[text], {"a": a}) for text, a in places], tmp_path)
    assert_close(values, [FUNCTIONS[text](a) for text, a in places], tolerance=1e-12)


@each_language
def test_a_matrix_that_is_not_square_comes_row_by_row(language, tmp_path):
    block = lw.information(load("student_t"))[1:, :]
    (value,) = run_source(language, lw.generate({"block": block}, language), [("block", (2, 3), [0, 2, 5])], tmp_path)
    assert_close(value, block(mu=0, sigma=2, nu=5), 1)


def test_several_numerical_variables_are_refused():
    square = model({"x": "(0, 1)", "y": "(0, 1)"}, logpdf="a*sin(x*y)", a=POSITIVE, normalize=True)
    with pytest.raises(lw.ModelError, match=r"density cannot be generated.*several variables"):
        lw.generate({"density": square.logpdf}, "c")
