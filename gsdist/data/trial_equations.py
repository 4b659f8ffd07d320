"""The mixed-model equations of the trial model, which are never formed whole.

variety:trial is diagonal and is absorbed first. variety:treatment is then block-diagonal by variety
and is absorbed next. What remains is dense, with a row for each trial and treatment.
"""

import numpy as np
from scipy import linalg, sparse

from gsdist.spans import spans

TERMS = ("variety:treatment", "variety:trial", "trial")
GENETIC, CELL, TRIAL = range(3)


def _indicator(codes: np.ndarray, levels: int) -> sparse.csr_array:
    rows = len(codes)
    return sparse.csr_array((np.ones(rows), codes, np.arange(rows + 1)), shape=(rows, levels))


def _scaled(weights: np.ndarray, matrix: sparse.csr_array) -> sparse.csr_array:
    data = matrix.data * np.repeat(weights, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


class Design:
    """Z is variety:treatment, a variety's columns side by side; W is trial and treatment."""

    def __init__(self, variety: np.ndarray, trial: np.ndarray, treatment: np.ndarray) -> None:
        self.varieties, self.treatments = variety.max() + 1, treatment.max() + 1
        genetic = variety * self.treatments + treatment
        cell = np.unique(variety * (trial.max() + 1) + trial, return_inverse=True)[1]
        self.dropped = _inseparable(genetic, cell, trial, treatment)
        if TERMS[TRIAL] in self.dropped:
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


class Equations:
    """The equations [[A, B], [B', D]] at given ratios, with G = A⁻¹B and S = D - B'G factored."""

    def __init__(self, design: Design, ratios: np.ndarray, y: np.ndarray) -> None:
        self.design, self.ratios = design, ratios
        width = design.treatments
        diagonal = design.plots.reshape(-1, width, 1) + 1 / ratios[GENETIC]
        a, b, d = diagonal * np.eye(width), design.zw, design.ww.copy()
        self.shrink = ratios[CELL] / (1 + ratios[CELL] * design.cell_plots)
        if TERMS[CELL] not in design.dropped:
            zz, zw, ww = design.cell_products(self.shrink)
            a, b, d = a - zz, b - zw, d - ww
        trials = np.arange(design.trials)
        d[trials, trials] += 1 / ratios[TRIAL]
        self.blocks = np.linalg.inv(a) if width > 1 else 1 / a
        self.a_inverse = _block_diagonal(self.blocks)
        self.g = self.a_inverse @ b
        self.gt = sparse.csr_array(self.g.T)
        self.factor = linalg.cho_factor(d - (self.gt @ b).toarray(), check_finite=False)
        self.residual, self.genetic, self.rest = (part[:, 0] for part in self.solve(y[:, None]))
        self.freedom = len(y) - width
        self.variance = y @ self.residual / self.freedom
        scaled = a * ratios[GENETIC]
        self.deviance = (
            np.log1p(ratios[CELL] * design.cell_plots).sum()
            + (np.linalg.slogdet(scaled)[1] if width > 1 else np.log(scaled)).sum()
            + design.trials * np.log(ratios[TRIAL])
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
        traces[GENETIC] = (len(design.plots) - genetic / ratios[GENETIC]) / ratios[GENETIC]
        traces[TRIAL] = (design.trials - trial / ratios[TRIAL]) / ratios[TRIAL]
        if TERMS[CELL] not in design.dropped:
            kept = 1 / (1 + ratios[CELL] * design.cell_plots)
            zz, zw, ww = design.cell_products(kept**2)
            reduced = ww + (self.gt @ (_block_diagonal(zz) @ self.g - 2 * zw)).toarray()
            traces[CELL] = (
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
        cell_effects = self.ratios[CELL] * (design.cells.T @ self.residual)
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
