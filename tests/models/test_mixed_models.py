import numpy as np
import pandas as pd
import pytest
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from gsdist.models import GBLUP, RKHS, Panel, heritability, reduction


@pytest.mark.parametrize("trait", ["env1", "env2", "env4", "env5"])
def test_gblup_matches_rrblup(testdata, trait):
    # rrBLUP 4.6.3: mixed.solve(y, K=G, SE=TRUE), with G = ZZ' scaled to a mean diagonal of 1.
    X = pd.read_csv(testdata / "data/wheat/geno.csv.gz", index_col=0)
    y = pd.read_csv(testdata / "data/wheat/pheno.csv", index_col=0).loc[X.index, trait]
    values = pd.read_csv(testdata / "reference/wheat_rrblup_values.csv", index_col=0).loc[X.index]
    variances = pd.read_csv(testdata / "reference/wheat_rrblup_variances.csv", index_col=0)
    model = GBLUP().fit(X, y)
    found = model.genetic_variance_, model.noise_variance_, model.mean_
    np.testing.assert_allclose(found, variances.loc[trait], atol=1e-3)
    np.testing.assert_allclose(model.predict(X) - model.mean_, values[trait], atol=1e-3)
    np.testing.assert_allclose(model.standard_error(X), values[f"{trait}_se"], atol=1e-3)


def test_heritability_matches_the_published_yeast_estimates(testdata):
    calls = pd.read_csv(testdata / "data/yeast/BYxRM_GenoData.txt.gz", sep="\t", index_col=0)
    traits = pd.read_csv(testdata / "data/yeast/BYxRM_PhenoData.txt", sep="\t", index_col=0)
    published = pd.read_csv(testdata / "reference/yeast_published.csv", index_col=0)
    panel = Panel((calls == "R").to_numpy().T)
    for trait, y in traits.loc[calls.columns].items():
        found = heritability(panel.take(y.notna().to_numpy()), y.dropna())
        assert found == pytest.approx(published.loc[trait, "narrow_h2_of_means"], abs=0.005)


@pytest.mark.parametrize("make", [GBLUP, RKHS])
@pytest.mark.parametrize(
    ("markers", "training"), [(120, 65), (120, 40), (15, 65)], ids=["shared", "own", "tall"]
)
@pytest.mark.parametrize("block", [None, 4, 7], ids=["diagonal", "even blocks", "uneven blocks"])
def test_every_route_matches_a_dense_gaussian_process(make, markers, training, block, monkeypatch):
    if block:
        monkeypatch.setattr(reduction, "_LARGEST_DIAGONALISED", {True: 0, False: 0})
        monkeypatch.setattr(reduction, "_BLOCK", block)
    random = np.random.default_rng(0)
    X, covariates = random.integers(0, 3, (80, markers)), random.normal(size=(80, 2))
    y = X @ random.normal(0, 2 / markers**0.5, markers) + covariates[:, 0] + random.normal(size=80)
    train, new = np.split(random.permutation(80), [training])
    panel = Panel(X)
    model = make().fit(panel.take(train), y[train], covariates[train])

    centred, distances = X - X.mean(axis=0), cdist(X, X, "sqeuclidean")
    K = centred @ centred.T if make is GBLUP else np.exp(-distances / distances.mean())
    K *= model.genetic_variance_ / K.diagonal().mean()
    F, noise = np.column_stack([np.ones(80), covariates]), model.noise_variance_
    V = K + noise * np.eye(80)
    contrasts = null_space(F[train].T).T
    inverse = contrasts.T @ np.linalg.solve(contrasts @ V[train][:, train] @ contrasts.T, contrasts)
    # Universal kriging: the unbiased weights on the training phenotypes with the least error.
    system = np.block([[V[train][:, train], F[train]], [F[train].T, np.zeros((3, 3))]])
    known = np.vstack([V[train][:, new], F[new].T])
    weights = np.linalg.solve(system, known)
    variance = V[new, new] - (weights * known).sum(axis=0)
    for rows in panel.take(new), X[new]:
        mean, std = model.predict(rows, covariates[new], return_std=True)
        np.testing.assert_allclose(mean, y[train] @ weights[:-3], atol=1e-7)
        np.testing.assert_allclose(std**2, variance, rtol=1e-5)
    errors, variances = model.leave_one_out()
    np.testing.assert_allclose(errors, inverse @ y[train] / inverse.diagonal(), atol=1e-3)
    np.testing.assert_allclose(variances, 1 / inverse.diagonal(), rtol=1e-3)
    if make is GBLUP:
        explained = np.diag(K[np.ix_(new, train)] @ inverse @ K[np.ix_(train, new)])
        np.testing.assert_allclose(model.reliability(X[new]), explained / K[new, new], atol=1e-3)

    genetic = contrasts @ K[np.ix_(train, train)] @ contrasts.T

    def likelihood(a, b):
        covariance = a * genetic + b * noise * np.eye(len(genetic))
        return multivariate_normal(cov=covariance).logpdf(contrasts @ y[train])

    nearby = [likelihood(a, b) for a in (0.97, 1, 1.03) for b in (0.97, 1, 1.03)]
    assert likelihood(1, 1) >= max(nearby) - 1e-5


@pytest.mark.parametrize("shape", [(150, 40), (60, 40)], ids=["marker side", "sample side"])
@pytest.mark.parametrize("largest", [0, 1000], ids=["blocks", "diagonal"])
def test_a_trait_without_noise_on_collinear_fractions(shape, largest, monkeypatch):
    # Single precision leaves such a kernel a little indefinite, and λ is then huge.
    monkeypatch.setattr(reduction, "_LARGEST_DIAGONALISED", {True: largest, False: largest})
    monkeypatch.setattr(reduction, "_BLOCK", 8)
    random = np.random.default_rng(0)
    X = np.float32(random.random((shape[0], 2)) @ random.random((2, shape[1])))
    y = X @ random.normal(size=shape[1])
    mean, std = GBLUP().fit(X[10:], y[10:]).predict(X[:10], return_std=True)
    np.testing.assert_allclose(mean, y[:10], atol=0.01 * y.std())
    assert std.max() < 0.05 * y.std()
