"""Finds where an integrand lives on one axis: its kinks, its peaks and their widths."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from mpmath import mp

from lawley.errors import ConvergenceError
from lawley.verify.graph import STEPS, Node, is_linear, linear_root
from lawley.verify.scope import Scope
from lawley.verify.taylor import Jet, Number, Undefined, magnitude

Curve = Callable[[Number], Number]
# An end is found again at each precision, because a node may lie within 1e-300 of it.
End = Callable[[], Number]

_REACHES = (0.6, 1.2, 1.8, 2.4, 3.1, 3.9, 4.8, 6, 7.5, 10, 14, 22, 36)
_GRID = sorted([0, *_REACHES, *(-reach for reach in _REACHES)])
_NEGLIGIBLE = 70  # in the logarithm, below the highest peak
_VALLEY = 3  # a shallower dip between peaks is left to the refinement of one rule
_MOST_CUTS = 300


def fixed(value: Number) -> End:
    return lambda: value


class Chart:
    """A coordinate u that covers an interval as it runs over the line: x itself, a log distance, or a logit."""

    def __init__(self, low: End, high: End) -> None:
        self.low, self.high = low, high
        self.bounded = mp.isfinite(low()), mp.isfinite(high())

    def place(self, u: Number) -> tuple[Number, Number, Number]:
        """The nearer end, the signed distance from it, and |dx/du|."""
        if all(self.bounded):
            low, high, odds = self.low(), self.high(), mp.exp(-abs(u))
            gap = (high - low) * odds / (1 + odds)
            return (low, gap, gap / (1 + odds)) if u < 0 else (high, -gap, gap / (1 + odds))
        if not any(self.bounded):
            return mp.zero, u, mp.one
        gap = mp.exp(u if self.bounded[0] else -u)
        return (self.low(), gap, gap) if self.bounded[0] else (self.high(), -gap, gap)

    def point(self, u: Number) -> Number:
        end, gap, _ = self.place(u)
        return end + gap

    def grid(self, hints: Sequence[Number]) -> list[Number]:
        low, high = self.low(), self.high()
        inside = [x for x in hints if low < x < high]
        if not any(self.bounded):
            return sorted({*map(mp.sinh, _GRID), *inside})
        above, below = self.bounded
        extra = [(mp.log(x - low) if above else 0) - (mp.log(high - x) if below else 0) for x in inside]
        return sorted({*map(mp.mpf, _GRID), *extra})


@dataclass(frozen=True)
class Hill:
    """An interval with one peak, at `centre` in its chart. A `compact` hill falls off about as fast as a normal one."""

    chart: Chart
    centre: Number
    width: Number
    height: Number
    compact: bool = False


def hills(low: End, high: End, guide: Curve, hints: Sequence[Number]) -> list[Hill]:
    """Splits an interval at the deep valleys of exp(guide)."""
    chart = Chart(low, high)
    height = _height(chart, guide)
    peaks, valleys = _relief(height, chart.grid(hints))
    if not valleys:
        return [_measure(chart, height, peaks[0]) if peaks else Hill(chart, mp.zero, mp.one, mp.ninf)]
    ends = [low, *[fixed(chart.point(valley)) for valley in valleys], high]
    found = []
    for (left, right), peak in zip(pairwise(ends), peaks, strict=True):
        part = Chart(left, right)
        height = _height(part, guide)
        tops, _ = _relief(height, part.grid([chart.point(peak[1]), *hints]))
        found.append(_measure(part, height, max(tops, key=lambda top: height(top[1]))))
    return found


def integer_hills(low: Number, high: Number, guide: Curve, hints: Sequence[Number]) -> list[tuple[Number, ...]]:
    """The first term, the largest and the last of each stretch of integers between deep valleys."""
    chart = Chart(fixed(low - 1), fixed(high + 1))
    grid = sorted({min(high, max(low, mp.nint(chart.point(u)))) for u in chart.grid(hints)})
    height = cache(lambda x: guide(x) if low <= x <= high else mp.ninf)
    grid = [low - 1] * mp.isfinite(low) + grid + [high + 1] * mp.isfinite(high)
    peaks, valleys = _relief(height, grid, integer=True)
    centres = [peak[1] for peak in peaks] or [min(high, max(low, mp.zero))]
    return list(zip([low, *[valley + 1 for valley in valleys]], centres, [*valleys, high], strict=True))


def _height(chart: Chart, guide: Curve) -> Curve:
    @cache
    def height(u: Number) -> Number:
        if any(chart.bounded) and abs(u) > 1e5:
            return mp.ninf
        end, gap, slope = chart.place(u)
        if magnitude(end) - magnitude(gap) > mp.prec - 16:
            return mp.ninf
        return guide(end + gap) + mp.log(slope)

    return height


def _relief(height: Curve, grid: list[Number], integer: bool = False) -> tuple[list[tuple[Number, ...]], list[Number]]:
    """The peaks that matter, each between two lower points, and a valley between each and the next."""
    grid = list(grid)
    for side, inner, direction in ((0, 1, -1), (-1, -2, 1)):
        for _ in range(40):
            if not height(grid[side]) > height(grid[inner]):
                break
            grid.insert(len(grid) if side else 0, grid[side] + direction * (3 * abs(grid[side]) + 1))
    triples = zip(grid, grid[1:], grid[2:], strict=False)
    peaks = [_climb(height, a, b, c, integer) for a, b, c in triples if height(a) < height(b) >= height(c)]
    top = max((height(peak[1]) for peak in peaks), default=0)
    kept: list[tuple[Number, ...]] = []
    valleys = []
    for peak in (peak for peak in peaks if height(peak[1]) > top - _NEGLIGIBLE):
        if not kept:
            kept.append(peak)
            continue
        last = kept[-1]
        middle = (last[1] + peak[1]) / 2
        between = [mp.floor(middle) if integer else middle, *[u for u in grid if last[1] < u < peak[1]]]
        valley = min(between, key=height)
        if height(valley) < min(height(last[1]), height(peak[1])) - _VALLEY:
            kept.append(peak)
            valleys.append(valley)
        elif height(peak[1]) > height(last[1]):
            kept[-1] = peak
    return kept, valleys


def _climb(
    height: Curve, left: Number, top: Number, right: Number, integer: bool = False, flat: Number = 1
) -> tuple[Number, ...]:
    """Narrows a bracket about a maximum until neither side is more than `flat` below the top."""
    for _ in range(mp.prec):
        sides = [side for side in (left, right) if not integer or abs(side - top) > 1]
        if not sides or height(top) - min(map(height, sides)) <= flat:
            break
        trial = (top + max(sides, key=lambda side: abs(side - top))) / 2
        trial = mp.floor(trial) if integer else trial
        if trial in (left, top, right):
            break
        if height(trial) > height(top):
            left, top, right = (left, trial, top) if trial < top else (top, trial, right)
        else:
            left, right = (trial, right) if trial < top else (left, trial)
    return left, top, right


def _measure(chart: Chart, height: Curve, peak: tuple[Number, ...]) -> Hill:
    left, centre, right = peak
    rise = (height(centre) - height(left)) / (centre - left)
    fall = (height(centre) - height(right)) / (right - centre)
    curvature = 2 * (rise + fall) / (right - left)
    width = mp.one
    if mp.isfinite(curvature) and curvature > 0:
        width = 1 / mp.sqrt(curvature)
        centre = max(centre, (left + centre) / 2 + rise / curvature, key=height)

    def drops(distance: Number) -> list[Number]:
        return [height(centre) - height(centre + side * distance) for side in (-1, 1)]

    for _ in range(60):
        if max(drops(width)) >= 0.1:
            break
        width *= 2
    for _ in range(60):
        if max(drops(width)) <= 1.5:
            break
        width /= 2
    return Hill(chart, centre, width, height(centre), all(14 < drop < 24 for drop in drops(6 * width)))


def remembered(find: End) -> End:
    at = cache(lambda bits: find())
    return lambda: at(mp.prec)


def located(scope: Scope, node: Node) -> End:
    return lambda: scope.value(node)


def cuts(
    scope: Scope, name: Hashable, switches: Sequence[Node], chart: Chart, guide: Curve, hints: Sequence[Number]
) -> list[End]:
    """The points strictly inside an interval at which a switch changes sign or a floor steps, in order."""
    found: list[End] = []
    grid: list[Number] = []
    for switch in switches:
        if is_linear(switch, name):
            root = located(scope, linear_root(switch, name))
            found += [root] if attempt(root) is not None else []
            continue
        if not grid:
            grid, window = _search_grid(chart, guide, hints)
        if switch.head in STEPS:
            curve = _curve(scope, name, switch.arguments[0])
            levels = [value for x in window if (value := curve(x)) is not None] or [mp.zero]
            if max(levels) - min(levels) > _MOST_CUTS:
                raise _too_many(name)
            for level in range(int(mp.ceil(min(levels))), int(mp.floor(max(levels))) + 1):
                found += _roots(_curve(scope, name, switch.arguments[0], level), window)
        else:
            found += _roots(_curve(scope, name, switch), sorted({*grid, *[end() for end in found]}))
    distinct = [chart.low]
    for end in sorted(found, key=lambda end: end()):
        if _apart(distinct[-1](), end()) and _apart(end(), chart.high()):
            distinct.append(end)
    if len(distinct) > _MOST_CUTS:
        raise _too_many(name)
    return distinct[1:]


def attempt(find: End) -> Number | None:
    """A finite value, or None."""
    try:
        value = find()
    except Undefined:
        return None
    return value if mp.isfinite(value) else None


def _too_many(name: Hashable) -> ConvergenceError:
    return ConvergenceError(f"the integrand has more than {_MOST_CUTS} jumps or kinks in {name}")


def _apart(left: Number, right: Number) -> bool:
    if mp.isinf(left) or mp.isinf(right):
        return bool(left < right)
    return bool(right - left > mp.ldexp(abs(left) + abs(right), 20 - mp.prec))


def _curve(scope: Scope, name: Hashable, node: Node, level: int = 0) -> Curve:
    return lambda x: attempt(lambda: scope.bind(name, Jet(x)).value(node) - level)


def _search_grid(chart: Chart, guide: Curve, hints: Sequence[Number]) -> tuple[list[Number], list[Number]]:
    """Points that are dense where the mass is, and those of them that span all but a negligible part of it."""
    heights = {chart.point(u): mp.ninf for u in chart.grid(hints)}
    for hill in hills(chart.low, chart.high, guide, hints):
        height = _height(hill.chart, guide)
        for step in range(-96, 97):
            u = hill.centre + 2 * hill.width * mp.sinh(mp.mpf(step) / 24)
            heights[hill.chart.point(u)] = height(u)
    grid, top = sorted(heights), max(heights.values())
    heavy = [position for position, x in enumerate(grid) if heights[x] >= top - _NEGLIGIBLE]
    return grid, grid[max(0, heavy[0] - 1) : heavy[-1] + 2]


def _roots(curve: Curve, grid: Sequence[Number]) -> list[End]:
    values = {x: value for x in grid if (value := curve(x)) is not None}
    samples = list(values.items())
    for (left, a), (middle, b), (right, c) in zip(samples, samples[1:], samples[2:], strict=False):
        # Two roots can hide between neighbouring points, under a dip towards zero.
        if a * b > 0 and b * c > 0 and abs(a) > abs(b) <= abs(c):
            sign = -mp.sign(b)
            depth = cache(lambda x, sign=sign: sign * (curve(x) or 0))
            bottom = _climb(depth, left, middle, right, flat=mp.ldexp(abs(b), -40))[1]
            values[bottom] = curve(bottom)
    signed = sorted((x, value) for x, value in values.items() if value)
    return [_root(curve, left, right) for (left, a), (right, b) in pairwise(signed) if a * b < 0]


def _root(curve: Curve, start: Number, stop: Number) -> End:
    def find() -> Number:
        """Secant steps, with bisection whenever one would leave the bracket."""
        left, right = before, latest = start, stop
        earlier, value = curve(left), curve(right)
        rising = value > 0
        for _ in range(2 * mp.prec):
            trial = latest - value * (latest - before) / (value - earlier) if value != earlier else left
            if abs(trial - latest) <= mp.ldexp(abs(latest), 2 - mp.prec):
                break
            trial = trial if left < trial < right else (left + right) / 2
            before, earlier, latest, value = latest, value, trial, curve(trial)
            if not value:
                break
            left, right = (left, trial) if (value > 0) == rising else (trial, right)
        return latest

    return remembered(find)
