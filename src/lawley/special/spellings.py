"""How each function of the table is written in each target, for arguments x, y, z.

A float64 spelling is given only where it keeps to the table's `ulps`, and is NaN wherever it would not. A formula with
a function that has none starts from double-double balls instead.
"""

from typing import NamedTuple


class Spelling(NamedTuple):
    mpmath: str
    c: str | None = None
    r: str | None = None
    numpy: str | None = None
    math: str | None = None


def _everywhere(name: str) -> Spelling:
    numpy = f"arc{name[1:]}" if name.startswith("a") else name
    return Spelling(f"mp.{name}(x)", name, name, f"np.{numpy}", f"math.{name}")


_ELEMENTARY = "exp log sqrt log1p expm1 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
SPELLINGS = {name: _everywhere(name) for name in _ELEMENTARY.split()} | {
    "pi": Spelling("+mp.pi"),
    "euler": Spelling("+mp.euler"),
    "pow": Spelling("mp.power(x, y)", "pow", "`^`", "np.power", "math.pow"),
    "gamma": Spelling("mp.gamma(x)", "tgamma", "ifelse(abs(x) <= 10, gamma(x), NaN)", "special.gamma"),
    "loggamma": Spelling(
        "mp.re(mp.loggamma(x))",
        "x > 0 ? lgamma(x) : NAN",
        "ifelse(x > 0, lgamma(x), NaN)",
        "special.gammaln(np.where(x > 0, x, np.nan))",
    ),
    "polygamma": Spelling("mp.psi(int(x), y)"),
    "erf": Spelling("mp.erf(x)", "erf", None, "special.erf"),
    "erfc": Spelling(
        "mp.erfc(x)",
        "erfc",
        "ifelse(x < 2.5, 2 * stats::pnorm(-sqrt(2) * x), NaN)",
        "special.erfc(np.where(x < 4, x, np.nan))",
    ),
    "Ei": Spelling("mp.ei(x)"),
    "expint": Spelling("mp.expint(x, y)"),
    "besselie": Spelling(
        "mp.besseli(x, y) * mp.exp(-abs(y))",
        numpy="np.where(x == 0, special.i0e(y), np.where(x == 1, special.i1e(y), np.nan))",
    ),
    "besselk": Spelling("mp.besselk(x, y)"),
    "besselj": Spelling("mp.besselj(x, y)"),
    "lowergamma": Spelling("mp.gammainc(x, 0, y)"),
    "uppergamma": Spelling("mp.gammainc(x, y)"),
    "betainc": Spelling("mp.betainc(x, y, 0, z)"),
    "zeta": Spelling("mp.zeta(x, y)"),
    "polylog": Spelling("mp.re(mp.polylog(x, y)) if y <= 1 else mp.nan"),
    "LambertW": Spelling("mp.lambertw(x)"),
}
