import random

import pytest
import sympy

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.solve import solve
from lawley.algebra.tidy import field_for
from lawley.density import Range
from lawley.program.symbolic import to_sympy
from lawley.program.translate import translate

POSITIVE, UNIT = Range(sympy.S.Zero), Range(sympy.S.Zero, sympy.S.One)
AT = {"a": 1.7, "b": 0.6}


def solutions(equations, **unknowns):
    ranges = {"a": POSITIVE, "b": POSITIVE} | unknowns
    field = field_for({sympy.Symbol(name): extent for name, extent in ranges.items()})
    elements = [Reader(field)(translate(sympy.sympify(equation))) for equation in equations]
    found = solve(field, elements, list(unknowns))
    return sorted([float(v.subs(AT)) for v in to_sympy([Writer(field)(e) for e in one.values()])] for one in found)


@pytest.mark.parametrize(
    ("equations", "unknowns", "count"),
    [
        (["a/x - 1"], {"x": POSITIVE}, 1),
        (["x**2 + a*x - b"], {"x": Range()}, 2),
        (["x**2 + a*x - b"], {"x": POSITIVE}, 1),
        (["x**2 + 1"], {"x": Range()}, 0),
        (["x**3 + a"], {"x": Range()}, 1),
        (["x**4 - 2*x**2 - 3"], {"x": Range()}, 2),
        (["x - x**3"], {"x": Range()}, 3),
        (["exp(x) - a"], {"x": Range()}, 1),
        (["exp(x) + a"], {"x": Range()}, 0),
        (["exp(x) - exp(-x)"], {"x": Range()}, 1),
        (["exp(x) + exp(x/2) - 6"], {"x": Range()}, 1),
        (["x**a - b"], {"x": POSITIVE}, 1),
        (["x**(a + 1) - b"], {"x": POSITIVE}, 1),
        (["log(x) - log(1 - x) - a"], {"x": UNIT}, 1),
        (["a/x - b/(1 - x)"], {"x": UNIT}, 1),
        (["sqrt(x) + x - 6"], {"x": POSITIVE}, 1),
        (["Abs(x - 1) - 2"], {"x": Range()}, 2),
        (["x + y - a", "x - y - b"], {"x": Range(), "y": Range()}, 1),
        (["x*y - 2", "x + y - 3"], {"x": Range(), "y": Range()}, 2),
        (["x*y + y**2 - y", "x*(y - 2)"], {"x": Range(), "y": Range()}, 3),
        (["a/x - b/(1 - x - y)", "1/y - b/(1 - x - y)"], {"x": UNIT, "y": UNIT}, 1),
        (["(a - x)/y", "-1/y + ((a - x)**2 + b)/y**3"], {"x": Range(), "y": POSITIVE}, 1),
    ],
)
def test_every_solution_is_found_and_satisfies_the_equations(equations, unknowns, count):
    found = solutions(equations, **unknowns)
    assert len(found) == count
    for values in found:
        for equation in equations:
            assert abs(sympy.sympify(equation).subs(AT | dict(zip(unknowns, values, strict=True)))) < 1e-12


@pytest.mark.parametrize("equation", ["x*exp(x) - 1", "x**5 - x - 1", "sin(x)", "polygamma(0, x) - a", "x - x"])
def test_what_cannot_be_finished_is_refused(equation):
    with pytest.raises(NoClosedFormError):
        solutions([equation], x=Range())


def test_an_isolated_zero_is_not_lost():
    assert solutions(["x**2 + y**2", "x - y"], x=Range(), y=Range()) == [[0, 0]]


def test_planted_solutions_are_recovered():
    draw = random.Random(0)
    for _ in range(25):
        x, y, p, q = (draw.randint(-5, 5) for _ in range(4))
        equations = [f"(x - ({x}))*(x + ({p})) + y - ({y})", f"y - ({y}) + ({q})*(x - ({x}))"]
        assert [x, y] in solutions(equations, x=Range(), y=Range())
