"""The conditions of likelihood theory that are not about moments: a support that stands still or is met smoothly, a
log density that is smooth across its kinks, and parameters that are identified."""

from collections.abc import Collection
from fractions import Fraction
from itertools import combinations_with_replacement

import flint
import numpy as np

from lawley.errors import NonRegularError
from lawley.expectation.law import Law
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls, Tracked
from lawley.program.graph import NAN, Node, call, product, substitute, symbol, walk
from lawley.program.roots import UnsolvedError, roots, switches
from lawley.program.steps import Program
from lawley.program.symbolic import to_sympy
from lawley.quadrature.integrate import approximate, integrate

_NEAR, _NEARER = Fraction(1, 2**100), Fraction(1, 2**140)
_ORDINALS = ["", "first", "second", "third"]


def _names(law: Law, node: Node) -> str:
    return " and ".join(name for name in law.params if name in node.symbols)


def _beside(law: Law, nodes: list[Node], variable: str, point: Node) -> np.ndarray:
    """The nodes at each sample, near and nearer to the point on each side; NaN outside the support.

    The shape is (nodes, sides, distances, samples).
    """
    inside = list(law.constraints)
    for axis in law.axes:
        inside += [call("step", symbol(axis.name) - axis.low), call("step", axis.high - symbol(axis.name))]
    inside = [truth for truth in inside if not any(n.op == "inf" for n in walk([truth]))]
    masked = [call("where", product(inside), node, NAN) for node in nodes]
    moved = substitute(masked, {variable: point + symbol("#offset")})
    samples, owner = law.samples
    few = np.concatenate([np.flatnonzero(owner == index)[:2] for index in range(4)])
    offsets = np.array([[-_NEAR, -_NEARER], [_NEAR, _NEARER]], dtype=float)[..., None]
    with working_precision(800):
        return approximate(moved, {name: v[few] for name, v in samples.items()} | {"#offset": offsets}, Balls(50))[0]


def check_smooth(law: Law, order: int, *, ends: bool = True, among: Collection[int] | None = None) -> None:
    """Refuse unless derivatives up to `order` may be taken under the integral.

    Wherever the density is cut or kinked at a place that moves with the parameters, it must vanish there, or else its
    log must have `order` - 1 continuous derivatives. Whether what is left is integrable is for the moments to say.
    """
    for name, extent in law.density.params.items():
        if extent.integer:
            raise NonRegularError(f"{name} takes whole values only, so it has no score. Declare it under `known`.")
    for axis, measure in zip(law.axes, law.whole.measures, strict=True):
        moving = [part for part in measure.args[1:4] if _names(law, part)]
        if axis.integer:
            if moving and ends:
                raise NonRegularError(f"The support of {axis.name} depends on {_names(law, product(moving))}.")
            continue
        points = [end for end in (axis.low, axis.high) if _names(law, end)]
        for node in walk([law.kernel], lambda node: node.op == "measure"):
            if node.op == "floor" and axis.name in node.symbols and _names(law, node):
                raise NonRegularError(f"The density jumps at points that move with {_names(law, node)}.")
        for switch in switches([law.kernel, *law.constraints], axis.name):
            try:
                points += [root for root in roots(switch, axis.name) if _names(law, root)]
            except UnsolvedError:
                if _names(law, switch):
                    raise NonRegularError(
                        f"The density has a kink where {to_sympy([switch])[0]} = 0, which moves with "
                        f"{_names(law, switch)} and cannot be solved for {axis.name} to see how smooth it is."
                    ) from None
        for point in dict.fromkeys(points):
            if among is None or any(law.params[r] in point.symbols for r in among):
                _check_point(law, axis.name, point, order, ends)


