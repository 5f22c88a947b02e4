"""verify() passes a right formula, and fails each planted fault."""

from dataclasses import replace

import pytest
import sympy
from mpmath import mp
from verify.fakes import EXPONENTIAL, NORMAL, POSITIVE, REAL, Fake, density, derived, expect, parse, ranges

from lawley.density import Quantity
from lawley.errors import ConvergenceError, DomainError
from lawley.verify.check import verify

B = Fake(derived("bartlett", NORMAL, "v"), NORMAL.params, parse("11/6"))
BIAS = Fake(derived("bias", NORMAL), NORMAL.params, parse("Matrix([0, -v])"))
INFORMATION = Fake(derived("information", NORMAL), NORMAL.params, parse("Matrix([[1/v, 0], [0, 1/(2*v**2)]])"))
SCORE = Fake(derived("score", EXPONENTIAL), EXPONENTIAL.params | EXPONENTIAL.variables, parse("Matrix([1/lam - x])"))
MEAN = Fake(expect(NORMAL, "x"), NORMAL.params, parse("mu"))
FORMULAS = pytest.mark.parametrize("formula", [B, BIAS, INFORMATION, SCORE, MEAN], ids=lambda f: f.quantity.kind)


def plain(text, conditions="True", **extents):
    expression = parse(text)
    return Fake(
        Quantity("expression", (expression,)), ranges(**extents), expression, None, sympy.sympify(parse(conditions))
    )


def places(verdict):
    return [check.point for check in verdict.checks if check.what == "the value"]


@FORMULAS
def test_a_right_formula_holds(formula):
    before = mp.prec
    verdict = verify(formula)
    assert verdict and verdict.holds and not verdict.proved and verdict.counterexample is None
    assert min(check.digits for check in verdict.checks) > 13
    assert len(places(verdict)) == 2 and verdict == verify(formula)
    assert mp.prec == before


@FORMULAS
@pytest.mark.parametrize("factor", ["-1", "2", "1 + 1e-7"])
def test_planted_faults(formula, factor):
    wrong = formula.numbers * parse(factor)
    for faulty, what in [
        (replace(formula, numbers=wrong, shown=formula.numbers), "the value"),
        (replace(formula, shown=wrong), "the displayed expression"),
    ]:
        verdict = verify(faulty, points=1)
        assert not verdict and [check.what for check in verdict.checks if not check.holds] == [what]
        assert verdict.counterexample.claimed / verdict.counterexample.reference == pytest.approx(
            float(parse(factor)), rel=1e-12
        )


def test_digits_are_counted_on_the_natural_size():
    assert verify(replace(BIAS, numbers=parse("Matrix([1e-10, -v])")))
    assert verify(replace(BIAS, numbers=parse("Matrix([1e-8, -v])"))).counterexample.index == (0,)


def test_nan_and_a_wrong_shape_fail():
    assert not verify(replace(B, numbers=sympy.nan, closed_form=False))
    assert "shape" in verify(replace(BIAS, numbers=parse("Matrix([0, -v, 0])"))).counterexample.what


def test_a_fault_on_one_side_of_zero_is_found():
    assert verify(replace(MEAN, numbers=parse("Abs(mu)"))).counterexample.point["mu"] < 0


def test_the_mass_and_the_identities_are_checked():
    heavy = replace(EXPONENTIAL, logpdf=EXPONENTIAL.logpdf + sympy.log(2))
    verdict = verify(Fake(derived("information", heavy), heavy.params, parse("Matrix([[1/lam**2]])")))
    assert (verdict.counterexample.what, verdict.counterexample.claimed) == ("the total mass", 2)
    uniform = density("-log(t)", {"x": "(0, t)"}, {"t": POSITIVE})
    verdict = verify(Fake(derived("information", uniform), uniform.params, parse("Matrix([[1/t**2]])")), points=1)
    assert [check.what for check in verdict.checks if not check.holds] == ["the mean of the score", "E[ℓ_rs + ℓ_r ℓ_s]"]


def test_point_masses_at_a_kink_are_not_overlooked():
    model = density("-Abs(x - t)**3 - log(2*gamma(4/3))", {"x": REAL}, {"t": REAL})
    with pytest.raises(ConvergenceError, match="point masses"):
        verify(Fake(derived("bartlett", model, "t"), model.params, sympy.S.One))


def test_no_verdict_without_a_reference():
    with pytest.raises(ConvergenceError, match=r"could not be verified at lam=1.*diverges"):
        verify(Fake(expect(EXPONENTIAL, "exp(2*x)"), EXPONENTIAL.params, parse("lam/(lam - 2)")), {"lam": 1})


def test_points_keep_inside_ranges_and_away_from_boundaries():
    formula = plain(
        "xi*m*x*p", "(xi > -1/4) & (nu > 40)", xi=REAL, nu=POSITIVE, m="{1..oo}", x="{0..m}", p="(xi, xi + 1)"
    )
    found = places(verify(formula, points=6))
    assert {point["xi"] > 0 for point in found} == {True, False}
    for point in found:
        assert point["xi"] > -0.19 and point["nu"] > 42 and 0 < point["p"] - point["xi"] < 1
        assert point["x"] in range(int(point["m"]) + 1)


def test_a_refused_point_is_replaced():
    assert all(point["a"] > 10 for point in places(verify(replace(plain("a", a=POSITIVE), refuses=parse("a <= 10")))))
    with pytest.raises(DomainError, match="No point"):
        verify(replace(plain("a", a=POSITIVE), refuses=sympy.true))


def test_given_points():
    assert places(verify(B, {"mu": 0.1, "v": 3})) == [{"mu": 0.1, "v": 3}]
    assert [point["v"] for point in places(verify(B, {"v": 3}))] == [3, 3]
    assert [point["v"] for point in places(verify(B, [{"v": 3}, {"v": 5, "mu": 0}]))] == [3, 5]


@pytest.mark.parametrize(
    "options",
    [{"at": {"w": 1}}, {"at": {"v": -1}}, {"at": {"v": "big"}}, {"at": []}, {"at": 3}, {"points": 0}],
    ids=str,
)
def test_bad_requests(options):
    with pytest.raises(DomainError):
        verify(B, **options)


def test_display():
    verdict = verify(replace(B, numbers=parse("1/3")), {"mu": 0, "v": 1.5})
    headline, first, *_ = str(verdict).splitlines()
    assert headline == f"Does not hold: at mu=0, v=1.5, the value is {1 / 3} but should be {11 / 6}."
    assert first.split() == ["FAILS", "the", "value", "at", "mu=0,", "v=1.5", "0", "digits"]
    page = replace(verdict, notes=("a < b",))._repr_html_()
    assert page.count("<tr>") == len(verdict.checks) and "a &lt; b" in page
