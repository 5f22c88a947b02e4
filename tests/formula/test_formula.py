"""Calling, combining and printing a Formula."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy
from reference import assert_close, load

import lawley as lw
from lawley.language import expression

GAMMA = {"a": 2.5, "b": 3.0}


def test_arrays_broadcast_and_the_formulas_axes_come_last():
    assert lw.bartlett(load("normal"), "v")(v=np.ones(5)).shape == (5,)
    assert lw.information(load("normal"))(mu=np.zeros((3, 1)), v=np.arange(1, 5)).shape == (3, 4, 2, 2)
    assert lw.information(load("normal"))(v=[]).shape == (0, 2, 2)


def test_symbols_that_cancel_may_be_left_out():
    b = lw.bartlett(load("gev"), "xi")
    assert_close(b(xi=0.2), b(mu=-4, sigma=7, xi=0.2))
    with pytest.raises(lw.DomainError, match="needs a value of xi"):
        b(sigma=1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"a": -1, "b": 1}, "a = -1 is outside"),
        ({"a": [1, np.nan], "b": 1}, "a = nan"),
        ({"a": "big", "b": 1}, "real number"),
        ({"a": 1j, "b": 1}, "real number"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "broadcast"),
        ({"a": 1, "b": 1, "bb": 1}, "Did you mean b"),
    ],
)
def test_bad_values(values, message):
    with pytest.raises(lw.DomainError, match=message):
        lw.information(load("gamma"))(values)


def test_evalf_is_exact_in_its_input_and_leaves_the_precision_alone():
    before = mpmath.mp.prec
    closed = lw.information(load("gamma"))[0, 0].evalf(50, a=0.1)
    summed = lw.expect(load("zeta"), "1/x").evalf(30, s="5/2")
    assert mpmath.mp.prec == before
    with mpmath.workdps(60):
        assert abs(closed / mpmath.psi(1, mpmath.mpf("0.1")) - 1) < 1e-50
        assert abs(summed * mpmath.zeta(2.5) / mpmath.zeta(3.5) - 1) < 1e-30


def test_arithmetic_and_indexing():
    information, bias = lw.information(load("gamma")), lw.bias(load("gamma"))
    matrix, vector = information(GAMMA), bias(GAMMA)
    assert_close(information.inv()(GAMMA), np.linalg.inv(matrix))
    assert_close((information @ bias)(GAMMA), matrix @ vector)
    assert_close((1 - bias**2 / 20 + "a")(GAMMA), 3.5 - vector**2 / 20)
    assert_close(information["b", "a"](GAMMA), matrix[1, 0])
    assert_close([entry(GAMMA) for entry in -bias], -vector)
    assert (information.inv() @ information).expr == sympy.eye(2)
    assert (2 * information.inv()[0, 1] + bias[0]).subs(a=2).verify(points=1)


def test_conditions_survive_arithmetic_and_substitution():
    b = lw.bartlett(load("generalized_pareto"), "xi")
    for refused in (lambda: (1 + b / 20)(xi=-0.3), lambda: b.subs(xi=-0.3), lambda: b.subs(xi="-sigma")(sigma=0.3)):
        with pytest.raises(lw.DomainError):
            refused()


def test_subs_takes_the_limit():
    at_zero = lw.information(load("gev")).subs(xi=0)
    assert at_zero.closed_form
    assert sympy.expand(at_zero[:2, :2].expr - lw.information(load("gumbel")).expr) == sympy.zeros(2)
    assert_close(at_zero(sigma=1)[2, 2], 2.4236060551770285007)
    assert lw.bartlett(load("generalized_pareto"), "xi").subs(xi=0).expr == sympy.Rational(67, 6)


def test_subs_refuses_a_pole():
    with pytest.raises(lw.DomainError):
        (1 / (lw.information(load("exponential"))[0, 0] - 1)).subs(lam=1)


def test_printing():
    weibull, gev = lw.bartlett(load("weibull"), "k"), lw.bartlett(load("gev"), "xi")
    assert len(str(weibull)) < 80
    assert_close(float(expression(str(weibull), [])), weibull())
    assert "kappa[mu,mu] = " in str(gev) and str(gev).endswith("xi > -1/4") and len(str(gev).splitlines()) < 20
    assert "kappa[xi,xi,xi,xi] = " in gev.steps() and "gamma kernel" in gev.steps()
    assert "E_x[" in str(lw.information(load("negative_binomial")))
    assert lw.bartlett(load("normal"), "v").latex() == r"\frac{11}{6}"
    assert r"\xi > - \frac{1}{4}" in gev._repr_latex_()


def test_an_open_formula_holds_its_sum():
    entry = lw.information(load("negative_binomial"))[1, 1]
    assert not entry.closed_form
    sums = {part: part.function.subs({"mu": 1, "k": 2}) for part in entry.expr.atoms(sympy.Sum)}
    summed = {part: sum(term.subs("x", x).n() for x in range(40)) for part, term in sums.items()}
    assert_close(float(entry.expr.xreplace(summed)), entry(mu=1, k=2))


@pytest.mark.parametrize(("name", "interest"), [("gev", "xi"), ("negative_binomial", "k")])
def test_pickle(name, interest):
    b = lw.bartlett(load(name), interest)
    copy, at = pickle.loads(pickle.dumps(b)), b.domain.generic[0]
    assert copy(at) == b(at) and str(copy) == str(b)


def test_threads_share_a_model():
    shared = lw.Model.load("kumaraswamy")
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda name: lw.bartlett(shared, name)(a=2.5, b=2), "abab"))
    assert values == [lw.bartlett(load("kumaraswamy"), name)(a=2.5, b=2) for name in "abab"]
