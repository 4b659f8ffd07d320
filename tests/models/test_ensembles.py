"""The bags and the stack against planted truths and brute force."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsdist.models import GBLUP, Auto, BaggedRVM, Panel, background
from gsdist.models.bag import grow_bags
from gsdist.models.stacking import apply_link, fit_link, stack_weights
from gsdist.models.terms import term_bases


def genotypes(seed, samples=600, markers=300):
    random = np.random.default_rng(seed)
    X = random.binomial(2, 0.5, (samples, markers))
    return X, X - 1.0, random


def test_planted_pairs_and_triples_are_reported_with_their_signs():
    X, Z, random = genotypes(0)
    y = Z[:, :3].sum(axis=1) - Z[:, 0] * Z[:, 1] + 0.8 * Z[:, :3].prod(axis=1)
    y += 0.7 * Z[:, 0] * Z[:, 200] + random.normal(0, 0.5, 600)  # 200 does nothing alone
    details = BaggedRVM(12, interactions=True).fit(X, y).details()
    markers, frequency, effect = (
        details[f"interaction_{name}"][1][:3] for name in ("markers", "frequency", "effect")
    )
    found = dict(zip(map(tuple, markers.tolist()), effect, strict=True))
    assert found == pytest.approx({(1, 0, -1): -1, (2, 1, 0): 0.8, (200, 0, -1): 0.7}, abs=0.15)
    assert frequency.min() == 1


def test_every_sample_is_left_out_equally_often():
    X, Z, _ = genotypes(1, 50, 20)
    (bag,) = grow_bags(
        Panel(X).take(), Z[:, 0], np.ones((50, 1)), members=11, seed=0, interactions=False
    )
    counts = np.bincount(np.concatenate([member.unseen for member in bag.members]))
    assert counts.sum() == 11 * 15
    assert set(counts) == {3, 4}


def test_the_refit_matches_leaving_each_sample_out_of_a_dense_solve(monkeypatch):
    monkeypatch.setattr(background, "_OUTLIER", np.inf)
    X, Z, random = genotypes(2, 60, 40)
    y = Z[:, :3].sum(axis=1) + random.normal(size=60)
    rows, fixed = Panel(X).take(), np.ones((60, 1))
    _, bag = grow_bags(rows, y, fixed, members=5, seed=0, interactions=True)
    focus = background.marker_focus(bag, rows)
    kernel = background.background_kernel(rows, rows, focus, np.array([0.3, 0.1, 0.2, 0.4]))
    centred = X - X.mean(axis=0)
    G, M = centred @ centred.T / centred.var(axis=0).sum(), centred * focus**2 @ centred.T
    np.testing.assert_allclose(kernel, 0.3 * G + 0.1 * G * G + 0.2 * G * M + 0.4 * M * M, atol=1e-9)

    errors, fitted = [], []
    for member in bag.members:
        bases, found = term_bases(rows, member.terms, X.mean(axis=0)), member.solution
        priors = background._SHRINKAGE * found.g * found.noise / np.square(bag.errors).mean()
        K = kernel + bases * priors @ bases.T + 1e6

        def predict(train, K=K):
            return K[:, train] @ np.linalg.solve(K[train][:, train] + np.eye(len(train)), y[train])

        errors.append([y[i] - predict(np.delete(np.arange(60), i))[i] for i in member.unseen])
        fitted.append(predict(np.arange(60)))
    found = background.refit(bag, rows, y, fixed, kernel)
    np.testing.assert_allclose(found.errors, bag.mean_unseen(errors), atol=1e-5)
    genetic = term_bases(rows, bag.terms, X.mean(axis=0)) @ found.weights + kernel @ found.duals
    np.testing.assert_allclose(genetic + found.fixed_effects, np.mean(fitted, axis=0), atol=1e-5)


@given(st.integers(0, 10**6))
def test_weights_are_shares_and_the_link_never_reorders(seed):
    random = np.random.default_rng(seed)
    errors, genetic = random.standard_t(3, (200, 4)) * [1, 1, 1, 3], random.normal(size=200)
    weights = stack_weights(errors, np.ones(4))
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert weights.argmin() == 3
    link = fit_link(genetic, 4 * np.sin(random.uniform(0, 3) * genetic) - 2 * genetic)
    assert np.diff(apply_link(link, np.linspace(-5, 5, 500))).min() > 0


@pytest.mark.parametrize(
    ("trait", "leaders", "gain"),
    [
        ("sparse", ["additive", "interacting", "bayes_b"], 0.1),
        ("epistatic", ["interacting"], 0.3),
        ("floor", ["additive", "interacting", "bayes_b"], 0.15),
        ("polygenic", ["gblup", "gaussian", "narrow_gaussian", "bayes_b"], -0.015),
    ],
)
def test_auto_follows_the_trait(trait, leaders, gain):
    X, Z, random = genotypes(3, 1400)
    genetic = {
        "sparse": Z[:, :3].sum(axis=1),
        "epistatic": Z[:, 0] + Z[:, 1] + 2 * Z[:, 0] * Z[:, 1],
        "floor": np.maximum(Z[:, :8].sum(axis=1), 0),
        "polygenic": Z @ random.normal(size=300),
    }[trait]
    y = genetic / genetic.std() + random.normal(0, 0.7, 1400)
    model, baseline = Auto(12).fit(X[:400], y[:400]), GBLUP().fit(X[:400], y[:400])
    assert model.weights_[np.isin(model.members_, leaders)].sum() > 0.75
    assert model.score(X[400:], y[400:]) > baseline.score(X[400:], y[400:]) + gain
    mean, std = model.predict(X[400:], return_std=True)
    assert 0.92 < np.mean(np.abs(y[400:] - mean) < 1.96 * std) < 0.98


def test_auto_needs_no_kernel_for_very_many_samples(monkeypatch):
    monkeypatch.delattr(Panel, "distances")
    monkeypatch.setattr("gsdist.models.auto._MOST_SAMPLES_FOR_KERNELS", 100)
    X, Z, random = genotypes(4, 600, 40)
    y, panel = Z[:, 0] + Z[:, 0] * Z[:, 1] + random.normal(0, 0.3, 600), Panel(X)
    model = Auto(8).fit(panel.take(slice(500)), y[:500])
    mean, std = Auto().restore(model.state(), panel).predict(X[500:], return_std=True)
    assert np.std(y[500:] - mean) == pytest.approx(0.3, abs=0.05)
    assert std.mean() == pytest.approx(0.3, abs=0.05)


def test_auto_on_the_published_wheat_folds(testdata):
    X = pd.read_csv(testdata / "data/wheat/geno.csv.gz", index_col=0)
    traits = pd.read_csv(testdata / "data/wheat/pheno.csv", index_col=0).loc[X.index]
    panel, folds, correlations, inside = Panel(X), traits.pop("set").to_numpy(), [], []
    for y in traits.to_numpy().T:
        found = np.empty((2, len(y)))
        for held in folds == np.unique(folds)[:, None]:
            model = Auto().fit(panel.take(~held), y[~held])
            found[:, held] = model.predict(panel.take(held), return_std=True)
        correlations.append(np.corrcoef(found[0], y)[0, 1])
        inside.append(np.abs(y - found[0]) < 1.96 * found[1])
    assert np.mean(correlations) >= 0.50
    assert 0.93 <= np.mean(inside) <= 0.97
