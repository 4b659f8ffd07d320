import json
import shutil

import numpy as np
import pytest
import xarray as xr

import gsdist
from gsdist.experiment import dispatch
from gsdist.experiment.store import Store

SMALL = {
    "traits": ["b"],
    "models": {"gblup": {}, "bag": {"kind": "bagged_rvm", "n_estimators": 3}},
    "cv": {"folds": 3},
    "markers": {"bootstraps": 4},
    "consensus": {},
}
LARGE = SMALL | {
    "traits": ["a", "b"],
    "models": {"basis_rvm": {}, **SMALL["models"]},
    "cv": {"folds": 3, "repeats": 2},
    "markers": {"bootstraps": 7},
}


def test_extending_computes_only_what_is_new(run_here, tmp_path, assert_same_cubes):
    small = run_here(**SMALL)
    extended = run_here(**LARGE)
    assert_same_cubes(extended, run_here("fresh.zarr", **LARGE))
    kept = 2 * (3 + 1) + 4 + 1  # all but the consensus, which has a new member
    assert (
        extended.attrs["runs"][-1]["fits"]
        == gsdist.status(tmp_path / "fresh.zarr").count("total") - kept
    )
    old = {"trait": ["b"], "model": ["gblup", "bag"], "repeat": [0]}
    xr.testing.assert_equal(extended["cv"]["seconds"].sel(old), small["cv"]["seconds"].sel(old))
    assert run_here(**LARGE).attrs["runs"] == extended.attrs["runs"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fresh.zarr", "results.zarr"]


def test_workers_and_batches_change_nothing(
    run_here, study, tmp_path, monkeypatch, assert_same_cubes
):
    here = run_here(**LARGE)
    monkeypatch.setattr(dispatch, "_MOST_JOBS", 2)
    there = gsdist.run(LARGE, tmp_path / "dask.zarr", study=study, workers=2)
    assert_same_cubes(here, there)
    assert set(there["cv"]["worker"].values.ravel()).isdisjoint(here["cv"]["worker"].values.ravel())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"qc": {"min_maf": 0.45}}, "min_maf was 0.0"),
        ({"covariates": ["sex"]}, "covariates was"),
        ({"cv": {"folds": 4}}, "scheme was '3-fold'"),
        ({"cv": None}, "no longer has cross-validation"),
        ({"traits": ["a"]}, "trait 'b' is gone"),
        ({"markers": {"bootstraps": 4, "penalty": 0}}, "penalty was None"),
        ({"markers": {"bootstraps": 3}}, "bootstraps went down"),
        ({"models": {"gblup": {}, "bag": {"kind": "rkhs"}}}, "in model 'bag', kind was"),
    ],
)
def test_changed_settings_never_mix(run_here, tmp_path, assert_same_cubes, change, reason):
    before = run_here(**SMALL)
    with pytest.raises(gsdist.UserError, match=f"{reason}.*--force"):
        run_here(**SMALL | change)
    xr.testing.assert_identical(gsdist.open_results(tmp_path / "results.zarr"), before)
    assert_same_cubes(
        run_here(force=True, **SMALL | change), run_here("new.zarr", **SMALL | change)
    )


def test_a_study_is_known_by_its_content(cross, run_here, study, tmp_path):
    run_here()
    assert len(run_here(study=shutil.copytree(study, tmp_path / "moved.zarr")).attrs["runs"]) == 1
    dosage, phenotypes, markers = cross
    gsdist.create_study(
        tmp_path / "moved.zarr",
        dosage,
        phenotypes.assign(a=phenotypes["a"] + 1e-6),
        markers=markers,
        force=True,
    )
    with pytest.raises(gsdist.UserError, match="study's content has changed"):
        run_here(study=tmp_path / "moved.zarr")


