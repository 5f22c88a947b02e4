"""The one lock around Arb's and mpmath's working precision, which both keep process-wide."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import flint
import mpmath

LOCK = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Compute with this many bits in Arb and mpmath, and restore both afterwards."""
    with LOCK:
        before = flint.ctx.prec, mpmath.mp.prec
        flint.ctx.prec = mpmath.mp.prec = bits
        try:
            yield
        finally:
            flint.ctx.prec, mpmath.mp.prec = before
