"""The compiled moves of BayesB's Markov chain.

`columns` is (marker, sample), and `on_fixed` is what the orthonormal fixed basis holds of each
marker. The residual comes in free of the fixed effects, which are integrated out, and leaves with
a part along them. An effect of exactly 0 is out of the model, and its variance is integrated out.
"""

import numpy as np

from gsdist.jit import jit

_ATTENTION_PER_ODDS = 2.0
_LEAST_ATTENTION = 0.01
_CALLS_PER_MARKER = 30  # that a sweep reads at least: fewer would save no time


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
    on_fixed: np.ndarray,
    squares: np.ndarray,
    effects: np.ndarray,
    residual: np.ndarray,
    uniforms: np.ndarray,
    promise: np.ndarray,
    prior_odds: float,
    noise: float,
    scale: float,
    df: float,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """Draw each marker's variance, then whether it is in, then its effect.

    A marker that is out is looked at only with some probability a. With odds r of being in, it
    enters with probability min(a, r) and leaves with min(1, a/r). That balances for any a, and
    mixes as well as looking every time while r < a. So a follows from the marker's `promise`, which
    is a guess at its Bayes factor.

    Returns the number of markers in, and the sum of their inverse variances.
    """
    residual_on_fixed = np.zeros(on_fixed.shape[1])
    count, precisions, log_prior_odds = 0, 0.0, np.log(prior_odds)
    least = max(_LEAST_ATTENTION, _CALLS_PER_MARKER / len(residual))
    for j in range(len(effects)):
        old, uniform = effects[j], 1.0 - uniforms[j]
        attention = min(least + _ATTENTION_PER_ODDS * prior_odds * promise[j], 1.0)
        if (uniform > attention and old == 0) or squares[j] == 0:
            continue
        square = squares[j]
        target = _dot(columns[j], residual) + square * old
        for f in range(len(residual_on_fixed)):
            target -= on_fixed[j, f] * residual_on_fixed[f]
        # No variance gives a log Bayes factor above max(z² - 1, 0)/2, so most need not draw one.
        best = max(target**2 / (noise * square) - 1, 0) / 2
        threshold = np.log(uniform if old == 0 else attention / uniform) - log_prior_odds
        if old == 0 and best < threshold:
            continue
        precision = 2 * rng.standard_gamma((df + (old != 0)) / 2) / (scale + old**2)
        total = square + noise * precision
        log_factor = (target**2 / (noise * total) + np.log(noise * precision / total)) / 2
        new = 0.0
        if log_factor >= threshold:
            new = target / total + np.sqrt(noise / total) * rng.standard_normal()
            count += 1
            precisions += precision
        elif old == 0:
            continue
        effects[j] = new
        for f in range(len(residual_on_fixed)):
            residual_on_fixed[f] -= (new - old) * on_fixed[j, f]
        _subtract(residual, columns[j], new - old)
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
