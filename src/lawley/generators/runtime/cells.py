"""The integral over one interval, by the trapezoid rule after a double-exponential change of variable.

An integrand gives a log weight, then `count - 1` functions to be averaged. A part of an integral is a row: the log of
a scale, then `count` integrals over that scale (the weight's own is first), then those of their absolute values.
"""

from collections.abc import Callable

from lawley.generators.runtime.settling import Row
from lawley.special.portable.elementary import wide_exp, wide_log, wide_log1p
from lawley.special.portable.incomplete import wide_erfc
from lawley.special.portable.primitives import (
    INF,
    Real,
    Truth,
    anywhere,
    exp,
    fabs,
    floor,
    lanes,
    largest,
    row,
    sinh,
    sqrt,
    total,
    where,
)
from lawley.special.portable.wide import Wide, choose, magnitude, wide, wide_abs, wide_total, widen

Integrand = Callable[[Row, Wide], Row]

BITS = 76.0
FINEST_STEP = 0.002
DEEP = 16.0  # the rule resolves a peak beyond a valley whose log is less deep than this
# A cell is a row of these. The weight is greatest at v = CENTRE, where its log is PEAK, and falls on the scale WIDTH.
LOW = 0
HIGH = 1
TAPERED = 2
CENTRE = 3
WIDTH = 4
PEAK = 5


def new_cell(low: Wide, high: Wide, tapered: float) -> Row:
    return [low, high, wide(tapered), wide(0.0), wide(1.0), wide(-INF)]


def taper_width() -> float:
    return 0.25 * sqrt(BITS + 8.0) + 0.5


def taper_flank() -> float:
    return floor(taper_width() * sqrt(1.5 * (BITS + 8.0))) + 1.0


def taper(inward: Wide, side: float) -> Wide:
    """The share of a long sum's term that goes to its integral (side -1), or stays a term (side 1)."""
    return wide_erfc((inward - taper_flank()) * (side / (taper_width() * sqrt(2.0)))) * 0.5


def position(cell: Row, v: Wide) -> Row:
    """The point x for v on the whole line, and log dx/dv: a logistic, an exponential or the identity."""
    low = cell[LOW]
    high = cell[HIGH]
    if low.hi > -INF and high.hi < INF:
        rise = wide_exp(-wide_abs(v))
        distance = (high - low) * rise / (rise + 1.0)
        slope = wide_log(high - low) - wide_abs(v) - wide_log1p(rise) * 2.0
        return [choose(v.hi < 0.0, low + distance, high - distance), slope]
    if low.hi > -INF:
        return [low + wide_exp(v), v]
    if high.hi < INF:
        return [high - wide_exp(v), v]
    return [v, v * 0.0]


def weighed(integrand: Integrand, inputs: Row, cell: Row, v: Wide) -> Row:
    point = position(cell, v)
    out = integrand(inputs, point[0])
    out[0] = out[0] + point[1]
    if cell[TAPERED].hi > 0.0 and cell[LOW].hi > -INF:
        out[0] = out[0] + wide_log(taper(point[0] - cell[LOW], -1.0))
    if cell[TAPERED].hi > 0.0 and cell[HIGH].hi < INF:
        out[0] = out[0] + wide_log(taper(cell[HIGH] - point[0], -1.0))
    return out


def least_level(logweight: Wide) -> Real:
    """A log weight less its error, so that rounding noise far out is never taken for a peak."""
    return where(magnitude(logweight) < INF, logweight.hi - logweight.rad, -INF)


def climbed(weight: Integrand, inputs: Row, cell: Row, v: Real) -> Row:
    level = least_level(weighed(weight, inputs, cell, wide(v))[0])
    if largest(level) > cell[PEAK].hi:
        cell[PEAK] = wide(largest(level))
        cell[CENTRE] = wide(largest(where(level >= largest(level), v, -INF)))
    return cell


def has_fallen(weight: Integrand, inputs: Row, cell: Row, distance: float) -> Truth:
    fallen = False
    for v in lanes(cell[CENTRE].hi - distance, 2.0 * distance, 2.0):
        fallen = fallen or anywhere(least_level(weighed(weight, inputs, cell, wide(v))[0]) < cell[PEAK].hi - 1.0)
    return fallen


