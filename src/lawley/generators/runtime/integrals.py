"""Means under a weight on an interval or on the integers, piece by piece between its breaks and valleys.

A long sum is split by a smooth taper into the terms near its ends and a middle that varies slowly. By Poisson's
summation formula the middle's sum equals its integral, to within exp(-2 pi^2 s^2) for a taper of width s.
"""

from lawley.generators.runtime.cells import (
    BITS,
    CENTRE,
    HIGH,
    LOW,
    WIDTH,
    Integrand,
    empty_part,
    least_level,
    located,
    new_cell,
    over_cell,
    position,
    rises,
    taper,
    taper_flank,
    taper_width,
    valley,
    with_terms,
)
from lawley.generators.runtime.settling import Row
from lawley.special.portable.elementary import wide_exp, wide_log
from lawley.special.portable.primitives import INF, Real, Truth, anywhere, exp, floor, lanes, largest, log, row, where
from lawley.special.portable.ranges import greater
from lawley.special.portable.wide import Wide, choose, wide, wide_nan, widen

LONGEST_DIRECT = 1024.0
MOST_CUTS = 40.0
MARGIN = 48.0  # terms kept whole, among which a model may have special values


def is_lost(part: Row, beside: Row) -> Truth:
    """Whether a part is empty, or so small that float64 cannot hold the log of its scale to within a unit."""
    return part[0].hi <= -INF or (part[0].hi < -1e15 and beside[0].hi > -1e6)


def merged(a: Row, b: Row, count: int) -> Row:
    if is_lost(b, a):
        return a
    if is_lost(a, b):
        return b
    part = empty_part(count, wide(greater(a[0].hi, b[0].hi)))
    first = wide_exp(a[0] - part[0])
    second = wide_exp(b[0] - part[0])
    for k in range(1, 2 * count + 1):
        part[k] = a[k] * first + b[k] * second
    return part


def level_at(weight: Integrand, inputs: Row, x: Real) -> Real:
    return least_level(weight(inputs, wide(x))[0]) + 0.0 * x


def block(weight: Integrand, integrand: Integrand, inputs: Row, count: int, run: Row, tapered: float) -> Row:
    """The sum over a run of integers: its first, its direction and its length."""
    peak = -INF
    for x in lanes(run[0].hi, run[1].hi, run[2].hi):
        peak = greater(largest(level_at(weight, inputs, x)), peak)
    part = empty_part(count, wide(where(peak > -INF, peak, 0.0)))
    for x in lanes(run[0].hi, run[1].hi, run[2].hi):
        out = integrand(inputs, wide(x))
        absent = out[0].hi + 0.0 * x <= -INF
        share = wide_exp(out[0] - part[0])
        if tapered > 0.0:
            share = share * taper((wide(x) - run[0]) * run[1] - MARGIN, 1.0)
        out[0] = wide(1.0)
        for k in range(count):
            out[k] = choose(absent, wide(0.0), out[k] * share)
        part = with_terms(part, out, count, 1.0)
    if part[1].hi + part[1].rad <= 0.0:
        part[0] = wide(-INF)
    return part


def needed(weight: Integrand, inputs: Row, run: Row) -> float:
    """How many of a run's terms count, judged from a few ever further apart."""
    peak = -INF
    last = 0.0
    for _ in range(2):
        for t in lanes(0.0, 0.2, where(run[2].hi < 1e13, 5.0 * log(run[2].hi) + 1.0, 150.0)):
            offset = floor(exp(t)) - 1.0
            level = level_at(weight, inputs, run[0].hi + run[1].hi * offset) + t
            peak = greater(largest(level), peak)
            last = greater(largest(where(level >= peak - 0.7 * BITS - 30.0, offset, 0.0)), last)
    return floor(1.3 * last) + 24.0


def middle_of(weight: Integrand, inputs: Row, run: Row) -> Row:
    """The located cell of a long run's integral."""
    first = run[0].hi
    last = first + run[1].hi * (run[2].hi - 1.0)
    low = wide(MARGIN - greater(-first, -last))
    return located(weight, inputs, new_cell(low, wide(greater(first, last) - MARGIN), 1.0))


def smoothly(weight: Integrand, integrand: Integrand, inputs: Row, count: int, run: Row) -> Row:
    first = run[0].hi
    direction = run[1].hi
    last = first + direction * (run[2].hi - 1.0)
    cell = middle_of(weight, inputs, run)
    part = over_cell(weight, integrand, inputs, cell, count)
    for k in range(count):
        part[k + 1] = widen(part[k + 1], exp(-0.7 * BITS) * part[count + k + 1].hi)
    point = position(cell, cell[CENTRE])
    inward = -greater(cell[LOW].hi - point[0].hi, point[0].hi - cell[HIGH].hi)
    if inward > 2.0 * taper_flank() and (cell[WIDTH] * wide_exp(point[1])).hi < 2.0 * taper_width():
        part[1] = wide_nan()
    length = wide(MARGIN + 2.0 * taper_flank())
    part = merged(part, block(weight, integrand, inputs, count, [run[0], run[1], length], 1.0), count)
    if run[2].hi < INF:
        part = merged(part, block(weight, integrand, inputs, count, [wide(last), -run[1], length], 1.0), count)
    return part


def over_run(weight: Integrand, integrand: Integrand, inputs: Row, count: int, run: Row) -> Row:
    length = run[2].hi
    if length > 64.0:
        length = needed(weight, inputs, run)
    if length + 8.0 >= run[2].hi and run[2].hi <= LONGEST_DIRECT + 8.0:
        return block(weight, integrand, inputs, count, run, 0.0)
    if length > LONGEST_DIRECT:
        return smoothly(weight, integrand, inputs, count, run)
    rest = block(weight, integrand, inputs, count, [run[0] + run[1] * length, run[1], wide(8.0)], 0.0)
    for k in range(count):
        rest[k + 1] = widen(rest[k + 1], length * rest[count + k + 1].hi)
    return merged(block(weight, integrand, inputs, count, [run[0], run[1], wide(length)], 0.0), rest, count)


