"""What `lawley derive` prints, in order. To add to it, write a section and put it in SECTIONS."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import lawley as lw
from lawley.formula.formula import Formula
from lawley.model.model import Model

Names = Sequence[str]


@dataclass(frozen=True)
class Item:
    """One result. It is derived later, so that a refusal takes only its own place.

    `key` names it in JSON. An `excerpt` repeats part of an earlier item, so it is not verified or explained again.
    """

    key: str
    title: str
    derive: Callable[[], Formula | bool | str]
    interest: Names = ()
    excerpt: bool = False


def score(model: Model, interest: Names) -> Iterator[Item]:
    yield Item("score", f"Score, in the order {', '.join(model.params)}", lambda: lw.score(model))


def information(model: Model, interest: Names) -> Iterator[Item]:
    yield Item("information", "Expected information of one observation", lambda: lw.information(model))


def blocks(model: Model, interest: Names) -> Iterator[Item]:
    psi, nuisance = ", ".join(interest), ", ".join(name for name in model.params if name not in interest)
    if not (psi and nuisance):
        return
    split = cache(lambda: lw.information_blocks(model, interest))
    yield Item("interest_block", f"Interest block ({psi})", lambda: split().interest, interest, excerpt=True)
    yield Item("cross_block", f"Cross block ({psi} by {nuisance})", lambda: split().cross, interest, excerpt=True)
    yield Item("nuisance_block", f"Nuisance block ({nuisance})", lambda: split().nuisance, interest, excerpt=True)
    yield Item("efficient_information", f"Efficient information for {psi}", lambda: split().efficient, interest)
    yield Item("orthogonal", "Interest and nuisance are orthogonal", lambda: split().orthogonal, interest)


def bias(model: Model, interest: Names) -> Iterator[Item]:
    yield Item("bias", "First-order bias of the maximum likelihood estimates, times n", lambda: lw.bias(model))


def bartlett(model: Model, interest: Names) -> Iterator[Item]:
    def item(names: Names) -> Item:
        mean = "1 + b/n" if len(names) == 1 else f"{len(names)}(1 + b/n)"
        title = f"Bartlett coefficient for {', '.join(names)}, in E[W] = {mean} + ..."
        return Item("bartlett", title, lambda: lw.bartlett(model, names), names)

    yield from map(item, [interest] if interest else [[name] for name in model.params])


SECTIONS: list[Callable[[Model, Names], Iterator[Item]]] = [score, information, blocks, bias, bartlett]
