import os
import resource
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsdist.cluster import Capacity, capacity, resources

GIB = 2**30


@pytest.fixture(autouse=True)
def big_node(monkeypatch, tmp_path):
    """64 cores and 256 GiB, with no limit of any kind."""
    for name in list(os.environ):
        if name.startswith(("SLURM_", "PBS_", "LSB_", "NCPUS", "NSLOTS")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(resources, "cpu_count", lambda: 64)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=256 * GIB))
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    set_ulimit(monkeypatch, None, 0)


def set_ulimit(monkeypatch, kind, value):
    limit = lambda asked: (value if asked == kind else resource.RLIM_INFINITY,) * 2  # noqa: E731
    monkeypatch.setattr(resource, "getrlimit", limit)


@pytest.mark.parametrize(
    ("variables", "slots", "gib"),
    [
        ({}, 64, 4),
        ({"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_NODE": "8192"}, 4, 2),
        ({"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_NODE": "0"}, 4, 64),
        (
            {"SLURM_CPUS_ON_NODE": "8", "SLURM_CPUS_PER_TASK": "2", "SLURM_MEM_PER_CPU": "1024"},
            8,
            1,
        ),
        ({"SLURM_CPUS_ON_NODE": "8", "SLURM_CPUS_PER_TASK": "2", "SLURM_STEP_ID": "0"}, 2, 128),
        ({"NCPUS": "8"}, 8, 32),
        ({"PBS_NUM_PPN": "16"}, 16, 16),
        ({"NSLOTS": "2"}, 2, 128),
        ({"NSLOTS": "128"}, 64, 4),
        ({"LSB_MCPU_HOSTS": "a 4 b 8", "LSB_DJOB_NUMPROC": "12"}, 4, 64),
        ({"LSB_DJOB_NUMPROC": "2"}, 2, 128),
    ],
)
def test_allocations(monkeypatch, variables, slots, gib):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert capacity() == Capacity(slots, gib * GIB)


@pytest.mark.parametrize(
    "files",
    [
        {
            "cgroup": "0::/slurm/job_7/step_0\n",
            "slurm/job_7/memory.max": f"{6 * GIB}\n",
            "slurm/job_7/cpu.max": "250000 100000\n",
            "slurm/job_7/step_0/memory.max": "max\n",
            "slurm/job_7/step_0/cpu.max": "max 100000\n",
        },
        {
            "cgroup": "4:memory:/job/task\n2:cpu,cpuacct:/job\n0::/\n",
            "memory/job/memory.limit_in_bytes": f"{6 * GIB}\n",
            "memory/job/task/memory.limit_in_bytes": "9223372036854771712\n",
            "cpu,cpuacct/job/cpu.cfs_quota_us": "300000\n",
            "cpu,cpuacct/job/cpu.cfs_period_us": "100000\n",
            "cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
            "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_a_limit_part_way_down_the_cgroup_tree(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert capacity() == Capacity(3, 2 * GIB)


@pytest.mark.parametrize(("kind", "gib"), [(resource.RLIMIT_AS, 4), (resource.RLIMIT_RSS, 2)])
def test_address_space_limits_each_worker_and_resident_size_the_job(monkeypatch, kind, gib):
    set_ulimit(monkeypatch, kind, 4 * GIB)
    assert capacity(workers=2) == Capacity(2, gib * GIB)


def test_hungry_fits_get_fewer_workers():
    assert capacity(need=60 * GIB) == Capacity(4, 64 * GIB)
    assert capacity(need=300 * GIB) == Capacity(1, 256 * GIB)
    assert capacity(workers=8, need=60 * GIB) == Capacity(8, 32 * GIB)


@given(st.lists(st.integers(1, 16), min_size=1, max_size=6), st.data())
def test_workers_spread_over_nodes_without_overfilling_any(cores, data):
    workers = data.draw(st.integers(1, sum(cores)))
    nodes = [resources.Node(0, n, GIB, f"n{i}") for i, n in enumerate(cores)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resources, "_slurm_nodes", lambda: nodes)
        plan = resources.plan_nodes(workers)
    assert sum(node.workers for node in plan) == workers
    assert all(node.workers <= node.cores for node in plan)
