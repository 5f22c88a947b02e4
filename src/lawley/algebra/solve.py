"""Small systems of equations, solved exactly or not at all.

Each step replaces a system by alternatives that between them keep all its solutions: one for each factor, each root
of a quadratic, each value of a sign. Steps may add false solutions, so every candidate is put back in the equations.
Symbols other than the unknowns are generic: a coefficient that holds only them is taken not to vanish.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from math import gcd, lcm, prod

from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError

Solution = dict[str, Element]
BUDGET = 3_000_000
MOST_STEPS = 400
DEEPEST = 8


def solve(
    field: Field,
    equations: Sequence[Element],
    names: Sequence[str],
    *,
    presume: Callable[[Element], None] | None = None,
) -> list[Solution]:
    """All the real values of the names at which every element is zero.

    Those proved to lie outside the names' bounds are dropped; others may still lie outside for some values of the
    remaining symbols. The field's log is log|u| and its roots are of |u|, and the equations are read that way.
    Raises NoClosedFormError unless the list is known to be complete and finite. `presume` is shown each
    element whose sign is needed and not known, and may tell the field what to assume.

    >>> field = Field()
    >>> x = field.symbol("x")
    >>> sorted(int(found["x"].rational) for found in solve(field, [x**2 - x - 6], ["x"]))
    [-2, 3]
    """
    with field.budget(BUDGET):
        found = _Solver(field, names, presume).system(list(equations), list(names))
        distinct = {tuple(candidate[name].key for name in names): candidate for candidate in found}
        return [
            {name: candidate[name] for name in names}
            for candidate in distinct.values()
            if _satisfies(field, equations, candidate)
        ]


def never_zero(field: Field, element: Element) -> bool:
    """A proof of sign ignores isolated zeros, such as that of x^2 + y^2; this does not."""
    if not element:
        return False
    for factor, power in element.factorize()[1]:
        atom = field.atom_of(factor)
        if power < 0 or (atom and atom.kind in ("sign", "gamma")):
            continue
        if atom and atom.kind == "root" and not never_zero(field, atom.args[0]):
            return False
        unsigned = [index for index in factor.generators if not field.signs.of(field.generator(index))]
        if not field.signs.of_factor(factor) or (0,) * len(unsigned) not in field.collect(factor.numerator, unsigned):
            return False
        if any(field.atoms[index].data in field.signs.attained for index in factor.generators):
            return False
    return True


def _is_false(field: Field, residual: Element) -> bool:
    """Whether it is certainly not zero, for generic values of its symbols. Other atoms may hide an identity."""
    plain = all(field.atoms[index].kind in ("symbol", "pi") for index in residual.generators)
    return bool(residual) and (plain or bool(field.signs.of(residual)) or _is_false_surd(field, residual))


def _is_false_surd(field: Field, residual: Element) -> bool:
    """a + b sqrt(c) is not zero if a^2 - b^2 c is not."""
    for index in reversed(residual.generators):
        if field.atoms[index].kind == "root" and field.atoms[index].data == 2:
            parts = _by_power(field, residual, index)
            if 1 in parts:
                return _is_false(field, parts.get(0, field.zero) ** 2 - parts[1] ** 2 * field.atoms[index].args[0])
    return False


def _sign(field: Field, element: Element) -> int:
    """A proved sign, or 0. For a + b sqrt(c) it is that of the larger part."""
    if known := field.signs.of(element):
        return known
    for index in reversed(element.generators):
        if field.atoms[index].kind == "root" and field.atoms[index].data == 2:
            parts = _by_power(field, element, index)
            a, b = parts.get(0, field.zero), parts.get(1, field.zero)
            larger = _sign(field, a**2 - b**2 * field.atoms[index].args[0]) if b else 0
            below = field.signs.of(Element(field, field.one.numerator, element.denominator))
            return below * _sign(field, a if larger > 0 else b) if larger else 0
    return 0


def _is_outside(field: Field, values: Solution) -> bool:
    for name, value in values.items():
        for side, end in zip((1, -1), field.signs.ends(name), strict=True):
            if end is not None:
                gap = (value - Substitution(field, values)(end)) * side
                if _sign(field, gap) < 0 or not (gap or name in field.signs.attained):
                    return True
    return False


def _satisfies(field: Field, equations: Sequence[Element], values: Solution) -> bool:
    if _is_outside(field, values):
        return False
    put = Substitution(field, values)
    if not all(put(field.factors[factor]) for equation in equations for factor in equation.denominator):
        return False
    residuals = [put(equation) for equation in equations]
    if any(_is_false(field, residual) for residual in residuals):
        return False
    if any(residuals):
        raise NoClosedFormError
    return True


def _by_power(field: Field, element: Element, index: int) -> dict[int, Element]:
    """The numerator's coefficients in one generator."""
    return {power: Element(field, part, {}) for (power,), part in field.collect(element.numerator, [index]).items()}


