"""Laplace's series from the derivatives of h and g at the mode, in any scalars that add, multiply and divide.

Put x = x0 + u/sqrt(n), and let h_m and g_m be the terms of degree m of the Taylor series. With H = -h''(x0),

    integral of g exp(n h) ~ exp(n h(x0)) (2 pi/n)^(d/2) det(H)^(-1/2) (a_0 + a_1/n + a_2/n^2 + ...),

    a_k = sum over m of E[g_m(u) P_(2k-m)(u)],    j P_j = sum over m of m h_(m+2) P_(j-m),    P_0 = 1,

where u is normal with covariance inverse(H), and P_j is the coefficient of n^(-j/2) in exp(h_3/sqrt(n) + h_4/n + ...).

A polynomial p is kept as x -> E[p(x + u)]. Its mean is then its constant term, and multiplying by u_i is applying
x_i + sum_j cov_ij d/dx_j. A term whose degree the remaining factors cannot bring down to 0 is never formed, so that
a_1 costs d^4 operations and not d^6, and less where the derivatives are sparse.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import factorial, inf, prod
from typing import Any

from lawley.algebra.ring import Element
from lawley.algebra.tensors import SingularError, summed
from lawley.program.graph import Node

Index = tuple[int, ...]  # a sorted tuple of variables: (0, 0, 1) is x x y, or the derivative in them
Polynomial = dict[Index, Any]
Rows = list[dict[int, Any]]


class TooMuchWorkError(Exception):
    """The series needs more products than were allowed."""


def covariance(h: Mapping[Index, Any], dimension: int) -> tuple[Rows, list[Any]]:
    """The rows of inverse(H), and the pivots: their product is det(H), and all are positive at a regular peak."""
    rows: Rows = [{} for _ in range(dimension)]
    for index, value in h.items():
        if len(index) == 2 and value:
            rows[index[0]][index[1]] = rows[index[1]][index[0]] = -value
    pivots = []
    for k, row in enumerate(rows):  # the sweep operator, which ends at -inverse(H)
        if not row.get(k):
            raise SingularError
        pivots.append(row.pop(k))
        reciprocal = 1 / pivots[-1]
        scaled = {i: value * reciprocal for i, value in row.items() if value}
        for i, factor in scaled.items():
            for j in scaled:
                if j >= i:
                    rows[i][j] = rows[j][i] = rows[i].get(j, 0) - factor * row[j]
            rows[i][k] = factor
        rows[k] = scaled | {k: -reciprocal}
    return [{j: -value for j, value in row.items() if value} for row in rows], pivots


def series(h: Mapping[Index, Any], g: Mapping[Index, Any], spread: Rows, last: int, work: float = inf) -> list[Any]:
    """a_0 to a_last, from h's derivatives to order 2 last + 2, g's to order 2 last, and the rows of inverse(H).

    Derivatives that are left out are zero. For h = log(x) - x, whose series is Stirling's:

    >>> from fractions import Fraction
    >>> h = {(0,) * m: Fraction((-1) ** (m + 1) * factorial(m - 1)) for m in range(2, 7)}
    >>> print(*series(h, {(): Fraction(1)}, covariance(h, 1)[0], 2))
    1 1/12 1/288
    """
    normal = _Normal(spread, work)
    main, *others = _blocks(h, g, len(spread))
    a = _series(main, g, normal, last)
    for block in others:  # the integral is a product, and so is its series
        b = _series(block, {(): normal.one}, normal, last)
        a = [sum(a[j] * b[k - j] for j in range(k + 1)) for k in range(last + 1)]
    return a


def _blocks(h: Mapping[Index, Any], g: Mapping[Index, Any], dimension: int) -> list[Polynomial]:
    """h's derivatives, by groups of variables that do not interact. Only the first group holds any of g's."""
    in_g = (dimension, *{i for index, value in g.items() if value for i in index})
    group = list(range(dimension + 1))
    for index in (in_g, *(index for index, value in h.items() if value)):
        if len(joined := {group[i] for i in index}) > 1:
            group = [max(joined) if label in joined else label for label in group]
    blocks: dict[int, Polynomial] = defaultdict(dict, {dimension: {}})
    for index, value in h.items():
        if len(index) > 2 and value:
            blocks[group[index[0]]][index] = value
    return list(blocks.values())


def _series(h: Mapping[Index, Any], g: Mapping[Index, Any], normal: _Normal, last: int) -> list[Any]:
    h_terms, g_terms = _taylor(h), _taylor(g)
    lowest = min(g_terms, default=2 * last)
    powers: list[Polynomial] = [{(): normal.one}]
    for j in range(1, 2 * last - lowest + 1):
        degree = 3 * (2 * last - lowest - j) + lowest
        factors = [({i: value * m for i, value in h_terms[m + 2].items()}, powers[j - m]) for m in range(1, j + 1)]
        powers.append({index: value / j for index, value in normal.products(factors, degree).items()})
    means = (
        normal.products([(g_terms[m], powers[2 * k - m]) for m in range(lowest, 2 * k + 1)], 0) for k in range(last + 1)
    )
    return [mean.get((), normal.one * 0) for mean in means]


def _taylor(derivatives: Mapping[Index, Any]) -> defaultdict[int, Polynomial]:
    terms: defaultdict[int, Polynomial] = defaultdict(dict)
    for index, value in derivatives.items():
        if value:
            terms[len(index)][index] = value / prod(map(factorial, Counter(index).values()))
    return terms


def _collected(terms: Mapping[Index, list[Any]]) -> Polynomial:
    sums = ((index, summed(row) if isinstance(row[0], Element | Node) else sum(row)) for index, row in terms.items())
    return {index: value for index, value in sums if value}


class _Normal:
    """Products of polynomials in a normal vector u."""

    def __init__(self, spread: Rows, work: float) -> None:
        self._spread, self._work = spread, work
        self.one = spread[0][0] / spread[0][0]  # of the scalars' own type

    def products(self, pairs: list[tuple[Polynomial, Polynomial]], degree: int) -> Polynomial:
        """The sum of the products to that degree. The first of each pair is plain and homogeneous."""
        terms: dict[Index, list[Any]] = defaultdict(list)
        for plain, smoothed in pairs:
            self._product(plain, smoothed, degree, terms)
        return _collected(terms)

    def _product(self, plain: Polynomial, smoothed: Polynomial, degree: int, terms: dict[Index, list[Any]]) -> None:
        if not (plain and smoothed):
            return
        if () in plain:
            self._charge(len(smoothed))
            for index, value in smoothed.items():
                if len(index) <= degree:
                    terms[index].append(value * plain[()])
            return
        by_first: dict[int, Polynomial] = defaultdict(dict)
        for index, value in plain.items():
            by_first[index[0]][index[1:]] = value
        for i, rest in by_first.items():
            self._product(rest, self._times_variable(smoothed, i, degree + len(next(iter(rest)))), degree, terms)

    def _times_variable(self, smoothed: Polynomial, i: int, degree: int) -> Polynomial:
        terms: dict[Index, list[Any]] = defaultdict(list)
        row = self._spread[i]
        for index, value in smoothed.items():
            if len(index) < degree:
                terms[tuple(sorted((*index, i)))].append(value)
            if len(index) <= degree + 1:
                for j in dict.fromkeys(index):
                    if j in row:
                        place, power = index.index(j), index.count(j)
                        term = value * row[j]
                        terms[index[:place] + index[place + 1 :]].append(term * power if power > 1 else term)
        self._charge(len(smoothed) + sum(map(len, terms.values())))
        return _collected(terms)

    def _charge(self, work: int) -> None:
        self._work -= work
        if self._work < 0:
            raise TooMuchWorkError
