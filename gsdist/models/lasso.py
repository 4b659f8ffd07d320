"""The lasso (Tibshirani 1996)."""

from gsdist.models.elastic_net import ElasticNet, Tolerance
from gsdist.models.settings import Count, Positive, Whole


class Lasso(ElasticNet):
    """Minimises |y - Xb|²/2n + α|b|₁: the `ElasticNet` with `l1_ratio` 1, and its settings."""

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: Positive | None = None,
        standardize: bool = True,
        max_iter: Count = 100_000,
        tol: Tolerance = 1e-8,
        random_state: Whole | None = 0,
    ) -> None:
        self.alpha = alpha
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
