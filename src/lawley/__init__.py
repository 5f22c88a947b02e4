"""From a density to its information, bias and Bartlett coefficient.

>>> import lawley as lw
>>> lw.bartlett(lw.Model.load("normal"), "v").expr
11/6
"""

from importlib import import_module
from typing import Any

# Names are imported on first use, so that `lawley --help` does not wait for SymPy.
_HOMES = {
    "LawleyError": "errors",
    "ParseError": "errors",
    "ModelError": "errors",
    "NonRegularError": "errors",
    "DomainError": "errors",
    "DataError": "errors",
    "ConvergenceError": "errors",
    "Model": "model.model",
    "Formula": "formula.formula",
    "Verdict": "verify.verdict",
    "expect": "derive.expect",
    "score": "derive.score",
    "observed_information": "derive.score",
    "cumulant": "derive.cumulant",
    "information": "derive.information",
    "information_blocks": "derive.information",
    "InformationBlocks": "derive.information",
    "bartlett": "derive.bartlett",
    "bias": "derive.bias",
    "orthogonalize": "derive.orthogonal",
    "curved_family": "derive.curved",
    "curvature": "derive.curvature",
    "laplace": "derive.laplace",
    "adjusted_profile": "derive.profile",
    "invariance": "derive.invariance",
    "fit": "inference.fit",
    "Fit": "inference.fit",
    "simulate": "inference.simulation",
    "generate": "generators.source",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lawley' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"lawley.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
