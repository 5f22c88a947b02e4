"""Axes to draw on."""

from typing import Any

from lawley.errors import LawleyError


def axes(ax: Any = None) -> Any:
    """The given matplotlib Axes, or those of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise LawleyError("Plots need matplotlib. Install it with: pip install 'lawley[plot]'") from None
    return pyplot.subplots(figsize=(6.4, 4.2), layout="constrained")[1]


def literal(text: str) -> str:
    """A user's name, kept from being read as TeX."""
    return text.replace("$", r"\$")
