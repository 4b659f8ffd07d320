"""The trait's Markov blanket by IAMB (Tsamardinos, Aliferis & Statnikov 2003)."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import stdtrit

from gsdist.models.additive import Sparse
from gsdist.models.selection import Forward, SelectedMarkers
from gsdist.models.settings import Whole
from gsdist.variables import Details


def _critical_f(alpha: float, degrees_of_freedom: int) -> float:
    return float(stdtrit(degrees_of_freedom, alpha / 2) ** 2)


class MarkovBlanket(SelectedMarkers):
    """Least squares on the markers given which the trait is independent of all others.

    The most associated marker joins while its partial correlation with the trait passes a t test.
    Then those that later ones have made redundant leave, the weakest first.

    Parameters
    ----------
    alpha
        The type I error of each test. By default it is tuned by five-fold cross-validation.

    `selected_` holds the blanket, `coef_` its effects and `alpha_` the level used.
    """

    def __init__(
        self,
        alpha: Annotated[float, Field(gt=0, lt=1)] | None = None,
        random_state: Whole | None = 0,
    ) -> None:
        self.alpha = alpha
        self.random_state = random_state

    def details(self) -> Details:
        return super().details() | {"alpha": ((), np.array(self.alpha_))}

    def _stops(self, samples: int, markers: int) -> Sequence[float]:
        if self.alpha:
            return [self.alpha]
        # From below Bonferroni's level to 0.05, by factors of at most 1.5.
        return np.geomspace(
            0.01 / markers, 0.05, int(np.log(5 * markers) / np.log(1.5)) + 2
        ).tolist()

    def _record(self, stop: float) -> None:
        self.alpha_ = stop

    def _select(self, search: Forward, stop: float) -> Sparse:
        while search.add(_critical_f(stop, search.degrees_of_freedom - 1)):
            pass
        markers, effects = search.solution()
        inverse, kept = search.root.T @ search.root, np.ones(len(markers), bool)
        squares, free = search.residual_squares * search.design.scale**2, search.degrees_of_freedom
        while kept.any():
            losses = np.divide(
                effects**2, inverse.diagonal(), np.full(len(kept), np.inf), where=kept
            )
            weakest = losses.argmin()
            if losses[weakest] > _critical_f(stop, free) * squares / free:
                break
            column = inverse[weakest] / inverse[weakest, weakest]
            effects -= effects[weakest] * column
            inverse -= np.outer(column, inverse[weakest])
            kept[weakest], squares, free = False, squares + losses[weakest], free + 1
        return markers[kept], effects[kept]
