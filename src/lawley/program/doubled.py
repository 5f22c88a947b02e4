"""Double-double balls as an arithmetic that a program runs on."""

from collections.abc import Sequence
from typing import Any

from lawley.program.graph import Node

DOUBLED: Any = None


def can_double(nodes: Sequence[Node]) -> bool:
    return False
