"""The compiled moves of BayesB's Markov chain.

`columns` is (marker, sample), and `on_fixed` is what the orthonormal fixed basis holds of each
marker. The residual comes in free of the fixed effects, which are integrated out, and leaves with
a part along them. An effect of exactly 0 is out of the model, and its variance is integrated out.
"""

from typing import NamedTuple

import numpy as np

from gsdist.jit import jit


class Changes(NamedTuple):
    """Where each marker differs from the one before it. Empty for markers that are not linked."""

    samples: np.ndarray
    sizes: np.ndarray
    ends: np.ndarray


@jit
def _dot(column: np.ndarray, values: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(values)):
        total += np.float32(column[i]) * np.float32(values[i])
    return float(total)


@jit
def _subtract(values: np.ndarray, column: np.ndarray, factor: float) -> None:
    for i in range(len(values)):
        values[i] -= np.float32(factor) * np.float32(column[i])


@jit
def subtract_effects(columns: np.ndarray, effects: np.ndarray, values: np.ndarray) -> None:
    for j in range(len(effects)):
        if effects[j] != 0:
            _subtract(values, columns[j], effects[j])


@jit
def sweep(
    columns: np.ndarray,
    changes: Changes,
    on_fixed: np.ndarray,
    squares: np.ndarray,
    effects: np.ndarray,
    residual: np.ndarray,
    thresholds: np.ndarray,
    noise: float,
    scale: float,
    df: float,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """Draw each marker's variance, then whether it is in and its effect, jointly.

    A marker is in if its log Bayes factor exceeds its threshold: a logistic variate less the prior
    log odds. Returns the number of markers in, and the sum of their inverse variances.

    Linked markers cost only their changes. A sample's true residual is then `residual` less its
    current dosage times `moved`, the sum of the steps so far, and so a step touches no sample.
    """
    samples, sizes, ends = changes
    linked = len(ends) > 0
    dosage, residual_on_fixed = np.zeros(len(residual)), np.zeros(on_fixed.shape[1])
    product, moved, place = 0.0, 0.0, np.uint64(0)
    count, precisions = 0, 0.0
    for j in range(len(effects)):
        if linked:
            while place < ends[j]:
                i, size = samples[place], sizes[place]
                product += size * (residual[i] - dosage[i] * moved)
                residual[i] += size * moved
                dosage[i] += size
                place += np.uint64(1)
        else:
            product = _dot(columns[j], residual)
        old, square = effects[j], squares[j]
        target = product + square * old
        for f in range(len(residual_on_fixed)):
            target -= on_fixed[j, f] * residual_on_fixed[f]
        # No variance gives a log Bayes factor above max(z² - 1, 0)/2, so most need not draw one.
        hopeless = (thresholds[j] > 0) & (target**2 < (1 + 2 * thresholds[j]) * noise * square)
        if square == 0 or (hopeless and old == 0):
            continue
        precision = 2 * rng.standard_gamma((df + (old != 0)) / 2) / (scale + old**2)
        total = square + noise * precision
        new = 0.0
        if target**2 / (noise * total) + np.log(noise * precision / total) > 2 * thresholds[j]:
            new = target / total + np.sqrt(noise / total) * rng.standard_normal()
            count += 1
            precisions += precision
        elif old == 0:
            continue
        effects[j] = new
        for f in range(len(residual_on_fixed)):
            residual_on_fixed[f] -= (new - old) * on_fixed[j, f]
            square += on_fixed[j, f] ** 2
        if linked:
            moved += new - old
            product -= (new - old) * square
        else:
            _subtract(residual, columns[j], new - old)
    for i in range(len(residual)):
        residual[i] -= dosage[i] * moved
    return count, precisions


@jit
def shift(
    columns: np.ndarray,
    on_fixed: np.ndarray,
    squares: np.ndarray,
    effects: np.ndarray,
    residual: np.ndarray,
    included: np.ndarray,
    uniforms: np.ndarray,
    reach: int,
    noise: float,
) -> None:
    """Metropolis moves that hand an effect to a marker nearby, one for each row of `uniforms`.

    One marker at a time, a large effect could never cross to its twin.
    """
    residual_on_fixed = np.zeros(on_fixed.shape[1])
    for move in range(len(uniforms)):
        which = int(uniforms[move, 0] * len(included))
        j = included[which]
        k = j - reach + int(uniforms[move, 1] * (2 * reach + 1))
        if k < 0 or k >= len(effects) or effects[k] != 0 or squares[k] == 0:
            continue
        leaving, coming = _dot(columns[j], residual), _dot(columns[k], residual)
        overlap = _dot(columns[j], columns[k])
        for f in range(len(residual_on_fixed)):
            leaving -= on_fixed[j, f] * residual_on_fixed[f]
            coming -= on_fixed[k, f] * residual_on_fixed[f]
            overlap -= on_fixed[j, f] * on_fixed[k, f]
        old = effects[j]
        new = old if overlap >= 0 else -old
        loss = 2 * (old * leaving - new * coming)
        loss += old**2 * (squares[j] + squares[k] - 2 * abs(overlap))
        if uniforms[move, 2] < np.exp(-loss / (2 * noise)):
            effects[j], effects[k], included[which] = 0.0, new, k
            _subtract(residual, columns[j], -old)
            _subtract(residual, columns[k], new)
            for f in range(len(residual_on_fixed)):
                residual_on_fixed[f] += old * on_fixed[j, f] - new * on_fixed[k, f]
