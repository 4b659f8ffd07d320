"""Whole runs on a real Slurm. `.ci/slurm pytest` provides one."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import xarray as xr

import gsdist

pytestmark = pytest.mark.skipif(
    "GSDIST_SCRATCH_SLURM" not in os.environ,
    reason="there is no scratch Slurm: run the tests through .ci/slurm",
)

EXAMPLES = Path(__file__).parents[2] / "cluster_configs"
EXPERIMENT = """
study = "study.zarr"
[models.gblup]
[models.basis_rvm]
[models.gated]
kind = "sklearn"
estimator = "gated_ridge.GatedRidge"
[cv]
folds = 4
repeats = 3
[markers]
bootstraps = 20
"""
# A model that tells where it runs, and holds the run at that point for as long as a test likes.
GATED_RIDGE = """
import os, pathlib, time
from sklearn.linear_model import Ridge

class GatedRidge(Ridge):
    def fit(self, X, y):
        if "GATE" in os.environ:
            gate = pathlib.Path(os.environ["GATE"])
            (gate / "{SLURM_JOB_ID}.{SLURMD_NODENAME}".format(**os.environ)).touch()
            until = time.time() + float(os.environ.get("LONGEST_HOLD", "inf"))
            while not (gate / "open").exists() and time.time() < until:
                time.sleep(0.1)
        return super().fit(X, y)
"""


def queued_jobs():
    return subprocess.check_output(["squeue", "--noheader", "--format=%i"], text=True).split()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """An experiment and its local results, in a folder whose name a shell would trip over."""
    folder = tmp_path_factory.mktemp("slurm") / "Ann's trial"
    gsdist.simulate(folder / "study.zarr", samples=80, markers=200, traits=2)
    (folder / "experiment.toml").write_text(EXPERIMENT)
    (folder / "gated_ridge.py").write_text(GATED_RIDGE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        gsdist.run(folder / "experiment.toml", folder / "local.zarr", workers=0)
        yield folder


class Run:
    def __init__(self, project, folder):
        self.project, self.gate = project, folder / "gate"
        self.results = project / f"{folder.name}.zarr"
        self.gate.mkdir()
        self.process = None

    def start(self, *options, command=("gsdist", "run")):
        self.process = subprocess.Popen(
            [*command, "experiment.toml", "-o", self.results, *options],
            cwd=self.project,
            env=os.environ | {"GATE": str(self.gate)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def places(self):
        """The (job, node) pairs that have begun a gated fit."""
        assert self.process.poll() is None, self.process.communicate()[0]
        return {tuple(path.name.split(".")) for path in self.gate.glob("*.*")}

    def finish(self, seconds=240):
        (self.gate / "open").touch()
        output = self.process.communicate(timeout=seconds)[0]
        assert "Traceback" not in output
        return self.process.returncode, output

    def finish_with_the_local_cubes(self):
        status, output = self.finish()
        assert status == 0, output
        ours, local = map(gsdist.open_results, (self.results, self.project / "local.zarr"))
        assert set(ours) == set(local) >= {"cv", "markers", "final"}
        for group in local:
            cubes = [tree[group].to_dataset() for tree in (ours, local)]
            xr.testing.assert_equal(
                *(cube.drop_vars(["seconds", "worker"], errors="ignore") for cube in cubes)
            )


@pytest.fixture
def run(project, tmp_path, eventually):
    run = Run(project, tmp_path)
    yield run
    if run.process.poll() is None:
        run.process.terminate()
        run.finish()
    eventually(lambda: not queued_jobs(), 60)
    assert not list(project.glob(".gsdist-keys*"))


def test_the_example_cluster_file_gives_the_local_cubes(run, eventually):
    run.start("--cluster", EXAMPLES / "slurm.yaml", "--workers", "2")
    eventually(run.places)
    run.finish_with_the_local_cubes()


def test_the_sbatch_script_works_across_nodes(run, eventually, monkeypatch):
    monkeypatch.setenv("LONGEST_HOLD", "2")  # or one task could keep all the gated fits
    sbatch = ["sbatch", "--wait", "--nodes=3", "--cpus-per-task=1", EXAMPLES / "allocation.sbatch"]
    run.start(command=sbatch)
    eventually(lambda: {node for _, node in run.places()} == {"n1", "n2", "n3"})
    run.finish_with_the_local_cubes()


def test_cancelled_jobs_are_replaced(run, cluster_file, eventually):
    run.start("--cluster", cluster_file(cores=2), "--workers", "2")
    for lost, how in enumerate([[], ["--signal=KILL"]]):
        eventually(lambda: len(run.places()) > lost)  # noqa: B023
        subprocess.run(["scancel", *how, *queued_jobs()], check=True)
    eventually(lambda: len(run.places()) == 3)
    run.finish_with_the_local_cubes()


def test_a_waiting_job_is_shown_and_sigterm_cancels_it(run, cluster_file):
    run.start("--cluster", cluster_file(job_extra_directives=["--begin=now+1hour"]))
    assert any("waiting in the queue (BeginTime)" in line for line in run.process.stdout)
    run.process.send_signal(signal.SIGTERM)
    assert run.finish()[0] != 0
    assert not queued_jobs()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"queue": "nowhere"}, "invalid partition specified: nowhere"),
        ({"walltime": "9-00:00:00"}, "PartitionTimeLimit"),
        ({"python": "/opt/gone/python"}, "/opt/gone/python: No such file"),
    ],
    ids=["refused", "never starts", "dies at start"],
)
def test_a_hopeless_job_ends_the_run_within_a_minute(run, cluster_file, keys, words):
    run.start("--cluster", cluster_file(**keys))
    status, output = run.finish(seconds=60)
    assert status == 1
    assert words in output


def test_workers_retire_before_the_walltime_and_lose_no_task(cluster_file, tmp_path):
    def task(number):
        with (tmp_path / "began").open("a") as file:
            print(number, file=file)
        time.sleep(1)
        return os.environ["SLURM_JOB_ID"]

    # Slurm rounds this up to a minute, but the workers retire after half of it.
    jobs = []
    with gsdist.connect(cluster_file(walltime="00:00:16"), workers=1, folder=tmp_path) as pool:
        while len(set(jobs)) < 2:
            jobs.append(pool.client.submit(task, len(jobs)).result(timeout=120))
    assert (tmp_path / "began").read_text().split() == [str(n) for n in range(len(jobs))]
    assert "retired" in (tmp_path / "gsdist-logs" / f"gsdist-{jobs[0]}.err").read_text()


def test_a_plain_run_keeps_to_its_allocation():
    program = "from gsdist.cluster import capacity; print(*vars(capacity()).values())"
    srun = ["srun", "--cpus-per-task=1", "--mem=700M", sys.executable, "-c", program]
    assert subprocess.check_output(srun, text=True).split() == ["1", str(700 * 2**20)]
