from itertools import product

import numpy as np
import pytest
from scipy import linalg, special, stats

from gsdist.errors import UserError
from gsdist.models import BayesB, bayes_b, build_model, gibbs
from gsdist.models.bayes_b import split_rhat


def small_problem():
    random = np.random.default_rng(3)
    X = random.binomial(2, 0.4, (30, 6))
    X[:, 1] = np.where(random.random(30) < 0.9, X[:, 0], X[:, 1])
    X[:, 2] = 2 - np.where(random.random(30) < 0.8, X[:, 0], X[:, 2])
    covariate = X[:, 3] + random.normal(size=30)
    return X, 5 * (X[:, [0, 4]] @ [1.0, -0.6] + covariate + random.normal(size=30)), covariate


def enumerated_posterior(X, y, covariate, pi, df=5):
    """Sums over every subset of markers. Effects integrate in closed form, variances by Sobol."""
    contrasts = linalg.null_space(np.vstack([np.ones(len(y)), covariate]))
    X, y, samples, markers = contrasts.T @ X, contrasts.T @ y, len(y), X.shape[1]
    variance = y @ y / samples
    points = stats.qmc.Sobol(markers + 2, seed=0).random(2**13)
    noise = 1.5 * variance / stats.chi2.ppf(points[:, 0], 5)
    scale = stats.expon.ppf(
        points[:, 1], scale=1.5 * variance * samples / np.square(X).sum(0).mean()
    )
    variances = scale[:, None] / stats.chi2.ppf(points[:, 2:], df)
    subsets, logs, means = np.array(list(product([False, True], repeat=markers))), [], []
    for subset in subsets:
        Z, size, prior = X[:, subset], subset.sum(), variances[:, subset] / noise[:, None]
        precision = Z.T @ Z + np.eye(size) / prior[:, None, :]
        mean = np.zeros((len(points), markers))
        mean[:, subset] = np.linalg.solve(precision, Z.T @ y)
        deviance = np.linalg.slogdet(precision)[1] + np.log(prior).sum(axis=1)
        deviance += len(y) * np.log(noise) + (y @ y - mean @ X.T @ y) / noise
        if pi is None:
            log_prior = special.betaln(1 + size, 1 + markers - size)
        else:
            log_prior = size * np.log(1 - pi) + (markers - size) * np.log(pi)
        logs.append(log_prior - deviance / 2)
        means.append(mean)
    weights = special.softmax(np.array(logs))
    effects = np.einsum("sp,spm->m", weights, means)
    return weights.sum(axis=1) @ subsets, effects, weights.sum(axis=0) @ noise


@pytest.mark.parametrize("pi", [None, 0.8])
def test_matches_the_enumerated_posterior(pi):
    data = small_problem()
    inclusion, effects, noise = enumerated_posterior(*data, pi)
    assert np.count_nonzero((inclusion > 0.1) & (inclusion < 0.9)) >= 3  # a real test of the odds
    model = BayesB(n_iter=50_000, burn_in=500, pi=pi).fit(*data)
    np.testing.assert_allclose(model.inclusion_, inclusion, atol=0.015)
    np.testing.assert_allclose(model.coef_, effects, atol=0.02 * np.abs(effects).max())
    assert model.noise_variance_ == pytest.approx(noise, rel=0.01)


@pytest.mark.parametrize("fractional", [False, True])
def test_recovers_planted_effects(fractional):
    random = np.random.default_rng(0)
    X = random.binomial(2, 0.3, (1400, 1000)) + fractional * random.normal(0, 0.1, (1400, 1000))
    causes, effects = random.choice(1000, 10, replace=False), np.linspace(0.6, 1.5, 10)
    effects[::2] *= -1
    y = X[:, causes] @ effects + random.normal(size=len(X))
    model = BayesB(n_iter=1000).fit(X[:400], y[:400])
    assert model.inclusion_[causes].min() > 0.99
    assert np.delete(model.inclusion_, causes).max() < 0.5
    np.testing.assert_allclose(model.coef_[causes], effects, atol=0.25)
    assert model.pi_ == pytest.approx(0.99, abs=0.006)
    assert model.noise_variance_ == pytest.approx(1, abs=0.2)
    assert model.converged_
    mean, std = model.predict(X[400:], return_std=True)
    assert np.mean(np.abs(y[400:] - mean) < 1.96 * std) == pytest.approx(0.95, abs=0.025)


def test_twin_markers_share_a_large_effect():
    random = np.random.default_rng(0)
    X = random.integers(2, size=(300, 500))
    X[:, 101], X[:, 103] = X[:, 100], 1 - X[:, 100]
    model = BayesB().fit(X, 5 * X[:, 100] + random.normal(size=300))
    np.testing.assert_allclose(model.inclusion_[[100, 101, 103]], 1 / 3, atol=0.12)


def test_looking_at_markers_seldom_leaves_the_posterior_as_it_is(monkeypatch):
    # Rows of zeros change no product, but with this many a marker that is out is seldom read.
    def sweep(columns, on_fixed, squares, effects, residual, uniforms, promise, *rest):
        padded = np.pad(residual, (0, 90))
        columns, promise = np.pad(columns, ((0, 0), (0, 90))), np.arange(6) / 10
        result = gibbs.sweep(columns, on_fixed, squares, effects, padded, uniforms, promise, *rest)
        residual[:] = padded[:-90]
        return result

    monkeypatch.setattr(bayes_b, "sweep", sweep)
    data = small_problem()
    inclusion, effects, _ = enumerated_posterior(*data, 0.8)
    model = BayesB(n_iter=50_000, burn_in=500, pi=0.8).fit(*data)
    np.testing.assert_allclose(model.inclusion_, inclusion, atol=0.015)
    np.testing.assert_allclose(model.coef_, effects, atol=0.02 * np.abs(effects).max())


def test_pi_of_zero_keeps_every_marker():
    assert BayesB(n_iter=50, pi=0).fit(*small_problem()).inclusion_.min() == 1


def test_rhat_tells_a_drifting_chain_from_a_settled_one():
    settled = np.random.default_rng(0).normal(size=1000)
    assert split_rhat(settled) < 1.01
    assert split_rhat(settled + np.linspace(0, 3, 1000)) > 1.3
    assert not BayesB(n_iter=5).fit(*small_problem()).converged_


def test_burn_in_must_leave_some_sweeps():
    with pytest.raises(UserError, match="raise n_iter"):
        BayesB(n_iter=100, burn_in=100).fit(*small_problem())
    for burn_in in (5000, [10, 5000]):
        with pytest.raises(UserError, match="raise n_iter"):
            build_model("bayes_b", {"burn_in": burn_in})
