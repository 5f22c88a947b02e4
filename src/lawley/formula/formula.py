"""The Formula type."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from lawley.algebra import tensors
from lawley.algebra.tidy import tidy
from lawley.density import Quantity, Ranges
from lawley.errors import DomainError, NonRegularError
from lawley.formula import display
from lawley.formula.calling import Caller
from lawley.formula.display import Derivation
from lawley.formula.domain import Domain, by_name, exact_value
from lawley.formula.evaluator import NO_SCALE, Guard
from lawley.formula.substitution import OFFSET, is_singular, limit, shifted, substituted
from lawley.precision import LOCK
from lawley.program.graph import ZERO, Node, flatten, lift, restore, substitute, walk
from lawley.program.symbolic import to_sympy
from lawley.program.translate import translate
from lawley.special.table import Defined

if TYPE_CHECKING:
    from lawley.verify.verdict import Verdict

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow}


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """A derived quantity: a scalar, vector or matrix that can be read, evaluated, combined and checked.

    >>> import lawley as lw
    >>> f = lw.information(lw.Model.load("exponential"))[0, 0]
    >>> f, f(lam=4), (1 + f/20).subs(lam=2)
    (1/lam^2, 0.0625, 81/80)

    It keeps two forms of each entry, row by row: `reading` is the tidiest, and `computing` the cheapest that is
    stable. `scales` are the entries' natural sizes, and `guards` and `regular` what is checked as it is evaluated.
    """

    quantity: Quantity
    domain: Domain
    shape: tuple[int, ...]
    reading: tuple[Node, ...]
    computing: tuple[Node, ...] = ()
    scales: tuple[tuple[Node, Node], ...] = ()
    guards: tuple[Guard, ...] = ()
    regular: tuple[Node, ...] = ()
    parts: tuple[Node, ...] = ()
    derivation: Derivation = field(default_factory=Derivation)

    __array_ufunc__ = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "computing", self.computing or self.reading)
        object.__setattr__(self, "scales", self.scales or (NO_SCALE,) * len(self.reading))

    # Reading

    @cached_property
    def entries(self) -> list[sympy.Expr]:
        """The entries as SymPy expressions, row by row."""
        with LOCK:
            offset = sympy.Symbol(OFFSET.replace("#", "_"))
            return [
                sympy.Expr.__new__(sympy.Limit, entry, offset, sympy.S.Zero, sympy.Symbol("+-"))
                if OFFSET in node.symbols
                else entry
                for node, entry in zip(self.reading, to_sympy(self.reading), strict=True)
            ]

    @cached_property
    def expr(self) -> Any:
        """A SymPy expression or matrix (a column, for a vector), with integrals or sums where it is not closed."""
        return sympy.ImmutableMatrix(*(*self.shape, 1)[:2], self.entries) if self.shape else self.entries[0]

    @property
    def closed_form(self) -> bool:
        return not any(node.depth or node.data == OFFSET or isinstance(node.op, Defined) for node in walk(self.reading))

    @property
    def ranges(self) -> Ranges:
        """The range of each symbol that it may be given."""
        return dict(self.domain.ranges)

    @property
    def conditions(self) -> sympy.Basic:
        """Where it holds, beyond the declared ranges."""
        return sympy.And(*self.domain.support, *self.domain.conditions)

    def latex(self) -> str:
        return display.typeset(self, complete=True)

    def steps(self) -> str:
        """How it was derived."""
        return display.steps(self)

    def __repr__(self) -> str:
        return display.text(self)

    def _repr_latex_(self) -> str:
        return display.notebook(self)

    def verify(self, at: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None, *, points: int = 2) -> Verdict:
        """Recompute it in mpmath, by a route that shares no code with the derivation."""
        from lawley.verify.check import verify

        return verify(self, at, points=points)

    # Evaluating

    @cached_property
    def caller(self) -> Caller:
        return Caller(self)

    def __call__(self, values: Mapping[Any, Any] | None = None, /, **keywords: Any) -> Any:
        """Floats, right to nine digits. Arrays broadcast, and the formula's own axes come last."""
        return self.caller.floats(by_name(values, keywords))

    def evalf(self, digits: int = 15, values: Mapping[Any, Any] | None = None, /, **keywords: Any) -> Any:
        """An mpmath number or matrix, to that many digits. Values are exact: 0.1 is a tenth, and "pi/4" is allowed."""
        return self.caller.digits(digits, by_name(values, keywords))

    # Combining

    def _derived(self, quantity: Quantity, step: str, **changes: Any) -> Formula:
        derivation = Derivation(steps=(*self.derivation.steps, step))
        return replace(replace(self, quantity=quantity, parts=(), derivation=derivation), **changes)

    def subs(self, values: Mapping[Any, Any] | None = None, /, **keywords: Any) -> Formula:
        """With numbers or expressions in place of symbols; the limit, where it has a removable singularity."""
        given = by_name(values, keywords)
        self.domain.check_names(given)
        with LOCK:
            exact = {sympy.Symbol(name): exact_value(value, self.domain.names, name) for name, value in given.items()}
            domain = substituted(self.domain, exact)
            quantity = Quantity("subs", (self.quantity, exact))
            text = ", ".join(f"{name} = {display.plain(value)}" for name, value in exact.items())
            groups, layout = self._pack()
            if not is_singular([*self.reading, *self.computing], exact, domain.ranges):
                put = substitute(groups, {name.name: translate(value) for name, value in exact.items()})
                result = self._unpack(put, layout)
                # A guard with no symbols left is checked now, or `expr` would show a number that does not hold.
                if due := tuple(guard for guard in result["guards"] if not (guard.zero.symbols or guard.zero.depth)):
                    Formula(quantity, Domain({}), (), (ZERO,), guards=due, derivation=self.derivation)()
                result["reading"] = tuple(tidy(result["reading"], domain.ranges))
                return replace(self, quantity=quantity, domain=domain, derivation=self._then(f"Put {text}."), **result)
            result = self._unpack(shifted(groups, exact), layout)
            near = self._derived(quantity, f"Take the limit at {text}.", **result | {"domain": domain, "parts": ()})
            near = replace(
                near, derivation=replace(near.derivation, name=self.derivation.name, labels=self.derivation.labels)
            )
            near(near.caller.generic[0])  # refuses if there is no limit, or the theory fails there
            closed = limit(self.reading, exact, domain.ranges)
            if closed is None:
                return near
            return replace(near, reading=tuple(closed), computing=(), scales=(), regular=())

    def _then(self, step: str) -> Derivation:
        return replace(self.derivation, steps=(*self.derivation.steps, step))

    def _arrays(self) -> list[np.ndarray]:
        columns = (self.reading, self.computing, [a for a, _ in self.scales], [b for _, b in self.scales])
        return [np.array([*column, None], dtype=object)[:-1].reshape(self.shape) for column in columns]

    def _arranged(self, quantity: Quantity, step: str, arrange: Callable[[np.ndarray], Any]) -> Formula:
        reading, computing, a, b = (np.asarray(arrange(array), dtype=object) for array in self._arrays())
        if reading.ndim > 2:
            raise IndexError("A Formula has two axes at most.")
        scales = tuple(zip(a.flat, b.flat, strict=True))
        return self._derived(
            quantity,
            step,
            shape=reading.shape,
            reading=tuple(reading.flat),
            computing=tuple(computing.flat),
            scales=scales,
        )

    def __getitem__(self, index: Any) -> Formula:
        """Entries, by NumPy's indexing or by the parameters' names."""
        index = index if isinstance(index, tuple) else (index,)
        labels = self.derivation.labels
        for axis, name in enumerate(index):
            if isinstance(name, str):
                if axis >= len(labels) or name not in labels[axis]:
                    raise DomainError(f"This formula has no entry named {name}.")
                index = (*index[:axis], labels[axis].index(name), *index[axis + 1 :])
        return self._arranged(Quantity("entries", (self.quantity, index)), "Take some entries.", lambda a: a[index])

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar Formula has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Formula]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return True

    @property
    def T(self) -> Formula:
        return self._arranged(Quantity("transpose", (self.quantity,)), "Transpose.", np.transpose)

    def inv(self) -> Formula:
        """The inverse of a square matrix."""
        if len(self.shape) != 2 or self.shape[0] != self.shape[1]:
            raise DomainError(f"Only a square matrix has an inverse, and this formula has the shape {self.shape}.")
        size, (reading, computing, _, _) = self.shape[0], self._arrays()
        try:
            forms = [[lift(x) for row in tensors.invert(form.tolist()) for x in row] for form in (reading, computing)]
        except tensors.SingularError:
            raise NonRegularError("This matrix is singular, so it has no inverse.") from None
        with LOCK:
            if not any(node.depth for node in forms[1]) and is_singular(forms[1], {}, self.domain.ranges):
                raise NonRegularError("This matrix is singular, so it has no inverse.")
            tidied = tuple(tidy(forms[0], self.domain.ranges))
        diagonal, symmetric = forms[1][:: size + 1], (computing == computing.T).all()
        scales = tuple((a, b) for a in diagonal for b in diagonal) if symmetric else ()
        inverse = self._derived(
            Quantity("inverse", (self.quantity,)), "Invert.", reading=tidied, computing=tuple(forms[1]), scales=scales
        )
        return replace(inverse, derivation=replace(inverse.derivation, labels=self.derivation.labels[::-1]))

    def _combine(self, kind: str, other: Any, *, reflected: bool = False) -> Formula:
        with LOCK:
            if not isinstance(other, Formula):
                if (
                    not isinstance(other, str | sympy.Basic)
                    and not np.isscalar(other)
                    and not hasattr(other, "denominator")
                ):
                    return NotImplemented
                value = exact_value(other, self.domain.names, "the operand")
                other = Formula(Quantity("expression", (value,)), Domain(self.domain.ranges), (), (translate(value),))
            left, right = (other, self) if reflected else (self, other)
            ours, theirs = left._arrays(), right._arrays()
            try:
                apply = np.matmul if kind == "@" else np.frompyfunc(_OPERATORS[kind], 2, 1)
                reading, computing = (np.asarray(apply(ours[k], theirs[k]), dtype=object) for k in (0, 1))
            except ValueError:
                raise DomainError(f"Formulas of the shapes {left.shape} and {right.shape} do not fit {kind}.") from None
            scales: tuple = ()
            if kind == "*" or (kind == "/" and not reflected):  # a multiple keeps its natural size
                a, b = (apply(array, other._arrays()[1]) for array in self._arrays()[2:])
                scales = tuple(zip(np.ravel(a), np.ravel(b), strict=True))
            domain = self.domain.joined(other.domain)
            return self._derived(
                Quantity(kind, (left.quantity, right.quantity)),
                f"Apply {kind}.",
                domain=domain,
                shape=reading.shape,
                reading=tuple(tidy(list(reading.flat), domain.ranges)),
                computing=tuple(computing.flat),
                scales=scales,
                guards=tuple(dict.fromkeys(self.guards + other.guards)),
                regular=tuple(dict.fromkeys(self.regular + other.regular)),
            )

    def __add__(self, other: Any) -> Formula:
        return self._combine("+", other)

    def __radd__(self, other: Any) -> Formula:
        return self._combine("+", other, reflected=True)

    def __sub__(self, other: Any) -> Formula:
        return self._combine("-", other)

    def __rsub__(self, other: Any) -> Formula:
        return self._combine("-", other, reflected=True)

    def __mul__(self, other: Any) -> Formula:
        return self._combine("*", other)

    def __rmul__(self, other: Any) -> Formula:
        return self._combine("*", other, reflected=True)

    def __truediv__(self, other: Any) -> Formula:
        return self._combine("/", other)

    def __rtruediv__(self, other: Any) -> Formula:
        return self._combine("/", other, reflected=True)

    def __pow__(self, other: Any) -> Formula:
        return self._combine("**", other)

    def __rpow__(self, other: Any) -> Formula:
        return self._combine("**", other, reflected=True)

    def __matmul__(self, other: Any) -> Formula:
        return self._combine("@", other)

    def __neg__(self) -> Formula:
        return self * -1

    # Nodes are shared and deep, so they are substituted into, and pickled, all together.

    def _pack(self) -> tuple[list[Node], tuple]:
        guards = [node for guard in self.guards for node in guard[:2]]
        groups = [
            self.reading,
            self.computing,
            [n for pair in self.scales for n in pair],
            guards,
            self.regular,
            self.parts,
        ]
        return [node for group in groups for node in group], ([len(g) for g in groups], [g[2:] for g in self.guards])

    @staticmethod
    def _unpack(nodes: Sequence[Node], layout: tuple) -> dict[str, Any]:
        rest = iter(nodes)
        reading, computing, scales, guards, regular, parts = (tuple(next(rest) for _ in range(n)) for n in layout[0])
        return {
            "reading": reading,
            "computing": computing,
            "scales": tuple(zip(scales[::2], scales[1::2], strict=True)),
            "guards": tuple(Guard(guards[2 * k], guards[2 * k + 1], *extra) for k, extra in enumerate(layout[1])),
            "regular": regular,
            "parts": parts,
        }

    def __getstate__(self) -> tuple:
        nodes, layout = self._pack()
        return (
            flatten(nodes),
            layout,
            {"quantity": self.quantity, "domain": self.domain, "shape": self.shape, "derivation": self.derivation},
        )

    def __setstate__(self, state: tuple) -> None:
        steps, layout, rest = state
        self.__dict__.update(self._unpack(restore(*steps), layout) | rest)
