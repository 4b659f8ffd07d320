import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model

from gsdist.models import ElasticNet, Lasso, Panel, build_model


def planted(seed, samples=120, markers=200, coding="calls"):
    random = np.random.default_rng(seed)
    if coding == "linked":
        X = (random.random((samples, markers)) < 0.02).cumsum(axis=1) + np.arange(samples)[:, None]
        X = X % 2
    else:
        X = random.binomial(2, random.uniform(0.1, 0.5, markers), (samples, markers))
    if coding == "fractional":
        X = X + random.normal(100, 0.1, X.shape)
    y = X[:, [10, 90, 170]] @ [2.0, -1.5, 1.0] + random.normal(size=samples)
    return X.astype(float), y


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("l1_ratio", [0.2, 1.0])
def test_matches_scikit_learn(l1_ratio, standardize):
    X, y = planted(0)
    y /= y.std()
    scales = X.std(axis=0) if standardize else 1
    reference = linear_model.ElasticNet(alpha=0.05, l1_ratio=l1_ratio, tol=1e-12)
    reference.fit(X / scales, y)
    model = ElasticNet(0.05, l1_ratio, standardize, tol=1e-12).fit(X, y)
    np.testing.assert_allclose(model.coef_, reference.coef_ / scales, atol=1e-4)
    assert model.intercept_ == pytest.approx(reference.intercept_, abs=1e-3)
    assert model.size_ == np.count_nonzero(reference.coef_)


@given(
    seed=st.integers(0, 1000),
    coding=st.sampled_from(["calls", "linked", "fractional"]),
    alpha=st.floats(0.01, 0.5),
    l1_ratio=st.sampled_from([0.1, 0.6, 1.0]),
)
def test_solution_is_optimal_with_free_covariates(seed, coding, alpha, l1_ratio):
    X, y = planted(seed, coding=coding)
    covariate = X[:, 10] + np.random.default_rng(seed).normal(size=len(y))
    y = y + 3 * covariate
    model = ElasticNet(alpha, l1_ratio, standardize=False, tol=1e-11).fit(X, y, covariate)
    residual = y - model.predict(X, covariate)
    assert abs(residual @ covariate) < 1e-6 and abs(residual.sum()) < 1e-6
    deviation = np.std(y - np.polyval(np.polyfit(covariate, y, 1), covariate))
    pull = residual @ X / len(y) - alpha * (1 - l1_ratio) * model.coef_ / deviation
    active = model.coef_ != 0
    np.testing.assert_allclose(
        pull[active], alpha * l1_ratio * np.sign(model.coef_[active]), atol=2e-4
    )
    assert np.all(np.abs(pull[~active]) <= alpha * l1_ratio + 2e-4)


def test_tuning_finds_planted_markers_whatever_the_units():
    X, y = planted(1)
    model = Lasso().fit(X, y)
    assert set(np.argsort(-np.abs(model.coef_))[:3]) == {10, 90, 170}
    small, large = (ElasticNet().fit(X, y * unit).coef_ / unit for unit in (1e-6, 1e6))
    np.testing.assert_allclose(small, large, atol=1e-3)


def test_tuned_values_reproduce_the_fit():
    X, y = planted(2)
    tuned = ElasticNet().fit(X, y)
    np.testing.assert_array_equal(
        ElasticNet(tuned.alpha_, tuned.l1_ratio_).fit(X, y).coef_, tuned.coef_
    )


def test_mixing_value_follows_the_architecture():
    X, sparse = planted(3, samples=300)
    polygenic = X @ np.random.default_rng(0).choice([-1.0, 1.0], X.shape[1])
    polygenic += np.random.default_rng(1).normal(0, polygenic.std(), len(X))
    model = build_model("elastic_net", {"l1_ratio": [0.02, 1]})
    assert isinstance(model, ElasticNet)  # tuned along its own paths, with no second layer of folds
    assert model.fit(X, sparse).l1_ratio_ == 1
    assert model.fit(Panel(X).take(), polygenic).l1_ratio_ == 0.02


def test_running_out_of_sweeps_is_reported():
    model = Lasso(alpha=0.01, max_iter=3).fit(*planted(4))
    assert (model.converged_, model.n_iter_) == (False, 3)