def unknown_part(count: int) -> Row:
    part = empty_part(count, wide(0.0))
    part[1] = wide_nan()
    return part


def stride(t: Real) -> Real:
    """Offsets ever further apart. They are even, so that a weight which alternates shows no valleys."""
    return 2.0 * floor(exp(t)) - 2.0


def before_valley(weight: Integrand, inputs: Row, run: Row) -> float:
    """How many of a run's terms come before the weight, having fallen, climbs again. All of them if it never does."""
    step = 0.1
    reach = log(where(run[2].hi < 1e13, 0.5 * run[2].hi, 5e12))
    fall = INF
    for t in lanes(0.0, step, floor(reach / step)):
        if anywhere(t < fall):
            inner = level_at(weight, inputs, run[0].hi + run[1].hi * stride(t))
            outer = level_at(weight, inputs, run[0].hi + run[1].hi * stride(t + step))
            fall = -largest(where((outer < inner) & (t < fall), -t, -fall))
    length = run[2].hi
    if fall < INF:
        start = greater(fall + step, log(0.5 * MARGIN))
        for t in lanes(start, step, floor((reach - start) / step) + 1.0):
            if anywhere(stride(t) < length):
                onward = -greater(-stride(t + step), 1.0 - run[2].hi)
                here = weight(inputs, wide(run[0].hi + run[1].hi * stride(t)))[0]
                there = weight(inputs, wide(run[0].hi + run[1].hi * onward))[0]
                length = -largest(where(rises(here, there, 2.0) & (stride(t) < length), -stride(t), -length))
    return length


def over_peaks(weight: Integrand, integrand: Integrand, inputs: Row, count: int, run: Row) -> Row:
    """The sum over a run, cut so that each piece has one peak."""
    part = empty_part(count, wide(-INF))
    done = 0.0
    cuts = 0.0
    while cuts <= MOST_CUTS:
        rest = [wide(run[0].hi + run[1].hi * done), run[1], wide(run[2].hi - done)]
        length = rest[2].hi
        if length > 64.0:
            length = before_valley(weight, inputs, rest)
        # Far along a run, two peaks may lie within one stride.
        while length > LONGEST_DIRECT and needed(weight, inputs, [rest[0], rest[1], wide(length)]) > LONGEST_DIRECT:
            cut = valley(weight, inputs, middle_of(weight, inputs, [rest[0], rest[1], wide(length)]))
            if cut >= INF:
                break
            cut = floor((cut - rest[0].hi) * rest[1].hi)
            cuts = cuts + 1.0
            if not (cut > 0.0 and cut < length and cuts <= MOST_CUTS):
                return unknown_part(count)
            length = cut
        part = merged(part, over_run(weight, integrand, inputs, count, [rest[0], rest[1], wide(length)]), count)
        if length >= rest[2].hi:
            return part
        done = done + length
        cuts = cuts + 1.0
    return unknown_part(count)


def over_interval(weight: Integrand, integrand: Integrand, inputs: Row, count: int, low: Wide, high: Wide) -> Row:
    """The integral between two breaks, cut so that each cell has one peak."""
    part = empty_part(count, wide(-INF))
    end = high
    cuts = 0.0
    while cuts <= MOST_CUTS:
        cell = located(weight, inputs, new_cell(low, end, 0.0))
        cut = valley(weight, inputs, cell)
        if cut >= INF:
            part = merged(part, over_cell(weight, integrand, inputs, cell, count), count)
            if end.hi >= high.hi:
                return part
            low = end
            end = high
        else:
            if not (cut > low.hi and cut < end.hi):
                break
            end = wide(cut)
            cuts = cuts + 1.0
    return unknown_part(count)


def over_integers(weight: Integrand, integrand: Integrand, inputs: Row, count: int, first: float, last: float) -> Row:
    if first > -INF:
        return over_peaks(weight, integrand, inputs, count, [wide(first), wide(1.0), wide(last - first + 1.0)])
    middle = where(last < INF, last, -1.0)
    part = over_peaks(weight, integrand, inputs, count, [wide(middle), wide(-1.0), wide(INF)])
    if last < INF:
        return part
    return merged(part, over_peaks(weight, integrand, inputs, count, [wide(0.0), wide(1.0), wide(INF)]), count)


def next_break(ends: Row, length: int, low: Wide) -> Wide:
    high = ends[1]
    for k in range(2, length):
        if ends[k].hi > low.hi and ends[k].hi < high.hi:
            high = ends[k]
    return high


def integrate(
    weight: Integrand, integrand: Integrand, inputs: Row, count: int, ends: Row, length: int, whole: int
) -> Row:
    """The log of the mass, each function's mean, then each one's mean size. `ends` are the two ends, then breaks."""
    part = empty_part(count, wide(-INF))
    low = ends[0]
    going = low.hi <= ends[1].hi
    while going:
        high = next_break(ends, length, low)
        going = high.hi < ends[1].hi
        if whole > 0:
            last = where(going, -floor(-high.hi) - 1.0, floor(high.hi))
            piece = over_integers(weight, integrand, inputs, count, -floor(-low.hi), last)
        else:
            piece = over_interval(weight, integrand, inputs, count, low, high)
        part = merged(part, piece, count)
        low = high
    result = row(2 * count)
    result[0] = wide_log(part[1]) + part[0]
    for k in range(1, count):
        result[k] = part[k + 1] / part[1]
        result[count + k] = wide((part[count + k + 1] / part[1]).hi)
    return result
