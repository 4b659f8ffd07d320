"""What every registered model owes its users."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from gsdist.errors import UserError
from gsdist.models import MODELS, Panel, build_model

QUICK = {
    "auto": {"n_estimators": 8},
    "bagged_rvm": {"n_estimators": 6},
    "bayes_b": {"n_iter": 200, "burn_in": 50},
    "random_forest": {"n_estimators": 8},
    "gbm": {"n_estimators": 20, "learning_rate": 0.2},
    "sklearn": {"estimator": "sklearn.linear_model.Ridge"},
}
RECIPES = [(kind, QUICK.get(kind, {})) for kind in MODELS] + [
    ("basis_rvm", {"basis": "gaussian"}),
    ("basis_rvm", {"penalty": 0, "max_iter": 100}),
    ("bagged_rvm", {"n_estimators": 6, "interactions": True}),
    ("bagged_rvm", {"n_estimators": 6, "replace": True, "fraction": 1.0}),
    *(("kernel_rvm", {"kernel": name}) for name in ("linear", "polynomial", "sigmoid")),
]
NGRAM = ("kernel_rvm", {"kernel": "ngram"})
TUNED = ("kernel_rvm", {"gamma": [0.003, 0.03]})


def every(*more):
    return pytest.mark.parametrize("recipe", [*RECIPES, *more], ids=str)


def planted(samples=150, markers=80):
    random = np.random.default_rng(0)
    X = random.integers(0, 3, (samples, markers)).astype(np.int8)
    return X, X[:, [2, 9, 17]] @ [1.0, -1.0, 1.0] + random.normal(0, 0.5, samples), random


@every(NGRAM)
def test_scikit_learn_estimator_checks(recipe):
    check_estimator(build_model(*recipe), on_skip=None)


def test_estimator_checks_with_a_precomputed_kernel():
    check_estimator(MODELS["kernel_rvm"]("precomputed"), on_skip=None)


@every(TUNED)
def test_a_site_effect_is_fitted_and_kept_out_of_the_genetic_part(recipe):
    X, genetic, random = planted(300, 30)
    site = random.integers(0, 2, 300)
    X[:, 5] = np.where(random.random(300) < 0.9, 2 * site, 1)  # a marker that tells the site
    y = genetic + 20 * site
    model = build_model(*recipe).fit(X[:220], y[:220], site[:220])
    assert np.corrcoef(model.predict(X[220:], site[220:]), y[220:])[0, 1] > 0.99
    alone = model.predict(X[220:])
    assert np.corrcoef(alone, genetic[220:])[0, 1] > 0.6
    assert abs(alone[site[220:] == 1].mean() - alone[site[220:] == 0].mean()) < 1.5


@every(NGRAM, TUNED)
def test_degenerate_data(recipe):
    X, y, _ = planted(60, 30)
    X[:, 3], X[:, 4], X[:, 5], X[1] = X[:, 2], 0, 2, X[0]
    constant = np.ones((60, 1))
    for genotypes, trait, covariates in (
        (X, y, constant),
        (X, np.full(60, 0.1), None),
        (np.ones_like(X), y, None),
        (X[:, 2:3], X[:, 2] * 2.0, None),
        (X[:6], y[:6], None),
        (X[1:4], y[1:4], None),
    ):
        model = build_model(*recipe).fit(genotypes, trait, covariates)
        found = model.predict(genotypes, return_std=model.probabilistic)
        assert np.isfinite(found).all()
        if np.ptp(trait) == 0 or np.ptp(genotypes) == 0:
            np.testing.assert_allclose(
                model.predict(genotypes), trait.mean(), atol=0.5 * trait.std() + 1e-9
            )


@every(NGRAM, TUNED)
def test_a_stored_model_predicts_the_same(recipe):
    X, y, random = planted()
    covariates = random.normal(size=(150, 1))
    model = build_model(*recipe).fit(Panel(X).take(slice(20, None)), y[20:], covariates[20:])
    state = model.state()
    if state is None:
        assert recipe[0] in ("random_forest", "gbm", "svr", "sklearn")
        return
    assert all(array.dtype != object for array in state.values())
    restored = build_model(*recipe).restore(state, Panel(X))
    arguments = X[:30], covariates[:30], model.probabilistic
    np.testing.assert_allclose(restored.predict(*arguments), model.predict(*arguments), rtol=1e-7)
    assert restored.details().keys() == model.details().keys()


@pytest.mark.parametrize("kind", ["basis_rvm", "bagged_rvm", "gblup", "rkhs", "kernel_rvm", "auto"])
def test_the_unit_of_the_trait_does_not_matter(kind):
    X, y, _ = planted()
    plain = build_model(kind, QUICK.get(kind, {})).fit(X[:120], y[:120]).predict(X[120:])
    for scale in 1e-7, 1e6:
        model = build_model(kind, QUICK.get(kind, {})).fit(X[:120], (y[:120] + 50) * scale)
        np.testing.assert_allclose(model.predict(X[120:]) / scale - 50, plain, atol=2e-3)


def test_a_fit_that_keeps_no_basis_predicts_the_mean():
    X, y, _ = planted()
    for kind in "basis_rvm", "kernel_rvm", "bagged_rvm":
        model = build_model(kind, {"penalty": 1000}).fit(X, y)
        mean, std = model.predict(X, return_std=True)
        assert model.size_ == 0
        np.testing.assert_allclose(mean, y.mean(), atol=0.05)
        np.testing.assert_allclose(std, y.std(), rtol=0.03)


def test_tuning_picks_the_setting_that_predicts():
    X, y, _ = planted()
    model = build_model("basis_rvm", {"penalty": [1000, 4, 500]}).fit(X, y)
    assert model.details()["tuned_penalty"][1] == 4


@pytest.mark.parametrize(
    ("kind", "params", "words"),
    [
        ("gblop", {}, "Did you mean 'gblup'"),
        ("kernel_rvm", {"gama": 1}, "Did you mean 'gamma'"),
        ("kernel_rvm", {"gamma": [0.1, -1]}, "gamma = -1 .* greater than 0"),
        ("kernel_rvm", {"gamma": "0.1"}, "gamma = '0.1'"),
        ("kernel_rvm", {"kernel": "rbf"}, "'gaussian'"),
        ("kernel_rvm", {"kernel": "precomputed"}, "a study holds markers"),
    ],
)
def test_a_bad_setting_is_named(kind, params, words):
    with pytest.raises(UserError, match=words):
        build_model(kind, params)
