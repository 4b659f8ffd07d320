import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from gsdist.models import PLS, Panel
from gsdist.models.tuning import inner_folds

SHAPES = {"wide": (60, 150), "tall": (150, 30)}


def problem(shape):
    random = np.random.default_rng(0)
    X = random.binomial(2, random.uniform(0.05, 0.5, shape[1]), shape).astype(float)
    return X, X @ random.normal(size=shape[1]) + random.normal(size=shape[0])


def reference(X, y, components):
    return PLSRegression(components, scale=False).fit(X, y)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("components", [1, 4, 10])
def test_matches_nipals_on_a_bootstrap_of_a_panel(shape, components):
    X, y = problem(shape)
    rows = np.random.default_rng(1).integers(len(y), size=len(y))
    model = PLS(components).fit(Panel(X).take(rows), y[rows])
    expected = reference(X[rows], y[rows], components)
    np.testing.assert_allclose(model.coef_, expected.coef_[0], atol=1e-7)
    np.testing.assert_allclose(model.predict(X), expected.predict(X), atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_tuning_matches_explicit_cross_validation_with_covariates(shape):
    X, y = problem(shape)
    covariate = X[:, 0] + np.random.default_rng(2).normal(size=len(y))
    y, fixed = y + 5 * covariate, np.column_stack([np.ones(len(y)), covariate])

    def predictions(train, components):
        both = np.column_stack([X, y])
        left = both - fixed @ np.linalg.lstsq(fixed[train], both[train])[0]
        fit = reference(left[train, :-1], left[train, -1], components)
        return y - left[:, -1] + fit.predict(left[:, :-1])

    errors = [
        sum(np.square(predictions(a, k) - y)[b].sum() for a, b in inner_folds(len(y), 0))
        for k in range(1, 9)
    ]
    model = PLS(max_components=8).fit(X, y, covariate)
    assert model.n_components_ == np.argmin(errors) + 1
    expected = predictions(slice(None), model.n_components_)
    np.testing.assert_allclose(model.predict(X, covariate), expected, atol=1e-6)


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_components_stop_at_the_rank_with_least_squares(copies, dtype):
    X, y = problem((50, 3))
    X = (X + np.random.default_rng(0).normal(size=X.shape)).astype(dtype)
    model = PLS(20).fit(np.tile(X, copies), y)
    design = np.column_stack([np.ones(len(y)), X])
    assert model.n_components_ == 3
    expected = design @ np.linalg.lstsq(design, y)[0]
    np.testing.assert_allclose(model.predict(np.tile(X, copies)), expected, atol=1e-4)


def test_tall_data_needs_no_sample_by_sample_matrix():
    (X, y), shared = problem(SHAPES["tall"]), []
    panel, model = Panel(X, lambda name, compute: shared.append(name) or compute()), PLS()
    model.prepare(panel)
    model.fit(panel.take(), y)
    assert "levels" in shared
    assert "distances" not in shared
