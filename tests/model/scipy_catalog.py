"""SciPy's version of each catalog model, with the parameters mapped as its description says."""

import math
from types import SimpleNamespace

import numpy as np
from scipy import integrate, special, stats


def mixture(weight, first, second):
    return SimpleNamespace(
        logpdf=lambda x: np.logaddexp(math.log(weight) + log_of(first)(x), math.log1p(-weight) + log_of(second)(x)),
        cdf=lambda x: weight * first.cdf(x) + (1 - weight) * second.cdf(x),
        ppf=second.ppf,
        support=second.support,
    )


def on_the_circle(logpdf):
    def cdf(x):
        return np.vectorize(lambda end: integrate.quad(lambda t: np.exp(logpdf(t)), -np.pi, end, epsabs=1e-11)[0])(x)

    uniform = stats.uniform(-np.pi, 2 * np.pi)
    return SimpleNamespace(logpdf=logpdf, cdf=cdf, ppf=uniform.ppf, support=uniform.support)


def logit_normal(mu, sigma):
    return stats.johnsonsb(-mu / sigma, 1 / sigma)


def zero_truncated_poisson(lam):
    whole = stats.poisson(lam)
    return SimpleNamespace(
        logpmf=lambda x: whole.logpmf(x) - whole.logsf(0),
        cdf=lambda x: 1 - whole.sf(x) / whole.sf(0),
        ppf=lambda level: whole.isf((1 - level) * whole.sf(0)),
        support=lambda: (1, np.inf),
    )


def zero_inflated_poisson(lam, w):
    return mixture(w, stats.randint(0, 1), stats.poisson(lam))


