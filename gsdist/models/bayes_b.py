"""BayesB (Meuwissen, Hayes & Goddard 2001), by Gibbs sampling."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from gsdist.errors import UserError
from gsdist.models.additive import Additive, MarkerDesign
from gsdist.models.fixed import project_out
from gsdist.models.gibbs import shift, subtract_effects, sweep
from gsdist.models.panel import Rows
from gsdist.models.screening import squared_scores
from gsdist.models.settings import Count, Whole
from gsdist.variables import Details

_NOISE_DF = 5
_KEPT_DRAWS = 50  # for the standard deviations of predictions
_MOST_SHIFTS = 64
_SHIFT_REACH = 8
_SURVEYS = 40
_LEARNING_RATE = 0.2
_MOST_LOG_PROMISE = 10.0
_REFRESH_EVERY = 16
_CHAIN_PARTS = 4
_LARGEST_RHAT = 1.1


def split_rhat(trace: np.ndarray) -> float:
    """Gelman and Rubin's R̂ between consecutive parts of one chain. NaN if it is too short."""
    length = len(trace) // _CHAIN_PARTS
    if length < 2:
        return np.nan
    parts = trace[-length * _CHAIN_PARTS :].reshape(_CHAIN_PARTS, length)
    within, between = parts.var(axis=1, ddof=1).mean(), parts.mean(axis=1).var(ddof=1)
    return float(np.sqrt(1 - 1 / length + between / within)) if within else 1.0


