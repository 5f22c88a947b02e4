"""What a generated Python function calls: it broadcasts, checks, and tries each precision in turn."""

import math
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from lawley.generators.runtime.multiple import mp, multiple_precision

BLOCK = 8192
PRECISIONS = (256, 1024, 4096)
MP_LOCK = threading.Lock()


def rebound(scope: dict[str, Any], replacements: dict[str, Any]) -> dict[str, Any]:
    """A copy of the module whose functions see the replacements in place of the runtime's names."""
    copy = dict(scope)
    for name, value in scope.items():
        if isinstance(value, FunctionType) and value.__globals__ is scope:
            copy[name] = FunctionType(value.__code__, copy)
    copy.update({"_" + name: value for name, value in replacements.items()})
    return copy


class Quantity:
    """One generated function. `inside`, `rounded` (which may be None) and `certified` are its programs."""

    def __init__(self, label: str, domain: str, shape: tuple[int, ...], numerical: bool, *parts: Any) -> None:
        self.label, self.domain, self.shape, self.numerical = label, domain, shape, numerical
        self.inside, self.rounded, self.certified, self.in_math, self.in_mpmath = parts
        self.quick: tuple[Callable[..., Any], ...] = ()

    def __call__(self, *arguments: Any) -> Any:
        if self.rounded and all([isinstance(x, (float, int)) for x in arguments]):  # noqa: C419
            values = self.at_one_point(*map(float, arguments))
            if values and not math.isnan(values[0]):
                return np.array(values).reshape(self.shape) if self.shape else float(values[0])
        if any(np.iscomplexobj(x) for x in arguments):
            raise ValueError(f"{self.label} takes real numbers.")
        arrays = np.broadcast_arrays(0.0, *(np.asarray(x, dtype=float) for x in arguments))
        with np.errstate(all="ignore"):
            out = self.at_points(np.array(arrays[1:]).reshape(len(arguments), arrays[0].size))
        out = out.T.reshape(arrays[0].shape + self.shape)
        return out if out.ndim else float(out)

    def at_one_point(self, *point: float) -> Any:
        """In Python's own floats, which are much quicker than NumPy's."""
        if not self.quick:
            primitives = {"where": lambda test, then, otherwise: then if test else otherwise, "greater": max}
            scope = rebound(self.inside.__globals__, primitives | self.in_math)
            self.quick = scope[self.inside.__name__], scope[self.rounded.__name__]
        try:
            return self.quick[0](*point) and self.quick[1](*point)
        except (ArithmeticError, ValueError):
            return None

    def at_points(self, points: np.ndarray) -> np.ndarray:
        outside = np.flatnonzero(~np.broadcast_to(self.inside(*points), points.shape[1:]))
        if len(outside):
            raise ValueError(
                f"{self.label} is not defined at {points[:, outside[0]].tolist()}: it needs {self.domain}."
            )
        out = np.full((math.prod(self.shape), points.shape[1]), np.nan)
        stages = [self.rounded, lambda *x: self.certified(*x, 0), lambda *x: self.certified(*x, 1)]
        for stage in stages[2:] if self.numerical else filter(None, stages):
            left = np.flatnonzero(np.isnan(out[0]))
            size = 1 if self.numerical else BLOCK
            for start in range(0, len(left), size):
                index = left[start : start + size] if len(left) > 1 and size > 1 else left[start]
                for target, value in zip(out, stage(*points[:, index]), strict=True):
                    target[index] = value
        for place in np.flatnonzero(np.isnan(out[0])):
            out[:, place] = self.in_more_digits(points[:, place].tolist())
        return out

    def in_more_digits(self, point: list[float]) -> list[float]:
        with MP_LOCK:
            for bits in PRECISIONS[:2] if self.numerical else PRECISIONS:
                mp.prec = bits
                scope = rebound(self.inside.__globals__, multiple_precision(self.in_mpmath))
                values = scope[self.certified.__name__](*point, 1)
                if any(mp.isfinite(x) and math.isinf(x) for x in values):
                    raise OverflowError(f"{self.label} is too large for a float at {point}.")
                if not mp.isnan(values[0]):
                    return [float(x) for x in values]
        raise ArithmeticError(
            f"{self.label} has no value at {point}: it is undefined there, or its digits did not settle."
        )
