"""A report as text, as JSON and as LaTeX."""

from collections.abc import Iterator
from dataclasses import asdict
from textwrap import fill, indent
from typing import Any

import sympy

from lawley.cli import rendering
from lawley.cli.geometry import Table
from lawley.cli.report import Finding, Report, reason
from lawley.errors import LawleyError
from lawley.formula.display import WIDTH, latex, plain
from lawley.formula.formula import Formula
from lawley.inference.printout import latex_text
from lawley.model.model import Model


def _remark(result: bool | str | LawleyError) -> str:
    if isinstance(result, LawleyError):
        return f"Not derived. {reason(result)}"
    return result if isinstance(result, str) else "yes" if result else "no"


def _verdict(finding: Finding) -> str:
    if isinstance(finding.verdict, LawleyError):
        return f"Not verified. {reason(finding.verdict)}"
    return f"Independent check: {finding.verdict!r}"


def _wrapped(text: str) -> str:
    return fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def _text_lines(finding: Finding, point: str) -> Iterator[str]:
    formula = finding.result
    if not isinstance(formula, Formula):
        yield _wrapped(_remark(formula)) if isinstance(formula, LawleyError) else _remark(formula)
        return
    text = finding.steps or rendering.formula_text(formula)
    is_grid = text.startswith(f"{formula.derivation.name.plain} = [")
    yield text if is_grid or not finding.item.excerpt else "Its entries are printed above."
    if isinstance(finding.value, LawleyError):
        yield f"at {point}:\n" + indent(_wrapped(f"No value. {reason(finding.value)}"), "  ")
    elif finding.value is not None:
        yield f"at {point}:\n" + indent(rendering.value_text(formula, finding.value), "  ")
    if finding.verdict is not None:
        yield _verdict(finding)


def as_text(report: Report) -> str:
    point = rendering.point_text(report.at)
    parts = [f"{each.item.title}\n" + indent("\n".join(_text_lines(each, point)), "  ") for each in report.findings]
    return "\n\n".join([repr(report.model), *parts])


def _refusal_json(error: LawleyError) -> dict[str, str]:
    return {"error": type(error).__name__, "message": reason(error)}


def _finding_json(finding: Finding) -> dict[str, Any]:
    entry: dict[str, Any] = {"quantity": finding.item.key, "interest": list(finding.item.interest)}
    if isinstance(finding.result, LawleyError):
        return entry | {"refusal": _refusal_json(finding.result)}
    if not isinstance(finding.result, Formula):
        return entry | {"value": finding.result}
    entry |= rendering.formula_json(finding.result)
    if isinstance(finding.value, LawleyError):
        entry |= {"value": None, "refusal": _refusal_json(finding.value)}
    elif finding.value is not None:
        entry["value"] = finding.value
    if isinstance(finding.verdict, LawleyError):
        entry["verdict"] = {"holds": None, "refusal": _refusal_json(finding.verdict)}
    elif finding.verdict is not None:
        entry["verdict"] = asdict(finding.verdict)
    return entry | ({"steps": finding.steps.splitlines()} if finding.steps else {})


def _constraints(model: Model) -> list[sympy.Basic]:
    return [rule for rule in sympy.And.make_args(model.density.constraint) if rule is not sympy.true]


def as_json(report: Report) -> dict[str, Any]:
    model = report.model
    tables = {"support": model.support, "params": model.params, "known": model.known}
    return {
        "model": {
            "name": model.name,
            "description": model.description,
            "logpdf": plain(model.density.logpdf),
            **{key: {name: str(extent) for name, extent in table.items()} for key, table in tables.items()},
            "constraints": [plain(rule) for rule in _constraints(model)],
        },
        "interest": list(report.interest),
        "at": dict(report.at),
        "quantities": [_finding_json(finding) for finding in report.findings],
    }


def _model_latex(model: Model) -> Iterator[str]:
    density, ranges = model.density, []
    for symbol, extent in (density.variables | density.params | density.known).items():
        low, high = latex(extent.low), latex(extent.high)
        interval = f"{'[' if extent.low_closed else '('}{low}, {high}{']' if extent.high_closed else ')'}"
        ranges.append(rf"{latex(symbol)} \in " + (rf"\{{{low}, \dots, {high}\}}" if extent.integer else interval))
    yield _paragraph(": ".join(part for part in (model.name or "Model", model.description) if part))
    yield _displayed(rf"\ell = {latex(density.logpdf)}")
    yield _displayed(r",\quad ".join([*ranges, *map(latex, _constraints(model))]))


def _paragraph(title: str) -> str:
    return rf"\paragraph{{{latex_text(title)}}}"


def _displayed(mathematics: str) -> str:
    return rf"\[ {mathematics} \]"


def _latex_lines(finding: Finding, point: str) -> Iterator[str]:
    formula = finding.result
    yield _paragraph(finding.item.title)
    if not isinstance(formula, Formula):
        yield _displayed(formula.latex) if isinstance(formula, Table) else latex_text(_remark(formula))
        return
    if finding.steps:
        yield from (latex_text(step) + r"\par" for step in formula.derivation.steps)
    yield _displayed(rendering.formula_latex(formula))
    if isinstance(finding.value, LawleyError):
        yield f"No value at ${point}$. {latex_text(reason(finding.value))}"
    elif finding.value is not None:
        yield _displayed(rf"{rendering.value_latex(formula, finding.value)} \quad \text{{at }} {point}")
    if finding.verdict is not None:
        yield latex_text(_verdict(finding).splitlines()[0])


def as_latex(report: Report) -> str:
    """A fragment for a document that loads amsmath."""
    values = rendering.exact_point(report.at)
    point = r",\ ".join(f"{latex(sympy.Symbol(name))} = {latex(value)}" for name, value in values.items())
    parts = [_model_latex(report.model), *(_latex_lines(finding, point) for finding in report.findings)]
    return "\n\n".join(map("\n".join, parts))