def located(weight: Integrand, inputs: Row, cell: Row) -> Row:
    """Zoom in on the highest point of a grid, so that the nodes suit the weight whatever its units."""
    reach = where(cell[LOW].hi > -INF or cell[HIGH].hi < INF, 8.0, 40.0)
    for t in lanes(0.07 - reach, 0.25, 8.0 * reach):
        cell = climbed(weight, inputs, cell, sinh(t))
    width = 0.3 * (1.0 + fabs(cell[CENTRE].hi))
    for _ in range(20):
        if cell[PEAK].hi <= -INF or not has_fallen(weight, inputs, cell, width):
            break
        start = cell[CENTRE].hi - width
        width = width * 0.125
        for v in lanes(start, width, 17.0):
            cell = climbed(weight, inputs, cell, v)
    for _ in range(200):
        if cell[PEAK].hi <= -INF or has_fallen(weight, inputs, cell, width):
            break
        width = width * 2.0
    cell[WIDTH] = wide(width * 0.75)
    return cell


def rises(inner: Wide, outer: Wide, margin: Real) -> Truth:
    """Whether a log weight certainly gains the margin, or comes back into sight after it was lost to underflow."""
    known = magnitude(inner) < INF
    gain = least_level(outer) - where(known, inner.hi + inner.rad, 0.0)
    return where(known, gain - margin, where(least_level(outer) > -INF, 1.0 - outer.rad, -1.0)) > 0.0


def outward(cell: Row, t: Real) -> Wide:
    return wide(cell[CENTRE].hi + cell[WIDTH].hi * sinh(4.0 * sinh(0.25 * t)))


def valley_towards(weight: Integrand, inputs: Row, cell: Row, direction: float) -> float:
    """The x of the first deep valley on one side of the peak, or INF.

    The next peak may be far too narrow for any grid to land on, so it is the slope up to it that is looked for.
    """
    step = 0.0625
    first = INF
    for t in lanes(1.0, step, 176.0):
        if anywhere(t < first):
            inner = weighed(weight, inputs, cell, outward(cell, direction * t))[0]
            outer = weighed(weight, inputs, cell, outward(cell, direction * (t + step)))[0]
            depth = cell[PEAK].hi - least_level(inner)
            found = (depth > DEEP) & rises(inner, outer, 2.0 + 0.001 * depth)
            first = -largest(where(found & (t < first), -t, -first))
    if first >= INF:
        return INF
    lowest = least_level(weighed(weight, inputs, cell, outward(cell, direction * first))[0])
    for _ in range(4):
        start = first - step
        step = step * 0.125
        for t in lanes(start, step, 17.0):
            level = least_level(weighed(weight, inputs, cell, outward(cell, direction * t))[0])
            if -largest(-level) < lowest:
                lowest = -largest(-level)
                first = largest(where(level <= lowest, t, -INF))
    return position(cell, outward(cell, direction * first))[0].hi


def valley(weight: Integrand, inputs: Row, cell: Row) -> float:
    """Where a located cell must be cut, since the rule would stop there and overlook another peak; or INF."""
    if cell[PEAK].hi <= -INF:
        return INF
    cut = valley_towards(weight, inputs, cell, -1.0)
    if cut < INF:
        return cut
    return valley_towards(weight, inputs, cell, 1.0)


def terms_at(integrand: Integrand, inputs: Row, cell: Row, count: int, t: Real) -> Row:
    """The weight and the weighted functions at v = centre + width sinh(4 sinh(t/4))."""
    inner = wide_exp(wide(t * 0.25))
    outer = wide_exp((inner - 1.0 / inner) * 2.0)
    out = weighed(integrand, inputs, cell, cell[CENTRE] + cell[WIDTH] * (outer - 1.0 / outer) * 0.5)
    out[0] = wide_exp(out[0] - cell[PEAK]) * cell[WIDTH] * (outer + 1.0 / outer) * (inner + 1.0 / inner) * 0.25
    for k in range(1, count):
        out[k] = out[k] * out[0]
    return out


