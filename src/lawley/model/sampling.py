"""Random draws from any model, one variable after another, each given those before it.

A variable that the pivot route turns into a standard kernel is drawn exactly from that kernel. Any other is drawn by
numerical inversion, with its distribution function right to 1e-7. A draw that rounds onto an open end of the support,
as a gamma variate of tiny shape does, is the nearest float inside.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from lawley.errors import ConvergenceError, DomainError, ModelError
from lawley.expectation.law import Law
from lawley.expectation.pivot import Step
from lawley.formula.domain import Domain, as_array, point_text, suggestion
from lawley.model.variates import NoKernelError, Source, draw, is_drawable
from lawley.precision import LOCK
from lawley.program.graph import ONE, Node, make, terms_of, total
from lawley.program.integrals import logmass
from lawley.program.region import Region
from lawley.program.translate import translate
from lawley.quadrature.integrate import estimate
from lawley.quadrature.inversion import InversionError, Values, invert

MOST_DRAWS = 10**9
PILOT = 200
MOST_IN_ARB = 2000  # draws; beyond this, one table is quicker than a change of variable in Arb for each


def sample(law: Law, size: int, values: Mapping[str, Any], seed: Any = None) -> Any:
    """An array, of int64 for an integer variable; or for several variables, a dict of arrays.

    Each value is a number, or an array with one for each draw. `seed` is anything that numpy's default_rng takes.

    >>> import lawley as lw
    >>> lw.Model.load("binomial").sample(3, {"p": 1e-12, "m": [1, 5, 9]}, seed=0)
    array([0, 0, 0])
    """
    if isinstance(size, bool) or not isinstance(size, Integral) or not 0 <= size <= MOST_DRAWS:
        raise DomainError(f"The number of draws must be a whole number from 0 to {MOST_DRAWS:,}, not {size!r:.40}.")
    try:
        generator = np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise DomainError(
            f"The seed must be a whole number from 0 up or a numpy Generator, not {seed!r:.40}."
        ) from None
    with LOCK, np.errstate(all="ignore"):
        movable = {name.name for name, extent in law.ranges.items() if not extent.integer}
        source = Source(generator, _checked(law, size, values), size, movable)
        drawn = dict(_draws(law, source)) if size else dict.fromkeys(law.variables, np.empty(0))
        for x, ceiling in law.density.ceilings.items() if size else ():
            drawn[x.name] = np.minimum(drawn[x.name], source.evaluate(translate(ceiling)))
    columns = {axis.name: drawn[axis.name].astype(np.int64 if axis.integer else float) for axis in law.axes}
    return columns if len(columns) > 1 else columns[law.variables[0]]


def _checked(law: Law, size: int, values: Mapping[str, Any]) -> dict[str, np.ndarray]:
    domain = Domain(law.ranges, law.density.conditions)
    for name in values:
        if name not in domain.names:
            raise DomainError(f"{name} is not a parameter or known symbol. {suggestion(name, domain.names)}")
    if missing := [name for name in domain.names if name not in values]:
        raise DomainError(f"Sampling also needs a value of {' and of '.join(missing)}.")
    arrays = {name: as_array(name, values[name]) for name in domain.names}
    for name, array in arrays.items():
        if array.shape not in ((), (size,)):
            raise DomainError(f"{name} has the shape {array.shape}. Give one number, or one for each of {size} draws.")
    domain.check(arrays)
    parts = law.positive_parts(law.logpdf)
    for index in np.flatnonzero(np.any(estimate(parts, arrays) < 0, axis=0))[:1]:
        raise DomainError(f"The density is not defined{_place(arrays, index)}. Narrow the model's ranges.")
    return arrays


def _place(values: Values, index: int) -> str:
    text = point_text({name: column[index] if column.ndim else column for name, column in values.items()})
    return f" at {text}" if text else ""


def _draws(law: Law, source: Source) -> Values:
    pivot, steps = law.pivot(law.variables), []
    for _, step in pivot.steps if pivot else ():
        if not is_drawable(step):
            break
        steps.append(step)
    # What a partial pivot leaves does not know where an inequality empties an inner variable's range.
    if pivot and steps and (len(steps) == len(law.axes) or not law.constraints):
        marginal = law.write(pivot.marginals[len(steps)])
        with suppress(NoKernelError):
            if source.size > MOST_IN_ARB and len(law.axes) == 1 and not any(v.ndim for v in source.values.values()):
                _in_turn(
                    law,
                    replace(source, size=PILOT, patience=max(1, MOST_IN_ARB * PILOT / source.size)),
                    steps,
                    marginal,
                )
            return _in_turn(law, source, steps, marginal)
    return _in_turn(law, source, [], law.logpdf)


def _in_turn(law: Law, source: Source, steps: Sequence[Step], marginal: Node) -> Values:
    """`steps` draw the last variables, innermost first, and `marginal` is the log density of those before them."""
    outer = law.axes[: len(law.axes) - len(steps)]
    if not outer and np.any(abs(source.evaluate(marginal, ONE)) > 1e-8):
        raise NoKernelError
    inverted = _normalized(Region(outer, marginal, regular=True) if steps else law.whole) if outer else []
    ways: list[Node | Step] = [*inverted, *reversed(steps)]
    for measure, way in zip(law.whole.measures, ways, strict=True):
        x = _inverted(way, source) if isinstance(way, Node) else draw(source, way, law.write)
        source = replace(source, values={**source.values, measure.data.variable: _inside(measure, x, source.values)})
    return source.values


def _normalized(region: Region) -> list[Node]:
    """Each variable's conditional distribution. The first keeps the stated constant, which its table then tests."""
    first, *others = region.measures
    constant = total([term for term in terms_of(region.logmass) if term is not logmass(first)])
    shifts = [constant, *(-logmass(measure) for measure in others)]
    return [
        make("measure", (measure.args[0] + shift, *measure.args[1:]), measure.data)
        for measure, shift in zip(region.measures, shifts, strict=True)
    ]


