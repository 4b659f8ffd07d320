import numpy as np
import pytest
from sklearn import ensemble, linear_model, svm

from gsdist.errors import UserError
from gsdist.models import Panel, build_model

RIDGE = {"estimator": "sklearn.linear_model.Ridge"}
NETWORK = {"estimator": "sklearn.neural_network.MLPRegressor", "max_iter": 2}


def problem(samples=80, markers=60):
    random = np.random.default_rng(0)
    X = random.binomial(2, 0.3, (samples, markers)).astype(float)
    return X, 10 + X[:, :3] @ [2.0, -2.0, 1.0] + random.normal(0, 0.5, samples)


def test_any_regressor_gives_its_own_predictions():
    X, y = problem()
    model = build_model("sklearn", RIDGE | {"alpha": 3.0}).fit(X, y)
    np.testing.assert_allclose(model.predict(X), linear_model.Ridge(3.0).fit(X, y).predict(X))
    assert model.state() is None


def test_a_forest_takes_its_settings_and_the_seed():
    X, y = problem()
    settings = {"n_estimators": 5, "max_features": 0.5, "min_samples_leaf": 2}
    model = build_model("random_forest", settings, seed=7).fit(X, y)
    expected = ensemble.RandomForestRegressor(**settings, random_state=7).fit(X, y)
    np.testing.assert_allclose(model.predict(X), expected.predict(X))
    assert model.estimator_.n_jobs == 1
    assert model.details()["importance"][1].argmax() in (0, 1)


@pytest.mark.parametrize("markers", [60, 10], ids=["shared distances", "tall"])
@pytest.mark.parametrize(
    "kernel",
    [
        {"gamma": "scale"},
        {"gamma": "auto"},
        {"gamma": 0.02},
        {"kernel": "linear"},
        {"kernel": "poly", "gamma": "scale"},
    ],
    ids=str,
)
def test_svr_matches_libsvm_on_the_markers(kernel, markers):
    X, y = problem(markers=markers)
    settings, panel = {"C": 2.0, "epsilon": 0.2, "tol": 1e-7} | kernel, Panel(X)
    model = build_model("svr", settings).fit(panel.take(slice(60)), y[:60])
    expected = svm.SVR(**settings).fit(X[:60], y[:60]).predict(X[60:])
    np.testing.assert_allclose(model.predict(panel.take(slice(60, None))), expected, atol=1e-4)
    np.testing.assert_allclose(model.predict(X[60:]), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["svr", "gbm", "random_forest"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_defaults_ignore_the_traits_units(kind, unit):
    X, y = problem()
    settings = {} if kind == "svr" else {"n_estimators": 10}
    plain, scaled = (build_model(kind, settings).fit(X, y * u).predict(X) / u for u in (1, unit))
    np.testing.assert_allclose(scaled, plain, atol=0.05 * y.std())


def test_a_list_is_tuned_unless_the_regressor_takes_one():
    X, y = problem()
    tuned = build_model("sklearn", RIDGE | {"alpha": [1e6, 1.0], "solver": ["svd", "cholesky"]})
    assert tuned.fit(X, y).details()["tuned_alpha"][1] == 1
    depths = build_model("gbm", {"n_estimators": [1, 30]}).fit(X, y)
    assert depths.n_iter_ == 30
    layers = build_model("sklearn", NETWORK | {"hidden_layer_sizes": [4, 3]}).fit(X, y)
    assert layers.estimator_.n_layers_ == 4 and not layers.converged_
    shapes = build_model("sklearn", NETWORK | {"hidden_layer_sizes": [[4, 3], [2]]}).fit(X, y)
    dims, values = shapes.details()["tuned_hidden_layer_sizes"]
    assert len(dims) == values.ndim


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("sklearn", {}, "needs a class"),
        ("sklearn", {"estimator": "sklearn.linear_model.Rigde"}, "cannot be imported"),
        ("sklearn", {"estimator": "not a path"}, "cannot be imported"),
        ("sklearn", {"estimator": "pathlib.Path"}, "not a class with fit"),
        ("sklearn", {"estimator": "sklearn.svm.SVC"}, "not a regressor"),
        ("sklearn", {"estimator": "sklearn.pipeline.Pipeline"}, "cannot be made"),
        ("sklearn", {"estimator": 3}, "valid string"),
        ("random_forest", {"n_estimator": 5}, "Did you mean 'n_estimators'"),
        ("gbm", {"max_depth": [2, -1]}, "max_depth = -1"),
        ("svr", {"kernel": "precomputed"}, "precomputed"),
    ],
)
def test_mistakes_are_refused_before_any_fit(kind, settings, message):
    with pytest.raises(UserError, match=message):
        build_model(kind, settings)
