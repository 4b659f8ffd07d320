"""Stores of format version 1, which every later gsdist must open. saved/make.py wrote them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import gsdist


@pytest.fixture
def saved(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "saved" / "version1.zip", tmp_path)
    return tmp_path


def test_a_saved_store_opens_and_predicts(saved):
    results = gsdist.open_results(saved / "results.zarr")
    assert gsdist.open_study(saved / "study.zarr").shape == (40, 30)
    assert gsdist.status(saved / "results.zarr").state == "complete"
    scores = gsdist.export(saved / "results.zarr", "scores")
    np.testing.assert_array_equal(scores["r2"], results["cv"]["r2"].values.ravel())
    assert gsdist.export(saved / "results.zarr", "loci")["rank"].iloc[0] == 1
    ranking = gsdist.predict(saved / "results.zarr", saved / "study.zarr").sort_values("sample")
    expected = results["final"]["predicted"].squeeze("trait").to_pandas().T
    np.testing.assert_allclose(ranking[expected.columns], expected, atol=1e-6)


def test_a_saved_store_extends(saved):
    before = gsdist.open_results(saved / "results.zarr").load()
    experiment = before.attrs["experiment"] | {"cv": {"folds": 2, "repeats": 2}}
    after = gsdist.run(experiment, saved / "results.zarr", study=saved / "study.zarr", workers=0)
    assert after.attrs["runs"][-1]["fits"] == 2 * before["cv"].sizes["model"]
    np.testing.assert_array_equal(after["cv"]["predicted"][:, :, :1], before["cv"]["predicted"])
