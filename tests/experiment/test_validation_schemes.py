import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gsdist
from gsdist.experiment.folds import assign_folds
from gsdist.experiment.spec import CV
from gsdist.models import GBLUP, MODELS, Panel

QUICK = {
    "sklearn": {"estimator": "sklearn.linear_model.Ridge", "alpha": [1.0, 100.0]},
    "random_forest": {"n_estimators": 5},
    "gbm": {},
    "bayes_b": {"n_iter": 60, "burn_in": 20},
    "kernel_rvm": {"kernel": "gaussian", "gamma": [0.001, 0.01]},
    "bagged_rvm": {"interactions": True, "n_estimators": 6},
}


@given(st.integers(2, 12), st.integers(12, 60), st.integers(0, 2**32 - 1))
def test_folds_are_balanced_and_follow_ids_not_order(folds, n, seed):
    ids = pd.Index([f"s{i}" for i in range(n)])
    order = np.random.default_rng(seed).permutation(n)
    fold = assign_folds(CV(folds=folds, repeats=3), ids, None, seed).fold
    shuffled = assign_folds(CV(folds=folds, repeats=2), ids[order], None, seed).fold
    assert all(np.ptp(np.bincount(row, minlength=folds)) <= 1 for row in fold)
    np.testing.assert_array_equal(shuffled, fold[:2, order])


@given(st.lists(st.sampled_from([*"abcde", None]), max_size=40), st.sampled_from([None, 2, 3]))
def test_a_group_is_never_split(more, folds):
    labels = pd.Series([*"abc", *more], name="family", dtype=object)
    fold = assign_folds(CV(group="family", folds=folds, repeats=2), labels.index, labels, 0).fold
    for row in fold:
        assert (pd.Series(row).groupby(labels).nunique() == 1).all()
        np.testing.assert_array_equal(row < 0, labels.isna())


