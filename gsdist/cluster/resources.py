"""The cores and memory that this process was granted, which may be far less than the node has."""

import math
import os
import re
import resource
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
from dask.system import cpu_count

from gsdist.cluster.pool import Capacity

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Node:
    workers: int
    cores: int
    memory: int
    name: str | None = None
    """Slurm's name for a node that is reached through srun; None for this machine."""

    @property
    def memory_per_worker(self) -> int:
        per_process = _ulimits(resource.RLIMIT_AS, resource.RLIMIT_DATA)
        return min([self.memory // self.workers, *per_process])


def plan_nodes(workers: int | None = None, need: int = 0) -> list[Node]:
    """Spread `workers` over the granted nodes.

    The default is a worker per core, or fewer if that gives each the `need` bytes it asks for.
    """
    nodes = _slurm_nodes() or [Node(0, granted_cores(), granted_memory())]
    if workers is None:
        counts = [max(1, min(node.cores, node.memory // max(need, 1))) for node in nodes]
    else:
        counts = [0] * len(nodes)
        for _ in range(workers):
            counts[min(range(len(nodes)), key=lambda i: (counts[i] + 1) / nodes[i].cores)] += 1
    return [replace(node, workers=n) for node, n in zip(nodes, counts, strict=True) if n]


def capacity_of(nodes: list[Node]) -> Capacity:
    return Capacity(sum(n.workers for n in nodes), min(n.memory_per_worker for n in nodes))


def this_process() -> Capacity:
    return capacity_of([Node(1, 1, granted_memory())])


def granted_cores() -> int:
    """The least of the batch allocation, the CPU affinity and the cgroup quotas."""
    quotas = [*_cgroup_numbers("", "cpu.max")] + [
        quota + period
        for quota, period in zip(
            _cgroup_numbers("cpu", "cpu.cfs_quota_us"),
            _cgroup_numbers("cpu", "cpu.cfs_period_us"),
            strict=False,
        )
    ]
    limits = [math.ceil(quota / period) for quota, period in quotas if quota > 0]
    return min([cpu_count(), *limits, *filter(None, [_allocated_cores()])])


def granted_memory() -> int:
    """The least of the batch allocation, the cgroup limits, `ulimit -m` and the machine's RAM."""
    files = [("", "memory.max"), ("", "memory.high"), ("memory", "memory.limit_in_bytes")]
    limits = [
        psutil.virtual_memory().total,
        *(numbers[0] for file in files for numbers in _cgroup_numbers(*file)),
        *_ulimits(resource.RLIMIT_RSS),  # how PBS, SGE and LSF pass on a job's memory
        _slurm_memory(_allocated_cores()),
    ]
    return min(limit for limit in limits if limit > 0)


def _allocated_cores() -> int:
    """Cores granted on this node by a batch system; 0 outside an allocation."""
    names = ["SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK", "PBS_NUM_PPN", "NCPUS", "NSLOTS"]
    if "SLURM_STEP_ID" in os.environ:  # one task of several that srun started
        names.insert(0, "SLURM_CPUS_PER_TASK")
    values = [os.environ.get(name, "") for name in names]
    values += os.environ.get("LSB_MCPU_HOSTS", "").split()[1:2]  # "first-host 4 other-host 8"
    values.append(os.environ.get("LSB_DJOB_NUMPROC", ""))
    return next((int(value) for value in values if value.isdecimal()), 0)


def _slurm_memory(cores: int) -> int:
    """Bytes granted on a node where the job has `cores`; 0 if Slurm sets no limit."""
    per_node = int(os.environ.get("SLURM_MEM_PER_NODE") or 0)
    return (per_node or int(os.environ.get("SLURM_MEM_PER_CPU") or 0) * cores) * 2**20


def _slurm_nodes() -> list[Node]:
    """The nodes of a Slurm allocation that has several, if srun can reach them from here."""
    several = int(os.environ.get("SLURM_JOB_NUM_NODES") or 1) > 1
    if not several or "SLURM_STEP_ID" in os.environ or not shutil.which("srun"):
        return []
    names = subprocess.check_output(["scontrol", "show", "hostnames"], text=True).split()
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ["SLURM_JOB_CPUS_PER_NODE"])  # 4(x2),8
    cores = [int(number) for number, times in groups for _ in range(int(times or 1))]
    return [
        Node(0, n, _slurm_memory(n) or granted_memory(), name)
        for name, n in zip(names, cores, strict=True)
    ]


def _ulimits(*kinds: int) -> list[int]:
    limits = (resource.getrlimit(kind)[0] for kind in kinds)
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def _cgroup_numbers(controller: str, file: str) -> Iterator[list[int]]:
    """The numbers in `file` of this process's cgroup and of each one above it; "max" gives -1.

    Dask reads only the top of the tree, but batch systems set their limits part of the way down.
    The controller is "" in cgroups version 2.
    """
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            inner = Path(group.lstrip("/"))
            for folder in [inner, *inner.parents]:
                path = _CGROUPS / controllers / folder / file
                if os.access(path, os.R_OK):
                    yield [int(word) for word in path.read_text().replace("max", "-1").split()]
