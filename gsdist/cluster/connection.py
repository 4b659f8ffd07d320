"""Choose the kind of cluster from what the user gave."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from distributed import Client

from gsdist.cluster.batch import BatchPool
from gsdist.cluster.borrowed import BorrowedPool, SharedPool
from gsdist.cluster.config import ClusterFile, read_cluster_file
from gsdist.cluster.nodes import NodePool
from gsdist.cluster.pool import Capacity, Pool
from gsdist.cluster.resources import capacity_of, plan_nodes, this_process
from gsdist.cluster.scheduler import OwnPool
from gsdist.errors import UserError

Where = str | os.PathLike[str] | None


def connect(
    cluster: Where = None,
    workers: int | None = None,
    client: Client | None = None,
    *,
    folder: Where = None,
    need: int = 0,
    preload: Sequence[str] = (),
) -> Pool:
    """Start or join a cluster, without waiting for its workers. Close it, or use it in `with`.

    Parameters
    ----------
    cluster
        A cluster file, or the address of a running scheduler. The default is the cores granted
        to this process, on every node of a Slurm allocation.
    workers
        The most worker processes to start. With 0 there is no Dask, and `pool.client` is None.
    client
        The client of a cluster that exists. That cluster is left running.
    folder
        A folder that all nodes see, for keys and job logs. The default is the current one.
    need
        Bytes that a worker needs. The default number of local workers shrinks to provide them.
    preload
        Modules for new workers to import while they start.
    """
    target = _resolve(cluster, workers, client)
    shared = Path(folder or ".").absolute()
    pool: BatchPool | BorrowedPool | NodePool
    if isinstance(target, Client) and target.id in OwnPool.by_client:
        return SharedPool(OwnPool.by_client[target.id])
    if isinstance(target, ClusterFile):
        pool = BatchPool(target, shared, preload)
    elif target is not None:
        pool = BorrowedPool(target)
    elif workers == 0:
        return Pool(this_process())
    else:
        pool = NodePool(plan_nodes(workers, need), shared, preload)
    try:
        pool.start()
    except BaseException:
        pool.close()
        raise
    return pool


def capacity(
    cluster: Where = None,
    workers: int | None = None,
    client: Client | None = None,
    *,
    need: int = 0,
) -> Capacity:
    """The slots and memory that `connect` would give, without starting anything."""
    target = _resolve(cluster, workers, client)
    if isinstance(target, ClusterFile):
        return target.capacity
    if target is None:
        return this_process() if workers == 0 else capacity_of(plan_nodes(workers, need))
    owner = OwnPool.by_client.get(target.id) if isinstance(target, Client) else None
    if owner:
        return Capacity(owner.slots, owner.memory_per_worker)
    with BorrowedPool(target) as pool:
        return Capacity(pool.slots, pool.memory_per_worker)


def job_script(cluster: Where, workers: int | None = None) -> str | None:
    """The script that each job would run; None unless `cluster` is a cluster file."""
    file = _resolve(cluster, workers, None)
    if not isinstance(file, ClusterFile):
        return None
    processes = min(file.processes, file.workers)
    return file.job("tls://SCHEDULER:PORT", "job0", processes, Path("KEYS.pem"), ()).job_script()


def _resolve(
    cluster: Where, workers: int | None, client: Client | None
) -> ClusterFile | Client | str | None:
    if workers is not None and workers < 0:
        raise UserError(f"--workers is {workers}. Give 1 or more, or 0 to run in this process.")
    if cluster is None:
        return client
    if client is not None:
        raise UserError("Give either `cluster` or `client`, not both.")
    if workers == 0:
        raise UserError("--workers 0 runs in this process. Leave out --workers or --cluster.")
    if Path(cluster).expanduser().is_file():
        return read_cluster_file(Path(cluster).expanduser(), workers)
    if re.fullmatch(r"\w+://.+|[^/]+:\d+", str(cluster)):
        return str(cluster)
    raise UserError(
        f"{cluster} is neither a cluster file nor a scheduler's address (tcp://HOST:PORT). "
        "The folder cluster_configs has a file to start from for each batch system."
    )
