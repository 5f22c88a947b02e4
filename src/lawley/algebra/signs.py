"""Proofs that an element has one sign, from the symbols' ranges and from facts such as the support.

A sign is claimed only where it is proved; 0 means not known. Isolated zeros are ignored.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lawley.algebra.ring import Element

if TYPE_CHECKING:
    from lawley.algebra.field import Field

Bounds = tuple[Element | None, Element | None]
LARGEST_TRIED = 200
HIGHEST_TRIED = 48


class Signs:
    def __init__(self, field: Field) -> None:
        self._field = field
        self._bounds: dict[int, Bounds] = {}
        self._proved: dict[tuple, int] = {}
        self._facts: dict[tuple, int] = {}
        self.attained: set[str] = set()  # symbols that may sit on an end of their range

    def bound(self, name: str, low: Element | None, high: Element | None) -> None:
        """Declare a symbol's range. An end that is not a polynomial in earlier atoms becomes a fact instead."""
        symbol = self._field.symbol(name)
        index = symbol.generators[0]

        def usable(end: Element | None) -> Element | None:
            plain = end is not None and not end.denominator and all(other < index for other in end.generators)
            return end if plain else None

        self._bounds[index] = usable(low), usable(high)
        if low is not None and usable(low) is None:
            self.assume(symbol - low)
        if high is not None and usable(high) is None:
            self.assume(high - symbol)

    def ends(self, name: str) -> Bounds:
        """A symbol's declared ends, those that are not facts."""
        return self._bounds.get(self._field.symbol(name).generators[0], (None, None))

    def assume(self, positive: Element) -> None:
        """Take an element to be positive. That settles a factor's sign if it is the only one not known."""
        if not positive:
            return
        content, factors = positive.factorize()
        sign, unknown = 1 if content > 0 else -1, []
        for factor, power in factors:
            if power % 2 and not self.of_factor(factor):
                unknown.append(factor)
            elif power % 2:
                sign *= self.of_factor(factor)
        if len(unknown) == 1:
            self._facts[unknown[0].key] = sign
            self._proved = {key: known for key, known in self._proved.items() if known}

    @contextmanager
    def assuming(self, positive: Iterable[Element]) -> Iterator[None]:
        """Take elements to be positive for a while."""
        before = dict(self._facts), dict(self._proved)
        try:
            for element in positive:
                self.assume(element)
            yield
        finally:
            self._facts, self._proved = before

    def of(self, element: Element) -> int:
        if not element:
            return 0
        content, factors = element.factorize()
        sign = 1 if content > 0 else -1
        for factor, power in factors:
            sign *= self.of_factor(factor) if power % 2 else 1
        return sign

    def of_factor(self, factor: Element) -> int:
        key = factor.key
        if key in self._facts:
            return self._facts[key]
        if key not in self._proved:
            self._proved[key] = self._prove(factor)
        return self._proved[key]

    def _atom_bounds(self, index: int) -> Bounds:
        field, atom = self._field, self._field.atoms[index]
        fact = self._facts.get(field.generator(index).key, 0)
        low, high = self._bounds.get(index, (None, None))
        if low is not None or high is not None:
            return (field.zero, None) if fact > 0 and low is not None and self.of(low) < 0 else (low, high)
        if atom.kind in ("pi", "euler", "erf", "sin", "cos", "step", "delta"):
            ends = {"pi": (3, 4), "euler": (0, 1), "step": (0, 1), "delta": (0, 1)}.get(atom.kind, (-1, 1))
            return field.number(ends[0]), field.number(ends[1])
        if atom.kind == "exp":
            direction = self.of(atom.args[0])
            return (field.one if direction > 0 else field.zero), (field.one if direction < 0 else None)
        if atom.kind == "log" and self.of(atom.args[0]):
            fact = fact or self.of(atom.args[0] * self.of(atom.args[0]) - 1)
        elif atom.kind == "polygamma" and atom.args[0] and self.of(atom.args[1]) > 0:
            fact = 1 if (atom.args[0].rational or 0) % 2 else -1
        elif atom.kind in ("root", "gamma", "besselk", "uppergamma", "lowergamma", "besseli"):
            fact = fact or int(atom.kind == "root" or all(not arg or self.of(arg) > 0 for arg in atom.args))
        return (field.zero if fact > 0 else None), (field.zero if fact < 0 else None)

    def _prove(self, factor: Element) -> int:
        """Map each atom's range on to the positive numbers; then see whether all coefficients share a sign."""
        field = self._field
        if len(factor.numerator) > LARGEST_TRIED or factor.numerator.total_degree() > HIGHEST_TRIED:
            return 0
        pending, done = set(factor.generators), set()
        bounds: dict[int, Bounds] = {}
        while pending:
            index = pending.pop()
            bounds[index] = self._atom_bounds(index)
            done.add(index)
            pending |= {other for end in bounds[index] if end for other in end.generators} - done
        polynomial = factor.numerator
        for index in sorted(bounds, reverse=True):
            low, high = (None if end is None else end.numerator for end in bounds[index])
            t = field.generator(index).numerator
            if low is not None and high is None and low.is_zero():
                continue
            groups = field.collect(polynomial, [index])
            if low is None and high is None:
                if any(power % 2 for (power,) in groups):
                    return 0
                continue
            top, below = max(groups)[0], t + 1 if low is not None and high is not None else field.one.numerator
            above = high - t if low is None else low + t if high is None else low + high * t
            polynomial = field.zero.numerator
            for (power,), part in groups.items():
                part = field.times(part, field.raised(above, power) if power else field.one.numerator)
                polynomial += field.times(part, field.raised(below, top - power)) if power < top else part
            if polynomial.is_zero():
                return 0
        signs = {coefficient > 0 for coefficient in polynomial.coeffs()}
        return 0 if len(signs) != 1 else 1 if signs.pop() else -1
