"""Nine digits over whole ranges, from every tier of the evaluator."""

import mpmath
import numpy as np
import pytest
from formula.sweep import columns, kit, points, sizes
from reference import POSITIVE, assert_close, load, model

import lawley as lw
from lawley.formula import calling, evaluator
from lawley.model.files import catalog_names


def in_arb(formula, point):
    """Fifteen digits, from the program as it was derived; None if that is refused or is beyond floats."""
    try:
        value = formula.evalf(15, {name: mpmath.mpf(x) for name, x in point.items()})
    except lw.LawleyError:
        return None
    value = np.array(value.tolist() if formula.shape else value, dtype=float).reshape(formula.shape)
    return value if np.all(abs(value) < 1e300) and not np.any((value != 0) & (abs(value) < 1e-300)) else None


def assert_agrees(name, formula, values, rows):
    for value, row in zip(values, rows, strict=True):
        exact = in_arb(formula, row)
        assert_close(value, exact, sizes(name, exact))


@pytest.fixture
def every_tier(monkeypatch):
    monkeypatch.setattr(evaluator, "FEW", 0)
    monkeypatch.setattr(evaluator, "FEW_DOUBLED", 0)


@pytest.mark.parametrize("name", catalog_names())
def test_the_catalog_over_its_whole_range(name, every_tier):
    formulas = kit(load(name))
    for key, formula in formulas.items():
        if formula.closed_form:
            rows = points(formula, 8, 4, name) + points(formula, 4, 1, name)
        else:
            rows = points(formula, 2, 3, name) if key == "info" else []
        known = [(row, exact) for row in rows if (exact := in_arb(formula, row)) is not None]
        assert len(known) >= 0.6 * len(rows)
        if known:
            values = formula(columns([row for row, _ in known]))
            for value, (row, exact) in zip(values, known, strict=True):
                information = in_arb(formulas["info"], row) if key == "bias" else None
                if key != "bias" or information is not None:
                    assert_close(value, exact, sizes(key, exact, information))


@pytest.mark.parametrize(
    ("name", "at"),
    [
        ("gamma", {"a": 1e7, "b": 1e-6}),
        ("von_mises", {"mu": 0, "kappa": 800}),
        ("negative_binomial", {"mu": 1e-3, "k": 1e3}),
        ("yule_simon", {"rho": 300}),
    ],
)
def test_far_points_against_the_independent_recomputation(name, at, every_tier):
    assert lw.information(load(name)).verify(at)


HARD = {
    "student_t": ("nu", lambda rng, n: {"nu": 10 ** rng.uniform(1.5, 7, n)}),
    "gev": ("xi", lambda rng, n: {"xi": rng.uniform(-0.01, 0.01, n)}),
    "kumaraswamy": ("a", lambda rng, n: {"b": 2 + rng.uniform(-1e-6, 1e-6, n)}),
    "beta": ("a", lambda rng, n: {"a": 10 ** rng.uniform(3, 6, n), "b": 10 ** rng.uniform(3, 6, n)}),
    "von_mises": ("kappa", lambda rng, n: {"kappa": 10 ** rng.uniform(2, 6, n)}),
    "negative_binomial": ("k", lambda rng, n: {"k": rng.uniform(1, 10, n), "mu": np.full(n, 4.0)}),
}


@pytest.mark.parametrize("name", HARD)
def test_many_hard_points_are_right_and_need_few_in_arb(name, monkeypatch):
    interest, draw = HARD[name]
    b, at, counted = lw.bartlett(load(name), interest), draw(np.random.default_rng(1), 30_000), []
    original = evaluator.Precise.balls

    def counting(self, inputs, index, bits):
        counted.append(len(index))
        return original(self, inputs, index, bits)

    monkeypatch.setattr(evaluator.Precise, "balls", counting)
    values = b(at)
    assert sum(counted) < 1000
    places = [*range(7, 12), *(column.argmax() for column in at.values())][: 6 if b.closed_form else 2]
    assert_agrees("b", b, values[places], [{key: column[k] for key, column in at.items()} for k in places])


def function_of_a(text):
    return lw.expect(model(pdf="a*exp(-a*x)", a=POSITIVE), "1") * text


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("1/(a - 2)", lambda a: 1 / (a - 2)),
        ("abs(a - 2)", lambda a: abs(a - 2)),
        ("sin(300*a)", lambda a: np.array([mpmath.sin(300 * mpmath.mpf(x)) for x in a], dtype=float)),
    ],
)
def test_a_series_gives_way_at_poles_kinks_and_zeros(text, exact, monkeypatch):
    monkeypatch.setattr(evaluator, "LONG", 0)
    a = np.random.default_rng(2).uniform(1, 3, 5000)
    assert_close(function_of_a(text)(a=a), exact(a))


def test_a_square_of_something_that_cancels_to_zero_is_noticed(every_tier):
    """Both factors are 0 in float64, where a first-order bound sees no error."""
    formula = function_of_a("cos(a) - 1")
    assert_close((formula * formula / "a^4" + 1)(a=[1e-10, 1e-12]), [1.25, 1.25])


def test_single_points_once_warm():
    b = lw.bartlett(load("student_t"), "nu") * 1
    for _ in range(calling.WARM):
        b(nu=3)
    assert b.caller._single["nu",](3.0) is not None
    rows = [{"nu": nu} for nu in (0.01, 3, 19.5, np.float64(100), 1e9)]
    assert_agrees("b", b, [b(row) for row in rows], rows)
    assert b(nu=[3, 4]).shape == (2,)
    for bad in (0, -1.0, np.nan, np.inf, "x", 1j, None):
        with pytest.raises(lw.DomainError):
            b(nu=bad)


def test_warm_points_keep_their_conditions_and_do_not_underflow():
    information = lw.information(load("generalized_pareto")) * 1
    b = lw.bartlett(load("generalized_pareto"), "xi") * 1
    tiny = function_of_a("a^3") * function_of_a("a^-2*log(a)")
    for _ in range(calling.WARM):
        information(sigma=1, xi=0.1)
        tiny(a=2)
        b(xi=0.1)
    assert_close(information(sigma=2, xi=0.5), [[1 / 8, 1 / 6], [1 / 6, 2 / 3]])
    assert_close(tiny(a=1e-105), 1e-105 * np.log(1e-105))
    with pytest.raises(lw.DomainError, match="condition"):
        b(xi=-0.3)


@pytest.mark.parametrize("xi", [0, 1e-7])
def test_many_observations_at_a_removable_singularity(xi, monkeypatch):
    rng, observed = np.random.default_rng(3), lw.observed_information(load("gev"))
    at = {"x": rng.uniform(-2, 5, 3000), "mu": rng.random(3000), "sigma": 1 + rng.random(3000)}
    at["xi"] = xi * rng.uniform(-1, 1, 3000)
    with monkeypatch.context() as patch:
        patch.setattr(evaluator.Evaluator, "_by_series", lambda *_: pytest.fail("the Taylor series left many"))
        values = observed(at)
    for k in range(8):
        assert_close(values[k], in_arb(observed, {name: column[k] for name, column in at.items()}))
