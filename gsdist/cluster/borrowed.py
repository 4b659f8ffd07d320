"""A cluster that someone else started. It is tuned for the run, and left as it was found."""

import math
import os
import uuid
from contextlib import suppress
from typing import Any

from distributed import Client, Nanny, NannyPlugin, Worker, WorkerPlugin
from threadpoolctl import threadpool_limits

import gsdist
from gsdist.cluster.pool import Capacity, Pool
from gsdist.cluster.resources import granted_memory
from gsdist.cluster.tuning import BLAS_THREADS, count_private_memory_only
from gsdist.errors import UserError
from gsdist.wording import counted

_CONNECT_SECONDS = 10


class _TuneWorker(WorkerPlugin):
    def __init__(self) -> None:
        self._version = gsdist.__version__

    def setup(self, worker: Worker) -> None:
        if gsdist.__version__ != self._version:
            raise ImportError(f"{worker.address} has gsdist {gsdist.__version__}")
        # Libraries that load later read the variables. Numba's is left alone: it refuses a change
        # once its threads run, and gsdist's compiled functions are serial.
        self._environment = {name: os.environ.get(name) for name in BLAS_THREADS}
        os.environ.update(BLAS_THREADS)
        self._limits = threadpool_limits(1)
        count_private_memory_only(worker)

    def teardown(self, worker: Worker) -> None:
        vars(worker.monitor).pop("get_process_memory", None)
        self._limits.restore_original_limits()
        for name, value in self._environment.items():
            if value is None:
                os.environ.pop(name, None)
            elif value != BLAS_THREADS[name]:  # another worker of this process may have set it
                os.environ[name] = value


class _SpareWorker(NannyPlugin):
    """Stop the nanny from killing a worker for the size of the files that it has mapped."""

    def setup(self, nanny: Nanny) -> None:
        self._fraction = nanny.memory_manager.memory_terminate_fraction
        nanny.memory_manager.memory_terminate_fraction = math.inf

    def teardown(self, nanny: Nanny) -> None:
        nanny.memory_manager.memory_terminate_fraction = self._fraction


class BorrowedPool(Pool):
    client: Client

    def __init__(self, cluster: Client | str) -> None:
        super().__init__(Capacity(1, granted_memory()))  # a guess until a worker joins
        if isinstance(cluster, str):
            cluster = _dial(cluster)
            self._cleanup.callback(cluster.close)
        self.client = cluster
        self._look()
        self.dashboard_link = self.client.dashboard_link

    def start(self) -> None:
        name = f"gsdist-{uuid.uuid4().hex}"
        for plugin in (_TuneWorker(), _SpareWorker()):
            self._cleanup.callback(self._unregister, name, isinstance(plugin, NannyPlugin))
            try:
                self.client.register_plugin(plugin, name=name)
            except ImportError as error:
                raise UserError(
                    f"The cluster's scheduler and workers need gsdist {gsdist.__version__}: "
                    f"{error}. Start them from the environment that runs gsdist."
                ) from error

    @property
    def ready_slots(self) -> int:
        return sum(worker["nthreads"] for worker in self._look())

    def tend(self, tasks_left: int) -> str:
        workers = self._look()
        return counted(len(workers), "worker") if workers else "waiting for the cluster's workers"

    def _look(self) -> list[dict[str, Any]]:
        try:
            if self.client.status != "running":
                raise OSError(f"the client is {self.client.status}")
            identity = self.client.sync(self.client.scheduler.identity, n_workers=-1)
        except OSError as error:
            raise UserError(
                f"The connection to the scheduler is lost: {error}. Start it and run again."
            ) from error
        workers = list(identity["workers"].values())
        if workers:
            memory = min((w["memory_limit"] or granted_memory()) // w["nthreads"] for w in workers)
            self._capacity = Capacity(sum(w["nthreads"] for w in workers), memory)
        return workers

    def _unregister(self, name: str, nanny: bool) -> None:
        if self.client.status == "running":
            with suppress(Exception):  # a worker that failed to set up has nothing to undo
                self.client.unregister_worker_plugin(name, nanny=nanny)


class SharedPool(Pool):
    """One run's use of a pool that gsdist started earlier, and that outlives the run."""

    def __init__(self, owner: Pool) -> None:
        super().__init__(Capacity(owner.slots, owner.memory_per_worker))
        self._owner, self.client, self.dashboard_link = owner, owner.client, owner.dashboard_link

    @property
    def ready_slots(self) -> int:
        return self._owner.ready_slots

    def tend(self, tasks_left: int) -> str:
        return self._owner.tend(tasks_left)

    def close(self) -> None:
        with suppress(UserError):
            self._owner.tend(0)


def _dial(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address}: {error}\nCheck the address. "
            "A tls:// address also needs the keys in Dask's `distributed.comm.tls` settings."
        ) from error
