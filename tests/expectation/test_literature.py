"""Models from outside the catalog: closed where they can be, and right by the independent recomputation."""

import pytest
from literature import MODELS

import lawley as lw

# The recomputation is slow on these, so only their information is put to it.
SLOW = {"gb2", "gig", "hyperbolic", "skellam", "odd_hazard", "glo", "exp_weibull"}
TOO_HEAVY = "log_cauchy"  # for the recomputation; it is compared with the Cauchy below


@pytest.mark.parametrize("name", MODELS)
def test_model(name):
    keywords, closed = MODELS[name]
    model = lw.Model(**keywords)
    b = lw.bartlett(model, list(model.params)[-1])
    assert b.closed_form == closed
    if len(model.support) == 1 and name != TOO_HEAVY:
        assert (lw.information(model) if name in SLOW else b).verify(points=1)


@pytest.mark.parametrize(
    "names",
    [
        ["logistic_cosh", "logistic_sech", "logistic_2cosh", "logistic_cdf", "logistic_tanh", "loglogistic_hazard"],
        ["weibull_rate", "unit_weibull"],
        ["cauchy_expanded", "log_cauchy"],
    ],
)
def test_every_spelling_has_the_same_b(names):
    models = [lw.Model(**MODELS[name][0]) for name in names]
    assert len({lw.bartlett(model, list(model.params)[-1]).expr for model in models}) == 1


@pytest.mark.parametrize("name", [name for name, (keywords, _) in MODELS.items() if len(keywords["support"]) == 2])
def test_two_variables_exactly_and_by_quadrature(name):
    model = lw.Model(**MODELS[name][0])
    exact, indices = lw.information(model), range(len(model.params))
    at = exact.domain.generic[0]
    nodes = tuple(model.cumulants.numerical(((r,), (r,))) for r in indices)
    numerical = lw.Formula(exact.quantity, exact.domain, (len(nodes),), nodes)
    assert numerical(at) == pytest.approx(exact(at).diagonal(), rel=1e-9)
