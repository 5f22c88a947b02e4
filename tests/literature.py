"""Densities as applied papers write them, none of them in the catalog's own spelling."""

from reference import COUNTS, POSITIVE, REAL, UNIT

CLOSED, NUMERICAL = True, False


def stated(form, text, x, closed, known=None, normalize=False, **params):
    """Model's keywords, and whether b should have a closed form."""
    support = x if isinstance(x, dict) else {"x": x}
    return {form: text, "support": support, "params": params, "known": known or {}, "normalize": normalize}, closed


MODELS = {
    "normal_expanded": stated(
        "pdf", "exp(-x^2/(2*s^2)+x*m/s^2-m^2/(2*s^2))/(s*sqrt(2*pi))", REAL, CLOSED, m=REAL, s=POSITIVE
    ),
    "normal_cv": stated("pdf", "exp(-(x^2-2*x*m+m^2)/(2*m^2))/sqrt(2*pi*m^2)", REAL, CLOSED, m=POSITIVE),
    "cauchy_expanded": stated("pdf", "s/(pi*(x^2-2*m*x+m^2+s^2))", REAL, CLOSED, m=REAL, s=POSITIVE),
    "logistic_cosh": stated("pdf", "1/(4*s*cosh((x-m)/(2*s))^2)", REAL, CLOSED, m=REAL, s=POSITIVE),
    "logistic_sech": stated("pdf", "sech((x-m)/(2*s))^2/(4*s)", REAL, CLOSED, m=REAL, s=POSITIVE),
    "logistic_2cosh": stated("pdf", "1/(2*s*(1+cosh((x-m)/s)))", REAL, CLOSED, m=REAL, s=POSITIVE),
    "logistic_cdf": stated("cdf", "1/(1+exp(-(x-m)/s))", REAL, CLOSED, m=REAL, s=POSITIVE),
    "logistic_tanh": stated("cdf", "(1+tanh((x-m)/(2*s)))/2", REAL, CLOSED, m=REAL, s=POSITIVE),
    "hsecant": stated("pdf", "1/(2*s*cosh(pi*(x-m)/(2*s)))", REAL, CLOSED, m=REAL, s=POSITIVE),
    "half_logistic": stated("pdf", "2*exp(-x/s)/(s*(1+exp(-x/s))^2)", POSITIVE, CLOSED, s=POSITIVE),
    "half_t": stated(
        "pdf",
        "2*gamma((n+1)/2)/(gamma(n/2)*sqrt(n*pi)*s)*(1+x^2/(n*s^2))^(-(n+1)/2)",
        POSITIVE,
        CLOSED,
        n=POSITIVE,
        s=POSITIVE,
    ),
    "half_cauchy": stated("pdf", "2/(pi*s*(1+(x/s)^2))", POSITIVE, CLOSED, s=POSITIVE),
    "weibull_rate": stated("pdf", "a*b*x^(b-1)*exp(-a*x^b)", POSITIVE, CLOSED, a=POSITIVE, b=POSITIVE),
    "weibull_cdf": stated("cdf", "1-exp(-(x/l)^k)", POSITIVE, CLOSED, k=POSITIVE, l=POSITIVE),
    "weibull_hazard": stated("hazard", "k/l*(x/l)^(k-1)", POSITIVE, CLOSED, k=POSITIVE, l=POSITIVE),
    "loglogistic_hazard": stated("hazard", "b/a*(x/a)^(b-1)/(1+(x/a)^b)", POSITIVE, CLOSED, a=POSITIVE, b=POSITIVE),
    "gompertz_hazard": stated("hazard", "a*exp(b*x)", POSITIVE, NUMERICAL, a=POSITIVE, b=POSITIVE),
    "lfr_hazard": stated("hazard", "a+b*x", POSITIVE, NUMERICAL, a=POSITIVE, b=POSITIVE),
    "odd_hazard": stated("hazard", "a*log(2+x)^b", POSITIVE, NUMERICAL, a=POSITIVE, b=POSITIVE),
    "weibull3": stated(
        "pdf", "k/l*((x-t)/l)^(k-1)*exp(-((x-t)/l)^k)", "(t,oo)", CLOSED, t=REAL, k=POSITIVE, l=POSITIVE
    ),
    "gamma3": stated(
        "pdf", "(x-t)^(a-1)*exp(-(x-t)/s)/(gamma(a)*s^a)", "(t,oo)", CLOSED, t=REAL, a=POSITIVE, s=POSITIVE
    ),
    "lognormal3": stated(
        "pdf", "exp(-(log(x-t)-m)^2/(2*s^2))/((x-t)*s*sqrt(2*pi))", "(t,oo)", CLOSED, t=REAL, m=REAL, s=POSITIVE
    ),
    "exp_exp": stated("cdf", "(1-exp(-l*x))^a", POSITIVE, CLOSED, a=POSITIVE, l=POSITIVE),
    "gen_rayleigh": stated("cdf", "(1-exp(-(l*x)^2))^a", POSITIVE, CLOSED, a=POSITIVE, l=POSITIVE),
    "exp_weibull": stated("cdf", "(1-exp(-(x/l)^k))^a", POSITIVE, NUMERICAL, a=POSITIVE, k=POSITIVE, l=POSITIVE),
    "dagum": stated("cdf", "(1+(x/b)^(-a))^(-p)", POSITIVE, CLOSED, a=POSITIVE, b=POSITIVE, p=POSITIVE),
    "gb2": stated(
        "pdf",
        "a*x^(a*p-1)/(b^(a*p)*beta(p,q)*(1+(x/b)^a)^(p+q))",
        POSITIVE,
        CLOSED,
        a=POSITIVE,
        b=POSITIVE,
        p=POSITIVE,
        q=POSITIVE,
    ),
    "F": stated("pdf", "sqrt((m*x)^m*n^n/(m*x+n)^(m+n))/(x*beta(m/2,n/2))", POSITIVE, CLOSED, m=POSITIVE, n=POSITIVE),
    "genlogistic": stated("cdf", "(1+exp(-(x-m)/s))^(-a)", REAL, CLOSED, m=REAL, s=POSITIVE, a=POSITIVE),
    "loggamma": stated("pdf", "exp(k*(x-m)/s-exp((x-m)/s))/(s*gamma(k))", REAL, CLOSED, m=REAL, s=POSITIVE, k=POSITIVE),
    "moyal": stated("pdf", "exp(-((x-m)/s+exp(-(x-m)/s))/2)/(s*sqrt(2*pi))", REAL, CLOSED, m=REAL, s=POSITIVE),
    "unit_weibull": stated("cdf", "exp(-a*(-log(x))^b)", UNIT, CLOSED, a=POSITIVE, b=POSITIVE),
    "unit_gamma": stated("pdf", "b^a*x^(b-1)*(-log(x))^(a-1)/gamma(a)", UNIT, CLOSED, a=POSITIVE, b=POSITIVE),
    "unit_logistic": stated("cdf", "1/(1+exp(-g)*((1-x)/x)^b)", UNIT, CLOSED, g=REAL, b=POSITIVE),
    "unit_lindley": stated("pdf", "t^2/(1+t)/(1-x)^3*exp(-t*x/(1-x))", UNIT, CLOSED, t=POSITIVE),
    "topp_leone": stated("cdf", "(2*x-x^2)^a", UNIT, CLOSED, a=POSITIVE),
    "simplex": stated(
        "pdf", "exp(-(x-m)^2/(2*s*x*(1-x)*m^2*(1-m)^2))/sqrt(2*pi*s*(x*(1-x))^3)", UNIT, CLOSED, m=UNIT, s=POSITIVE
    ),
    "johnson_su": stated(
        "pdf",
        "d/(l*sqrt(2*pi)*sqrt(1+x^2/l^2))*exp(-(g+d*asinh(x/l))^2/2)",
        REAL,
        NUMERICAL,
        g=REAL,
        d=POSITIVE,
        l=POSITIVE,
    ),
    "gen_half_normal": stated(
        "pdf", "sqrt(2/pi)*a/x*(x/t)^a*exp(-(x/t)^(2*a)/2)", POSITIVE, CLOSED, a=POSITIVE, t=POSITIVE
    ),
    "log_laplace": stated("pdf", "exp(-abs(log(x))/b)/(2*b*x)", POSITIVE, CLOSED, b=POSITIVE),
    "exp_power": stated("pdf", "p/(2*s*gamma(1/p))*exp(-(abs(x-m)/s)^p)", REAL, CLOSED, m=REAL, s=POSITIVE, p=POSITIVE),
    "asym_laplace": stated(
        "pdf", "a*b/(a+b)*Piecewise((exp(a*x),x<0),(exp(-b*x),True))", REAL, CLOSED, a=POSITIVE, b=POSITIVE
    ),
    "two_piece": stated(
        "pdf", "sqrt(2/pi)/(a+b)*exp(-x^2/(2*Piecewise((a^2,x<0),(b^2,True))))", REAL, CLOSED, a=POSITIVE, b=POSITIVE
    ),
    "log_cauchy": stated("pdf", "s/(pi*x*((log(x)-m)^2+s^2))", POSITIVE, CLOSED, m=REAL, s=POSITIVE),
    "wrapped_cauchy": stated("pdf", "(1-r^2)/(2*pi*(1+r^2-2*r*cos(x-m)))", "(0,2*pi)", CLOSED, m="(0,2*pi)", r=UNIT),
    "cardioid": stated("pdf", "(1+2*r*cos(x-m))/(2*pi)", "(-pi,pi)", NUMERICAL, m="(-pi,pi)", r="(0,1/2)"),
    "lindley": stated("pdf", "t^2/(1+t)*(1+x)*exp(-t*x)", POSITIVE, CLOSED, t=POSITIVE),
    "weighted_lindley": stated(
        "pdf", "t^(c+1)/((t+c)*gamma(c))*x^(c-1)*(1+x)*exp(-t*x)", POSITIVE, CLOSED, t=POSITIVE, c=POSITIVE
    ),
    "power_lindley": stated(
        "pdf", "a*b^2/(b+1)*(1+x^a)*x^(a-1)*exp(-b*x^a)", POSITIVE, NUMERICAL, a=POSITIVE, b=POSITIVE
    ),
    "trunc_exp": stated("pdf", "l*exp(-l*x)/(1-exp(-l))", UNIT, CLOSED, l=POSITIVE),
    "cont_bernoulli": stated("pdf", "l^x*(1-l)^(1-x)", UNIT, CLOSED, normalize=True, l=UNIT),
    "trunc_normal": stated(
        "pdf", "exp(-(x-m)^2/(2*s^2))/(s*sqrt(2*pi)*Phi(m/s))", POSITIVE, CLOSED, m=REAL, s=POSITIVE
    ),
    "trunc_normal_n": stated("pdf", "exp(-(x-m)^2/(2*s^2))", UNIT, CLOSED, normalize=True, m=REAL, s=POSITIVE),
    "gig": stated(
        "pdf",
        "(a/b)^(p/2)/(2*besselk(p,sqrt(a*b)))*x^(p-1)*exp(-(a*x+b/x)/2)",
        POSITIVE,
        CLOSED,
        a=POSITIVE,
        b=POSITIVE,
        p=REAL,
    ),
    "hyperbolic": stated(
        "pdf",
        "exp(-a*sqrt(1+x^2)+b*x)*sqrt(a^2-b^2)/(2*a*besselk(1,sqrt(a^2-b^2)))",
        REAL,
        CLOSED,
        a=POSITIVE,
        b="(-a,a)",
    ),
    "bs": stated("cdf", "Phi((sqrt(x/b)-sqrt(b/x))/a)", POSITIVE, NUMERICAL, a=POSITIVE, b=POSITIVE),
    "marshall_olkin": stated("pdf", "a*l*exp(-l*x)/(1-(1-a)*exp(-l*x))^2", POSITIVE, NUMERICAL, a=POSITIVE, l=POSITIVE),
    "nadarajah_h": stated("cdf", "1-exp(1-(1+l*x)^a)", POSITIVE, NUMERICAL, a=POSITIVE, l=POSITIVE),
    "chen": stated("cdf", "1-exp(l*(1-exp(x^b)))", POSITIVE, NUMERICAL, l=POSITIVE, b=POSITIVE),
    "inv_lomax": stated("cdf", "(1+b/x)^(-a)", POSITIVE, CLOSED, a=POSITIVE, b=POSITIVE),
    "pearson2": stated(
        "pdf",
        "gamma(a+3/2)/(gamma(a+1)*sqrt(pi)*s)*(1-((x-m)/s)^2)^a",
        "(m-s,m+s)",
        CLOSED,
        m=REAL,
        s=POSITIVE,
        a=POSITIVE,
    ),
    "beta_scaled": stated(
        "pdf", "x^(a-1)*(c-x)^(b-1)/(beta(a,b)*c^(a+b-1))", "(0,c)", CLOSED, a=POSITIVE, b=POSITIVE, c=POSITIVE
    ),
    "quartic": stated("logpdf", "-a*x^4-b*x^2", REAL, NUMERICAL, normalize=True, a=POSITIVE, b=REAL),
    "com_poisson": stated("logpdf", "x*log(l)-v*log(x!)", COUNTS, NUMERICAL, normalize=True, l=POSITIVE, v="(1/2,oo)"),
    "gen_poisson": stated("pdf", "t*(t+l*x)^(x-1)*exp(-t-l*x)/x!", COUNTS, NUMERICAL, t=POSITIVE, l=UNIT),
    "borel": stated("pdf", "exp(-m*x)*(m*x)^(x-1)/x!", "{1..oo}", CLOSED, m=UNIT),
    "poisson_lindley": stated("pdf", "t^2*(x+t+2)/(t+1)^(x+3)", COUNTS, NUMERICAL, t=POSITIVE),
    "disc_weibull": stated("cdf", "1-q^((x+1)^b)", COUNTS, NUMERICAL, q=UNIT, b=POSITIVE),
    "nb_known": stated("pdf", "binomial(x+r-1,x)*p^r*(1-p)^x", COUNTS, CLOSED, known={"r": POSITIVE}, p=UNIT),
    "hurdle": stated("pdf", "Piecewise((p,x==0),((1-p)*l^x/(x!*(exp(l)-1)),True))", COUNTS, CLOSED, p=UNIT, l=POSITIVE),
    "zi_geom": stated("pdf", "p*(x==0)+(1-p)*(1-q)*q^x", COUNTS, CLOSED, p=UNIT, q=UNIT),
    "disc_laplace": stated("pdf", "(1-p)/(1+p)*p^abs(x)", "{-oo..oo}", CLOSED, p=UNIT),
    "skellam": stated(
        "pdf", "exp(-a-b)*(a/b)^(x/2)*besseli(abs(x),2*sqrt(a*b))", "{-oo..oo}", NUMERICAL, a=POSITIVE, b=POSITIVE
    ),
    "betabin": stated("pdf", "binomial(5,x)*beta(x+a,5-x+b)/beta(a,b)", "{0..5}", CLOSED, a=POSITIVE, b=POSITIVE),
    "linkage": stated("pdf", "Piecewise(((2+t)/4,x==0),((1-t)/4,x<3),(t/4,True))", "{0..3}", CLOSED, t=UNIT),
    "logit": stated("pdf", "exp(x*(a+b*z))/(1+exp(a+b*z))", "{0,1}", CLOSED, known={"z": REAL, "b": REAL}, a=REAL),
    "probit": stated("pdf", "Phi(a)^x*(1-Phi(a))^(1-x)", "{0,1}", CLOSED, a=REAL),
    "two_poisson": stated(
        "pdf", "l^x*(p*l)^y*exp(-l-p*l)/(x!*y!)", {"x": COUNTS, "y": COUNTS}, CLOSED, p=POSITIVE, l=POSITIVE
    ),
    "curved_poisson": stated("pdf", "l^x*l^(2*y)*exp(-l-l^2)/(x!*y!)", {"x": COUNTS, "y": COUNTS}, CLOSED, l=POSITIVE),
    "multinomial": stated(
        "pdf",
        "m!/(x!*y!*(m-x-y)!)*p^x*q^y*(1-p-q)^(m-x-y)",
        {"x": "{0..m}", "y": "{0..m-x}"},
        CLOSED,
        known={"m": "{1..oo}"},
        p=UNIT,
        q="(0,1-p)",
    ),
    "nile": stated("pdf", "exp(-t*x-y/t)", {"x": POSITIVE, "y": POSITIVE}, CLOSED, t=POSITIVE),
    "bvn_rho": stated(
        "pdf", "exp(-(x^2-2*r*x*y+y^2)/(2*(1-r^2)))/(2*pi*sqrt(1-r^2))", {"x": REAL, "y": REAL}, CLOSED, r="(-1,1)"
    ),
    "behrens": stated(
        "pdf",
        "exp(-(x-m)^2/(2*a)-(y-m)^2/(2*b))/(2*pi*sqrt(a*b))",
        {"x": REAL, "y": REAL},
        CLOSED,
        m=REAL,
        a=POSITIVE,
        b=POSITIVE,
    ),
    "biv_t": stated(
        "pdf", "(1+(x^2+y^2)/(n*s^2))^(-(n+2)/2)/(2*pi*s^2)", {"x": REAL, "y": REAL}, CLOSED, n=POSITIVE, s=POSITIVE
    ),
    "mckay": stated(
        "pdf",
        "a^(p+q)/(gamma(p)*gamma(q))*x^(p-1)*(y-x)^(q-1)*exp(-a*y)",
        {"x": POSITIVE, "y": "(x,oo)"},
        CLOSED,
        a=POSITIVE,
        p=POSITIVE,
        q=POSITIVE,
    ),
    "dirichlet_ineq": stated(
        "pdf",
        "gamma(a+b+c)/(gamma(a)*gamma(b)*gamma(c))*x^(a-1)*y^(b-1)*(1-x-y)^(c-1)",
        {"x": "x>0", "y": "y>0 and x+y<1"},
        CLOSED,
        a=POSITIVE,
        b=POSITIVE,
        c=POSITIVE,
    ),
    "biv_lomax": stated(
        "pdf",
        "a*(a+1)*b*c*(1+b*x+c*y)^(-a-2)",
        {"x": POSITIVE, "y": POSITIVE},
        CLOSED,
        a=POSITIVE,
        b=POSITIVE,
        c=POSITIVE,
    ),
    "fgm": stated("pdf", "1+t*(1-2*x)*(1-2*y)", {"x": UNIT, "y": UNIT}, NUMERICAL, t="(-1,1)"),
    "equicorr3": stated(
        "logpdf",
        "-3*log(2*pi*v)/2-log(1-r)-log(1+2*r)/2-(x^2+y^2+z^2-r/(1+2*r)*(x+y+z)^2)/(2*v*(1-r))",
        {"x": REAL, "y": REAL, "z": REAL},
        CLOSED,
        v=POSITIVE,
        r="(-1/2,1)",
    ),
    "ar1": stated(
        "logpdf",
        "-2*log(2*pi)+log(1-r^2)/2-(w^2*(1-r^2)+(x-r*w)^2+(y-r*x)^2+(z-r*y)^2)/2",
        {"w": REAL, "x": REAL, "y": REAL, "z": REAL},
        CLOSED,
        r="(-1,1)",
    ),
    "two_weibull": stated(
        "logpdf",
        "2*log(k)-k*log(a*b)+(k-1)*log(x*y)-(x/a)^k-(y/b)^k",
        {"x": POSITIVE, "y": POSITIVE},
        CLOSED,
        k=POSITIVE,
        a=POSITIVE,
        b=POSITIVE,
    ),
    "gev_pw": stated(
        "logpdf",
        "Piecewise((-(x-m)-exp(-(x-m)),xi==0),(-(1+1/xi)*log(1+xi*(x-m))-(1+xi*(x-m))^(-1/xi),True))",
        "1+xi*(x-m)>0",
        CLOSED,
        m=REAL,
        xi="(-1/2,oo)",
    ),
    "glo": stated("cdf", "1/(1+(1-k*(x-m)/s)^(1/k))", "1-k*(x-m)/s>0", CLOSED, m=REAL, s=POSITIVE, k="(-1/2,1/2)"),
}
