"""The elementary functions of double-double balls: a Taylor series, or one Newton step from the float64 value."""

from lawley.special.portable.primitives import (
    INF,
    NAN,
    anywhere,
    atan,
    fabs,
    floor,
    log,
    log1p,
    power_of_two,
    sqrt,
    where,
)
from lawley.special.portable.wide import Wide, choose, magnitude, wide, wide_abs, widen


def wide_pi() -> Wide:
    return widen(wide(3.141592653589793) + 1.2246467991473532e-16, 1e-32)


def wide_euler() -> Wide:
    return widen(wide(0.5772156649015329) - 4.942915152430645e-18, 1e-33)


def small_expm1(x: Wide) -> Wide:
    """exp(x) - 1 for |x| < 0.35: fourteen terms at x/16, then four doublings."""
    x = x * 0.0625
    series = wide(1.0)
    coefficient = 1.0
    for n in range(14, 1, -1):
        coefficient = coefficient * n
        series = series * x + coefficient
    size = magnitude(x)
    fifth = size * size * size * size * size
    series = widen(series * x / coefficient, where(size < 1.0, 2e-12 * fifth * fifth * fifth, NAN))
    for _ in range(4):
        series = series * (series + 2.0)
    return series


def wide_exp(x: Wide) -> Wide:
    twos = floor(x.hi * 1.4426950408889634 + 0.5)
    log_two = widen(wide(0.6931471805599453) + 2.3190468138462996e-17, 1e-33)
    value = (small_expm1(x - log_two * twos) + 1.0) * power_of_two(twos)
    return choose(x.hi + x.rad < -690.0, widen(wide(0.0), 3e-300), value)


def wide_expm1(x: Wide) -> Wide:
    value = wide(0.0)
    if anywhere(fabs(x.hi) < 0.34):
        value = small_expm1(x)
    return choose(fabs(x.hi) < 0.34, value, wide_exp(x) - 1.0)


def small_log1p(x: Wide) -> Wide:
    size = magnitude(x)
    return widen(x - x * x * 0.5, where(size < 0.5, size * size * size, NAN))


def wide_log(x: Wide) -> Wide:
    guess = wide(log(where(x.hi > 0.0, x.hi, NAN)))
    return choose(magnitude(x) <= 0.0, wide(-INF), guess + small_log1p(x * wide_exp(-guess) - 1.0))


def wide_log1p(x: Wide) -> Wide:
    near = fabs(x.hi) < 0.25
    guess = wide(log1p(where(near, x.hi, 0.0)))
    reached = small_expm1(guess)
    return choose(near, guess + small_log1p((x - reached) / (reached + 1.0)), wide_log(x + 1.0))


def wide_sqrt(x: Wide) -> Wide:
    guess = wide(sqrt(where(x.hi > 0.0, x.hi, NAN)))
    change = (x - guess * guess) / (guess * 2.0)
    share = magnitude(change) / guess.hi
    value = widen(guess + change, where(share < 0.25, 2.0 * share * share * guess.hi, NAN))
    return choose(magnitude(x) <= 0.0, x, value)


def wide_pow(x: Wide, y: Wide) -> Wide:
    value = choose((magnitude(x) <= 0.0) & (y.hi > 2.0 * y.rad), x, wide_exp(y * wide_log(x)))
    return choose(magnitude(y) <= 0.0, wide(1.0), value)


def wide_sin(x: Wide) -> Wide:
    turns = floor(x.hi * 0.3183098861837907 + 0.5)
    x = x - wide_pi() * turns
    square = x * x
    series = widen(wide(1.0), where(magnitude(x) < 3.0, 0.01, NAN))
    for n in range(36, 0, -2):
        series = 1.0 - series * square / (n * (n + 1.0))
    return series * x * where(turns > 2.0 * floor(turns * 0.5), -1.0, 1.0)


def wide_cos(x: Wide) -> Wide:
    half = wide_sin(x * 0.5)
    return 1.0 - half * half * 2.0


def wide_tan(x: Wide) -> Wide:
    return wide_sin(x) / wide_cos(x)


def wide_atan(x: Wide) -> Wide:
    guess = wide(atan(x.hi))
    sine = wide_sin(guess)
    cosine = wide_cos(guess)
    change = (x * cosine - sine) / (cosine + x * sine)
    size = magnitude(change)
    return widen(guess + change, size * size * size)


def wide_asin(x: Wide) -> Wide:
    return wide_atan(x / (wide_sqrt((1.0 - x) * (x + 1.0)) + 1.0)) * 2.0


def wide_acos(x: Wide) -> Wide:
    angle = wide_atan(wide_sqrt((1.0 - wide_abs(x)) / (wide_abs(x) + 1.0))) * 2.0
    return choose(x.hi < 0.0, wide_pi() - angle, angle)


def wide_sinh(x: Wide) -> Wide:
    return (wide_expm1(x) - wide_expm1(-x)) * 0.5


def wide_cosh(x: Wide) -> Wide:
    return (wide_exp(x) + wide_exp(-x)) * 0.5


def wide_tanh(x: Wide) -> Wide:
    sign = where(x.hi < 0.0, -1.0, 1.0)
    fall = wide_expm1(x * (-2.0 * sign))
    return fall / (fall + 2.0) * -sign


def wide_asinh(x: Wide) -> Wide:
    sign = where(x.hi < 0.0, -1.0, 1.0)
    return wide_log1p(x * sign + x * x / (wide_sqrt(x * x + 1.0) + 1.0)) * sign


def wide_acosh(x: Wide) -> Wide:
    return wide_log1p(x - 1.0 + wide_sqrt((x - 1.0) * (x + 1.0)))


def wide_atanh(x: Wide) -> Wide:
    return (wide_log1p(x) - wide_log1p(-x)) * 0.5


def wide_LambertW(x: Wide) -> Wide:
    """Newton's method on the centres, then a radius from the residual over the least slope nearby."""
    value = wide(log1p(where(x.hi > -0.5, x.hi, NAN)) * where(x.hi > 3.0, 0.99, 1.0))
    change = wide(1.0)
    for _ in range(60):
        change = (value - x * wide_exp(-value)) / (value + 1.0)
        value = value - change
        value = Wide(value.hi, value.lo, 0.0)
        if not anywhere(fabs(change.hi) > 1e-31 * fabs(value.hi) + 4.0 * change.rad):
            break
    size = magnitude(change)
    return widen(value, where((size < 0.01 * (value.hi + 1.0)) & (size < 0.01), 3.0 * size, NAN))