def rationalized(element: Element) -> Element:
    """With square roots taken out of its denominator, by conjugates."""
    field = element.ring
    for number in element.denominator:
        factor = field.factors[number]
        for index in reversed(factor.generators):
            if field.atoms[index].kind == "root" and field.atoms[index].data == 2:
                conjugate = 2 * _by_power(field, factor, index).get(0, field.zero) - factor
                others = {other: power for other, power in element.denominator.items() if other != number}
                reciprocal = conjugate / (factor * conjugate)
                return rationalized(
                    Element(field, element.numerator, others) * reciprocal ** element.denominator[number]
                )
    return element


def _reduced_top(field: Field, polynomial: Element, zero: Element, name: str) -> Element:
    """Without its leading term, if the coefficient of that is known to be zero."""
    own = field.coefficients(polynomial, name)
    if own and (own[-1] / zero).rational is not None:
        return polynomial - own[-1] * field.symbol(name) ** (len(own) - 1)
    return polynomial


class _Solver:
    def __init__(self, field: Field, names: Sequence[str], presume: Callable[[Element], None] | None) -> None:
        self.field, self._unknowns, self._presume, self._steps = field, names, presume, 0

    def _needed_sign(self, value: Element) -> int:
        if self._presume and value and not self.field.signs.of(value):
            self._presume(value)
        return _sign(self.field, value)

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise NoClosedFormError

    def _factors(self, equation: Element, names: Sequence[str]) -> list[Element]:
        """Those that can vanish."""
        field, factors = self.field, equation.factorize()[1]
        return [f for f, power in factors if power > 0 and field.holding(f, *names) and not never_zero(field, f)]

    def system(self, equations: list[Element], names: list[str]) -> list[Solution]:
        self._step()
        field, equations = self.field, [equation for equation in equations if equation]
        if any(_is_false(field, equation) for equation in equations if not field.holding(equation, *names)):
            return []
        # An undecided equation without unknowns is left to the final check.
        choices = [self._factors(equation, names) for equation in equations if field.holding(equation, *names)]
        if not choices and not names:
            return [{}]
        if not all(choices):
            return []
        order = sorted(range(len(choices)), key=lambda k: sum(self._cost(factor, names) for factor in choices[k]))
        moving = [equation for equation in equations if field.holding(equation, *names)]
        for k in order:
            with suppress(NoClosedFormError):
                others = moving[:k] + moving[k + 1 :]
                return [found for factor in choices[k] for found in self._eliminate(factor, others, names)]
        raise NoClosedFormError

    def _cost(self, factor: Element, names: Sequence[str]) -> int:
        return 100 * len(self.field.holding(factor, *names)) + factor.size

    def _eliminate(self, factor: Element, others: list[Element], names: list[str]) -> list[Solution]:
        field = self.field

        def difficulty(name: str) -> tuple[int, int]:
            generators = field.holding(factor, name)
            return len(generators), max(_by_power(field, factor, generators[-1]))

        for name in sorted((name for name in names if field.holding(factor, name)), key=difficulty):
            with suppress(NoClosedFormError):
                if (remainder := self._remainder(factor, others, name)) is not None:
                    lower, kept = remainder
                    parts = self._factors(lower, names)
                    return [found for part in parts for found in self._eliminate(part, [factor, *kept], names)]
                rest, found = [other for other in names if other != name], []
                divisors: list[Element] = []
                for value in list(self._roots(factor, name, divisors, 0)):
                    if not field.holding(value, *rest) and self._is_excluded(name, value, rest):
                        continue
                    put = Substitution(field, {name: value})
                    for values in self.system([put(Element(field, e.numerator, {})) for e in others], rest):
                        back = Substitution(field, values)
                        if all(back(field.factors[below]) for below in value.denominator):
                            found.append(values | {name: back(value)})
                for divisor in divisors:  # the solutions that dividing by it would lose
                    if self._factors(divisor, rest):
                        left = _reduced_top(field, factor, divisor, name)
                        found += self.system([divisor, left, *others], names)
                return found
        raise NoClosedFormError

    def _remainder(self, factor: Element, others: list[Element], name: str) -> tuple[Element, list[Element]] | None:
        """A step of Euclid's algorithm on two polynomials in the name, which spares a root. Also what is left over."""
        field, own = self.field, self.field.coefficients(factor, name)
        for place, other in enumerate(others if own and len(own) > 2 else []):
            part = prod(self._factors(other, self._unknowns), start=field.one)
            if own and len(field.coefficients(part, name) or ()) >= len(own):
                self._step()
                while len(theirs := field.coefficients(part, name) or []) >= len(own):
                    part = part * own[-1] - factor * theirs[-1] * field.symbol(name) ** (len(theirs) - len(own))
                if part:
                    return part, others[:place] + others[place + 1 :]
        return None

    def _is_excluded(self, name: str, value: Element, rest: Sequence[str]) -> bool:
        ends = [end for end in self.field.signs.ends(name) if end is not None]
        return not any(self.field.holding(end, *rest) for end in ends) and _is_outside(self.field, {name: value})

    def _roots(self, equation: Element, name: str, divisors: list[Element], depth: int) -> Iterator[Element]:
        """The candidates for one name. What must not vanish for them to be all is added to `divisors`."""
        self._step()
        if depth > DEEPEST or not equation:
            raise NoClosedFormError
        field = self.field
        if not field.holding(Element(field, equation.numerator, {}), name):
            divisors.append(equation)
        for factor in self._factors(equation, [name]):
            generators = field.holding(factor, name)
            if len(generators) == 1 and field.atoms[generators[0]].kind == "symbol":
                yield from self._zeros(factor, generators[0], divisors)
            elif all(field.atoms[index].kind in ("sin", "cos") for index in generators):
                yield from self._angles(factor, name, divisors)
            else:
                for simpler in self._simplified(factor, generators, name, divisors):
                    yield from self._roots(simpler, name, divisors, depth + 1)

    def _angles(self, factor: Element, name: str, divisors: list[Element]) -> Iterator[Element]:
        """Of a polynomial in the sine and cosine of an unknown within [-pi, pi], by the tangent of half of it."""
        field, angle, pi = self.field, self.field.symbol(name), self.field.call("pi")
        low, high = field.signs.ends(name)
        if low is None or high is None or any(gap and _sign(field, gap) <= 0 for gap in (low + pi, pi - high)):
            raise NoClosedFormError
        if not (at_pi := Substitution(field, {name: pi})(factor)):
            raise NoClosedFormError
        divisors.append(at_pi)
        tangent = f"{name}#tangent"
        rational = Substitution(field, {name: 2 * field.call("atan", field.symbol(tangent))})(factor)
        if any(field.atoms[index].args[0].key != angle.key for index in field.holding(factor, name)):
            raise NoClosedFormError
        for value in self._roots(rational, tangent, divisors, 1):
            root = 2 * field.call("atan", value)
            for fact in (1 + value**2, pi + root, pi - root):  # true, but beyond the proofs of sign
                field.signs.assume(fact)
            yield root

    def _zeros(self, polynomial: Element, index: int, divisors: list[Element]) -> list[Element]:
        """Of a polynomial that is at most quadratic in some power of a generator."""
        field, parts = self.field, _by_power(self.field, polynomial, index)
        stride = gcd(*parts)
        if max(parts) > 2 * stride:
            raise NoClosedFormError
        c, b, a = (parts.get(stride * power, field.zero) for power in range(3))
        divisors.append(a or b)
        powers = [(root - b) / (2 * a) for root in self._real_roots(b**2 - 4 * a * c, 2, divisors)] if a else [-c / b]
        return [root for power in powers for root in self._real_roots(power, stride, divisors)]

    def _real_roots(self, value: Element, degree: int, divisors: list[Element]) -> list[Element]:
        if degree == 1 or not value:
            return [value]
        field = self.field
        # Whole powers come out with their signs, since both signs of an even root are returned.
        whole = prod((factor ** (power // degree) for factor, power in value.factorize()[1]), start=field.one)
        rest = value / whole**degree
        sign = self._needed_sign(rest)
        root = whole * field.call("pow", rest, Fraction(1, degree))
        if degree % 2:
            return [root * (sign or field.call("sign", rest))]
        if sign < 0:
            divisors.append(value)  # it may still touch zero
            return []
        return [root, -root]  # where the sign is not known, the final check fails

    def _simplified(self, factor: Element, generators: list[int], name: str, divisors: list[Element]) -> list[Element]:
        """Equations with one layer of functions taken off."""
        field, atoms = self.field, [self.field.atoms[index] for index in generators]
        for index, atom in zip(generators, atoms, strict=True):
            if atom.kind == "sign":
                parts = _by_power(field, factor, index)
                return [atom.args[0], *(parts.get(0, field.zero) + parts[1] * side for side in (1, -1))]
        if len(generators) == 1:
            return [
                e
                for value in self._zeros(factor, generators[0], divisors)
                for e in self._peel(generators[0], value, divisors)
            ]
        groups = {
            powers: Element(field, part, {}) for powers, part in field.collect(factor.numerator, generators).items()
        }
        if all(atom.kind == "log" for atom in atoms) and all(sum(powers) <= 1 for powers in groups):
            leading = groups[max(groups)]
            ratios = [(part / leading).rational for powers, part in groups.items() if any(powers)]
            if None in ratios:
                raise NoClosedFormError
            divisors.append(leading)
            return [field.call("exp", factor / leading * lcm(*(ratio.denominator for ratio in ratios if ratio))) - 1]
        for index, atom in reversed(list(zip(generators, atoms, strict=True))):
            parts = _by_power(field, factor, index)
            if atom.kind == "root" and len(parts) == 2 and 0 in parts:
                power = max(parts)
                return [atom.args[0] ** power * parts[power] ** atom.data - (-parts[0]) ** atom.data]
        if len(groups) == 2 and all(atom.kind in ("symbol", "exp", "root") for atom in atoms):
            powers, first = next(iter(groups.items()))
            divisors.append(first)
            for index, power in zip(generators, powers, strict=True):
                first = first * field.generator(index) ** power
            vanishing = [field.generator(index) for index in generators]
            return [field.call("log", first / (first - factor)), *vanishing]
        raise NoClosedFormError

    def _peel(self, index: int, value: Element, divisors: list[Element]) -> list[Element]:
        """What an atom's argument satisfies when the atom has this value."""
        field, atom = self.field, self.field.atoms[index]
        inner = atom.args[0]
        if atom.kind in ("exp", "root") and (self._needed_sign(value) < 0 or (atom.kind == "exp" and not value)):
            divisors += [value] if atom.kind == "root" else []
            return []
        match atom.kind:
            case "exp":
                return [inner - field.call("log", value)]
            case "root":
                return [inner - value**atom.data]
            case "log":
                sides = [known] if (known := field.signs.of(inner)) else [1, -1]
                return [inner - field.call("exp", value) * side for side in sides]
        raise NoClosedFormError
