"""The sections of `lawley derive` that only some models have. One that does not apply is left out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import lawley as lw
from lawley.cli.sections import Item, Names
from lawley.derive.report import Row, plain_rows, typeset_rows
from lawley.errors import LawleyError
from lawley.model.model import Model


class Table(str):
    """Labelled rows as text, which can also be typeset."""

    latex: str


def _item(key: str, title: str, rows: Sequence[Row], interest: Names = ()) -> Item:
    table = Table(plain_rows(rows))
    table.latex = typeset_rows(rows)
    return Item(key, title, lambda: table, interest)


def orthogonal(model: Model, interest: Names) -> Iterator[Item]:
    if not 0 < len(interest) < len(model.params):
        return
    key, title = "orthogonal_parameters", f"Nuisance parameters orthogonal to {', '.join(interest)}"
    try:
        if not lw.information_blocks(model, interest).orthogonal:
            yield _item(key, title, lw.orthogonalize(model, interest).rows()[1:], interest)
    except LawleyError:
        if len(interest) > 1:  # that there are none is itself an answer
            yield Item(key, title, lambda: repr(lw.orthogonalize(model, interest)), interest)


def profiles(model: Model, interest: Names) -> Iterator[Item]:
    """Cox and Reid's needs all that the modified profile does, so a refusal of the first ends both."""
    psi = ", ".join(interest)
    with suppress(LawleyError):
        modified = lw.adjusted_profile(model, interest, "modified")
        rows = [row for row in modified.rows() if row[0] not in ("j", "D")]
        yield _item("modified_profile", f"Modified profile log likelihood of {psi}, for a sample", rows, interest)
        cox_reid = lw.adjusted_profile(model, interest, "cox-reid")
        rows = [row for row in cox_reid.rows() if row[0] not in ("where", "fit", "j")]
        yield _item("cox_reid_profile", f"Cox-Reid profile log likelihood of {psi}, in the same sums", rows, interest)


def family(model: Model, interest: Names) -> Iterator[Item]:
    with suppress(LawleyError):
        yield _item("exponential_family", "Exponential family", lw.curved_family(model).rows())


def curvature(model: Model, interest: Names) -> Iterator[Item]:
    if len(model.params) == 1:
        yield Item("curvature", "Efron's squared curvature", lambda: lw.curvature(model))


def invariance(model: Model, interest: Names) -> Iterator[Item]:
    with suppress(LawleyError):
        rows = [row for row in lw.invariance(model).rows() if row[0] != "reference"]
        yield _item("invariance", "Invariance", rows)


GEOMETRY: list[Callable[[Model, Names], Iterator[Item]]] = [orthogonal, profiles, family, curvature, invariance]
