"""The gamma function and its relatives, for double-double balls.

A recurrence moves the argument up to FAR, where the Euler-Maclaurin series errs by less than its next term.
"""

from lawley.special.portable.elementary import wide_exp, wide_log, wide_log1p, wide_pi, wide_pow
from lawley.special.portable.primitives import Real, anywhere, fabs, floor, where
from lawley.special.portable.wide import Wide, choose, magnitude, wide, wide_abs, wide_nan, widen

FAR = 25.0
LOWEST = -150.0
# fmt: off
BERNOULLI_ABOVE = (
    1.0, -1.0, 1.0, -1.0, 5.0, -691.0, 7.0, -3617.0, 43867.0, -174611.0, 854513.0, -236364091.0, 8553103.0,
    -23749461029.0, 8615841276005.0, -7709321041217.0,
)
BERNOULLI_BELOW = (
    6.0, 30.0, 42.0, 30.0, 66.0, 2730.0, 6.0, 510.0, 798.0, 330.0, 138.0, 2730.0, 6.0, 870.0, 14322.0, 510.0,
)
# fmt: on


def bernoulli_series(first: Wide, s: Wide, x: Wide) -> Wide:
    """The sum over j >= 1 of B_2j c_j, where c_1 is `first` and c_j is proportional to (s)_(2j-1)/((2j)! x^2j)."""
    square = 1.0 / x / x
    series = wide(0.0)
    term = first
    for j in range(16):
        term = first * BERNOULLI_ABOVE[j] / BERNOULLI_BELOW[j]
        if j == 15 or not anywhere(fabs(term.hi) > 1e-33 * fabs(series.hi)):
            break
        series = series + term
        first = first * square * ((s + (2.0 * j + 1.0)) * (s + (2.0 * j + 2.0))) / ((2.0 * j + 3.0) * (2.0 * j + 4.0))
    return widen(series, 2.0 * magnitude(term))


def rising_to_far(x: Wide) -> Wide:
    """x (x + 1) ... over the factors that are less than FAR."""
    product = choose(x.hi > LOWEST, wide(1.0), wide_nan())
    count = steps_to_far(x)
    step = 0.0
    while anywhere(step < count):
        product = choose(step < count, product * (x + step), product)
        step = step + 1.0
    return product


def steps_to_far(x: Wide) -> Real:
    return where((x.hi < FAR) & (x.hi > LOWEST), FAR - floor(x.hi), 0.0)


def stirling(x: Wide) -> Wide:
    """log Gamma of x moved up to FAR."""
    x = x + steps_to_far(x)
    return (x - 0.5) * wide_log(x) - x + wide_log(wide_pi() * 2.0) * 0.5 + bernoulli_series(0.5 / x, wide(0.0), x)


def wide_loggamma(x: Wide) -> Wide:
    return stirling(x) - wide_log(wide_abs(rising_to_far(x)))


def wide_gamma(x: Wide) -> Wide:
    return wide_exp(stirling(x)) / rising_to_far(x)


def wide_log_rising(x: Wide, count: Wide) -> Wide:
    """log Gamma(x + count) - log Gamma(x), which far out is much less than either."""
    far = (x.hi > 1e6) & (fabs(count.hi) < 0.5 * x.hi)
    top = x + count
    value = wide(0.0)
    if anywhere(far):
        value = bernoulli_series(0.5 / top, wide(0.0), top) - bernoulli_series(0.5 / x, wide(0.0), x)
        value = value + (x - 0.5) * wide_log1p(count / x) + count * (wide_log(top) - 1.0)
    return choose(far, value, wide_loggamma(top) - wide_loggamma(x))


def zeta_tail(s: Wide, x: Wide) -> Wide:
    """x^(s-1) zeta(s, x) - 1/(s - 1), for x from FAR up."""
    return choose(x.hi > 0.0, 0.5 / x + bernoulli_series(s * 0.5 / x / x, s, x), wide_nan())


def reciprocal_power(x: Wide, exponent: int) -> Wide:
    reciprocal = 1.0 / x
    power = reciprocal
    for _ in range(1, exponent):
        power = power * reciprocal
    return power


def wide_polygamma(order: int, x: Wide) -> Wide:
    near = wide(0.0)
    count = steps_to_far(x)
    step = 0.0
    while anywhere(step < count):
        near = choose(step < count, near + reciprocal_power(x + step, order + 1), near)
        step = step + 1.0
    x = x + count
    tail = zeta_tail(wide(order + 1.0), x)
    if order == 0:
        return wide_log(x) - tail - near
    value = near + (tail + 1.0 / wide(order)) * reciprocal_power(x, order)
    for factor in range(2, order + 1):
        value = value * -factor
    return value


def wide_zeta(s: Wide, x: Wide) -> Wide:
    near = choose((x.hi > 0.0) & (s.hi > -20.0), wide(0.0), wide_nan())
    count = steps_to_far(x)
    step = 0.0
    while anywhere(step < count):
        near = choose(step < count, near + wide_pow(x + step, -s), near)
        step = step + 1.0
    x = x + count
    return near + (zeta_tail(s, x) + 1.0 / (s - 1.0)) * wide_pow(x, 1.0 - s)
