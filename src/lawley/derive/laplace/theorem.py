"""Laplace's method. If h has one highest point x0 inside a region of d dimensions, and H = -h''(x0), then

    integral of g exp(n h) = g(x0) exp(n h(x0)) (2 pi/n)^(d/2) det(H)^(-1/2) (1 + c1/n + c2/n^2 + ...).

In one dimension, c1 = g''/(2 g H) + g' h'''/(2 g H^2) + h''''/(8 H^2) + 5 h'''^2/(24 H^3). Where g(x0) = 0, the first
term of the series that is not zero takes its place, with a higher power of 1/n.

H must be positive definite, h and g smooth at x0, and the integral finite for large n. That is proved for a concave
h, and otherwise checked at each value of the parameters that a result is given.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import takewhile
from numbers import Integral
from typing import Any

import sympy

from lawley.density import Quantity, Range
from lawley.derive.laplace import mode as modes
from lawley.derive.laplace.expansion import TooMuchWorkError
from lawley.derive.laplace.implicit import finding
from lawley.derive.laplace.landscape import divisors
from lawley.derive.laplace.problem import N, Problem, is_undefined, read
from lawley.derive.laplace.result import LaplaceExpansion
from lawley.derive.laplace.survey import Survey, Values
from lawley.derive.laplace.terms import Terms, expand, unknown_ranges
from lawley.errors import ModelError, NonRegularError, ParseError
from lawley.formula.display import Derivation, Text, plain
from lawley.formula.domain import Domain, unique
from lawley.formula.evaluator import Guard
from lawley.formula.formula import Formula
from lawley.precision import LOCK
from lawley.program.graph import ONE, ZERO, Node, call, substitute, symbol, total
from lawley.program.translate import translate

HIGHEST_ORDER = 20
DEEPEST_ZERO = 6  # how many terms of the series may vanish before the leading one
_SINGULAR = (
    "Laplace's method does not apply: h or g is infinite or 0/0 at the mode, and no Taylor series was found for it "
    "there. Cancel the zero, or change the variables."
)


def laplace(
    h: Any, support: Mapping[Any, Any], g: Any = "1", order: int = 2, params: Any = None, mode: Any = None
) -> LaplaceExpansion:
    """The expansion of the integral of g exp(n h) over the support, with `order` correction terms.

    >>> import lawley as lw
    >>> stirling = lw.laplace("a*log(x) - x", {"x": "(0, oo)"}, order=3, params={"a": "(0, oo)"})
    >>> stirling.mode, stirling.corrections
    ([a], (1/(12*a), 1/(288*a^2), -139/(51840*a^3)))

    `h` and `g` may be left undefined, as "h(x)" and "g(x)". `mode` is the mode in a closed form that would not be
    found otherwise, or a point near it; it is checked either way.
    """
    if isinstance(order, bool) or not isinstance(order, Integral) or not 0 <= order <= HIGHEST_ORDER:
        raise ParseError(f"`order` must be a whole number from 0 to {HIGHEST_ORDER}, not {order!r:.40}.")
    with LOCK:
        problem = read(h, support, g, params, mode)
        try:
            return _Derivation(problem, int(order)).result()
        except TooMuchWorkError:
            raise ParseError(
                f"Order {order} in {len(problem.names)} dimensions is past the limit on work. Ask for a lower order."
            ) from None


class _Derivation:
    def __init__(self, problem: Problem, order: int) -> None:
        self.problem, self.order = problem, order
        self.survey: Survey | None = None
        self.points: list[Values] = []
        self.mode = [translate(value) for value in problem.hint] or [symbol(name) for name in problem.mode_names]
        self.closed, self.proved = True, False
        if not is_undefined(problem.h):
            self.survey = Survey(problem)
            self.points = modes.references(self.survey)
            closed = modes.closed_form(self.survey, self.points)
            self.closed = closed is not None
            self.mode = closed or [finding(self.survey, place) for place in range(len(problem.names))]
        self._at_mode = dict(zip(problem.names, self.mode, strict=True))
        self.terms, self.skipped = self._terms()
        if self.survey and problem.used and self.closed and self.terms.exact:
            self.proved = modes.is_always_regular(self.survey, self.mode)

    def _vanishing(self, nodes: Sequence[Node]) -> list[bool]:
        known = [node for node in nodes if self.survey and node.symbols <= set(self.problem.used)]
        found = dict(zip(known, modes.vanishing(known, self.problem.used, self.points), strict=False))
        return [not node or found.get(node, False) for node in nodes]

    def _terms(self) -> tuple[Terms, int]:
        """The series, and the number s of its terms that vanish: a_s leads."""
        problem, skipped = self.problem, 0
        defined = [translate(function) for function in (problem.h, problem.g) if not is_undefined(function)]
        poles = [pole for function in defined for pole in divisors(function, problem.names)]
        singular = any(self._vanishing(substitute(poles, self._at_mode)))
        if singular and not (self.closed and len(self.mode) == 1):
            raise NonRegularError(_SINGULAR)
        while skipped <= DEEPEST_ZERO:
            terms = expand(problem, self.mode, self.order + skipped, closed=self.closed)
            if singular and not terms.exact:
                raise NonRegularError(_SINGULAR)
            zeros = len(list(takewhile(lambda a: self._vanishing([a])[0], terms.coefficients)))
            if zeros == skipped:
                return terms, skipped
            skipped = zeros
        raise NonRegularError(
            f"The first {DEEPEST_ZERO + 1} terms of Laplace's series all vanish, so it has no leading term. The "
            "integral may be zero by symmetry, or come from far from the mode."
        )

    def _guards(self) -> tuple[list[Guard], list[Guard]]:
        """What every result needs; and what the series needs besides, for a_s to be its leading term."""
        regular: list[Guard] = []
        leading: list[Guard] = []
        if self.survey and self.problem.used and not self.proved:
            message = "the mode lies on another branch there; narrow the ranges in `params`, or hold them fixed"
            astray = finding(self.survey, "astray", self.mode if self.closed else ())
            regular.append(Guard(astray, ONE, NonRegularError, message))
        if self.proved:  # the conditions overlook isolated points, such as a = 0 for a mode at a^2
            rules = substitute([translate(rule) for rule in self.problem.inequalities], self._at_mode)
            message = "the mode is on the boundary of the support there"
            regular += [Guard(1 - rule, ONE, NonRegularError, message) for rule in rules if rule.symbols]
        *earlier, first = self.terms.coefficients[: self.skipped + 1]
        for node, guards, reason in (
            (self.terms.determinant, regular, "the Hessian of h is singular there"),
            (first, leading, "the leading term vanishes there; put those values into h and g, and expand again"),
        ):
            if node.symbols:
                guards.append(Guard(1 - call("step", call("abs", node)), ONE, NonRegularError, reason))
        message = "g vanishes at the mode for other values of the parameters but not for these; narrow their ranges"
        leading += [Guard(a, first * Fraction(1, 2**40), NonRegularError, message) for a in earlier if a.symbols]
        return regular, leading

    def _runner_up(self, log_amplitude: Node, last_term: Node) -> list[Guard]:
        """A lower peak adds nothing to the series, but at a given n it may outweigh the corrections."""
        survey = self.survey
        if not survey or self.proved or (not self.problem.used and survey.peak(()).gap == float("inf")):
            return []
        share = finding(survey, "mass") - symbol(N.name) * finding(survey, "gap") - log_amplitude
        excess = call("step", share - call("log", call("abs", last_term) + Fraction(1, 1000)))
        message = "h has a second peak that still matters at this n; split the support, and add the expansions"
        return [Guard(excess, ONE, NonRegularError, message)]

    def _notes(self) -> list[str]:
        problem, notes = self.problem, []
        used = ", ".join(problem.used)
        if unknown := [function.name for function in (problem.h, problem.g) if is_undefined(function)]:
            notes += [
                f"{name} stands for its value at the mode, and subscripts for its derivatives." for name in unknown
            ]
            notes.append(f"Nothing is checked of {' or '.join(unknown)}: the method is assumed to apply.")
        if not self.closed:
            notes.append("No closed form was found for the mode. It is computed to the precision asked for.")
        if self.skipped:
            notes.append("g vanishes at the mode, so a later term of the series leads.")
        if self.survey and used and not self.proved:
            notes.append(f"These hold where h has one regular interior peak, which is checked at each {used} given.")
        elif self.survey and not used and (gap := self.survey.peak(()).gap) < float("inf"):
            notes.append(f"h has a second peak, lower by {gap:.3g}; its share falls like exp(-{gap:.3g}*n).")
        return notes

    def result(self) -> LaplaceExpansion:
        problem, terms, s, n = self.problem, self.terms, self.skipped, symbol(N.name)
        unknown = unknown_ranges(problem, self.order + s)
        taken = [*unknown, *(() if self.closed else map(sympy.Symbol, problem.mode_names))]
        if clash := [name for name in taken if name in problem.params or name in problem.support]:
            raise ModelError(
                f"{clash[0]} is a name that the result needs, so it cannot also be declared. Rename yours."
            )
        # The guards cover the conditions too, so those that are hard to read can be left out.
        conditions = [rule for rule in terms.conditions if not self.survey or (rule.lhs - rule.rhs).is_polynomial()]
        domain = Domain(problem.params | unknown | {N: Range(sympy.S.Zero)}, unique(conditions))
        d, first, corrections = len(problem.names), terms.coefficients[s], terms.ratios(s)
        powers = [c / n**k for k, c in enumerate(corrections, 1)]
        factor, two_pi = total([ONE, *powers]), 2 * call("pi")
        normal = call("sqrt", two_pi) ** d * terms.width / n ** (Fraction(d, 2) + s)
        leading = first * normal * call("exp", n * terms.height)
        log_spread = call("log", terms.width) - s * call("log", n)
        log_rest = n * terms.height + Fraction(d, 2) * (call("log", two_pi) - call("log", n)) + log_spread

        regular, series = self._guards()
        alone = self._runner_up(call("log", call("abs", first)) + log_spread, powers[-1] if powers else ZERO)
        notes = self._notes()
        steps = (
            f"The integrand is g*exp(n*h), with h = {plain(problem.h)} and g = {plain(problem.g)}.",
            "Expand h and g about the mode, and take each term's mean under the normal law with precision -n*h''.",
            *notes,
        )

        def formula(name: str, latex: str, node: Node, more: Sequence[Guard] = (), **options: Any) -> Formula:
            return Formula(
                Quantity("laplace", (name,)),
                domain,
                (),
                (node,),
                guards=(*regular, *series, *more),
                regular=tuple(part for part in (first, terms.determinant) if part.symbols),
                derivation=Derivation(Text(name, latex), steps=steps),
                **options,
            )

        record = Derivation(Text("mode", r"\mathrm{mode}"), steps=(steps[0], *notes), labels=(tuple(problem.names),))
        mode = Formula(
            Quantity("laplace", ("mode",)), domain, (d,), tuple(self.mode), guards=(*regular,), derivation=record
        )
        absolute = ((ONE, ONE),)  # nine digits of the integral are nine decimals of its log
        return LaplaceExpansion(
            mode=mode,
            leading=formula("leading", "L", leading),
            corrections=tuple(formula(f"c{k}", f"c_{{{k}}}", c) for k, c in enumerate(corrections, 1)),
            approximation=formula("approximation", "I", leading * factor, alone),
            log_leading=formula("log_leading", r"\log L", log_rest + call("log", first), scales=absolute),
            log_approximation=formula(
                "log_approximation", r"\log I", log_rest + call("log", first * factor), alone, scales=absolute
            ),
            problem=problem,
            notes=tuple(notes),
        )
