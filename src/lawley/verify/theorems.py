"""Information, Cox and Snell's bias, Lawley's ε and the Bartlett identities, from joint moments.

With κ_rs = E[ℓ_rs], κ^rs its inverse and κ_rs^(t) = ∂κ_rs/∂θ_t, every derivative of a cumulant comes from
∂E[g]/∂θ_t = E[∂g/∂θ_t] + E[g ℓ_t].
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product

from mpmath import mp

from lawley.verify.arrays import invert
from lawley.verify.cubature import Product
from lawley.verify.moments import Moments, canonical, partitions
from lawley.verify.taylor import Index, Number

# The orders of the derivatives in each moment that a theorem of this order takes.
_ORDERS: dict[int, list[tuple[int, ...]]] = {
    1: [(1, 1)],
    2: [(1, 1), (2,)],
    3: [(1, 1), (3,), (2, 1)],
    4: [(1, 1), (3,), (2, 1), (4,), (3, 1), (2, 2), (2, 1, 1)],
}


def products_needed(size: int, order: int) -> list[Product]:
    return [
        canonical(derivatives)
        for orders in _ORDERS[order]
        for derivatives in product(*[combinations_with_replacement(range(size), k) for k in orders])
    ]


def information(mean: Moments, indices: Sequence[int]) -> list[list[Number]]:
    """E[ℓ_r ℓ_s], which unlike −κ_rs is right at a kink."""
    return [[mean((r,), (s,)) for s in indices] for r in indices]


def identity(mean: Moments, index: Index) -> Number:
    """The derivative of the total mass, written in moments: E[ℓ_r], E[ℓ_rs + ℓ_r ℓ_s], and so on. It should be 0."""
    return mp.fsum(mean(*groups) for groups in partitions(index))


def _inverse(mean: Moments, indices: Sequence[int]) -> dict[tuple[int, int], Number]:
    rows = invert([[mean((r, s)) for s in indices] for r in indices])
    return {(r, s): rows[i][j] for i, r in enumerate(indices) for j, s in enumerate(indices)}


def _slope(mean: Moments, index: Index, t: int) -> Number:
    """κ_index^(t)."""
    return mean((*index, t)) + mean(index, (t,))


def _second_slope(mean: Moments, index: Index, t: int, u: int) -> Number:
    """κ_index^(tu)."""
    return _slope(mean, (*index, t), u) + mean((*index, u), (t,)) + mean(index, (t, u)) + mean(index, (t,), (u,))


def bias(mean: Moments, size: int) -> list[Number]:
    """n·bias_a = κ^ar κ^st (κ_rs^(t) − κ_rst/2)."""
    indices = range(size)
    inverse = _inverse(mean, indices)
    inner = [
        mp.fsum(inverse[s, t] * (_slope(mean, (r, s), t) - mean((r, s, t)) / 2) for s, t in inverse) for r in indices
    ]
    return [mp.fsum(inverse[a, r] * inner[r] for r in indices) for a in indices]


def epsilon(mean: Moments, indices: Sequence[int]) -> Number:
    """Lawley's ε over the parameters `indices`, the others being held fixed:

    κ^rs κ^tu (κ_rstu/4 − κ_rst^(u) + κ_rt^(su))
    − κ^rs κ^tu κ^vw {κ_rtv(κ_suw/6 − κ_sw^(u)) + κ_rtu(κ_svw/4 − κ_sw^(v)) + κ_rt^(v) κ_sw^(u) + κ_rt^(u) κ_sw^(v)}
    """
    if not indices:
        return mp.zero
    inverse = _inverse(mean, indices)
    fourth = mp.fsum(
        inverse[r, s]
        * inverse[t, u]
        * (mean((r, s, t, u)) / 4 - _slope(mean, (r, s, t), u) + _second_slope(mean, (r, t), s, u))
        for (r, s), (t, u) in product(inverse, repeat=2)
    )
    triples = list(product(indices, repeat=3))
    third = {(r, s, t): mean((r, s, t)) for r, s, t in triples}
    slope = {(r, s, t): _slope(mean, (r, s), t) for r, s, t in triples}

    def raised(tensor: dict[tuple[int, int, int], Number]) -> dict[tuple[int, int, int], Number]:
        """κ^rs κ^tu κ^vw T_rtv at (s, u, w): one index at a time, which then goes to the back."""
        for _ in range(3):
            tensor = {(t, v, s): mp.fdot((inverse[r, s], tensor[r, t, v]) for r in indices) for t, v, s in triples}
        return tensor

    third_up, slope_up = raised(third), raised(slope)
    crossed = mp.fsum(
        third_up[s, u, w] * (third[s, u, w] / 6 - slope[s, w, u]) + slope_up[s, u, w] * slope[s, w, u]
        for s, u, w in triples
    )
    third_trace = {r: mp.fsum(inverse[t, u] * third[r, t, u] for t, u in inverse) for r in indices}
    slope_trace = {r: mp.fsum(inverse[t, u] * slope[r, t, u] for t, u in inverse) for r in indices}
    traced = mp.fsum(
        inverse[r, s] * (third_trace[r] * (third_trace[s] / 4 - slope_trace[s]) + slope_trace[r] * slope_trace[s])
        for r, s in inverse
    )
    return fourth - crossed - traced


def bartlett(mean: Moments, size: int, interest: Sequence[int]) -> Number:
    """b = (ε over all parameters − ε over the nuisance parameters)/q."""
    nuisance = [r for r in range(size) if r not in interest]
    return (epsilon(mean, range(size)) - epsilon(mean, nuisance)) / len(interest)


def efficient_information(mean: Moments, size: int, interest: Sequence[int]) -> list[list[Number]]:
    """I_ψψ − I_ψλ I_λλ⁻¹ I_λψ."""
    nuisance = [r for r in range(size) if r not in interest]
    full, inverse = information(mean, range(size)), invert(information(mean, nuisance))
    pairs = list(product(enumerate(nuisance), repeat=2))
    return [
        [full[a][b] - mp.fsum(full[a][r] * inverse[i][j] * full[s][b] for (i, r), (j, s) in pairs) for b in interest]
        for a in interest
    ]