def _inverted(measure: Node, source: Source) -> np.ndarray:
    try:
        return invert(measure, source.values, source.generator.random(source.size), source.movable)
    except InversionError as failure:
        start = f"{measure.data.variable} cannot be drawn{_place(source.values, failure.index)}"
        if failure.mass > 1.001:
            raise ModelError(f"{start}: its mass there is {failure.mass:.6g}. Narrow the model's ranges.") from None
        largest = "a 64-bit integer" if measure.data.integer else "a float"
        raise ConvergenceError(
            f"{start}: its distribution function could not be had to 1e-7, and a mass of {failure.mass:.9g} was found. "
            f"Check that it is a density there, with no tail beyond {largest} and no peak too narrow to find."
        ) from None


def _inside(measure: Node, x: np.ndarray, values: Values) -> np.ndarray:
    """The draws, with those that rounding has put on or past an edge of the support moved just inside it."""
    name, (_, inside, low, high) = measure.data.variable, measure.args[:4]
    for index in np.flatnonzero(~(abs(x) < (2.0**63 if measure.data.integer else np.inf)))[:1]:
        largest = "a 64-bit integer" if measure.data.integer else "a float"
        raise ConvergenceError(
            f"A draw of {name}{_place(values, index)} is too large for {largest}. Choose a lighter tail or other units."
        )
    if measure.data.integer:
        return x
    ends = estimate([low, high], {key: values[key] for key in low.symbols | high.symbols})
    stated, x = x, np.clip(x, np.nextafter(ends[0], np.inf), np.nextafter(ends[1], -np.inf))
    for index in np.flatnonzero(abs(x - stated) > 1e-8 * (abs(x) + abs(x).mean()) + 1e-300)[:1]:
        raise ConvergenceError(f"A draw of {name}{_place(values, index)} fell outside its range. Narrow the ranges.")
    if inside is ONE:
        return x
    pending, given = np.arange(len(x)), {key: np.broadcast_to(column, x.shape) for key, column in values.items()}
    for ulps in (0, *(side * 4**power for power in range(9) for side in (1, -1))):
        trial = x[pending] + ulps * np.spacing(x[pending])
        good = estimate([inside], {key: column[pending] for key, column in given.items()} | {name: trial})[0] > 0
        x[pending[good]], pending = trial[good], pending[~good]
        if not len(pending):
            return x
    raise ConvergenceError(
        f"A draw of {name}{_place(values, pending[0])} fell outside the support. Give it as a range."
    )
