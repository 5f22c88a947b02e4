"""`verify`: compares a Formula with its independent recomputation at a few points."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from math import prod
from typing import Any, Protocol

from mpmath import mp

from lawley.density import Quantity, Ranges
from lawley.errors import ConvergenceError, DomainError
from lawley.precision import working_precision
from lawley.verify.arrays import Array, Entry
from lawley.verify.points import Region
from lawley.verify.quantities import Estimate, NoRouteError
from lawley.verify.reference import BITS, recompute
from lawley.verify.taylor import Number
from lawley.verify.verdict import Check, Counterexample, Verdict, describe

DIGITS = 9
_FLOAT_DIGITS = 16.0
_CANDIDATES = 40

Finding = tuple[Check, Counterexample | None]


class Checkable(Protocol):
    """What the check uses of a Formula."""

    @property
    def quantity(self) -> Quantity: ...
    @property
    def ranges(self) -> Ranges: ...
    @property
    def conditions(self) -> Any: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def closed_form(self) -> bool: ...
    @property
    def expr(self) -> Any: ...
    def __call__(self, values: Mapping[str, float], /) -> Any: ...


def verify(
    formula: Checkable, at: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None, *, points: int = 2
) -> Verdict:
    """Whether the formula agrees with a recomputation from the density, to nine digits of its natural size.

    Without `at`, it is checked at `points` generic points; a mapping that leaves symbols out is completed that many
    times. Each mapping of a sequence gives one point. Raises ConvergenceError if the recomputation cannot reach
    the digits, and DomainError if a point is outside the formula's ranges or conditions.
    """
    region = Region(formula.ranges, formula.conditions)
    findings: list[Finding] = []
    notes: list[str] = []
    for point, values in _evaluations(formula, region, at, points):
        try:
            with working_precision(BITS):
                found, remarks = _examine(formula, region, point, values)
        except NoRouteError as error:
            raise ConvergenceError(f"The formula cannot be verified: {error}. That says nothing against it.") from None
        except ConvergenceError as error:
            raise ConvergenceError(
                f"The formula could not be verified at {describe(point)}: {error}. That says nothing for or against "
                "it. Try another point with at=, or a model with fewer free symbols."
            ) from error
        findings += found
        notes += remarks
    failures = [failure for _, failure in findings if failure]
    checks = tuple(check for check, _ in findings)
    return Verdict(not failures, False, failures[0] if failures else None, checks, tuple(dict.fromkeys(notes)))


def _evaluations(formula: Checkable, region: Region, at: Any, count: int) -> Iterator[tuple[dict[str, float], Array]]:
    if isinstance(count, bool) or not isinstance(count, int) or count < 1:
        raise DomainError(f"points={count!r} is not a number of points. Give a whole number from 1 up.")
    if at is None or isinstance(at, Mapping):
        given = region.given(at or {})
        requests = [given] * (1 if region.is_complete(given) else count)
    elif isinstance(at, Sequence) and at and all(isinstance(values, Mapping) for values in at):
        requests = [region.given(values) for values in at]
    else:
        raise DomainError(f"at={at!r} names no point. Give a mapping such as {{'k': 2}}, or a list of them.")
    for turn, given in enumerate(requests):
        yield (
            (given, Array.nested(formula(given))) if region.is_complete(given) else _find(formula, region, given, turn)
        )


def _find(formula: Checkable, region: Region, given: dict[str, float], turn: int) -> tuple[dict[str, float], Array]:
    refusal = ""
    for point in islice(region.candidates(given, turn), _CANDIDATES):
        try:
            return point, Array.nested(formula(point))
        except DomainError as error:
            refusal = f" The last refusal was: {error}"
    raise DomainError(
        f"No point{f' with {describe(given)}' if given else ''} was found inside the formula's ranges and conditions "
        f"({formula.conditions}). Give one in full with at=.{refusal}"
    )


def _examine(
    formula: Checkable, region: Region, point: dict[str, float], values: Array
) -> tuple[list[Finding], tuple[str, ...]]:
    exact = region.exact(point)
    claims = {"the value": {position: mp.mpf(value) for position, value in values.items.items()}}
    shapes = {"the value": values.shape}
    if formula.closed_form:
        shown = recompute(Quantity("expression", (formula.expr,)), exact).array
        claims["the displayed expression"] = {position: entry.value for position, entry in shown.items.items()}
        shapes["the displayed expression"] = shown.shape
    estimate = recompute(formula.quantity, exact)
    for bits in (2 * BITS, 4 * BITS, None):
        findings = _compare(claims, shapes, tuple(formula.shape), estimate, point)
        if not any(failure for _, failure in findings):
            return findings, estimate.notes
        if bits is None:
            break
        # Rounding in the reference could cause a disagreement, though never an agreement.
        before, estimate = estimate, recompute(formula.quantity, exact, bits)
        pairs = zip(before.array.items.values(), estimate.array.items.values(), strict=True)
        if all(_digits(old.value, new) > DIGITS + 1 for old, new in pairs):
            return _compare(claims, shapes, tuple(formula.shape), estimate, point), estimate.notes
    raise ConvergenceError("the recomputed value changes with the precision")


def _compare(
    claims: Mapping[str, Mapping[tuple[int, ...], Number]],
    shapes: Mapping[str, tuple[int, ...]],
    declared: tuple[int, ...],
    estimate: Estimate,
    point: dict[str, float],
) -> list[Finding]:
    reference = estimate.array
    findings: list[Finding] = []
    for what, claim in claims.items():
        # SymPy has no vectors, so axes of length one say nothing.
        wrong = [shape for shape in (shapes[what], declared) if _squeezed(shape) != _squeezed(reference.shape)]
        if wrong:
            failure = Counterexample(f"the shape of {what}", point, wrong[0], reference.shape)
            findings.append((Check(what, point, 0.0, False), failure))
        else:
            rows = zip(claim, claim.values(), reference.items.values(), strict=True)
            findings.append(_judge(what, point, list(rows)))
    groups: dict[str, list[tuple[tuple[int, ...], Number, Entry]]] = {}
    for identity in estimate.identities:
        target = mp.mpf(identity.target)
        residuals = [(index, entry.value, Entry(target, entry.size)) for index, entry in identity.entries.items()]
        if identity.premise and not _judge(identity.what, point, residuals)[0].holds:
            raise ConvergenceError("a parameter moves a kink, and the derivatives have point masses there")
        groups.setdefault(identity.what, []).extend(residuals)
    return findings + [_judge(what, point, residuals) for what, residuals in groups.items() if residuals]


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1) if prod(shape) else (0,)


def _judge(what: str, point: dict[str, float], rows: Sequence[tuple[tuple[int, ...], Number, Entry]]) -> Finding:
    if not rows:
        return Check(f"the shape of {what}", point, _FLOAT_DIGITS, True), None
    index, claimed, reference = min(rows, key=lambda row: _digits(row[1], row[2]))
    digits = _digits(claimed, reference)
    failure = None if digits >= DIGITS else Counterexample(what, point, float(claimed), float(reference.value), index)
    return Check(what, point, digits, failure is None), failure


def _digits(claimed: Number, reference: Entry) -> float:
    if claimed == reference.value:
        return _FLOAT_DIGITS
    if not mp.isfinite(claimed) or not reference.size:
        return 0.0
    return max(0.0, min(_FLOAT_DIGITS, float(-mp.log10(abs(claimed - reference.value) / reference.size))))
