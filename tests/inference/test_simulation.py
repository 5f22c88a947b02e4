"""Simulated sizes and biases against exact ones, and their independence of how the work is shared."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import lawley as lw

load = cache(lw.Model.load)


@cache
def exponential():
    return lw.simulate(load("exponential"), {"lam": 2}, n=6, draws=600, seed=1, search=False)


def test_sizes_match_the_exact_distribution():
    study = exponential()
    ratio = stats.gamma(6, scale=1 / 6).ppf((np.arange(20_000) + 0.5) / 20_000)  # of the truth to the estimate
    lr = 12 * (ratio - 1 - np.log(ratio))
    for test, statistic in [("wald", 6 * (1 - ratio) ** 2), ("lr", lr), ("bartlett", lr / (1 + 1 / 36))]:
        found = study.size(test, 0.1)
        assert abs(found.size - np.mean(statistic > stats.chi2(1).isf(0.1))) < 3 * found.size_se
    drawn = 2 / study.estimates[6]["ml"][:, 0]
    assert study.statistics[6]["lr"] == pytest.approx(12 * (drawn - 1 - np.log(drawn)), abs=1e-8)
    assert stats.kstest(drawn, stats.gamma(6, scale=1 / 6).cdf).pvalue > 0.01


def test_bias_and_error_match_the_exact_moments():
    for estimator, bias, mse in [("ml", 2 / 5, 4 * 8 / 20), ("bias-corrected", 0, 1), ("firth", 0, 1)]:
        found = exponential().accuracy("lam", estimator)
        assert abs(found.bias - bias) < 3 * found.bias_se
        assert abs(found.rmse - np.sqrt(mse)) < 3 * found.rmse_se
        assert found.bias_se == pytest.approx(np.sqrt((mse - bias**2) / 600), rel=0.25)


def test_failed_fits_are_counted_and_firth_goes_on():
    model = lw.Model(logpdf="t*x - log(1 + exp(t))", support={"x": "{0..1}"}, params={"t": "(-oo, oo)"})
    study = lw.simulate(model, {"t": -1.5}, n=6, draws=40)
    successes = 7 * stats.logistic.cdf(study.estimates[6]["firth"][:, 0]) - 0.5  # Firth adds a half to each count
    assert successes == pytest.approx(successes.round(), abs=1e-6)
    assert study.failed[6] == study.accuracy("t").failed == np.isin(successes.round(), (0, 6)).sum() > 5
    assert "not a random part" in repr(study)


def test_results_depend_on_neither_the_jobs_nor_the_other_sizes():
    model, at = load("normal"), {"mu": 0, "v": 1}
    alone = lw.simulate(model, at, n=8, interest="v", draws=30, seed=3)
    shared = lw.simulate(model, at, n=[5, 8], interest="v", draws=60, seed=3, jobs=2)
    other = lw.simulate(model, at, n=8, interest="v", draws=30, seed=4)
    assert np.array_equal(alone.statistics[8]["rstar"], shared.statistics[8]["rstar"][:30])
    assert not np.isin(other.statistics[8]["rstar"], alone.statistics[8]["rstar"]).any()


def test_calibration_draws_from_the_null_fit_with_the_design():
    data = {"x": [1.0, 2.5, 2.0, 4.5, 4.0, 7.0], "t": [0, 1, 2, 3, 4, 5]}
    fit = lw.fit(load("normal"), data, formulas="mu ~ t")
    study = fit.calibrate({"mu.t": 0}, draws=200, search=False, estimators=())
    assert study.truth == pytest.approx({"mu.Intercept": 3.5, "mu.t": 0, "v": np.var(data["x"])}, abs=1e-8)
    assert stats.kstest(4 * np.expm1(study.statistics[6]["lr"] / 6), stats.f(1, 4).cdf).pvalue > 0.01


def test_censoring_is_simulated():
    study = lw.simulate(load("exponential"), {"lam": 1}, n=200, censoring=np.log(2), draws=80, estimators="ml")
    found = study.accuracy("lam")
    assert abs(found.rmse - 0.1) < 3 * found.rmse_se < 0.1 - np.sqrt(1 / 200)  # half of the information is left


def test_latex_html_and_the_plot(capsys):
    matplotlib = pytest.importorskip("matplotlib.figure")
    model = lw.Model(pdf="a_1*exp(-a_1*x)", support={"x": "(0, oo)"}, params={"a_1": "(0, oo)"}, name=r"<b>\input{x}")
    study = lw.simulate(model, {"a_1": 1}, n=5, draws=20)
    assert capsys.readouterr().err == ""  # no progress bar off a terminal
    assert r"a\_1" in study.latex() and r"\input" not in study.latex()
    assert "<b>" not in study._repr_html_()
    lines = {line.get_label(): line for line in study.plot(matplotlib.Figure().subplots()).lines}
    assert sorted(lines["Wald"].get_ydata()) == sorted(study.statistics[5]["wald"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": {"lam": -1}}, "lam"),
        ({"at": {"rate": 1}}, "rate is not"),
        ({"n": [5, 5]}, "n must"),
        ({"draws": 5}, "draws must"),
        ({"seed": -1}, "seed must"),
        ({"levels": [5]}, "level must"),
        ({"interest": "mu"}, "mu is not"),
        ({"estimators": ["mle"]}, "estimators must"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(lw.LawleyError, match=message):
        lw.simulate(load("exponential"), **({"at": {"lam": 1}, "n": 5} | options))
