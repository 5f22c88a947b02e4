"""Sparse tensors of any scalars that add and multiply: field elements, program nodes or numbers.

A tensor is a mapping from index tuples to its entries that are not zero. Given a `Span` of indices, the same
functions work on the dense arrays of `algebra.dense`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any

from lawley.algebra.dense import Dense, Span, scaled_inv
from lawley.algebra.ring import Element

Tensor = dict[tuple[int, ...], Any]
Matrix = list[list[Any]]


class SingularError(Exception):
    """A matrix has no inverse."""


def summed(terms: Iterable[Any]) -> Any:
    terms = [term for term in terms if term]
    if len(terms) < 2:
        return terms[0] if terms else 0
    if all(isinstance(term, Element) for term in terms):
        return terms[0].ring.sum(terms)
    return summed(terms[: len(terms) // 2]) + summed(terms[len(terms) // 2 :])


def tabulate(entry: Callable[..., Any], indices: Sequence[int], rank: int) -> Any:
    if isinstance(indices, Span):
        return Dense.of(entry, rank)
    return {index: value for index in product(indices, repeat=rank) if (value := entry(*index))}


def raise_index(tensor: Tensor | Dense, metric: Any, axis: int, symmetric: Sequence[int] = ()) -> Any:
    """Contract one axis with a matrix. Entries that differ only in the order of the `symmetric` axes are shared."""
    if isinstance(tensor, Dense):
        return tensor.raised(metric, axis)
    rows = defaultdict(list)
    for (row, column), value in metric.items():
        rows[row].append((column, value))
    factors = defaultdict(list)
    for index, value in sorted(tensor.items()):
        for column, weight in rows[index[axis]]:
            factors[*index[:axis], column, *index[axis + 1 :]].append((value, weight))
    result: Tensor = {}
    for index in sorted(factors):
        twin = list(index)
        for place, value in zip(symmetric, sorted(index[place] for place in symmetric), strict=True):
            twin[place] = value
        if tuple(twin) not in result:
            result[tuple(twin)] = summed(value * weight for value, weight in factors[index])
        result[index] = result[tuple(twin)]
    return {index: value for index, value in result.items() if value}


def inner(tensor: Tensor | Dense, entry: Callable[..., Any]) -> Any:
    """The sum over all indices of the tensor times entry(*index). Entries that are one object are multiplied once."""
    if isinstance(tensor, Dense):
        return tensor.inner(entry)
    groups: dict[int, tuple[Any, list]] = {}
    for index, value in tensor.items():
        groups.setdefault(id(value), (value, []))[1].append(entry(*index))
    return summed(value * weight for value, weights in groups.values() if (weight := summed(weights)))


def invert(matrix: Matrix) -> Matrix:
    """By Gauss-Jordan elimination, which leaves a block-diagonal matrix's zeros alone."""
    size = len(matrix)
    rows = [[*row, *(int(i == j) for j in range(size))] for i, row in enumerate(matrix)]
    for column in range(size):
        usable = [index for index in range(column, size) if rows[index][column]]
        if not usable:
            raise SingularError
        rows[column], rows[usable[0]] = rows[usable[0]], rows[column]
        reciprocal = 1 / rows[column][column]
        pivot = rows[column] = [
            entry * reciprocal if entry and j > column else 0 for j, entry in enumerate(rows[column])
        ]
        for index, row in enumerate(rows):
            if index != column and row[column]:
                rows[index] = [a - row[column] * b if b else a for a, b in zip(row, pivot, strict=True)]
    return [row[size:] for row in rows]


def scaled_inverse(entry: Callable[[int, int], Any], indices: Sequence[int]) -> tuple[Any, Any]:
    """A symmetric matrix's inverse as a tensor and a common divisor: up to size 3, the adjugate and determinant.

    Keeping the divisor apart keeps an expression small and an element's trial divisions few.
    """
    if isinstance(indices, Span):
        return Dense(scaled_inv(Dense.of(entry, 2).array)), 1
    matrix, size = [[entry(i, j) for j in indices] for i in indices], len(indices)
    if size > 3 or not any(matrix[i][j] for i in range(size) for j in range(i)):
        inverse, divisor = invert(matrix), 1
    else:
        if size == 2:
            inverse = [[matrix[1][1], -matrix[0][1]], [-matrix[0][1], matrix[0][0]]]
        else:
            inverse = [
                [
                    matrix[i - 2][j - 2] * matrix[i - 1][j - 1] - matrix[i - 2][j - 1] * matrix[i - 1][j - 2]
                    for j in range(3)
                ]
                for i in range(3)
            ]
        divisor = summed(a * b for a, b in zip(matrix[0], inverse[0], strict=True))
        if not divisor:
            raise SingularError
    places = {index: place for place, index in enumerate(indices)}
    return tabulate(lambda i, j: inverse[min(places[i], places[j])][max(places[i], places[j])], indices, 2), divisor


def multiply(a: Matrix, b: Matrix) -> Matrix:
    columns = list(zip(*b, strict=True))
    return [[summed(x * y for x, y in zip(row, column, strict=True) if x and y) for column in columns] for row in a]
