"""REML for the trial model of Scutari (2012), by average information.

    y = treatment + variety:treatment + variety:trial + trial + residual

Treatment is fixed. Variances are held as ratios to the residual variance, which is profiled out.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from gsdist.data.trial_equations import CELL, GENETIC, TERMS, TRIAL, Design, Equations

_FLOOR, _CEILING = 1e-10, 1e9  # of a ratio
_MAX_STEPS = 200


@dataclass(frozen=True)
class TrialFit:
    variances: np.ndarray  # of TERMS, NaN where dropped, and of the residual
    dropped: dict[str, str]  # term -> what it cannot be told from
    ebv: np.ndarray  # variety x treatment, NaN without plots
    error: np.ndarray  # the standard error of the EBV's deviation from the treatment mean
    heritability: float  # of a variety's mean under one treatment
    converged: bool


def _starting_ratios(design: Design, y: np.ndarray) -> np.ndarray:
    """From sweeping out each term's means in turn, the coarsest first."""
    spread, used = np.zeros(3), 0
    for term in (TRIAL, GENETIC, CELL):
        if TERMS[term] not in design.dropped:
            codes = design.codes[term]
            means = np.bincount(codes, y) / np.maximum(np.bincount(codes), 1)
            spread[term], y, used = means[codes].var(), y - means[codes], len(means)
    noise = y @ y / max(len(y) - used, 1)
    return np.clip(spread / max(noise, 1e-6), 0.02, 1e3)


def fit_trials(
    y: np.ndarray, variety: np.ndarray, trial: np.ndarray, treatment: np.ndarray
) -> TrialFit:
    """Fit plots whose factors are coded 0, 1, 2, ... with no code unused."""
    design = Design(variety, trial, treatment)
    means = np.bincount(treatment, y) / np.bincount(treatment)
    scale = (y - means[treatment]).std()
    y = (y - means[treatment]) / scale
    active = np.array([term not in design.dropped for term in TERMS])
    current = Equations(design, np.where(active, _starting_ratios(design, y), _FLOOR), y)
    converged = False
    for _ in range(_MAX_STEPS):
        ratios = current.ratios
        slope, curvature = current.slope_and_curvature()
        step = _bounded_step(ratios, slope, curvature, active)
        if converged := bool(np.all(np.abs(step) <= 2e-5 * ratios + _FLOOR)):
            break
        for length in 0.5 ** np.arange(12):
            try:
                attempt = Equations(design, ratios + length * step, y)
            except linalg.LinAlgError:
                continue
            if attempt.deviance < current.deviance:
                current = attempt
                break
        else:  # no lower deviance within rounding
            converged = bool(-slope @ step < 1e-2)
            break

    ebv, error = current.breeding_values()
    observed = np.where(design.plots > 0, 1, np.nan).reshape(-1, design.treatments)
    ratios = np.where(current.ratios > 1e-8, current.ratios, 0)
    return TrialFit(
        variances=np.append(np.where(active, ratios, np.nan), 1) * current.variance * scale**2,
        dropped=design.dropped,
        ebv=means + scale * ebv.reshape(observed.shape) * observed,
        error=scale * np.sqrt(current.variance * error).reshape(observed.shape) * observed,
        heritability=_heritability(design, ratios),
        converged=converged,
    )


def _heritability(design: Design, ratios: np.ndarray) -> float:
    """With the harmonic mean numbers of trials and plots that a variety has under a treatment."""
    trials = np.bincount(design.cell_z.indices)
    residual = np.mean(1 / design.plots[design.plots > 0])
    interaction = ratios[CELL] * np.mean(1 / trials[trials > 0])
    # If no variety is in two trials, variety:trial is all that stands for its main effect.
    single = len(design.cell_plots) == design.varieties
    genetic = ratios[GENETIC] + single * interaction
    return float(genetic / (ratios[GENETIC] + interaction + residual))


def _bounded_step(
    ratios: np.ndarray, slope: np.ndarray, curvature: np.ndarray, active: np.ndarray
) -> np.ndarray:
    """Newton's step, in which no ratio falls below a twentieth of itself."""
    lowest = np.maximum(ratios / 20, _FLOOR) - ratios
    # Near the floor a slope is mostly rounding error, and the variance is nil for any purpose.
    free, step = active & ((ratios > 1e-7) | (slope < -1)), np.zeros(3)
    step[active & ~free] = (_FLOOR - ratios)[active & ~free]
    while free.any():
        unit = 1 / np.sqrt(np.maximum(np.diag(curvature)[free], 1e-300))
        pull = slope[free] + curvature[np.ix_(free, ~free)] @ step[~free]
        balanced = curvature[np.ix_(free, free)] * np.outer(unit, unit) + 1e-9 * np.eye(free.sum())
        step[free] = -unit * np.linalg.solve(balanced, unit * pull)
        blocked = free & (step < lowest)
        if not blocked.any():
            break
        # Only a ratio whose own slope leads down may be pinned, or the step could lead uphill.
        downhill = blocked & (slope > 0)
        if not downhill.any():
            return step * (lowest[blocked] / step[blocked]).min()
        step[downhill] = lowest[downhill]
        free &= ~downhill
    return np.minimum(step, np.minimum(100 * ratios + 1, _CEILING - ratios))