# Each takes the catalog's own parameter names, in the catalog's order.
REFERENCES = {
    "bernoulli": lambda p: stats.bernoulli(p),
    "beta": lambda a, b: stats.beta(a, b),
    "beta_binomial": lambda a, b, m: stats.betabinom(m, a, b),
    "beta_mean_precision": lambda mu, phi: stats.beta(mu * phi, (1 - mu) * phi),
    "beta_prime": lambda a, b: stats.betaprime(a, b),
    "binomial": lambda p, m: stats.binom(m, p),
    "birnbaum_saunders": lambda a, b: stats.fatiguelife(a, scale=b),
    "burr_xii": lambda c, k, lam: stats.burr12(c, k, scale=lam),
    "cauchy": lambda mu, sigma: stats.cauchy(mu, sigma),
    "chi_squared": lambda nu: stats.chi2(nu),
    "dagum": lambda a, p, b: stats.burr(a, p, scale=b),
    "exponential": lambda lam: stats.expon(scale=1 / lam),
    "exponential_power": lambda mu, sigma, p: stats.gennorm(p, mu, sigma),
    "exponentiated_exponential": lambda a, lam: stats.exponweib(a, 1, scale=1 / lam),
    "frechet": lambda a, s: stats.invweibull(a, scale=s),
    "gamma": lambda a, b: stats.gamma(a, scale=1 / b),
    "gamma_mean_shape": lambda mu, a: stats.gamma(a, scale=mu / a),
    "generalized_gamma": lambda a, d, p: stats.gengamma(d / p, p, scale=a),
    "generalized_pareto": lambda sigma, xi: stats.genpareto(xi, scale=sigma),
    "geometric": lambda p: stats.geom(p, loc=-1),
    "gev": lambda mu, sigma, xi: stats.genextreme(-xi, mu, sigma),
    "gompertz": lambda eta, b: stats.gompertz(eta, scale=1 / b),
    "gumbel": lambda mu, sigma: stats.gumbel_r(mu, sigma),
    "half_cauchy": lambda sigma: stats.halfcauchy(scale=sigma),
    "half_normal": lambda sigma: stats.halfnorm(scale=sigma),
    "hyperbolic_secant": lambda mu, sigma: stats.hypsecant(mu, sigma),
    "inverse_gamma": lambda a, b: stats.invgamma(a, scale=b),
    "inverse_gaussian": lambda mu, lam: stats.invgauss(mu / lam, scale=lam),
    "kumaraswamy": lambda a, b: SimpleNamespace(
        logpdf=lambda x: stats.beta(1, b).logpdf(x**a) + math.log(a) + special.xlogy(a - 1, x),
        cdf=lambda x: stats.beta(1, b).cdf(x**a),
        ppf=lambda level: stats.beta(1, b).ppf(level) ** (1 / a),
        support=lambda: (0, 1),
    ),
    "laplace": lambda mu, b: stats.laplace(mu, b),
    "levy": lambda c: stats.levy(scale=c),
    "lindley": lambda theta: mixture(theta / (1 + theta), *(stats.gamma(a, scale=1 / theta) for a in (1, 2))),
    "log_logistic": lambda k, lam: stats.fisk(k, scale=lam),
    "logarithmic": lambda p: stats.logser(p),
    "logistic": lambda mu, sigma: stats.logistic(mu, sigma),
    "logit_normal": logit_normal,
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=math.exp(mu)),
    "lomax": lambda a, lam: stats.lomax(a, scale=lam),
    "maxwell": lambda sigma: stats.maxwell(scale=sigma),
    "nakagami": lambda m, omega: stats.nakagami(m, scale=math.sqrt(omega)),
    "negative_binomial": lambda mu, k: stats.nbinom(k, k / (k + mu)),
    "normal": lambda mu, v: stats.norm(mu, math.sqrt(v)),
    "normal_mixture": lambda w, mu1, mu2, sigma: mixture(w, stats.norm(mu1, sigma), stats.norm(mu2, sigma)),
    "pareto": lambda a, xm: stats.pareto(a, scale=xm),
    "poisson": lambda lam: stats.poisson(lam),
    "power_function": lambda a: stats.powerlaw(a),
    "rayleigh": lambda sigma: stats.rayleigh(scale=sigma),
    "rice": lambda nu, sigma: stats.rice(nu / sigma, scale=sigma),
    "skew_normal": lambda mu, sigma, alpha: stats.skewnorm(alpha, mu, sigma),
    "student_t": lambda mu, sigma, nu: stats.t(nu, mu, sigma),
    "uniform": lambda theta: stats.uniform(0, theta),
    "von_mises": lambda mu, kappa: on_the_circle(stats.vonmises(kappa, mu).logpdf),
    "weibull": lambda k, lam: stats.weibull_min(k, scale=lam),
    "wrapped_cauchy": lambda mu, rho: on_the_circle(lambda x: stats.wrapcauchy(rho).logpdf((x - mu) % (2 * np.pi))),
    "yule_simon": lambda rho: stats.yulesimon(rho),
    "zero_inflated_poisson": zero_inflated_poisson,
    "zero_truncated_poisson": zero_truncated_poisson,
    "zeta": lambda s: stats.zipf(s),
}
JOINT_REFERENCES = {
    "bivariate_normal": lambda x, y, mu1, mu2, s1, s2, rho: stats.multivariate_normal.logpdf(
        [x, y], [mu1, mu2], [[s1**2, rho * s1 * s2], [rho * s1 * s2, s2**2]]
    ),
    "dirichlet": lambda x, y, a, b, c: stats.dirichlet.logpdf([x, y, 1 - x - y], [a, b, c]),
}
# Two points inside each range; the first has a negative xi and the second a positive one.
INSIDE = {
    "(0, oo)": (0.7, 2.3),
    "(1, oo)": (2.2, 3.1),
    "(0, 1)": (0.2, 0.6),
    "(-1, 1)": (-0.6, 0.3),
    "(-oo, oo)": (-1.3, 0.4),
    "(-1/2, oo)": (-0.3, 0.4),
    "[-pi, pi]": (-2.1, 0.8),
}


def log_of(distribution):
    return distribution.logpmf if hasattr(distribution, "logpmf") else distribution.logpdf


def points_of(model):
    """Parameter values that all differ, so that a swap of two cannot pass."""
    ranges = model["params"] | model.get("known", {})
    return [
        {
            name: 7 + which if extent == "{1..oo}" else INSIDE[extent][which] * (1 + place / 9)
            for place, (name, extent) in enumerate(ranges.items())
        }
        for which in (0, 1)
    ]
