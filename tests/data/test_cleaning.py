import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gsdist.data import clean, create_study, neighbours, simulate
from gsdist.data.pruning import find_twins
from gsdist.errors import UserError

NAN = np.nan


def test_markers_go_before_samples_and_the_account_says_why(tmp_path):
    dosage = np.tile([[0.0], [2.0]], (10, 14))
    dosage[:, 0] = 1
    dosage[:5, 1:8] = NAN  # the first samples would fail if these markers counted
    dosage[1:, 8] = 0
    dosage[0, 8] = 1
    dosage[19, 9:13] = NAN
    dosage[:19, 13] = 0  # varies only by the sample that goes
    cleaned = clean(create_study(tmp_path / "s.zarr", dosage), min_maf=0.03, out=tmp_path / "x.npy")
    reasons = ["monomorphic", *["missing"] * 7, "rare", *[""] * 4, "monomorphic"]
    assert cleaned.account["marker_dropped"].values.tolist() == reasons
    assert cleaned.account["sample_dropped"].values.tolist() == [""] * 19 + ["missing"]
    assert_array_equal(np.load(tmp_path / "x.npy"), dosage[:19, 9:13])
    with pytest.raises(UserError, match=r"leaves none of 2 markers \(2 monomorphic"):
        clean(create_study(tmp_path / "t.zarr", np.ones((3, 2))))


@pytest.mark.parametrize("ploidy", [1, 2, 4])
def test_knn_agrees_with_a_plain_search(ploidy, tmp_path):
    rng = np.random.default_rng(ploidy)
    dosage = rng.integers(0, ploidy + 1, (150, 70)).astype(float)
    dosage[rng.random(dosage.shape) < 0.05] = NAN
    cleaned = clean(create_study(tmp_path / "s.zarr", dosage))
    expected = dosage.copy()
    for row, marker in np.argwhere(np.isnan(dosage)):
        difference = np.abs(dosage - dosage[row])
        distance = (np.nansum(difference, 1) + 1) / (ploidy * np.isfinite(difference).sum(1) + 2)
        offered = dosage[np.argsort(distance, kind="stable"), marker]
        offered = offered[~np.isnan(offered)].astype(int)
        expected[row, marker] = offered[int(offered[1] == np.bincount(offered).argmax())]
    assert cleaned.dosage.dtype == np.int8 and cleaned.dosage.flags.c_contiguous
    assert_array_equal(cleaned.dosage, expected)


@pytest.mark.parametrize("donors", [10_000, 120])
def test_the_estimated_error_is_the_real_one(donors, tmp_path, monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_DONORS", donors)
    truth = simulate(tmp_path / "whole.zarr", samples=300, markers=400).read()
    study = simulate(tmp_path / "gaps.zarr", samples=300, markers=400, missing=0.05)
    cleaned = clean(study)
    real = (cleaned.dosage != truth)[study.read() < 0].mean()
    assert cleaned.account["imputation_error"].item() == pytest.approx(real, abs=0.025)
    assert real < 0.7 * cleaned.account["commonest_call_error"]


def test_the_mean_gives_inbreds_no_heterozygote_and_fractions_their_mean(tmp_path):
    dosage = np.array([[0, 0, 0, 2, 2, NAN], [0, 2, 2, 0, 2, 0], [2, 0, 2, 2, 0, 0]]).T
    assert clean(create_study(tmp_path / "a", dosage), impute="mean").dosage[5, 0] == 0
    assert_allclose(
        clean(create_study(tmp_path / "b", dosage * 0.9), impute="mean").dosage[5, 0], 0.72
    )


@pytest.mark.parametrize(("samples", "threshold"), [(40, 0.9), (400, 0.99), (400, 0.8)])
def test_pruning_agrees_with_all_pairs(samples, threshold):
    rng = np.random.default_rng(0)
    matrix = rng.integers(0, 3, (samples, 300), np.int8)[:, rng.integers(300, size=1300)]
    matrix = np.where(rng.random(matrix.shape) < rng.random(1300) * (1 - threshold), 1, matrix)
    matrix[:, ::2] = 2 - matrix[:, ::2]
    correlated = np.abs(np.corrcoef(matrix.T)) > threshold
    kept = []
    for marker in range(1300):
        kept += [] if correlated[marker, kept].any() else [marker]
    twin = find_twins(matrix, threshold, rng)
    assert np.flatnonzero(twin < 0).tolist() == kept and len(kept) < 1000
    assert correlated[twin >= 0, twin[twin >= 0]].all()


def test_a_pruned_marker_names_its_twin(tmp_path):
    dosage = np.array([[0, 1, 2, 1], [0, 0, 2, 2], [2, 1, 0, 1]]).T
    cleaned = clean(create_study(tmp_path / "s.zarr", dosage), max_correlation=0.99)
    assert cleaned.account["correlated_with"].values.tolist() == ["", "", "M1"]
    assert_array_equal(cleaned.dosage, dosage[:, :2])
