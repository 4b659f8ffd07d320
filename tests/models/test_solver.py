"""The solver against dense linear algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from gsdist.models import BasisRVM, KernelRVM, Panel, basis_rvm
from gsdist.models.designs import GramDesign, ScanDesign
from gsdist.models.fixed import orthonormal
from gsdist.models.products import MarkerMatrix
from gsdist.models.solver import solve


def problem(seed, samples=90, markers=60, linked=False):
    random = np.random.default_rng(seed)
    X = random.integers(0, 3, (samples, markers))
    if linked:
        X = (random.random((samples, markers)) < 0.02).cumsum(axis=1) % 2 ^ (X[:, :1] % 2)
    covariates = random.normal(size=(samples, 2))
    y = X[:, [3, 20, 41]] @ [1.0, -0.8, 0.6] + covariates @ [2, -1] + random.normal(5, 0.7, samples)
    return X.astype(float), y, covariates


def candidates(model, X, training):
    if isinstance(model, BasisRVM) and model.basis == "linear":
        return X, model.relevance_
    if isinstance(model, BasisRVM):
        bumps = np.hstack([np.exp(-((X - centre) ** 2)) for centre in range(3)])
        return bumps, model.relevance_ + X.shape[1] * model.centres_.astype(int)
    inner = X @ training.T
    return {
        "linear": inner,
        "polynomial": (0.01 * inner + 1) ** 2,
        "sigmoid": np.tanh(0.01 * inner),
        "gaussian": np.exp(-0.01 * cdist(X, training, "sqeuclidean")),
    }[model.kernel], model.relevance_


CONVERGED = {"tol": 1e-10, "max_iter": 20_000}
CASES = [
    (BasisRVM(penalty=0, **CONVERGED), False),
    (BasisRVM(penalty=0, **CONVERGED), True),
    (BasisRVM(penalty=2, **CONVERGED), False),
    (BasisRVM("gaussian", penalty=1, **CONVERGED), False),
    *(
        (KernelRVM(kernel, gamma=0.01, **CONVERGED), False)
        for kernel in ("linear", "polynomial", "sigmoid", "gaussian")
    ),
]


@pytest.mark.parametrize(("model", "linked"), CASES, ids=str)
def test_posterior_and_likelihood_match_a_dense_computation(model, linked):
    X, y, covariates = problem(0, 110, linked=linked)
    train, new = slice(90), slice(90, None)
    model.fit(X[train], y[train], covariates[train])
    bases, active = candidates(model, X, X[train])
    design = np.column_stack([np.ones(len(y)), covariates, bases[:, active]])
    noise, priors = model.noise_variance_, model.prior_variances_
    precision = design[train].T @ design[train] / noise + np.diag([0, 0, 0, *1 / priors])
    covariance = np.linalg.inv(precision)
    mean = covariance @ design[train].T @ y[train] / noise

    np.testing.assert_allclose(model.weights_, mean[3:], rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(model.covariance_, covariance[3:, 3:], rtol=1e-5, atol=1e-8)
    predicted, std = model.predict(X[new], covariates[new], return_std=True)
    np.testing.assert_allclose(predicted, design[new] @ mean, rtol=1e-6)
    variance = noise + np.diag(design[new] @ covariance @ design[new].T)
    variance += getattr(model, "hidden_variance_", 0)
    np.testing.assert_allclose(std**2, variance, rtol=1e-6)

    contrasts = null_space(design[train, :3].T).T
    chosen = contrasts @ design[train, 3:]
    marginal = multivariate_normal(cov=noise * np.eye(87) + chosen * priors @ chosen.T)
    assert model.log_likelihood_ == pytest.approx(marginal.logpdf(contrasts @ y[train]))


@pytest.mark.parametrize(("model", "linked"), CASES, ids=str)
def test_a_converged_fit_meets_the_optimality_conditions(model, linked):
    X, y, covariates = problem(1, linked=linked)
    model.fit(X, y, covariates)
    assert model.converged_
    contrasts = null_space(np.column_stack([np.ones(len(y)), covariates]).T).T
    bases, active = candidates(model, X, X)
    bases, t, priors = contrasts @ bases, contrasts @ y, np.zeros(bases.shape[1])
    priors[active] = model.prior_variances_
    inverse = np.linalg.inv(model.noise_variance_ * np.eye(len(t)) + bases * priors @ bases.T)
    S, Q = np.diag(bases.T @ inverse @ bases), bases.T @ inverse @ t
    s, q = S / (1 - priors * S), Q / (1 - priors * S)
    z = np.maximum(q**2 / s, 1)
    gain = (z - 1 - np.log(z)) / 2

    assert np.delete(gain, active).max() <= model.penalty + 1e-3
    assert gain[active].min() >= model.penalty - 1e-6
    np.testing.assert_allclose(1 + (priors * s)[active], z[active], rtol=1e-3)
    assert t @ inverse @ t == pytest.approx(len(t))  # the noise is at its best too


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0.0, 1.0]), st.integers(1, 300))
def test_both_designs_keep_exact_weights_at_any_step(seed, linked, penalty, steps):
    X, y, _ = problem(seed, 50, 80, linked)
    intercept = orthonormal(np.ones((50, 1)))
    markers = MarkerMatrix(Panel(X).take())
    for design in GramDesign(X, y, intercept), ScanDesign(markers, y, intercept):
        found = solve(design, penalty=penalty, max_iter=steps, tol=1e-8)
        bases = (X - X.mean(axis=0))[:, found.active]
        weights = np.linalg.solve(bases.T @ bases + np.diag(1 / found.g), bases.T @ y)
        np.testing.assert_allclose(found.weights, weights, atol=1e-5)


def test_the_likelihood_rises_with_every_step():
    X, y, _ = problem(2, 40, 200)
    path = [BasisRVM(penalty=0, max_iter=n).fit(X, y).log_likelihood_ for n in range(1, 60)]
    assert np.diff(path).min() > 0


def test_screening_finds_what_a_full_scan_finds(monkeypatch):
    X, y, covariates = problem(3, 300, 3000)
    full = BasisRVM(penalty=6).fit(X, y, covariates)
    monkeypatch.setattr(basis_rvm, "_DEAREST_FULL_SCAN", 0)
    screened = BasisRVM(penalty=6).fit(X, y, covariates)
    assert set(full.relevance_) == set(screened.relevance_) >= {3, 20, 41}
    np.testing.assert_allclose(screened.coef_, full.coef_, atol=1e-3)


@pytest.mark.parametrize("linked", [False, True])
def test_the_default_is_sparse_however_many_markers_there_are(linked):
    X, y, covariates = problem(4, 300, 8000, linked)
    assert 3 <= BasisRVM().fit(X, y, covariates).size_ <= 10
    assert BasisRVM(penalty=0).fit(X, y, covariates).size_ > 100


def test_the_gaussian_basis_finds_overdominance():
    X, noise, _ = problem(5, 400, 200)
    y = 2.0 * (X[:, 7] == 1) + 0.1 * noise
    model = BasisRVM("gaussian").fit(X[:300], y[:300])
    assert model.relevance_[np.abs(model.weights_).argmax()] == 7
    assert model.score(X[300:], y[300:]) > 0.85
    assert BasisRVM().fit(X[:300], y[:300]).score(X[300:], y[300:]) < 0.1


@pytest.mark.parametrize("length", [3, 5, 10])
def test_the_ngram_kernel_counts_shared_runs(length):
    X, noise, _ = problem(6, 40, linked=True)
    y = X.sum(axis=1) + noise
    runs = np.lib.stride_tricks.sliding_window_view(X, length, axis=1)
    kernel = (runs[:, None, :, None] == runs[None, :30, None]).all(axis=-1).sum(axis=(2, 3))
    expected = KernelRVM("precomputed").fit(kernel[:30], y[:30]).predict(kernel[30:])
    model = KernelRVM("ngram", length=length).fit(X[:30], y[:30])
    assert model.size_ > 0
    np.testing.assert_allclose(model.predict(X[30:]), expected)


def test_the_kernel_rvm_has_honest_intervals():
    X, y, covariates = problem(7, 1080, 300)
    model = KernelRVM().fit(X[:80], y[:80], covariates[:80])
    bases = np.exp(-model.gamma_ * cdist(X[:80], X[model.relevance_], "sqeuclidean"))
    design, excess = np.column_stack([np.ones(80), covariates[:80], bases]), []
    ridge = np.r_[0, 0, 0, model.noise_variance_ / model.prior_variances_]
    for i in range(80):
        kept = np.r_[True, True, True, model.relevance_ != i]
        others, own = np.delete(design, i, axis=0)[:, kept], design[i, kept]
        inverse = np.linalg.inv(others.T @ others + np.diag(ridge[kept]))
        error = y[i] - own @ inverse @ others.T @ np.delete(y[:80], i)
        excess.append(error**2 - model.noise_variance_ * (1 + own @ inverse @ own))
    assert model.hidden_variance_ == pytest.approx(np.mean(excess), rel=1e-5)
    mean, std = model.predict(X[80:], covariates[80:], return_std=True)
    assert 0.88 < np.mean(np.abs(y[80:] - mean) < 1.96 * std) < 0.99
