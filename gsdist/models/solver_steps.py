"""The compiled steps of the sequential solver. `solver.py` explains the symbols.

Only the lower triangle of Σ is kept.
"""

import numpy as np

from gsdist.jit import jit

# Rows of `candidates`. S must exceed FLOOR, which is infinite for a basis that is in the model.
S, Q, FLOOR = range(3)
# Rows of `bases`. W is scratch for the vector of the rank-one update.
G, MU, W = range(3)
MOST_CANDIDATES = 2**26
_INDEX_BITS = MOST_CANDIDATES - 1


@jit
def spread(candidates: np.ndarray, u: np.ndarray, c: float, a: float) -> tuple[int, float]:
    """Apply S += cu² and Q += cau. Gives the candidate with the largest Q²/S, and that ratio."""
    s, q, floor = candidates[S], candidates[Q], candidates[FLOOR]
    best = 0
    for m in range(len(u)):
        s[m] += c * u[m] * u[m]
        q[m] += c * a * u[m]
        ratio = np.float64(q[m] * q[m] / s[m] if s[m] > floor[m] else 0.0)
        # Positive floats sort as integers. With the index in the last bits, one vectorised
        # maximum finds the place too, and duplicate markers lose to the first of them.
        best = max(best, (ratio.view(np.int64) | _INDEX_BITS) - m)
    m = _INDEX_BITS - (best & _INDEX_BITS)
    return m, q[m] * q[m] / s[m] if s[m] > floor[m] else 0.0


@jit
def best_change(
    bases: np.ndarray, sigma: np.ndarray, size: int, noise: float, penalty: float, z_needed: float
) -> tuple[int, float, float]:
    """The basis whose re-estimation or removal gains most: its slot, new g, and the gain."""
    best, best_g, best_gain = -1, 0.0, 0.0
    for k in range(size):
        x = bases[G, k] / sigma[k, k]  # 1 + gs
        s = (x - 1) / bases[G, k]
        z = (bases[MU, k] / sigma[k, k]) ** 2 / (noise * s) if s > 0 else 0.0
        if z > z_needed:
            ratio = z / x
            if (ratio - 1) ** 2 <= 4 * best_gain * min(ratio, 1.0):  # bounds the gain without a log
                continue
            g, gain = (z - 1) / s, 0.5 * (ratio - 1 - np.log(ratio))
        else:
            g, gain = 0.0, penalty + 0.5 * (np.log(x) - z * (1 - 1 / x))
        if gain > best_gain:
            best, best_g, best_gain = k, g, gain
    return best, best_g, best_gain


@jit
def _update(
    bases: np.ndarray,
    sigma: np.ndarray,
    rows: np.ndarray,
    size: int,
    c: float,
    a: float,
    direction: np.ndarray,
) -> None:
    """Apply Σ -= cwwᵀ and μ -= caw, and combine the rows by w."""
    w = bases[W]
    for i in range(size):
        bases[MU, i] -= c * a * w[i]
        row, scale = sigma[i], c * w[i]
        for j in range(i + 1):
            row[j] -= scale * w[j]
    for j in range(len(direction)):
        direction[j] = 0.0
    for group in range(size // 4):
        k = 4 * group
        r0, r1, r2, r3 = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        w0, w1, w2, w3 = w[k], w[k + 1], w[k + 2], w[k + 3]
        for j in range(len(direction)):
            direction[j] += w0 * r0[j] + w1 * r1[j] + w2 * r2[j] + w3 * r3[j]
    for k in range(size - size % 4, size):
        r0, w0 = rows[k], w[k]
        for j in range(len(direction)):
            direction[j] += w0 * r0[j]


@jit
def change(
    bases: np.ndarray,
    sigma: np.ndarray,
    rows: np.ndarray,
    size: int,
    slot: int,
    g: float,
    direction: np.ndarray,
) -> tuple[float, float]:
    """Give a basis a new g. If that is 0, the last basis takes its slot. Gives c and a."""
    for k in range(size):
        bases[W, k] = sigma[max(k, slot), min(k, slot)]
    old, a = bases[G, slot], bases[MU, slot]
    c = (old - g) / (sigma[slot, slot] * (old - g) + old * g)
    _update(bases, sigma, rows, size, c, a, direction)
    bases[G, slot] = g
    if g == 0:
        last = size - 1
        for k in range(last):
            sigma[max(k, slot), min(k, slot)] = sigma[last, last if k == slot else k]
        for j in range(rows.shape[1]):
            rows[slot, j] = rows[last, j]
        bases[G, slot], bases[MU, slot] = bases[G, last], bases[MU, last]
    return c, a


@jit
def examine(
    bases: np.ndarray, sigma: np.ndarray, overlaps: np.ndarray, square: float, target: float
) -> tuple[float, float]:
    """A candidate's S and Q afresh, from φᵀΦ, φᵀφ and φᵀt. Leaves Σ Φᵀφ in W for `add`."""
    w = bases[W]
    for i in range(len(overlaps)):
        row, own = sigma[i], overlaps[i]
        total = row[i] * own
        for j in range(i):
            total += row[j] * overlaps[j]
            w[j] += row[j] * own
        w[i] = total
    for i in range(len(overlaps)):
        square -= overlaps[i] * w[i]
        target -= overlaps[i] * bases[MU, i]
    return square, target


@jit
def add(
    bases: np.ndarray,
    sigma: np.ndarray,
    rows: np.ndarray,
    size: int,
    g: float,
    s: float,
    q: float,
    direction: np.ndarray,
) -> tuple[float, float]:
    """Put the candidate last examined, whose row is `rows[size]`, in the model. Gives c and a."""
    for k in range(size + 1):
        sigma[size, k] = 0.0
    bases[G, size], bases[MU, size], bases[W, size] = g, 0.0, -1.0
    c = -g / (1 + g * s)
    _update(bases, sigma, rows, size + 1, c, -q, direction)
    return c, -q
