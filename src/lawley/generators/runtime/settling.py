"""From a program in balls to certified values, or NaN.

A program gives a value and its natural size for each of `values` results, then the same for `guards` quantities that
must vanish, then `regular` quantities that must not vanish where a limit is taken.
"""

from collections.abc import Callable

from lawley.special.portable.primitives import (
    INF,
    NAN,
    Real,
    Truth,
    anywhere,
    fabs,
    floor,
    log,
    power_of_two,
    reals,
    row,
    where,
)
from lawley.special.portable.ranges import greater
from lawley.special.portable.wide import Wide, choose, magnitude, wide, widen

Row = list[Wide]
Reals = list[Real]
Program = Callable[[Row], Row]

TOLERANCE = 5e-9
NUDGE = 2.384185791015625e-07
STEPS = (0.015625, 0.00390625, 0.0009765625, 0.00006103515625)
SIDE = 8


def has_digits(x: Wide, size: Wide) -> Truth:
    return ((x.rad <= TOLERANCE * fabs(x.hi)) | (x.rad <= TOLERANCE * (size.hi - size.rad))) & (x.rad < INF)


def all_have_digits(out: Row, values: int, guards: int) -> Truth:
    good = has_digits(out[0], out[1])
    for k in range(1, values):
        good = good & has_digits(out[2 * k], out[2 * k + 1])
    for k in range(values, values + guards):
        good = good & (magnitude(out[2 * k]) <= TOLERANCE * (out[2 * k + 1].hi - out[2 * k + 1].rad))
    return good


def is_left(good: Truth) -> Truth:
    return where(good, 0.0, 1.0) > 0.0


def room(x: Real, low: float, high: float) -> Wide:
    """The scale on which an argument may be moved within its range: a power of two, whose multiples are exact."""
    size = -greater(greater(low - x, x - high), -greater(fabs(x), 1.0))
    return wide(power_of_two(floor(log(greater(size, 0.0)) * 1.4426950408889634 + 0.001)))


def moved(inputs: Row, count: int, place: int, shift: Real) -> Row:
    result = row(count)
    for k in range(count):
        result[k] = inputs[k]
    result[place] = inputs[place] + wide(shift)
    return result


def with_zeros(program: Program, out: Row, inputs: Row, rooms: Row, count: int, values: int) -> Row:
    """No radius is small beside a value of zero. It is one if it is lost beside the value at the slightest move."""
    for place in range(count):
        doubtful = out[0].rad < 0.0
        for k in range(values):
            doubtful = doubtful | (
                (fabs(out[2 * k].hi) <= out[2 * k].rad) & is_left(has_digits(out[2 * k], out[2 * k + 1]))
            )
        if anywhere(doubtful & (rooms[place].hi > 0.0)):
            size = where(
                fabs(inputs[place].hi) > 0.0, -greater(-fabs(inputs[place].hi), -rooms[place].hi), rooms[place].hi
            )
            near = program(moved(inputs, count, place, NUDGE * size))
            for k in range(values):
                x = out[2 * k]
                lost = magnitude(x) < TOLERANCE * (fabs(near[2 * k].hi) - near[2 * k].rad)
                out[2 * k] = choose(lost & (fabs(x.hi) <= x.rad), wide(0.0), x)
    return out


def interpolated(program: Program, inputs: Row, count: int, place: int, step: Real, length: int) -> Row:
    """The polynomial through SIDE points either side, at the middle.

    The error is judged from the polynomial through one pair fewer, and from the odd part, where a pole would hide.
    """
    result = row(length)
    fewer = row(length)
    odd = row(length)
    for k in range(length):
        result[k] = wide(0.0)
        fewer[k] = wide(0.0)
        odd[k] = wide(0.0)
    weight = wide(-1.0)
    other = wide(-1.0)
    for j in range(1, SIDE + 1):
        weight = weight * (j - 1.0 - SIDE) / (SIDE + j)
        other = other * (j - SIDE) / (SIDE - 1.0 + j)
        above = program(moved(inputs, count, place, step * j))
        below = program(moved(inputs, count, place, -step * j))
        for k in range(length):
            result[k] = result[k] + (above[k] + below[k]) * weight
            fewer[k] = fewer[k] + (above[k] + below[k]) * other
            odd[k] = odd[k] + (above[k] - below[k]) * weight * j
    for k in range(length):
        result[k] = widen(result[k], 8.0 * fabs((result[k] - fewer[k]).hi) + fabs(odd[k].hi))
    return result


def across(
    program: Program, out: Row, inputs: Row, rooms: Row, count: int, values: int, guards: int, regular: int
) -> Row:
    """At or near a removable singularity, the values from points beside it."""
    pairs = 2 * (values + guards)
    for attempt in range(4):
        for place in range(count):
            left = is_left(all_have_digits(out, values, guards))
            step = rooms[place].hi * STEPS[attempt]
            if anywhere(left & (step > 0.0)):
                left = left & (step > 0.0) & all_have_digits(program(moved(inputs, count, place, step)), values, guards)
                if anywhere(left):
                    found = interpolated(program, inputs, count, place, step, pairs + regular)
                    left = left & all_have_digits(found, values, guards)
                    for k in range(pairs, pairs + regular):
                        left = left & (found[k].rad < 0.001 * fabs(found[k].hi))
                    for k in range(0, pairs, 2):
                        gap = found[k] - out[k]
                        left = left & is_left(fabs(gap.hi) > 2.0 * gap.rad)
                    for k in range(pairs):
                        out[k] = choose(left, found[k], out[k])
    return out


def settle(
    program: Program, inputs: Row, rooms: Row, count: int, values: int, guards: int, regular: int, thorough: int
) -> Reals:
    """The values, or NaN for all of them. Only if `thorough` are other points tried."""
    out = program(inputs)
    if thorough > 0 and anywhere(is_left(all_have_digits(out, values, guards))):
        out = with_zeros(program, out, inputs, rooms, count, values)
        out = across(program, out, inputs, rooms, count, values, guards, regular)
    good = all_have_digits(out, values, guards)
    result = reals(values)
    for k in range(values):
        result[k] = where(good, out[2 * k].hi, NAN)
    return result
