"""Laplace's method: the integral of g exp(n h), in powers of 1/n."""

from lawley.derive.laplace.result import LaplaceExpansion
from lawley.derive.laplace.theorem import laplace

__all__ = ["LaplaceExpansion", "laplace"]
