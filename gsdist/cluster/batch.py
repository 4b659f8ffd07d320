"""Workers in batch jobs, which come and go with the work."""

import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gsdist.cluster.config import ClusterFile
from gsdist.cluster.jobs import Jobs
from gsdist.cluster.queue import Queue
from gsdist.cluster.scheduler import OwnPool, describe_workers

_STEP_SECONDS = 0.2


class BatchPool(OwnPool):
    """The queue is tended on a thread, so a slow batch system never delays saving results."""

    def __init__(self, file: ClusterFile, folder: Path, preload: Sequence[str]) -> None:
        super().__init__(file.capacity)
        self._file, self._shared_folder, self._preload = file, folder, preload
        self._tasks_left = 0
        self._state = "submitting jobs"
        self._error: Exception | None = None
        self._closing = threading.Event()

    def start(self) -> None:
        keys = self._file.key_directory or self._shared_folder
        logs = self._file.log_directory or self._shared_folder / "gsdist-logs"
        for folder in (keys, logs):
            folder.mkdir(parents=True, exist_ok=True)
        self._make_keys(keys)
        self._start_scheduler(**self._file.scheduler_options)
        self._jobs = Jobs(self._file, Queue(self._file, self._folder, logs), self._make_job)
        self._cleanup.callback(self._jobs.cancel_all)
        thread = threading.Thread(target=self._watch, name="gsdist-jobs", daemon=True)
        thread.start()
        self._cleanup.callback(thread.join)
        self._cleanup.callback(self._closing.set)

    def tend(self, tasks_left: int) -> str:
        if error := self._error:
            self._tasks_left, self._error = 0, None
            raise error
        self._tasks_left = tasks_left
        return self._state

    def _make_job(self, name: str, processes: int) -> Any:
        address = self._cluster.scheduler_address
        return self._file.job(address, name, processes, self._keys, self._preload)

    async def _backlog(self) -> int:
        """Tasks that the scheduler holds, so that a user's own use of the client gets jobs too."""
        scheduler = self._cluster.scheduler
        sent = sum(len(worker.processing) for worker in scheduler.workers.values())
        return sent + len(scheduler.queued) + len(scheduler.unrunnable)

    def _watch(self) -> None:
        while not self._closing.wait(_STEP_SECONDS):
            if self._error:
                continue
            try:
                workers = self._workers()
                tasks = max(self._tasks_left, self._held_slots, self._cluster.sync(self._backlog))
                self._jobs.step(tasks, workers, time.monotonic())
                self._state = ", ".join([describe_workers(workers), *self._jobs.describe()])
            except Exception as error:
                self._error = error
                if not self._tasks_left:  # nobody is calling `tend`
                    print(error, file=sys.stderr)
