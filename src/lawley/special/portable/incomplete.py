"""The error function, and the incomplete gamma and beta functions, for double-double balls."""

from lawley.special.portable.elementary import (
    wide_euler,
    wide_exp,
    wide_expm1,
    wide_log,
    wide_pi,
    wide_pow,
    wide_sqrt,
)
from lawley.special.portable.gamma import wide_gamma, wide_loggamma
from lawley.special.portable.primitives import NAN, Real, Truth, anywhere, fabs, sqrt, where
from lawley.special.portable.wide import Wide, choose, magnitude, wide, wide_abs, wide_nan, widen

MOST_TERMS = 3000


def still_counts(term: Wide, series: Wide) -> Truth:
    return fabs(term.hi) > 1e-34 * fabs(series.hi)


def with_rest(series: Wide, term: Wide, ratio: Real) -> Wide:
    """A series whose terms after this one fall at least by `ratio` each."""
    return widen(series, where(ratio < 1.0, magnitude(term) / (1.0 - ratio), NAN))


def kummer_series(a: Wide, x: Wide) -> Wide:
    """The sum over n >= 0 of x^n/((a + 1) ... (a + n)), for a > 0."""
    term = choose((a.hi > 0.0) & (fabs(x.hi) < a.hi + 700.0), wide(1.0), wide_nan())
    series = term
    ratio = x
    for n in range(1, MOST_TERMS):
        ratio = x / (a + n)
        term = term * ratio
        series = series + term
        if not anywhere(still_counts(term, series)):
            break
    return with_rest(series, term, magnitude(ratio))


def small_erf(x: Wide) -> Wide:
    return x * 2.0 * wide_exp(-(x * x)) * kummer_series(wide(0.5), x * x) / wide_sqrt(wide_pi())


def large_erfc(x: Wide) -> Wide:
    """Laplace's continued fraction for x >= 3, begun from a ball that holds its remainder."""
    fraction = widen((x + sqrt(x.hi * x.hi + 194.0)) * 0.5, 0.25 + x.rad)
    for n in range(96, 0, -1):
        fraction = x + 0.5 * n / fraction
    return choose(x.hi - x.rad > 27.0, widen(wide(0.0), 1e-300), wide_exp(-(x * x)) / fraction / wide_sqrt(wide_pi()))


def wide_erfc(x: Wide) -> Wide:
    value = wide_nan()
    if anywhere(fabs(x.hi) >= 3.0):
        value = large_erfc(wide_abs(x))
        value = choose(x.hi < 0.0, 2.0 - value, value)
    near = fabs(x.hi) < 3.0
    if anywhere(near):
        value = choose(near, 1.0 - small_erf(choose(near, x, wide(0.0))), value)
    return value


def wide_erf(x: Wide) -> Wide:
    near = fabs(x.hi) < 3.0
    return choose(near, small_erf(choose(near, x, wide(0.0))), 1.0 - wide_erfc(choose(near, wide(0.0), x)))


def legendre_fraction(a: Wide, x: Wide, depth: int) -> Wide:
    fraction = x
    for n in range(depth, 0, -1):
        fraction = x + (n - a) / (n / fraction + 1.0)
    return wide_exp(a * wide_log(x) - x) / fraction


def far_uppergamma(a: Wide, x: Wide) -> Wide:
    """For x >= 2 and x >= a. The error is judged from a second, shorter fraction."""
    value = legendre_fraction(a, x, 240)
    return widen(value, magnitude(value - legendre_fraction(a, x, 180)))


def near_lowergamma(a: Wide, x: Wide) -> Wide:
    return wide_pow(x, a) * wide_exp(-x) * kummer_series(a, x) / a


def gamma_integral_to_two(a: Wide, x: Wide) -> Wide:
    """The integral of t^(a-1) exp(-t) from x to 2, term by term, for any a up to 2."""
    span = wide_log(x * 0.5)
    factor = wide_pow(wide(2.0), a)
    series = wide(0.0)
    term = series
    for n in range(44):
        term = factor * choose(magnitude(a + n) <= 0.0, -span, -wide_expm1((a + n) * span) / (a + n))
        series = series + term
        factor = factor * -2.0 / (n + 1.0)
    return widen(series, magnitude(term))


def wide_uppergamma(a: Wide, x: Wide) -> Wide:
    inner = (a.hi > 2.0) & (x.hi < a.hi)
    value = far_uppergamma(a, choose(x.hi < 2.0, wide(2.0), x))
    if anywhere(x.hi < 2.0):
        value = choose(x.hi < 2.0, value + gamma_integral_to_two(a, x), value)
    if anywhere(inner | (x.hi <= 0.0)):
        value = choose(inner | (x.hi <= 0.0), wide_gamma(a) - near_lowergamma(a, x), value)
    return value


def wide_lowergamma(a: Wide, x: Wide) -> Wide:
    far = x.hi > a.hi + 30.0
    value = near_lowergamma(a, choose(far, wide(0.0), x))
    if anywhere(far):
        value = choose(far, wide_gamma(a) - far_uppergamma(a, x), value)
    return value


def wide_expint(s: Wide, x: Wide) -> Wide:
    return wide_pow(x, s - 1.0) * wide_uppergamma(1.0 - s, x)


def wide_Ei(x: Wide) -> Wide:
    near = choose((x.hi > -2.0) & (x.hi < 700.0), x, wide_nan())
    term = wide(1.0)
    series = wide(0.0)
    ratio = near
    for n in range(1, MOST_TERMS):
        ratio = near / n
        term = term * ratio
        series = series + term / n
        if not anywhere(still_counts(term, series)):
            break
    value = wide_euler() + wide_log(wide_abs(x)) + with_rest(series, term, magnitude(ratio))
    if anywhere(x.hi <= -2.0):
        value = choose(x.hi <= -2.0, -far_uppergamma(wide(0.0), -x), value)
    return value


def wide_betainc(a: Wide, b: Wide, x: Wide) -> Wide:
    """The integral from 0, not regularized: a series of positive terms from the nearer end."""
    turned = x.hi * (a.hi + b.hi + 2.0) > a.hi + 1.0
    p = choose(turned, b, a)
    q = choose(turned, a, b)
    x = choose(turned, 1.0 - x, x)
    term = choose((a.hi > 0.0) & (b.hi > 0.0), wide(1.0), wide_nan())
    series = term
    ratio = x
    for n in range(MOST_TERMS):
        ratio = x * (p + q + n) / (p + (n + 1.0))
        term = term * ratio
        series = series + term
        if not anywhere(still_counts(term, series)):
            break
    series = with_rest(series, term, where(ratio.hi > x.hi, magnitude(ratio), magnitude(x)))
    part = wide_pow(x, p) * wide_pow(1.0 - x, q) * series / p
    return choose(turned, wide_exp(wide_loggamma(a) + wide_loggamma(b) - wide_loggamma(a + b)) - part, part)


def wide_polylog(s: Wide, x: Wide) -> Wide:
    """The defining series, for |x| < 1."""
    power = choose(fabs(x.hi) < 1.0, wide(1.0), wide_nan())
    series = wide(0.0)
    term = series
    ratio = x
    for n in range(1, MOST_TERMS):
        power = power * x
        term = power * wide_pow(wide(n), -s)
        series = series + term
        if n == MOST_TERMS - 1 or not anywhere(still_counts(term, series)):
            ratio = choose(s.hi < 0.0, x * wide_exp(-s / n), x)
            break
    return with_rest(series, term, magnitude(ratio))
