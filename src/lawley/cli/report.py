"""Derive, evaluate and verify each section's items, keeping every refusal in the place of what was refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lawley.cli.geometry import GEOMETRY
from lawley.cli.output import for_terminal
from lawley.cli.rendering import Point, exact_point, value_at
from lawley.cli.sections import SECTIONS, Item
from lawley.derive.assembly import interest_of, parameters
from lawley.errors import DomainError, LawleyError
from lawley.formula.domain import as_array, suggestion
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.verify.verdict import Verdict


@dataclass
class Finding:
    """An item's result, its value at the point, and the verdict on it. Each is None if it was not asked for."""

    item: Item
    result: Formula | bool | str | LawleyError
    value: np.ndarray | LawleyError | None = None
    verdict: Verdict | LawleyError | None = None
    steps: str | None = None


@dataclass(frozen=True)
class Report:
    model: Model
    interest: Sequence[str]
    at: Mapping[str, str]
    findings: list[Finding]


def reason(error: LawleyError) -> str:
    return for_terminal(str(error))


def build(model: Model, interest: Sequence[str], at: Mapping[str, str], *, verify: bool, steps: bool) -> Report:
    """Refuses bad names and values, a model with nothing but a score, and a point at which nothing has a value."""
    parameters(model)
    interest = [list(model.params)[place] for place in interest_of(model, interest)[0]] if interest else []
    point = _checked_point(model, at)
    findings = [_derived(item) for section in SECTIONS for item in section(model, interest)]
    # Any log density has a gradient, so the score alone is not an answer.
    _refuse_if_all([finding.result for finding in findings if finding.item.key != "score"])
    findings += [_derived(item) for section in GEOMETRY for item in section(model, interest)]
    formulas = [(finding, finding.result) for finding in findings if isinstance(finding.result, Formula)]
    if point:
        for finding, formula in formulas:
            finding.value = _value(model, formula, point)
        _refuse_if_all([finding.value for finding in findings if finding.value is not None])
    for finding, formula in formulas:
        if verify and not finding.item.excerpt:
            finding.verdict = _verdict(formula, {} if isinstance(finding.value, LawleyError) else point)
        if steps and not finding.item.excerpt:
            finding.steps = str(formula.steps())
    return Report(model, interest, at, findings)


def _checked_point(model: Model, at: Mapping[str, str]) -> Point:
    domain = model.logpdf.domain
    for name in at:
        if name not in domain.names:
            raise DomainError(f"{name}, given with --at, is not in the model. {suggestion(name, domain.names)}")
    point = exact_point(at)
    domain.check({name: as_array(name, value) for name, value in point.items()})
    return point


def _refuse_if_all(outcomes: Sequence[object]) -> None:
    errors = [outcome for outcome in outcomes if isinstance(outcome, LawleyError)]
    if errors and len(errors) == len(outcomes):
        raise errors[0]


def _derived(item: Item) -> Finding:
    try:
        return Finding(item, item.derive())
    except LawleyError as error:
        return Finding(item, error)


def _value(model: Model, formula: Formula, point: Point) -> np.ndarray | LawleyError | None:
    observed = set(model.support) & set(formula.domain.names)
    if observed and observed.isdisjoint(point):  # a function of the observation, and none was given
        return None
    try:
        return value_at(formula, point)
    except LawleyError as error:
        return error


def _verdict(formula: Formula, point: Point) -> Verdict | LawleyError:
    try:
        return formula.verify({name: float(value) for name, value in point.items() if name in formula.domain.names})
    except LawleyError as error:
        return error
