"""Forward stepwise regression."""

from collections.abc import Sequence

from gsdist.models.additive import Sparse
from gsdist.models.selection import Forward, SelectedMarkers
from gsdist.models.settings import Count, Whole

_GROWTH = 1.1  # from one size that tuning tries to the next


class Stepwise(SelectedMarkers):
    """Adds the marker that most lowers the residual sum of squares, again and again.

    Parameters
    ----------
    n_markers
        How many to add. By default it is tuned by five-fold cross-validation.

    `selected_` holds the markers in the order of entry, and `coef_` their least-squares effects.
    """

    def __init__(self, n_markers: Count | None = None, random_state: Whole | None = 0) -> None:
        self.n_markers = n_markers
        self.random_state = random_state

    def _stops(self, samples: int, markers: int) -> Sequence[int]:
        if self.n_markers:
            return [self.n_markers]
        sizes = [0]
        while sizes[-1] < min(samples // 2, markers):
            sizes.append(int(sizes[-1] * _GROWTH) + 1)
        return sizes

    def _select(self, search: Forward, stop: int) -> Sparse:
        while len(search.markers) < stop and search.add():
            pass
        return search.solution()
