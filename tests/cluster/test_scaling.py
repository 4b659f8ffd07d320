import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import gsdist
from gsdist.experiment.scaling import _subset

NAP = 0.05
SLEEPER = f"""
import time
from sklearn.dummy import DummyRegressor

class Sleeper(DummyRegressor):
    def fit(self, X, y):
        time.sleep({NAP})
        return super().fit(X, y)
"""
EXPERIMENT = """
study = "study.zarr"
[models.sleeper]
kind = "sklearn"
estimator = "sleeper.Sleeper"
[cv]
folds = 5
repeats = 2
"""


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    gsdist.simulate(tmp_path / "study.zarr", samples=60, markers=90, traits=1, missing=0.05)
    (tmp_path / "sleeper.py").write_text(SLEEPER)
    (tmp_path / "experiment.toml").write_text(EXPERIMENT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "experiment.toml"


def test_the_command_gives_a_cube_and_a_plot(experiment, tmp_path):
    options = ["-o", "scaling.zarr", "--workers", "1,2", "--samples", "30,60"]
    command = [sys.executable, "-m", "gsdist", "scaling", experiment, *options]
    assert "efficiency" in subprocess.check_output(command, text=True)
    assert (tmp_path / "scaling.png").read_bytes().startswith(b"\x89PNG")
    assert not list(tmp_path.glob(".*"))

    cube = xr.open_zarr("scaling.zarr", consolidated=False).squeeze(["markers", "trial"]).load()
    assert cube["seconds"].dims == ("mode", "samples", "workers")
    # Ten folds, the final fit and the heritability; weak scaling doubles the folds.
    assert cube["fits"].sel(samples=30).values.tolist() == [[12, 12], [12, 22]]
    xr.testing.assert_allclose(cube["part_seconds"].sum("part"), cube["seconds"])
    assert (cube["part_seconds"].sel(part=["driver", "shared work"]) > 0).all()
    fitting = cube["part_seconds"].sel(part="fitting") * cube["workers"]
    assert (fitting >= NAP * (cube["fits"] - 1)).all()
    strong = cube.sel(mode="strong", samples=60)
    one, two = strong["seconds"].values
    np.testing.assert_allclose(strong["speedup"], [1, one / two])
    np.testing.assert_allclose(strong["efficiency"], [1, one / two / 2])

    with pytest.raises(gsdist.UserError, match="--force"):
        gsdist.scaling(experiment, "scaling.zarr")


def test_a_smaller_study_is_a_part_of_the_whole(experiment, tmp_path):
    whole = gsdist.open_study("study.zarr")
    part = gsdist.open_study(_subset(whole, (20, 30), 0, tmp_path))
    rows = whole.samples.get_indexer(part.samples)
    np.testing.assert_array_equal(part.read(), whole.read()[rows, ::3])
    pd.testing.assert_frame_equal(part.phenotypes, whole.phenotypes.iloc[rows])


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("new.zarr", {"samples": [1000]}, "the study has 60"),
        ("new.zarr", {"workers": [0, 1]}, "1 or more"),
        ("new.zarr", {"cluster": "tcp://127.0.0.1:1"}, "give a cluster file"),
        ("study.zarr", {"force": True}, "not a scaling cube"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(experiment, output, options, message):
    with pytest.raises(gsdist.UserError, match=message):
        gsdist.scaling(experiment, output, **options)
