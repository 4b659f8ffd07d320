"""REML for the trial model of Scutari (2012), by average information.

    y = treatment + variety:treatment + variety:trial + trial + residual

Treatment is fixed. The mixed-model equations are never formed whole: variety:trial is diagonal and
is absorbed first, variety:treatment is then block-diagonal by variety and is absorbed next, and
what remains is dense, with a row for each trial and treatment. Variances are held as ratios to the
residual variance, which is profiled out.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from gsdist.spans import spans

TERMS = ("variety:treatment", "variety:trial", "trial")
_GENETIC, _CELL, _TRIAL = range(3)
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


def _indicator(codes: np.ndarray, levels: int) -> sparse.csr_array:
    rows = len(codes)
    return sparse.csr_array((np.ones(rows), codes, np.arange(rows + 1)), shape=(rows, levels))


def _scaled(weights: np.ndarray, matrix: sparse.csr_array) -> sparse.csr_array:
    data = matrix.data * np.repeat(weights, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


class _Design:
    """Z is variety:treatment, a variety's columns side by side; W is trial and treatment."""

    def __init__(self, variety: np.ndarray, trial: np.ndarray, treatment: np.ndarray) -> None:
        self.varieties, self.treatments = variety.max() + 1, treatment.max() + 1
        genetic = variety * self.treatments + treatment
        cell = np.unique(variety * (trial.max() + 1) + trial, return_inverse=True)[1]
        self.dropped = _inseparable(genetic, cell, trial, treatment)
        if TERMS[_TRIAL] in self.dropped:
            trial = np.zeros_like(trial)
        self.trials = trial.max() + 1
        self.codes = genetic, cell, trial
        self.z = _indicator(genetic, self.varieties * self.treatments)
        self.w = sparse.hstack(
            [_indicator(trial, self.trials), _indicator(treatment, self.treatments)], format="csr"
        )
        self.cells = _indicator(cell, cell.max() + 1)
        self.cell_plots = np.bincount(cell)
        self.cell_variety = np.empty(len(self.cell_plots), int)
        self.cell_variety[cell] = variety
        self.cell_z, self.cell_w = (sparse.csr_array(self.cells.T @ m) for m in (self.z, self.w))
        self.cell_zt = sparse.csr_array(self.cell_z.T)
        self.plots = np.bincount(genetic, minlength=self.z.shape[1])
        self.zw, self.ww = sparse.csr_array(self.z.T @ self.w), (self.w.T @ self.w).toarray()

    def cell_products(self, weights: np.ndarray) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        """Z'MZ (as blocks), Z'MW and W'MW, where M sums each cell's plots and weights the sums."""
        width = self.treatments
        zz = (self.cell_zt @ _scaled(weights, self.cell_z)).tocoo()
        blocks = np.zeros((self.varieties, width, width))
        blocks[zz.row // width, zz.row % width, zz.col % width] = zz.data
        weighted = _scaled(weights, self.cell_w)
        return blocks, self.cell_zt @ weighted, (self.cell_w.T @ weighted).toarray()


def _block_diagonal(blocks: np.ndarray) -> sparse.csr_array:
    count, width, _ = blocks.shape
    columns = np.repeat(np.arange(count * width).reshape(count, width), width, axis=0)
    starts = np.arange(count * width + 1) * width
    return sparse.csr_array((blocks.ravel(), columns.ravel(), starts), shape=(count * width,) * 2)


class _Equations:
    """The equations [[A, B], [B', D]] at given ratios, with G = A⁻¹B and S = D - B'G factored."""

    def __init__(self, design: _Design, ratios: np.ndarray, y: np.ndarray) -> None:
        self.design, self.ratios = design, ratios
        width = design.treatments
        diagonal = design.plots.reshape(-1, width, 1) + 1 / ratios[_GENETIC]
        a, b, d = diagonal * np.eye(width), design.zw, design.ww.copy()
        self.shrink = ratios[_CELL] / (1 + ratios[_CELL] * design.cell_plots)
        if TERMS[_CELL] not in design.dropped:
            zz, zw, ww = design.cell_products(self.shrink)
            a, b, d = a - zz, b - zw, d - ww
        trials = np.arange(design.trials)
        d[trials, trials] += 1 / ratios[_TRIAL]
        self.blocks = np.linalg.inv(a) if width > 1 else 1 / a
        self.a_inverse = _block_diagonal(self.blocks)
        self.g = self.a_inverse @ b
        self.gt = sparse.csr_array(self.g.T)
        self.factor = linalg.cho_factor(d - (self.gt @ b).toarray(), check_finite=False)
        self.residual, self.genetic, self.rest = (part[:, 0] for part in self.solve(y[:, None]))
        self.freedom = len(y) - width
        self.variance = y @ self.residual / self.freedom
        scaled = a * ratios[_GENETIC]
        self.deviance = (
            np.log1p(ratios[_CELL] * design.cell_plots).sum()
            + (np.linalg.slogdet(scaled)[1] if width > 1 else np.log(scaled)).sum()
            + design.trials * np.log(ratios[_TRIAL])
            + 2 * np.log(np.diag(self.factor[0])).sum()
            + self.freedom * np.log(self.variance)
        )

    def solve(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each column of `y`: the residuals Py, and the effects of Z and of W."""
        design = self.design

        def within_cells(values: np.ndarray) -> np.ndarray:
            return values - design.cells @ (self.shrink[:, None] * (design.cells.T @ values))

        absorbed = within_cells(y)
        right = design.z.T @ absorbed
        rest = linalg.cho_solve(
            self.factor, design.w.T @ absorbed - self.gt @ right, check_finite=False
        )
        genetic = self.a_inverse @ right - self.g @ rest
        return within_cells(y - design.z @ genetic - design.w @ rest), genetic, rest

    def slope_and_curvature(self) -> tuple[np.ndarray, np.ndarray]:
        """The deviance's gradient in the ratios, and the average information for its Hessian."""
        design, ratios = self.design, self.ratios
        inverse = linalg.cho_solve(self.factor, np.eye(len(design.ww)), check_finite=False)
        genetic = np.einsum("vtt->", self.blocks) + np.vdot(inverse, (self.gt @ self.g).toarray())
        trial = np.diag(inverse)[: design.trials].sum()
        traces = np.zeros(3)
        traces[_GENETIC] = (len(design.plots) - genetic / ratios[_GENETIC]) / ratios[_GENETIC]
        traces[_TRIAL] = (design.trials - trial / ratios[_TRIAL]) / ratios[_TRIAL]
        if TERMS[_CELL] not in design.dropped:
            kept = 1 / (1 + ratios[_CELL] * design.cell_plots)
            zz, zw, ww = design.cell_products(kept**2)
            reduced = ww + (self.gt @ (_block_diagonal(zz) @ self.g - 2 * zw)).toarray()
            traces[_CELL] = (
                design.cell_plots @ kept - np.vdot(self.blocks, zz) - np.vdot(inverse, reduced)
            )
        working = np.array([np.bincount(codes, self.residual)[codes] for codes in design.codes])
        squares = working @ self.residual / self.variance
        information = working @ self.solve(working.T.copy())[0] / self.variance
        return traces - squares, information - np.outer(squares, squares) / self.freedom

    def breeding_values(self) -> tuple[np.ndarray, np.ndarray]:
        """EBVs and their prediction error variances, over the residual variance."""
        design = self.design
        width = design.treatments
        share = design.cell_plots / design.plots.reshape(-1, width).sum(axis=1)[design.cell_variety]
        cell_effects = self.ratios[_CELL] * (design.cells.T @ self.residual)
        by_variety = np.repeat(np.arange(design.varieties), width)
        interaction = np.bincount(design.cell_variety, share * cell_effects)[by_variety]
        means = np.tile(self.rest[design.trials :], design.varieties)

        through_cells = _scaled(
            share * self.shrink, _indicator(design.cell_variety, design.varieties)
        ).T
        in_z = (
            sparse.eye_array(len(by_variety), format="csr")
            - (through_cells @ design.cell_z).tocsr()[by_variety]
        )
        in_w = (through_cells @ design.cell_w).tocsr()[by_variety] + in_z @ self.g
        error = np.bincount(design.cell_variety, share**2 * self.shrink)[by_variety]
        error += ((in_z @ self.a_inverse) * in_z).sum(axis=1)
        inverse = linalg.cho_solve(self.factor, np.eye(len(design.ww)), check_finite=False)
        for rows in spans(len(error), 2048):
            error[rows] += (in_w[rows] * (in_w[rows] @ inverse)).sum(axis=1)
        return means + self.genetic + interaction, error


def _inseparable(
    genetic: np.ndarray, cell: np.ndarray, trial: np.ndarray, treatment: np.ndarray
) -> dict[str, str]:
    """The terms that group the plots just as something before them in the model does."""

    def levels(codes: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(codes)))

    def decides(finer: np.ndarray, coarser: np.ndarray) -> bool:
        value = np.empty(finer.max() + 1, coarser.dtype)
        value[finer] = coarser
        return bool((value[finer] == coarser).all())

    dropped, kept = {}, dict[str, np.ndarray]()
    for term, codes in zip(TERMS, (genetic, cell, trial), strict=True):
        same = [
            name for name, other in kept.items() if decides(other, codes) and decides(codes, other)
        ]
        if levels(codes) == len(codes):
            dropped[term] = "the residual"
        elif decides(treatment, codes):
            dropped[term] = "the treatment" if treatment.any() else "the mean"
        elif same:
            dropped[term] = same[0]
        else:
            kept[term] = codes
    return dropped


def _starting_ratios(design: _Design, y: np.ndarray) -> np.ndarray:
    """From sweeping out each term's means in turn, the coarsest first."""
    spread, used = np.zeros(3), 0
    for term in (_TRIAL, _GENETIC, _CELL):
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
    design = _Design(variety, trial, treatment)
    means = np.bincount(treatment, y) / np.bincount(treatment)
    scale = (y - means[treatment]).std()
    y = (y - means[treatment]) / scale
    active = np.array([term not in design.dropped for term in TERMS])
    current = _Equations(design, np.where(active, _starting_ratios(design, y), _FLOOR), y)
    converged = False
    for _ in range(_MAX_STEPS):
        ratios = current.ratios
        slope, curvature = current.slope_and_curvature()
        step = _bounded_step(ratios, slope, curvature, active)
        if converged := bool(np.all(np.abs(step) <= 2e-5 * ratios + _FLOOR)):
            break
        for length in 0.5 ** np.arange(12):
            try:
                attempt = _Equations(design, ratios + length * step, y)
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


def _heritability(design: _Design, ratios: np.ndarray) -> float:
    """With the harmonic mean numbers of trials and plots that a variety has under a treatment."""
    trials = np.bincount(design.cell_z.indices)
    residual = np.mean(1 / design.plots[design.plots > 0])
    interaction = ratios[_CELL] * np.mean(1 / trials[trials > 0])
    # If no variety is in two trials, variety:trial is all that stands for its main effect.
    single = len(design.cell_plots) == design.varieties
    genetic = ratios[_GENETIC] + single * interaction
    return float(genetic / (ratios[_GENETIC] + interaction + residual))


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
