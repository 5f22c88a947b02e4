"""Link functions, and the one chain rule by which they enter a table of cumulants."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import special

from lawley.program.derivative import Differentiator
from lawley.program.graph import ONE, ZERO, Node, call, substitute, symbol, total
from lawley.program.rewriting import rewrite


@dataclass(frozen=True)
class Link:
    """`inverse` gives the parameter from its predictor, with values in `image`. `complement` is 1 minus that."""

    forward: Callable[[Any], Any]
    inverse: Callable[[Node], Node]
    image: tuple[float, float] = (-np.inf, np.inf)
    complement: Callable[[Node], Node] | None = None


def _logistic(eta: Node) -> Node:
    return 1 / (1 + call("exp", -eta))


def _normal(eta: Node) -> Node:
    return call("erfc", -eta * call("sqrt", Fraction(1, 2))) / 2


LINKS = {
    "identity": Link(np.positive, lambda eta: eta),
    "log": Link(np.log, lambda eta: call("exp", eta), (0, np.inf)),
    "logit": Link(special.logit, _logistic, (0, 1), lambda eta: _logistic(-eta)),
    "probit": Link(special.ndtri, _normal, (0, 1), lambda eta: _normal(-eta)),
    "cloglog": Link(
        lambda p: np.log(-np.log1p(-p)),
        lambda eta: -call("expm1", -call("exp", eta)),
        (0, 1),
        lambda eta: call("exp", -call("exp", eta)),
    ),
    "inverse": Link(np.reciprocal, lambda eta: 1 / eta),
    "sqrt": Link(np.sqrt, lambda eta: eta * eta, (0, np.inf)),
}


def linked(nodes: Sequence[Node], links: Mapping[str, str]) -> list[Node]:
    """The nodes with each named symbol standing for its own linear predictor.

    A probability's complement is computed directly, since 1 - p has no digits left once p is near 1.
    """
    exact: dict[Node, Node] = {}
    inverses = {name: LINKS[link].inverse(symbol(name)) for name, link in links.items() if link != "identity"}
    for name, p in inverses.items():
        if (complement := LINKS[links[name]].complement) is not None:
            q = complement(symbol(name))
            exact |= {1 - p: q, p - 1: -q, call("log1p", -p): call("log", q)}
    result = substitute(nodes, inverses)
    return rewrite(result, exact.get) if exact else result


def chained(
    entry: Callable[[tuple[int, ...], tuple[int, ...]], Node],
    links: Mapping[str, str],
    index: Sequence[int],
    by: Sequence[int] = (),
) -> Node:
    """kappa_index^(by) in the predictors, from `entry`, which gives the same in the parameters.

    The derivative of c(eta) * entry is c' * entry + c * (dtheta/deta) * (entry with one more index).
    """
    names, differentiate = list(links), Differentiator()
    terms: dict[tuple[tuple[int, ...], ...], Node] = {((), ()): ONE}
    for side, r in [*((0, r) for r in index), *((1, r) for r in by)]:
        slope = differentiate(LINKS[links[names[r]]].inverse(symbol(names[r])), names[r])
        following: dict[tuple[tuple[int, ...], ...], Node] = defaultdict(lambda: ZERO)
        for key, factor in terms.items():
            longer = tuple(tuple(sorted((*part, r))) if place == side else part for place, part in enumerate(key))
            following[key] += differentiate(factor, names[r])
            following[longer] += factor * slope
        terms = {key: factor for key, factor in following.items() if factor}
    kept = [key for key in terms if len(key[0]) > 1]  # a score has mean zero
    entries = linked([entry(*key) for key in kept], links)
    return total([terms[key] * node for key, node in zip(kept, entries, strict=True)])
