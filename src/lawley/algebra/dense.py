"""Dense tensors of floats, for theorems written with `algebra.tensors` when there are too many indices to loop over.

A theorem that is given a `Span` of indices has its entry functions called once, with labels in place of indices. They
return a `Network`, which is contracted only when no label is left free, in the cheapest order. So a tensor may stay a
sum over rows, and never be formed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np


class Span(tuple):
    """The indices 0, 1, ..., to be taken all at once."""


class Label:
    """An index. One that occurs in a product and is not free is summed over."""


Factor = tuple[np.ndarray, Sequence[Label]]
Term = tuple[float, Sequence[Factor]]


@dataclass(frozen=True)
class Network:
    """A sum of products of labelled arrays. `terms` makes them as they are needed, which bounds the memory."""

    free: frozenset[Label]
    terms: Callable[[], Iterable[Term]]

    @classmethod
    def of(cls, array: np.ndarray, labels: Sequence[Label]) -> Network:
        return cls(frozenset(labels), lambda: [(1.0, [(array, labels)])])

    def __add__(self, other: Network) -> Network:
        return Network(self.free | other.free, lambda: chain(self.terms(), other.terms()))

    def __sub__(self, other: Network) -> Network:
        return self + other * -1

    def __mul__(self, other: Any) -> Network:
        if not isinstance(other, Network):
            return Network(self.free, lambda: ((float(other) * weight, factors) for weight, factors in self.terms()))
        return Network(
            self.free | other.free,
            lambda: ((a * b, [*left, *right]) for a, left in self.terms() for b, right in other.terms()),
        )

    def over(self, labels: Sequence[Label]) -> Any:
        """Summed over some labels: a number if none is left, and an array as soon as that is small."""
        left = [label for label in self.free if label not in labels]
        if len(left) > 1:
            return Network(frozenset(left), self.terms)
        return Network.of(self.array(left), left) if left else float(self.array([]))

    def array(self, axes: Sequence[Label]) -> np.ndarray:
        result: Any = 0.0
        for weight, factors in self.terms():
            numbers: dict[Label, int] = {}
            operands: list[Any] = []
            for array, labels in factors:
                operands += [array, [numbers.setdefault(label, len(numbers)) for label in labels]]
            order: Any = ("greedy", 10**7) if len(factors) > 2 else False
            result = result + weight * np.einsum(*operands, [numbers[axis] for axis in axes], optimize=order)
        return np.asarray(result)


@dataclass(frozen=True)
class Dense:
    """A tensor that has every entry."""

    array: np.ndarray

    @classmethod
    def of(cls, entry: Callable[..., Network], rank: int) -> Dense:
        labels = [Label() for _ in range(rank)]
        return cls(entry(*labels).array(labels))

    def __contains__(self, index: tuple[int, ...]) -> bool:
        return True

    def __getitem__(self, index: tuple[int, ...]) -> float:
        return float(self.array[index])

    def raised(self, metric: Dense, axis: int) -> Dense:
        return Dense(np.moveaxis(np.tensordot(self.array, metric.array, (axis, 0)), -1, axis))

    def inner(self, entry: Callable[..., Network]) -> Any:
        labels = [Label() for _ in range(self.array.ndim)]
        return (entry(*labels) * Network.of(self.array, labels)).over(labels)


def scaled_inv(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a definite matrix whose rows may differ in size by any factor."""
    scale = np.sqrt(abs(matrix.diagonal()))
    return np.linalg.inv(matrix / scale / scale[:, None]) / scale / scale[:, None]
