"""Each quantity that comes straight from a density, as a function of the level of refinement."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import sympy
from mpmath import mp

from lawley.density import Density, Quantity
from lawley.errors import ConvergenceError
from lawley.precision import working_precision
from lawley.verify import graph, theorems
from lawley.verify.arrays import Array, Entry
from lawley.verify.integrals import scope_at
from lawley.verify.moments import Moments, canonical, expectation, moments, partitions
from lawley.verify.taylor import Index, Number, Undefined, real

Point = Mapping[Any, Number]

_ORDERS = {"information": 2, "efficient_information": 2, "bias": 3, "bartlett": 4}
_IDENTITIES = {1: "the mean of the score", 2: "E[ℓ_rs + ℓ_r ℓ_s]"}


class NoRouteError(ConvergenceError):
    """No other point would help."""


@dataclass(frozen=True)
class Identity:
    """Values that should all be `target`. If a `premise` fails, it is the recomputation that does not apply."""

    what: str
    entries: Mapping[Index, Entry]
    target: int = 0
    premise: bool = False


@dataclass(frozen=True)
class Estimate:
    array: Array
    identities: tuple[Identity, ...] = ()
    notes: tuple[str, ...] = ()


Refinable = Callable[[int], Estimate]


def prepare(quantity: Quantity, density: Density, point: Point) -> Refinable:
    if quantity.kind in _ORDERS:
        return _theorem(quantity, density, point)
    if quantity.kind == "cumulant":
        return _cumulant([_positions(density, params) for params in quantity.arguments], density, point)
    if quantity.kind == "expect":
        return _expectation(*quantity.arguments, density=density, point=point)
    if quantity.kind in ("score", "observed_information"):
        return _derivatives(1 if quantity.kind == "score" else 2, density, point)
    raise NoRouteError(f"the check has no route to a quantity of kind {quantity.kind!r}")


def _positions(density: Density, params: Iterable[Any]) -> Index:
    names = [str(param) for param in density.params]
    return tuple(names.index(str(param)) for param in params)


def _moments(density: Density, point: Point, products: Sequence[Any]) -> Callable[[int], Moments]:
    return moments(density, scope_at(point, mp.prec, tuple(map(graph.name_of, density.params))), products)


def _mass(mean: Moments) -> Identity:
    return Identity("the total mass", {(): Entry(mean.mass, mp.one)}, target=1)


def _moving_kinks(density: Density) -> tuple[bool, bool]:
    """Whether a kink may move with the parameters: in a variable, and inside an integral."""
    logpdf = graph.Reader()(density.logpdf)
    params = set(map(graph.name_of, density.params))
    moving = [switch.free for switch in graph.switches([logpdf]) if switch.free & params]
    continuous = {graph.name_of(variable) for variable, extent in density.variables.items() if not extent.integer}
    bound = {node.data for node in graph.descend([logpdf]) if node.head == "Integral"}
    return any(free & continuous for free in moving), any(free & bound for free in moving)


def _premises(density: Density, orders: Iterable[int]) -> list[Index]:
    """The identities which show that no point mass is missing from derivatives taken on either side of a kink."""
    in_variable, in_integral = _moving_kinks(density)
    if in_integral:
        raise ConvergenceError("a kink inside an integral moves with the parameters, so only the score can be taken")
    size = len(density.params)
    return [index for k in orders for index in combinations_with_replacement(range(size), k)] if in_variable else []


def _identity(mean: Moments, what: str, indices: Iterable[Index], premise: bool = False) -> Identity:
    entries = {
        index: Entry(theorems.identity(mean, index), mp.sqrt(mp.fprod(mean((r,), (r,)) for r in index)))
        for index in indices
    }
    return Identity(what, entries, premise=premise)


def _premise(mean: Moments, indices: Sequence[Index]) -> tuple[Identity, ...]:
    return (_identity(mean, "the higher identities at a kink", indices, premise=True),) if indices else ()


def _identity_products(indices: Iterable[Index]) -> list[Any]:
    squares = [((r,), (r,)) for index in indices for r in index]
    return squares + [canonical(groups) for index in indices for groups in partitions(index)]


def _on_diagonal(rows: Sequence[Sequence[Number]]) -> Array:
    shape = (len(rows), len(rows))
    return Array.build(shape, lambda r, s: Entry(rows[r][s], mp.sqrt(abs(rows[r][r] * rows[s][s]))))


def _theorem(quantity: Quantity, density: Density, point: Point) -> Refinable:
    size, order, notes = len(density.params), _ORDERS[quantity.kind], []
    interest = _positions(density, sympy.flatten(quantity.arguments))
    if order == 2 and any(_moving_kinks(density)):
        order = 1
        notes.append("The second Bartlett identity was not checked: the density has a kink that a parameter moves.")
    premises = _premises(density, range(2, order + 1)) if order > 2 else []
    refine = _moments(density, point, theorems.products_needed(size, order) + _identity_products(premises))

    def at(level: int) -> Estimate:
        mean = refine(level)
        if quantity.kind == "information":
            array = _on_diagonal(theorems.information(mean, range(size)))
        elif quantity.kind == "efficient_information":
            array = _on_diagonal(theorems.efficient_information(mean, size, interest))
        elif quantity.kind == "bias":
            bias = theorems.bias(mean, size)
            array = Array.build((size,), lambda r: Entry(bias[r], abs(bias[r]) + 1 / mp.sqrt(mean((r,), (r,)))))
        else:
            b = theorems.bartlett(mean, size, interest)
            array = Array((), {(): Entry(b, max(mp.one, abs(b)))})
        identities = [
            _identity(mean, what, combinations_with_replacement(range(size), k))
            for k, what in _IDENTITIES.items()
            if k <= order
        ]
        return Estimate(array, (_mass(mean), *identities, *_premise(mean, premises)), tuple(notes))

    return at


def _cumulant(derivatives: Sequence[Index], density: Density, point: Point) -> Refinable:
    involved = [r for index in derivatives for r in index]
    order = max(map(len, derivatives))
    premises = _premises(density, range(2, order + 1)) if order > 1 else []
    premises = [index for index in premises if any(set(index) <= set(derivative) for derivative in derivatives)]
    products = [canonical(derivatives), *[((r,),) for r in involved], *_identity_products(premises)]
    refine = _moments(density, point, products)

    def at(level: int) -> Estimate:
        mean = refine(level)
        value = mean.cumulant(*derivatives)
        # A derivative that vanishes identically is rounding noise here, and has no size of its own.
        floor = mp.ldexp(mp.fprod(mean.absolute((r,)) for r in involved), -mp.prec // 3)
        entry = Entry(value, max(abs(value), mean.absolute(*derivatives), floor))
        return Estimate(Array((), {(): entry}), (_mass(mean), *_premise(mean, premises)))

    return at


def _expectation(integrand: Any, variables: Sequence[sympy.Symbol], *, density: Density, point: Point) -> Refinable:
    scope = scope_at(point, mp.prec)
    is_matrix = isinstance(integrand, sympy.MatrixBase)
    means = [expectation(density, scope, part, variables) for part in (integrand if is_matrix else [integrand])]
    shape = tuple(integrand.shape) if is_matrix else ()

    def at(level: int) -> Array:
        entries = iter([Entry(*mean(level)) for mean in means])
        return Array.build(shape, lambda *_: next(entries))

    return _with_mass(at, density, point)


def _with_mass(array: Callable[[int], Array], density: Density, point: Point) -> Refinable:
    """A value that needs no integral over all the variables can be checked even where the mass cannot."""
    try:
        refine = _moments(density, point, [])
    except ConvergenceError as error:
        note = f"The total mass was not checked: {error}."
        return lambda level: Estimate(array(level), notes=(note,))
    return lambda level: Estimate(array(level), (_mass(refine(level)),))


def _derivatives(order: int, density: Density, point: Point) -> Refinable:
    """The score, or the observed information. The expected information only sets the size of a small entry."""
    size, bits = len(density.params), mp.prec
    if order > 1:
        _premises(density, ())
    logpdf = graph.Reader()(density.logpdf)
    units = [mp.zero] * size
    with suppress(ConvergenceError, Undefined):
        rough = _moments(density, point, [((r,), (r,)) for r in range(size)])(1)
        units = [mp.sqrt(abs(rough((r,), (r,)))) for r in range(size)]
    scope = scope_at(point, bits, tuple(map(graph.name_of, density.params)))

    def at(level: int) -> Array:
        with working_precision(bits + 64 * level):
            jet = scope.jet(logpdf, order)
            if not mp.isfinite(real(jet.value)):
                raise Undefined("the log density is not finite")

        def entry(*index: int) -> Entry:
            value = real(jet.derivative(tuple(sorted(index)))) * (1 if order == 1 else -1)
            return Entry(value, max(abs(value), mp.fprod(units[r] for r in index)))

        return Array.build((size,) * order, entry)

    return _with_mass(at, density, point)