class _Chain:
    """The sampler's state, for a trait of unit variance."""

    def __init__(self, design: MarkerDesign, pi: float | None, df: float, seed: int | None) -> None:
        self.design, self.df, self.given_pi = design, float(df), pi
        self.rng = np.random.Generator(np.random.SFC64(seed))
        samples, markers = design.X.shape
        self.columns, self.on_fixed = design.by_marker(np.arange(markers))
        self.promise = np.ones(markers)
        self.candidates = np.count_nonzero(design.squares)
        # The scale at which one marker of mean variance explains half of the trait's.
        self.mean_scale = (df - 2) / 2 * samples * self.candidates / design.squares.sum()
        self.pi = 1 - min(0.5, samples / 4 / self.candidates) if pi is None else pi
        self.scale = self.mean_scale / max(1.0, (1 - self.pi) * self.candidates)
        self.noise, self.effects, self.residual = 0.5, np.zeros(markers), design.t
        self.sweeps = 0

    def burn_in(self, sweeps: int) -> None:
        """Also learns which markers to look at often. That stays fixed for the draws to come."""
        design = self.design
        for done in range(sweeps):
            if done % max(2, sweeps // _SURVEYS) == 0:
                products = design.bases.product(self.residual) + design.squares * self.effects
                z = squared_scores(products, design.squares) / self.noise
                factors = np.exp(np.clip((z - 1) / 2, 0, _MOST_LOG_PROMISE))
                self.promise += _LEARNING_RATE * (factors - self.promise)
            self.step()

    def step(self) -> None:
        design, rng = self.design, self.rng
        residual = self.residual.astype(np.float32)
        state = self.on_fixed, design.squares, self.effects
        count, precisions = sweep(
            self.columns,
            *state,
            residual,
            rng.random(len(self.effects), np.float32),
            self.promise,
            (1 - self.pi) / max(self.pi, 1e-100),
            self.noise,
            self.scale,
            self.df,
            rng,
        )
        residual[:] = project_out(design.fixed_basis, residual)
        self.included = np.flatnonzero(self.effects != 0)
        moves = rng.random((min(count, _MOST_SHIFTS), 3))
        shift(self.columns, *state, residual, self.included, moves, _SHIFT_REACH, self.noise)
        self.sweeps += 1
        if self.sweeps % _REFRESH_EVERY == 0:  # stretching would let rounding errors compound
            residual[:] = design.t
            subtract_effects(self.columns, self.effects, residual)
        self.residual = project_out(design.fixed_basis, residual)
        squares = self.residual @ self.residual + (_NOISE_DF - 2) / 2
        self.noise = squares / rng.chisquare(design.degrees_of_freedom + _NOISE_DF)
        self.scale = rng.gamma(1 + count * self.df / 2) / (1 / self.mean_scale + precisions / 2)
        if self.given_pi is None:
            self.pi = rng.beta(1 + self.candidates - count, 1 + count)
        self._stretch()

    def _stretch(self) -> None:
        """Multiply all effects by c and their scale by c² (Liu & Sabatti 2000).

        Each holds the other back when they move in turn. The density of c is a normal one times c.
        """
        genetic = self.design.t - self.residual
        precision = genetic @ genetic / self.noise + 2 * self.scale / self.mean_scale
        c = self.rng.normal(genetic @ self.design.t / self.noise / precision, precision**-0.5)
        if self.rng.random() < c:
            self.effects *= c
            self.scale *= c**2
            self.residual = self.design.t - c * genetic


class BayesB(Additive):
    """A marker's effect is 0 with probability π, and otherwise normal with a variance of its own.

    Each variance is S/χ²(df). S has an exponential prior, at whose mean one marker would explain
    half of the trait's variance. The noise variance is a scaled inverse χ²(5), with the other half
    as its mean.

    Parameters
    ----------
    n_iter
        Sweeps over all markers, the burn-in included.
    burn_in
        Sweeps to discard. By default a fifth.
    pi
        π. By default it is estimated, from a uniform prior. 0 gives BayesA.
    df
        The degrees of freedom of the variances' prior.

    `coef_`, `pi_` and `noise_variance_` are posterior means, and `inclusion_` holds each marker's
    probability of having an effect. `rhat_` is the larger split R̂ of the noise variance and the
    genetic variance; `converged_` says that it is below 1.1.
    """

    probabilistic: ClassVar[bool] = True

    def __init__(
        self,
        n_iter: Count = 3000,
        burn_in: Whole | None = None,
        pi: Annotated[float, Field(ge=0, lt=1)] | None = None,
        df: Annotated[float, Field(gt=2, allow_inf_nan=False)] = 5.0,
        random_state: Whole | None = 0,
    ) -> None:
        self.n_iter = n_iter
        self.burn_in = burn_in
        self.pi = pi
        self.df = df
        self.random_state = random_state

    def check_combination(self) -> None:
        if (self.burn_in or 0) >= self.n_iter:
            raise UserError(
                f"burn_in = {self.burn_in} leaves none of n_iter = {self.n_iter}: raise n_iter"
            )

    def memory_bytes(self, samples: int, markers: int) -> float:
        return 4.0 * samples * markers + 8.0 * _KEPT_DRAWS * markers

    def seconds(self, samples: int, markers: int) -> float:
        return self.n_iter * (5e-5 + 1e-8 * markers + 1e-11 * samples * markers)

    def details(self) -> Details:
        names = ("pi", "noise_variance", "rhat")
        scalars: Details = {name: ((), np.array(getattr(self, f"{name}_"))) for name in names}
        return super().details() | {"inclusion": (("marker",), self.inclusion_)} | scalars

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        self.check_combination()
        burn_in = self.n_iter // 5 if self.burn_in is None else self.burn_in
        design, kept = MarkerDesign(X, y, fixed), self.n_iter - burn_in
        effects, self.inclusion_ = np.zeros(X.shape[1]), np.zeros(X.shape[1])
        draws = np.zeros((min(kept, _KEPT_DRAWS), X.shape[1]), np.float32)
        trace = np.tile([design.t.var(), 0.0, 1.0], (kept, 1))  # noise, genetic variance, π
        if design.t.any() and design.squares.any():
            chain = _Chain(design, self.pi, self.df, self.random_state)
            chain.burn_in(burn_in)
            for draw in range(kept):
                chain.step()
                effects += chain.effects
                self.inclusion_[chain.included] += 1
                genetic = design.t - chain.residual
                trace[draw] = chain.noise, genetic @ genetic, chain.pi
                if (draw + 1) * len(draws) % kept < len(draws):  # evenly spaced
                    draws[draw * len(draws) // kept] = chain.effects
        self._set_effects(design, effects * design.scale / kept)
        self.inclusion_ /= kept
        self.draws_ = draws.T * np.float32(design.scale)
        self.draws_on_fixed_ = (fixed.T @ design.fixed_basis / len(y)) @ (
            design.on_fixed.T @ (self.draws_ - self.coef_[:, None])
        )
        self.noise_variance_, self.pi_ = trace[:, 0].mean() * design.scale**2, trace[:, 2].mean()
        self.rhat_ = max(split_rhat(trace[:, 0]), split_rhat(trace[:, 1]))
        self.size_, self.n_samples_ = round(self.inclusion_.sum()), len(y)
        self.n_iter_, self.converged_ = self.n_iter, self.rhat_ < _LARGEST_RHAT

    def _variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        deviations = X.times(self.draws_ - self.coef_[:, None]) - fixed @ self.draws_on_fixed_
        leverage = np.square(fixed).sum(axis=1) / self.n_samples_
        return self.noise_variance_ * (1 + leverage) + np.square(deviations).mean(axis=1)
