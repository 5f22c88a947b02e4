"""Linear algebra on one thread.

The matrices here are thin. On a busy machine, waking BLAS's other threads for one takes ten times as long as the work.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from lawley.precision import LOCK


@cache
def _pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is process-wide, so it is set and restored under the lock. It may also decorate a function."""
    with LOCK, _pools().limit(limits=1, user_api="blas"):
        yield
