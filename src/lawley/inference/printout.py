"""A table with a heading and notes, as text for a terminal and as HTML for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from textwrap import fill

WIDTH = 100
_LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "{}$&#_%"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)


def figure(value: float | None, digits: int = 5) -> str:
    """
    >>> figure(108.083333), figure(0.5), figure(None)
    ('108.08', '0.50000', '-')
    """
    return "-" if value is None or value != value else f"{value + 0.0:#.{digits}g}".rstrip(".")


def latex_text(text: str) -> str:
    """Text that LaTeX prints and does not obey."""
    return text.translate(_LATEX)


def probability(value: float) -> str:
    return "< 1e-300" if value < 1e-300 else figure(value, 3)


@dataclass(frozen=True, repr=False)
class Printout:
    """The first row is the header. The first column is set to the left, and the others to the right."""

    heading: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        table = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in self.rows
        ]
        parts = [self.heading, table, [fill(note, WIDTH, break_on_hyphens=False) for note in self.notes]]
        return "\n\n".join("\n".join(part) for part in parts if part)

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def _repr_html_(self) -> str:
        def line(cells: Sequence[str], tag: str) -> str:
            sides = ["left", *["right"] * (len(cells) - 1)]
            parts = (f'<{tag} style="text-align: {a}">{escape(b)}</{tag}>' for a, b in zip(sides, cells, strict=True))
            return f"<tr>{''.join(parts)}</tr>"

        table = line(self.rows[0], "th") + "".join(line(row, "td") for row in self.rows[1:]) if self.rows else ""
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        heading = "<br>".join(map(escape, self.heading))
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p><table>{table}</table>{notes}</div>'


class Printed:
    """A result that shows itself as its summary."""

    def summary(self) -> Printout:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
