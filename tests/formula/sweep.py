"""Seeded points over a formula's whole range, and the sizes on which its digits are counted."""

import zlib

import numpy as np

import lawley as lw
from lawley.density import in_order


def kit(model):
    """The information, the bias and the last parameter's coefficient, as far as they exist."""
    derive = {"info": lw.information, "bias": lw.bias, "b": lambda model: lw.bartlett(model, list(model.params)[-1])}
    found = {}
    for name, derivation in derive.items():
        try:
            found[name] = derivation(model)
        except lw.NonRegularError:
            continue
    return found


def points(formula, count, decades, seed):
    """Points at which it holds, up to 10^decades from an end of each range, or from zero, and as near."""
    rng, found = np.random.default_rng(zlib.crc32(str(seed).encode())), []
    while len(found) < count:
        point = {}
        for symbol, extent in in_order(formula.ranges).items():
            low, high = (float(end.subs(point) if end.free_symbols else end) for end in (extent.low, extent.high))
            distance = 10 ** rng.uniform(-decades, decades)
            if np.isfinite(low) and np.isfinite(high):
                value = low + (high - low) * distance / (1 + distance)
            elif np.isfinite(low) or np.isfinite(high):
                value = low + distance if np.isfinite(low) else high - distance
            else:
                value = distance * rng.choice([-1, 1])
            point[symbol.name] = float(np.ceil(value) + 2 if extent.integer and high == np.inf else value)
            point[symbol.name] = float(np.round(point[symbol.name])) if extent.integer else point[symbol.name]
        if formula.domain.holds({name: np.asarray(value) for name, value in point.items()}):
            found.append(point)
    return found


def columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def sizes(name, exact, information=None):
    """The natural sizes of an entry of `kit`. Only a bias needs the information."""
    if name == "info":
        return np.outer(np.sqrt(np.diag(exact)), np.sqrt(np.diag(exact)))
    return np.maximum(1, abs(exact)) if name == "b" else abs(exact) + np.diag(information) ** -0.5
