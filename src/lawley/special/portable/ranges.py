"""Tests on float64 values that generated float64 code calls."""

from lawley.special.portable.primitives import Real, Truth, fabs, where

LEAST = 7.9e-31  # within 2^MODERATE_BITS of 1, as `program.screen.watched` assumes
GREATEST = 1.2e30


def moderate(x: Real) -> Truth:
    return (fabs(x) > LEAST) & (fabs(x) < GREATEST)


def moderate_or_zero(x: Real) -> Truth:
    return ((fabs(x) > LEAST) & (fabs(x) < GREATEST)) | (x == 0.0)


def greater(a: Real, b: Real) -> Real:
    return where(a > b, a, b)