def edge(integrand: Integrand, inputs: Row, cell: Row, count: int, direction: float) -> float:
    """How far t can go before the weight is spent, or a term has lost its digits."""
    reached = 0.0
    step = 0.5
    nodes = 48.0
    for _ in range(3):
        stop = reached + step * nodes
        for t in lanes(reached + step, step, nodes):
            if anywhere(t < stop):
                out = terms_at(integrand, inputs, cell, count, direction * t)
                usable = (out[0].hi > 1e-120 * cell[WIDTH].hi) & (out[0].rad < 0.001 * out[0].hi)
                for k in range(count):
                    usable = usable & (magnitude(out[k]) < INF)
                stop = -largest(where(usable, -stop, -t))
        reached = stop - step
        step = step * 0.125
        nodes = 8.0
    return reached


def empty_part(count: int, scale: Wide) -> Row:
    part = row(2 * count + 1)
    part[0] = scale
    for k in range(2 * count):
        part[k + 1] = wide(0.0)
    return part


def with_terms(part: Row, terms: Row, count: int, factor: float) -> Row:
    for k in range(count):
        part[k + 1] = part[k + 1] + wide_total(terms[k]) * factor
        part[count + k + 1] = wide(part[count + k + 1].hi + total(fabs(terms[k].hi)) * factor)
    return part


def trapezoid(integrand: Integrand, inputs: Row, cell: Row, count: int, span: Row, step: float, offset: float) -> Row:
    """The rule with nodes at (j + offset) step, from -span[0] to span[1]."""
    part = empty_part(count, cell[PEAK])
    first = -floor(span[0].hi / step + offset)
    for t in lanes((first + offset) * step, step, floor(span[1].hi / step - offset) - first + 1.0):
        part = with_terms(part, terms_at(integrand, inputs, cell, count, t), count, step)
    return part


def missing(weight: Integrand, integrand: Integrand, inputs: Row, cell: Row, count: int, span: Row) -> Row:
    """What lies beyond the span: about the terms at its ends, and any weight that is seen further out."""
    part = empty_part(count, cell[PEAK])
    for side in range(2):
        direction = 2.0 * side - 1.0
        part = with_terms(part, terms_at(integrand, inputs, cell, count, direction * span[side].hi), count, 1.0)
        for t in lanes(span[side].hi + 0.25, 0.5, 2.0 * (24.0 - span[side].hi)):
            far = terms_at(weight, inputs, cell, 1, direction * t)[0]
            part[count + 1] = part[count + 1] + total(where(far.rad < far.hi, far.hi, 0.0))
    return part


def over_cell(weight: Integrand, integrand: Integrand, inputs: Row, cell: Row, count: int) -> Row:
    """The part for a located cell. The step is halved until that changes nothing."""
    if cell[PEAK].hi <= -INF:
        return empty_part(count, cell[PEAK])
    span = [wide(edge(integrand, inputs, cell, count, -1.0)), wide(edge(integrand, inputs, cell, count, 1.0))]
    beyond = missing(weight, integrand, inputs, cell, count, span)
    step = 0.0625
    part = trapezoid(integrand, inputs, cell, count, span, step, 0.0)
    errors = row(count)
    going = True
    while going:
        between = trapezoid(integrand, inputs, cell, count, span, step, 0.5)
        step = step * 0.5
        going = False
        for k in range(count):
            change = 0.5 * fabs((part[k + 1] - between[k + 1]).hi)
            part[k + 1] = (part[k + 1] + between[k + 1]) * 0.5
            part[count + k + 1] = (part[count + k + 1] + between[count + k + 1]) * 0.5
            noise = part[k + 1].rad + beyond[count + k + 1].hi
            going = going or (step > FINEST_STEP and change > exp(-0.7 * BITS) * part[count + k + 1].hi + noise)
            errors[k] = wide(change + beyond[count + k + 1].hi)
    for k in range(count):
        part[k + 1] = widen(part[k + 1], errors[k].hi)
    return part
