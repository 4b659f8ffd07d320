import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsdist.cluster import Capacity, capacity, job_script
from gsdist.cluster.systems import SYSTEMS
from gsdist.cluster.worker import parse
from gsdist.errors import UserError

EXAMPLES = Path(__file__).parents[2] / "cluster_configs"
DIRECTIVES = {
    "slurm": ["#SBATCH --cpus-per-task=8", "#SBATCH --mem=30G", "#SBATCH -t 03:00:00"],
    "alliance": ["#SBATCH -A def-CHANGEME", "#SBATCH --mem=30G", "#SBATCH -t 03:00:00"],
    "pbs": ["#PBS -l select=1:ncpus=8:mem=30GB", "#PBS -l walltime=03:00:00", "#PBS -V"],
    "sge": ["#$ -pe smp 8", "#$ -l h_vmem=4G", "#$ -l h_rt=03:00:00"],
    "lsf": ["#BSUB -n 8", '#BSUB -R "span[hosts=1]"', "#BSUB -W 03:00"],
}


def worker_options(script):
    words = shlex.split(script.splitlines()[-1])
    return parse(words[words.index("gsdist.cluster.worker") + 1 :])


@pytest.mark.parametrize("name", DIRECTIVES)
def test_example_job_scripts(name):
    script = job_script(EXAMPLES / f"{name}.yaml")
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    header = script[: script.index("\ncd ")].splitlines()  # directives after a command are ignored
    assert set(DIRECTIVES[name]) <= set(header)
    options = worker_options(script)
    assert (options.nworkers, options.nthreads, options.lifetime) == (8, 1, 170 * 60)


def test_htcondor_example_has_nothing_that_condor_would_expand():
    lines = job_script(EXAMPLES / "htcondor.yaml").splitlines()
    [arguments] = [line for line in lines if line.startswith("Arguments")]
    assert "gsdist.cluster.worker" in arguments
    assert "$" not in arguments
    assert "MY.DaskWorkerMemory = 4000000000" in lines


def test_threads_are_pinned_after_the_users_prologue(cluster_file):
    script = job_script(cluster_file(job_script_prologue=["export OMP_NUM_THREADS=8"]))
    assert script.index("OMP_NUM_THREADS=8") < script.index("OMP_NUM_THREADS=1")


def test_odd_folder_names_stay_text(cluster_file, tmp_path, monkeypatch):
    folder = tmp_path / "it's $(my) data; 100%"
    folder.mkdir()
    monkeypatch.chdir(folder)
    script = job_script(cluster_file(python="pwd #"))
    done = subprocess.run(["bash"], input=script, text=True, capture_output=True, cwd="/")
    assert (done.stdout, done.stderr) == (f"{folder}\n", "")


def test_few_workers_make_a_small_job(cluster_file):
    path = cluster_file(cores=8, memory="16GiB")
    assert capacity(path) == Capacity(32, 2**31)
    assert capacity(path, workers=2) == Capacity(2, 2**31)
    assert "--cpus-per-task=2\n#SBATCH --mem=4G" in job_script(path, workers=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_read_as_written(tmp_path, encoding):
    path = tmp_path / "cluster.yaml"
    text = "slurm:\r\n  cores: 1\r\n  memory: 2 GB\r\n  walltime: 12:00:00\r\n  account: 0123\r\n"
    path.write_bytes(text.encode(encoding))
    assert {"#SBATCH -t 12:00:00", "#SBATCH -A 0123"} <= set(job_script(path).splitlines())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"waltime": "1:00:00"}, "jobqueue.slurm.waltime is not a key.*`walltime`"),
        ({"job-extra": ["--x"]}, "`job-extra-directives`"),
        ({"partition": "short"}, "`queue`"),
        ({"cores": None}, "cores is missing"),
        ({"cores": "many"}, "cores is 'many'"),
        ({"cores": 8, "processes": 3}, "must divide"),
        ({"memory": 4000}, "memory is too little"),
        ({"memory": "lots"}, "memory is 'lots'"),
        ({"walltime": "3h"}, "walltime is '3h'"),
        ({"security": False}, "with TLS"),
        ({"queue": "a\nb"}, "single value"),
        ({"job-script-prologue": [{"echo a": "b"}]}, "Put quotes"),
        ({"log-directory": "$NO_SUCH_VARIABLE/logs"}, "not set"),
    ],
)
def test_mistakes_name_the_key(cluster_file, keys, message):
    with pytest.raises(UserError, match=message):
        job_script(cluster_file(**keys))


@pytest.mark.parametrize("text", ["", "cores: 8", "jobqueue:\n  slrum: {}", "a: [", "[slurm]\nx=1"])
def test_a_file_of_another_shape_is_refused(tmp_path, text):
    path = tmp_path / "cluster.yaml"
    path.write_text(text)
    with pytest.raises(UserError, match=r"cluster\.yaml"):
        job_script(path)


@pytest.mark.parametrize(
    ("system", "walltime", "seconds"),
    [
        ("slurm", "90", 5400),
        ("slurm", "10:30", 630),
        ("slurm", "2-12", 216000),
        ("slurm", "1-00:30", 88200),
        ("pbs", "90", 90),
        ("lsf", "90", 5400),
        ("lsf", "10:30", 37800),
    ],
)
def test_each_system_reads_short_walltimes_its_own_way(system, walltime, seconds):
    assert SYSTEMS[system].seconds(walltime) == seconds


@given(st.sampled_from(["slurm", "pbs", "sge"]), st.integers(0, 10**6))
def test_full_walltimes(system, seconds):
    walltime = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    assert SYSTEMS[system].seconds(walltime) == seconds


def test_reading_a_file_leaves_ctrl_c_alone(cluster_file):
    program = (
        "import signal, sys, gsdist.cluster; gsdist.cluster.job_script(sys.argv[1]);"
        "assert signal.getsignal(signal.SIGINT) is signal.default_int_handler"
    )
    setup = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    subprocess.run([sys.executable, "-c", setup + program, cluster_file()], check=True)