def test_other_folders_are_never_overwritten(run_here, study, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.partial").write_text("keep")
    for output in (tmp_path / "mine", tmp_path / "mine" / "notes.partial", study):
        with pytest.raises(gsdist.UserError, match="so it stays"):
            run_here(output, force=True)
    assert (tmp_path / "mine" / "notes.partial").read_text() == "keep"


def test_a_failing_fit_is_recorded_and_alone_retried(
    run_here, scripted, tmp_path, assert_same_cubes
):
    flag, tally = tmp_path / "flag", tmp_path / "tally"
    flag.touch()
    model = scripted(flag=str(flag), tally=str(tally), n_rows=54)  # folds of 27, 27 and 26
    settings = {
        "traits": ["a"],
        "models": {"gblup": {}, "flaky": model},
        "cv": {"folds": 3},
        "consensus": {},
    }
    labels = "trait 'a', model 'flaky', repeat 0, split 2: ArithmeticError: as scripted"
    with pytest.raises(gsdist.FitsFailed, match=labels):
        run_here(**settings)
    path = tmp_path / "results.zarr"
    assert gsdist.status(path).state == "failed"
    assert gsdist.open_results(path)["cv"]["r2"].notnull().values.ravel().tolist() == [
        True,
        False,
        False,
    ]
    assert gsdist.export(path, "scores")["model"].tolist() == ["gblup"]
    flag.unlink()
    tally.unlink()
    mended = run_here(**settings)
    assert tally.read_text() == "."
    assert_same_cubes(mended, run_here("unbroken.zarr", **settings))


def test_a_fit_that_kills_its_worker_fails_alone(study, scripted, tmp_path):
    (tmp_path / "flag").touch()
    model = scripted(flag=str(tmp_path / "flag"), n_rows=54, die=True)
    settings = {"traits": ["a"], "models": {"gblup": {}, "fatal": model}, "cv": {"folds": 3}}
    with pytest.raises(gsdist.FitsFailed, match=r"1 of 9 fits failed.\n.*split 2: The worker died"):
        gsdist.run(settings, tmp_path / "r.zarr", study=study, workers=2)
    assert gsdist.status(tmp_path / "r.zarr").count("done") == 8


class Killed(BaseException):
    pass


def test_a_kill_at_any_rename_loses_no_saved_fit(
    run_here, tmp_path, monkeypatch, assert_same_cubes
):
    """Extending a store swaps its groups. Stop before each step of that in turn."""
    first, second = {"traits": ["b"]}, {"traits": ["a", "b"]}
    seconds = run_here("first.zarr", **first)["final"]["seconds"].item()
    expected = run_here("expected.zarr", **second)
    rename = type(tmp_path).rename
    for step in range(100):
        countdown = iter(range(step))

        def dying(self, target, countdown=countdown):
            if next(countdown, None) is None:
                raise Killed
            return rename(self, target)

        shutil.copytree(tmp_path / "first.zarr", tmp_path / f"{step}.zarr")
        with monkeypatch.context() as patch:
            patch.setattr(type(tmp_path), "rename", dying)
            patch.setattr(Store, "__exit__", lambda self, *_: self._lock.close())
            try:
                run_here(f"{step}.zarr", **second)
                break
            except Killed:
                pass
        resumed = run_here(f"{step}.zarr", **second)
        assert_same_cubes(resumed, expected)
        assert resumed["final"]["seconds"].sel(trait="b").item() == seconds
    assert 5 < step < 99


def test_a_newer_format_is_refused(run_here, tmp_path):
    run_here()
    metadata = tmp_path / "results.zarr" / "zarr.json"
    root = json.loads(metadata.read_text())
    root["attributes"]["format_version"] = 2
    metadata.write_text(json.dumps(root))
    for use in (run_here, gsdist.open_results, gsdist.status):
        with pytest.raises(gsdist.UserError, match="Upgrade gsdist"):
            use(metadata.parent)


def test_traits_spread_over_many_chunks(run_here, cross, tmp_path, monkeypatch, assert_same_cubes):
    phenotypes = np.random.default_rng(0).normal(size=(80, 5))
    gsdist.create_study(tmp_path / "wide.zarr", cross[0].to_numpy(), phenotypes)
    settings = SMALL | {"study": tmp_path / "wide.zarr", "traits": None}
    expected = run_here("expected.zarr", **settings)
    monkeypatch.setattr("gsdist.experiment.cube._CHUNK_CELLS", 720)
    monkeypatch.setattr("gsdist.experiment.cube._MOST_LOADED_BYTES", 5000)
    run_here(**settings | {"traits": ["trait4", "trait2"]})
    assert_same_cubes(run_here(**settings), expected)