@pytest.mark.parametrize("scheme", [{"folds": 3}, {"column": "cycle"}, {"forward": "cycle"}])
def test_cubes_match_a_plain_loop(cross, run_here, scheme):
    dosage, phenotypes, _ = cross
    results = run_here(cv=scheme)
    cv = results["cv"].to_dataset().sel(trait="b", model="gblup", repeat=0)
    panel = Panel(dosage[results["training"]["marker"].values.tolist()].to_numpy())
    y, fold = phenotypes["b"].to_numpy(), cv["fold"].values
    if "folds" not in scheme:
        np.testing.assert_array_equal(fold, np.arange(80) // 20 - ("forward" in scheme))
    expected = np.full(80, np.nan)
    for k in range(fold.max() + 1):
        train = np.flatnonzero((fold < k if "forward" in scheme else fold != k) & ~np.isnan(y))
        model = GBLUP().fit(panel.take(train), y[train])
        expected[fold == k] = model.predict(panel.take(fold == k))
    np.testing.assert_allclose(cv["predicted"], expected, atol=1e-8)
    y, fit = (values[~np.isnan(y + expected)] for values in (y, expected))
    assert cv["r2"].item() == pytest.approx(1 - np.mean((y - fit) ** 2) / y.var())
    assert cv["pearson"].item() == pytest.approx(stats.pearsonr(y, fit).statistic)
    assert cv["slope"].item() == pytest.approx(stats.linregress(fit, y).slope)


def test_scrambling_a_fold_leaves_its_predictions_for_every_model(cross, run_here, tmp_path):
    dosage, phenotypes, _ = cross
    settings = {
        "traits": ["b"],
        "covariates": ["sex"],
        "models": {kind: QUICK.get(kind, {}) for kind in MODELS},
        "cv": {"folds": 2},
        "consensus": {"method": "kemeny", "weights": "accuracy"},
    }
    before = run_here(**settings)["cv"]
    held = before["fold"].values[0] == 1
    scrambled = phenotypes.copy()
    scrambled.loc[held, ["a", "b"]] = np.random.default_rng(0).normal(9, 5, (held.sum(), 2))
    gsdist.create_study(tmp_path / "other.zarr", dosage, scrambled)
    after = run_here("after.zarr", study=tmp_path / "other.zarr", **settings)["cv"]
    assert np.isfinite(before["predicted"]).all()
    for name in ("predicted", "std"):
        np.testing.assert_array_equal(after[name][..., held], before[name][..., held])
    assert (after["predicted"] != before["predicted"])[..., ~held].all()


@pytest.fixture
def awkward(tmp_path):
    """Markers that tell sex and site exactly, and traits that have nothing else."""
    rng = np.random.default_rng(1)
    sex, site = rng.integers(0, 2, 300), rng.integers(1, 4, 300)
    dosage = rng.integers(0, 3, (300, 60))
    dosage[:, :5], dosage[:, 5:10], dosage[:, 10] = 2 * sex[:, None], (site == 2)[:, None], 1
    noise = rng.normal(size=300)
    phenotypes = {
        "noise": noise,
        "fixed": 4 * sex + 4 * (site == 2) + noise,
        "genetic": 4 * sex + dosage[:, 30] + noise / 2,
        "constant": np.full(300, 2.5),
        "empty": np.full(300, np.nan),
        "sex": [None, *np.array(["f", "m"])[sex[1:]]],
        "site": site,
    }
    gsdist.create_study(tmp_path / "awkward.zarr", dosage, phenotypes)
    return tmp_path / "awkward.zarr"


def test_noise_scores_nothing_and_a_constant_trait_is_no_failure(run_here, awkward):
    models = {kind: {} for kind in ("gblup", "basis_rvm", "kernel_rvm", "auto")}
    results = run_here(
        study=awkward,
        traits=["noise", "constant"],
        models=models,
        cv={"folds": 5},
        markers={"bootstraps": 20},
        consensus={},
    )
    cv = results["cv"]
    assert np.abs(cv["r2"].sel(trait="noise")).max() < 0.1
    assert cv["r2"].sel(trait="noise").max() < 0.02
    np.testing.assert_allclose(cv["predicted"].sel(trait="constant"), 2.5)
    assert cv["r2"].sel(trait="constant").isnull().all()
    assert (results["markers"]["frequency"].sel(trait="constant") == 0).all()
    assert (
        results["qc"]["marker_dropped"].values.tolist() == [""] * 10 + ["monomorphic"] + [""] * 49
    )


def test_covariates_never_pass_for_genomic_accuracy(run_here, awkward):
    settings = {"study": awkward, "models": {"gblup": {}, "basis_rvm": {}}, "cv": {"folds": 5}}
    naive = run_here("naive.zarr", traits=["fixed"], **settings)["cv"]
    results = run_here(covariates=["sex", "site"], **settings)
    cv = results["cv"]
    assert (naive.attrs["scored"], cv.attrs["scored"]) == ("phenotype", "genetic part")
    assert cv["trait"].values.tolist() == ["noise", "fixed", "genetic", "constant"]
    assert naive["r2"].min() > 0.8
    assert cv["r2"].sel(trait="fixed").max() < 0.02
    assert cv["r2"].sel(trait="genetic").min() > 0.55
    assert results["final"]["predicted"].sel(trait="fixed").std("sample").max() < 0.3
    assert np.isfinite(results["final"]["predicted"]).all()


def test_years_before_a_trait_was_measured_are_not_scored(cross, run_here, tmp_path):
    dosage, phenotypes, _ = cross
    late = phenotypes.assign(a=phenotypes["a"].where(phenotypes["cycle"] != "C1"))
    gsdist.create_study(tmp_path / "late.zarr", dosage, late)
    cv = run_here(study=tmp_path / "late.zarr", traits=["a"], cv={"forward": "cycle"})["cv"]
    assert cv["held_out"].values.tolist() == ["C2", "C9", "C10"]
    np.testing.assert_array_equal(np.isfinite(cv["predicted"].squeeze()), np.arange(80) >= 40)
    assert np.isfinite(cv["r2"]).all()


def test_the_consensus_orders_each_fold_by_weighted_mean_rank(run_here):
    weights = {"gblup": 1.0, "rkhs": np.pi}
    models = {"gblup": {}, "rkhs": {}}
    cv = run_here(models=models, cv={"folds": 2}, consensus={"weights": weights})["cv"]
    values = cv["predicted"].sel(trait="a", repeat=0)[:, cv["fold"].values[0] == 0].to_pandas().T
    mean_rank = values[list(weights)].rank() @ pd.Series(weights)
    assert values["consensus"].rank().equals(mean_rank.rank())
    assert (cv["pearson"].sel(model="consensus") > 0.3).all()
