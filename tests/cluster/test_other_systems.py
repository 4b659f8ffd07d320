"""PBS, SGE, LSF and HTCondor, through stand-ins for their commands that run the real job script."""

import os
import sys

import pytest

from gsdist.cluster import connect
from gsdist.cluster.systems import SYSTEMS, Phase
from gsdist.errors import UserError

WAITING, RUNNING, STUCK = Phase
LISTINGS = {
    "slurm": "11 RUNNING None\n12 PENDING Priority\n13 PENDING PartitionTimeLimit\n",
    "pbs": """
head:
                                                            Req'd  Req'd   Elap
Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time
--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----
10.head         user     workq    gsdist       4410   1   8   30gb 03:00 C 00:10
11.head         user     workq    gsdist       4411   1   8   30gb 03:00 R 00:01
12.head         user     workq    gsdist         --   1   8   30gb 03:00 Q   --
""",
    "sge": """job-ID  prior   name   user  state submit/start at     queue     slots ja-task-ID
-----------------------------------------------------------------------------------
     11 0.50000 gsdist user  r     01/02/2027 10:00:00 all.q@n1      8
     12 0.00000 gsdist user  qw    01/02/2027 10:00:00               8
     13 0.00000 gsdist user  Eqw   01/02/2027 10:00:00               8
""",
    "lsf": """JOBID USER STAT QUEUE  FROM_HOST EXEC_HOST JOB_NAME SUBMIT_TIME
10    user EXIT normal login     8*n1      gsdist   Jan  2 10:00
11    user RUN  normal login     8*n1      gsdist   Jan  2 10:00
12    user PEND normal login     -         gsdist   Jan  2 10:00
""",
    "htcondor": """10.0 4 undefined undefined
11.0 2 undefined undefined
12.0 1 undefined undefined
13.0 5 14 Cannot access initial working directory
""",
}

# System: submit command, its answer, the shell that runs the job, and the cancel command.
CONDOR = """eval "sh $(sed -n 's/^Arguments = "\\(.*\\)"$/\\1/p' "$1")\""""
STAND_INS = {
    "pbs": ("qsub", "11.head", 'bash "$1"', "qdel"),
    "sge": ("qsub", 'Your job 11 ("gsdist") has been submitted', 'bash "$1"', "qdel"),
    "lsf": ("bsub", "Job <11> is submitted to default queue <normal>.", "bash", "bkill"),
    "htcondor": ("condor_submit", "1 job(s) submitted to cluster 11.", CONDOR, "condor_rm"),
}


@pytest.fixture
def command(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def write(name, body):
        (folder / name).write_text(f"#!/bin/bash\n{body}\n")
        (folder / name).chmod(0o755)

    return write


@pytest.mark.parametrize("system", LISTINGS)
def test_queue_listings(system):
    listing = SYSTEMS[system].read_listing(LISTINGS[system])
    phases = {number.removesuffix(".0"): phase for number, phase, _ in listing}
    stuck = {} if system in ("pbs", "lsf") else {"13": STUCK}
    assert phases == {"11": RUNNING, "12": WAITING} | stuck


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.parametrize("system", STAND_INS)
def test_the_job_script_gives_a_worker(system, command, cluster_file, tmp_path):
    submit, answer, shell, cancel = STAND_INS[system]
    command(submit, f"set -m; ({shell}) <&0 >log 2>&1 & echo $! >pid; echo '{answer}'")
    command(cancel, 'echo "$@" >cancelled; kill -- -$(cat pid)')
    command(SYSTEMS[system].list_command.split()[0], f"cat <<END\n{LISTINGS[system]}END")
    path = cluster_file(system, **({"disk": "1GB"} if system == "htcondor" else {}))
    with connect(path, workers=1, folder=tmp_path) as pool:
        pool.wait_for_workers()
        assert pool.client.submit(os.getenv, "NUMBA_NUM_THREADS").result() == "1"
    assert (tmp_path / "gsdist-logs" / "cancelled").read_text().strip() in ("11", "11.0")


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_lsf_refuses_in_its_own_words(command, cluster_file, tmp_path):
    command("bsub", "echo 'express: No such queue. Job not submitted.' >&2; exit 255")
    with (
        connect(cluster_file("lsf"), folder=tmp_path) as pool,
        pytest.raises(UserError, match="express: No such queue"),
    ):
        pool.wait_for_workers()
