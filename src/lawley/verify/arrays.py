"""Small arrays of values, each with the natural size on which its digits are counted. Shapes behave as in NumPy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from typing import Any, NamedTuple

from mpmath import mp

from lawley.verify.taylor import Number, Undefined, real

Shape = tuple[int, ...]


class Entry(NamedTuple):
    value: Number
    size: Number


def positions(shape: Shape) -> Iterator[tuple[int, ...]]:
    return product(*map(range, shape))


@dataclass(frozen=True)
class Array:
    shape: Shape
    items: dict[tuple[int, ...], Any]

    @classmethod
    def build(cls, shape: Shape, item: Callable[..., Any]) -> "Array":
        return cls(shape, {position: item(*position) for position in positions(shape)})

    @classmethod
    def nested(cls, data: Any) -> "Array":
        """From a number, nested lists or a NumPy array."""
        if hasattr(data, "tolist"):
            return cls.build(tuple(data.shape), lambda *position: data[position].item())
        if not isinstance(data, list | tuple | range):
            return cls((), {(): data})
        rows = [cls.nested(row) for row in data]
        return cls.build((len(rows), *(rows[0].shape if rows else ())), lambda i, *rest: rows[i].items[rest])

    def broadcast(self, position: tuple[int, ...]) -> Any:
        """The item that broadcasting puts at a position of a larger array."""
        own = position[len(position) - len(self.shape) :]
        return self.items[tuple(i if length > 1 else 0 for i, length in zip(own, self.shape, strict=True))]

    def transposed(self) -> "Array":
        return Array.build(self.shape[::-1], lambda *position: self.items[position[::-1]])

    def __getitem__(self, index: Any) -> "Array":
        parts = _index_parts(index, len(self.shape))
        lengths = iter(self.shape)
        axes = [None if part is None else range(next(lengths)) for part in parts]
        picks = [place for place, part in enumerate(parts) if isinstance(part, Array)]
        picked = _common_shape([parts[place].shape for place in picks])
        kept = {
            place: range(1) if axis is None else axis[part]
            for place, (part, axis) in enumerate(zip(parts, axes, strict=True))
            if place not in picks
        }
        # The axes of index arrays stay in place if those are adjacent, and otherwise come first.
        start = picks[0] if picks and picks[-1] - picks[0] == len(picks) - 1 else 0
        sliced = [len(chosen) for chosen in kept.values()]

        def item(*position: int) -> Any:
            inner, outer = position[start : start + len(picked)], position[:start] + position[start + len(picked) :]
            steps = dict(zip(kept, outer, strict=True))
            return self.items[
                tuple(
                    kept[place][steps[place]] if place in kept else axis[parts[place].broadcast(inner)]
                    for place, axis in enumerate(axes)
                    if axis is not None
                )
            ]

        return Array.build((*sliced[:start], *picked, *sliced[start:]), item)


def _index_parts(index: Any, dimensions: int) -> list[Any]:
    """A slice or an Array of integers for each axis, and None for each new one."""
    parts: list[Any] = []
    for part in index if isinstance(index, tuple) else (index,):
        if part is None or part is Ellipsis or isinstance(part, slice):
            parts.append(part)
            continue
        array = Array.nested(part)
        if any(isinstance(item, bool) for item in array.items.values()):
            chosen = [position for position, item in array.items.items() if item]
            parts += [Array.nested([position[axis] for position in chosen]) for axis in range(len(array.shape))]
        else:
            parts.append(array)
    rest = [slice(None)] * (dimensions - sum(part is not None and part is not Ellipsis for part in parts))
    gap = parts.index(Ellipsis) if Ellipsis in parts else len(parts)
    return parts[:gap] + rest + parts[gap + 1 :]


def _common_shape(shapes: Sequence[Shape]) -> Shape:
    columns = zip_longest(*[shape[::-1] for shape in shapes], fillvalue=1)
    return tuple(next((length for length in column if length != 1), 1) for column in columns)[::-1]


def own_size(value: Number, operands: Number) -> Entry:
    """A value is its own size, unless it is zero to twelve digits of what it was computed from."""
    value = real(value)
    return Entry(value, abs(value) if abs(value) > 1e-12 * operands else operands)


def combine(operation: str, left: Array, right: Array) -> Array:
    if operation == "@":
        rows, columns = left.shape[:-1], right.shape[1:]

        def dot(*position: int) -> Entry:
            row, column = position[: len(rows)], position[len(rows) :]
            pairs = [(left.items[*row, k], right.items[k, *column]) for k in range(right.shape[0])]
            return own_size(mp.fsum(a.value * b.value for a, b in pairs), mp.fsum(a.size * b.size for a, b in pairs))

        return Array.build(rows + columns, dot)
    shape = _common_shape([left.shape, right.shape])
    return Array.build(shape, lambda *at: _arithmetic(operation, left.broadcast(at), right.broadcast(at)))


def _arithmetic(operation: str, a: Entry, b: Entry) -> Entry:
    if operation in ("+", "-"):
        return own_size(a.value + b.value if operation == "+" else a.value - b.value, a.size + b.size)
    if operation == "*":
        return own_size(a.value * b.value, a.size * b.size)
    if not (b.value if operation == "/" else a.value or b.value >= 0):
        raise Undefined("division by zero")
    if operation == "/":
        return own_size(a.value / b.value, a.size / abs(b.value))
    is_zero = abs(a.value) <= 1e-12 * a.size and b.value > 0
    return own_size(a.value**b.value, a.size**b.value if is_zero else mp.zero)


def invert(rows: Sequence[Sequence[Number]]) -> list[list[Number]]:
    """The inverse, after scaling by the diagonal so that units do not make a matrix look singular."""
    indices = range(len(rows))
    if not rows:
        return []
    units = [mp.sqrt(abs(rows[i][i])) or mp.one for i in indices]
    try:
        inverse = mp.inverse(mp.matrix([[rows[i][j] / units[i] / units[j] for j in indices] for i in indices]))
    except (ZeroDivisionError, TypeError) as error:  # mpmath raises the second for a column of zeros
        raise Undefined("a matrix is singular") from error
    return [[inverse[i, j] / units[i] / units[j] for j in indices] for i in indices]


def inverted(array: Array) -> Array:
    if not array.shape:
        return combine("/", Array((), {(): Entry(mp.one, mp.one)}), array)
    indices = range(array.shape[0])
    rows = invert([[array.items[i, j].value for j in indices] for i in indices])
    return Array.build(array.shape, lambda i, j: own_size(rows[i][j], mp.sqrt(abs(rows[i][i] * rows[j][j]))))
