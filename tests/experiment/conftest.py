import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import gsdist

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def cross(tmp_path_factory):
    """Dosages and phenotypes as frames: 80 x 120, with traits a and b and some labels."""
    path = tmp_path_factory.mktemp("cross") / "cross.zarr"
    study = gsdist.simulate(path, samples=80, markers=120, traits=2, loci=3, heritability=0.8)
    dosage = pd.DataFrame(study.read(), study.samples, study.markers.index)
    phenotypes = study.phenotypes.set_axis(["a", "b"], axis=1)
    phenotypes.iloc[:7, 1] = np.nan
    phenotypes["family"] = [f"F{i % 12 + 1}" for i in range(80)]
    phenotypes["cycle"] = [f"C{(1, 2, 9, 10)[i // 20]}" for i in range(80)]
    phenotypes["sex"] = ["f", "m", "m", "f", "f"] * 16
    return dosage, phenotypes, study.markers


@pytest.fixture(scope="session")
def study(cross, tmp_path_factory):
    dosage, phenotypes, markers = cross
    path = tmp_path_factory.mktemp("study") / "study.zarr"
    gsdist.create_study(path, dosage, phenotypes, markers=markers)
    return path


@pytest.fixture
def run_here(study, tmp_path):
    """Run an experiment, given as keywords, in this process."""

    def run(output="results.zarr", *, study=study, force=False, **settings):
        settings = {"models": {"gblup": {}}, **settings}
        return gsdist.run(settings, tmp_path / output, study=study, workers=0, force=force)

    return run


@pytest.fixture
def scripted(monkeypatch):
    """The table of a stand-in model, which new processes can import too."""
    monkeypatch.syspath_prepend(HERE)
    monkeypatch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)
    return lambda **params: {"kind": "sklearn", "estimator": "stand_ins.Scripted", **params}


@pytest.fixture
def command(tmp_path):
    """Start `gsdist` in the test's folder. Whatever still runs when the test ends is killed."""
    started = []

    def start(*arguments, **options):
        line = [sys.executable, "-m", "gsdist", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(line, cwd=tmp_path, text=True, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def assert_same_cubes():
    def compare(first, second):
        assert sorted(first.children) == sorted(second.children)
        for group in first.children:
            a, b = (
                tree[group].to_dataset().drop_vars(["seconds", "worker"], errors="ignore")
                for tree in (first, second)
            )
            xr.testing.assert_equal(a, b)

    return compare
