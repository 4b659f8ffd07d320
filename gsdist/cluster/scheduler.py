"""The scheduler of a cluster that gsdist starts: TLS for the work, loopback for the dashboard."""

import atexit
import getpass
import logging
import shutil
import socket
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import dask
import psutil
from distributed import Client, Scheduler, SpecCluster

from gsdist.cluster.keys import load_keys, write_keys
from gsdist.cluster.pool import Capacity, Pool
from gsdist.cluster.tuning import DASK_SETTINGS
from gsdist.errors import UserError
from gsdist.wording import counted

LOOPBACK = "127.0.0.1"
_SILENT_SECONDS = 300


@dataclass(frozen=True)
class WorkerView:
    group: str
    """The name of the job or node process that started this worker."""
    threads: int
    busy: bool
    silent_seconds: float


class OwnPool(Pool):
    """A pool with its scheduler in this process. Subclasses supply the workers."""

    client: Client
    by_client: ClassVar[dict[str, "OwnPool"]] = {}

    def __init__(self, capacity: Capacity) -> None:
        super().__init__(capacity)
        atexit.register(self.close)  # a notebook may never close its pool
        self._cleanup.callback(atexit.unregister, self.close)

    def start(self) -> None:
        raise NotImplementedError

    def _make_keys(self, parent: Path | None) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix=".gsdist-keys-", dir=parent)).absolute()
        self._cleanup.callback(shutil.rmtree, self._folder, ignore_errors=True)
        self._keys = self._folder / "keys.pem"
        write_keys(self._keys)

    def _start_scheduler(self, **options: Any) -> None:
        # Port 8787 may already show another user's dashboard: take a free one.
        host, _, port = str(options.pop("dashboard_address", 0)).rpartition(":")
        if "interface" not in options and "host" not in options:
            options["host"] = reachable_address()
        security = load_keys(self._keys)
        options |= {
            "dashboard_address": f"{host or LOOPBACK}:{port}",
            "protocol": "tls",
            "security": security,
        }
        self._cleanup.enter_context(dask.config.set(DASK_SETTINGS))
        try:
            self._cluster = SpecCluster(
                scheduler={"cls": Scheduler, "options": options},
                security=security,
                silence_logs=logging.ERROR,
            )
        except RuntimeError as error:
            raise UserError(
                f"The scheduler cannot start: {error.__cause__ or error}\n"
                "Check `interface` and `scheduler-options` in the cluster file."
            ) from error
        self._cleanup.callback(self._cluster.close)
        self.client = Client(self._cluster, set_as_default=False)
        self._cleanup.callback(self.client.close)
        self.by_client[self.client.id] = self
        self._cleanup.callback(self.by_client.pop, self.client.id)
        self._announce(self._cluster.scheduler.http_server.port)

    def _announce(self, port: int) -> None:
        self.dashboard_link = f"http://{LOOPBACK}:{port}/status"
        login = f"{getpass.getuser()}@{socket.gethostname()}"
        print(
            f"Dashboard: {self.dashboard_link}\n"
            f"  from another machine, first: ssh -L {port}:{LOOPBACK}:{port} {login}",
            file=sys.stderr,
        )

    def _workers(self) -> list[WorkerView]:
        async def look() -> list[WorkerView]:  # on the scheduler's own thread
            return [
                WorkerView(
                    str(worker.name).rpartition("-")[0],
                    worker.nthreads,
                    bool(worker.processing or worker.has_what),
                    time.time() - worker.last_seen,
                )
                for worker in self._cluster.scheduler.workers.values()
            ]

        return self._cluster.sync(look)

    @property
    def ready_slots(self) -> int:
        return sum(worker.threads for worker in self._workers())


def describe_workers(workers: list[WorkerView]) -> str:
    silent = [w.silent_seconds for w in workers if w.silent_seconds > _SILENT_SECONDS]
    note = f" ({len(silent)} silent for {min(silent) // 60:.0f} min)" if silent else ""
    return counted(len(workers), "worker") + note


def reachable_address() -> str:
    """This machine's address for other nodes. Dask would look up the route to a public host."""
    try:
        addresses = [socket.gethostbyname(socket.gethostname())]
    except socket.gaierror:
        addresses = []
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    for name, links in psutil.net_if_addrs().items():
        addresses += [
            link.address for link in links if link.family == socket.AF_INET and name in up
        ]
    return next((address for address in addresses if not address.startswith("127.")), LOOPBACK)