def _check_point(law: Law, variable: str, point: Node, order: int, ends: bool) -> None:
    values = _beside(law, [law.kernel], variable, point)[0]
    inside = ~np.isnan(values).any(axis=1)
    place = f"{variable} = {to_sympy([point])[0]}, which moves with {_names(law, point)}"
    with np.errstate(all="ignore"):
        vanishes = (values[:, 1] < values[:, 0] - 1e-3) | (values[:, 1] == -np.inf)
    at_end = inside & ~inside[::-1]
    if ends and at_end.any() and not vanishes[at_end].any():
        raise NonRegularError(
            f"The support ends at {place}, and the density does not fall to zero there. The score then does not have "
            "mean zero, and the theory of information and likelihood ratios does not apply."
        )
    if not inside.all(axis=0).any():
        return
    for count in range(order):
        indices = list(combinations_with_replacement(law.params, count))
        values = _beside(law, [law.differentiate(law.kernel, index) for index in indices], variable, point)
        with np.errstate(all="ignore"):
            jumps = values[:, 1] - values[:, 0]
            steady = (abs(jumps[:, 1]) > 1e-12 * (1e-6 + abs(values[:, 0, 1]))) & (
                abs(jumps[:, 0] / jumps[:, 1] - 1) < 1e-6
            )
        if steady.any():
            index = indices[steady.any(axis=1).argmax()]
            which = _ORDINALS[count] if count < len(_ORDINALS) else f"{count}th"
            what = f"log density's {which} derivative in {', '.join(index)}" if count else "density"
            raise NonRegularError(
                f"The {what} jumps at {place}. This needs a log density with {order} derivatives in the parameters"
                f"{'; fixing the parameters that move the kink gives one' if count else ''}."
            )


def check_identified(law: Law) -> None:
    """Refuse if the scores are linearly dependent as functions of the variables: the information is then singular.

    Their differences between points of the support are compared, so no integral and no normalizing constant enters.
    """
    samples, owner = law.samples
    scores = [law.differentiate(law.kernel, name) for name in law.params]
    values, errors = approximate(scores, samples, Tracked(40))
    for point in np.unique(owner):
        rows = values[:, owner == point]
        rows = rows[:, 1:] - rows[:, :1]
        with np.errstate(all="ignore"):
            scales = np.linalg.norm(rows, axis=1, keepdims=True)
            noise = np.max(errors[:, owner == point] / scales)
        if noise < 1e-9 and rows.shape[1] >= len(scores) and np.linalg.svd(rows / scales, compute_uv=False)[-1] > 1e-6:
            return
    involved = _dependent(law, scores)
    if involved:
        what = (
            f"{involved[0]} does not affect it"
            if len(involved) == 1
            else f"{', '.join(involved)} affect it only together"
        )
        raise NonRegularError(
            f"The model is not identified, so its information is singular: of the density's parameters, {what}. "
            "Fix one, or reparametrize."
        )


def _dependent(law: Law, scores: list[Node]) -> list[str]:
    """The parameters of a linear relation among the scores that holds at every generic point, in high precision."""
    samples, owner = law.samples
    relation: list[str] = []
    with working_precision(400), np.errstate(all="ignore"):
        balls = Balls(200)
        program = Program(scores, [symbol(name) for name in samples])
        results = program.run(balls, [balls.exact(column) for column in samples.values()], integrate)
        values = np.array([np.broadcast_to(result, owner.shape) for result in results])
        for point in np.unique(owner):
            rows = values[:, owner == point]
            rows = rows[:, [all(entry.is_finite() for entry in column) for column in rows.T]]
            if not (relation := [law.params[index] for index in _relation(rows[:, 1:] - rows[:, :1])]):
                return []
    return relation


def _relation(rows: np.ndarray) -> list[int]:
    """The rows that enter a linear relation among them, by elimination that keeps track of the combinations."""
    count = rows.shape[1]
    basis: list[tuple[int, np.ndarray]] = []
    involved: set[int] = set()
    for index, row in enumerate(rows):
        vector = np.array([*row, *(flint.arb(int(index == other)) for other in range(len(rows)))])
        for place, other in basis:
            vector = vector - other * (vector[place] / other[place])
        present = [place for place, entry in enumerate(vector) if not entry.contains(0)]
        if present[0] >= count:
            involved |= {place - count for place in present}
            continue
        basis.append((max((p for p in present if p < count), key=lambda p: abs(float(vector[p]))), vector))
    return sorted(involved)
