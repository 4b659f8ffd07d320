"""Keep the right number of batch jobs alive.

dask-jobqueue's `adapt` waits for ever when a job is refused, dies before its workers connect, or
holds several workers and ends. These rules notice each case by asking the queue.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count as serial_numbers
from typing import Any

from gsdist.cluster.config import ClusterFile
from gsdist.cluster.queue import Queue, QueueError
from gsdist.cluster.scheduler import WorkerView
from gsdist.cluster.systems import Phase
from gsdist.errors import UserError
from gsdist.wording import counted

_IDLE_SECONDS = 30  # before a job that is not needed is given back
_VANISHED_SECONDS = 15  # before a job that has lost all its workers is replaced unasked
_START_SECONDS = 900  # for a running job's first worker to connect
_RETRY_SECONDS = 60  # after a failure, while other jobs carry the run
_LIMITS = "Check `walltime`, `cores`, `memory`, `queue` and `account` against the site's limits."


@dataclass
class Job:
    name: str
    number: str
    processes: int
    round: int
    """How many rounds of jobs had failed in a row when this one was submitted."""
    changed: float
    last_busy: float
    phase: Phase = Phase.WAITING
    words: str = "submitted"
    joined: bool = False
    connected: bool = False
    unlisted: int = 0


class Jobs:
    def __init__(self, file: ClusterFile, queue: Queue, make: Callable[[str, int], Any]) -> None:
        self._file, self._queue, self._make = file, queue, make
        self._jobs: list[Job] = []
        self._serial = serial_numbers()
        self._failed_rounds = self._peak = 0
        self._has_worked = False
        self._problem = self._queue_trouble = ""
        self._asked = self._submit_after = self._peak_time = 0.0

    def step(self, tasks: int, workers: list[WorkerView], now: float) -> None:
        """Take stock, then cancel the spare jobs or submit a missing one."""
        self._note_workers(workers, now)
        self._ask_queue(now)
        wanted = min(self._file.workers, -(-tasks // self._file.threads))
        # The count of tasks is an estimate that wavers, and a place in the queue is precious.
        if wanted >= self._peak or now - self._peak_time > _IDLE_SECONDS:
            self._peak, self._peak_time = wanted, now
        self._release(self._peak, now)
        self._submit(wanted, now)

    def describe(self) -> list[str]:
        absent = [job for job in self._jobs if not job.joined]
        waiting = [job for job in absent if job.phase is Phase.WAITING]
        notes = [self._queue_trouble] if self._queue_trouble and absent else []
        if waiting:
            notes.append(
                f"{counted(len(waiting), 'job')} waiting in the queue ({waiting[0].words})"
            )
        if len(absent) > len(waiting):
            notes.append(f"{counted(len(absent) - len(waiting), 'job')} starting")
        return notes

    def cancel_all(self) -> None:
        self._drop(list(self._jobs))

    def _drop(self, jobs: list[Job]) -> None:
        self._queue.cancel([job.number for job in jobs])
        self._jobs = [job for job in self._jobs if job not in jobs]

    def _note_workers(self, workers: list[WorkerView], now: float) -> None:
        present = {worker.group for worker in workers}
        busy = {worker.group for worker in workers if worker.busy}
        for job in self._jobs:
            if job.connected != (job.name in present):
                job.connected, job.changed, job.last_busy = not job.connected, now, now
            if job.connected and not job.joined:
                job.joined = self._has_worked = True
                self._failed_rounds = 0
            if job.name in busy:
                job.last_busy = now
        absent = [job for job in self._jobs if job.joined and not job.connected]
        self._drop([job for job in absent if now - job.changed > _VANISHED_SECONDS])

    def _ask_queue(self, now: float) -> None:
        absent = [job for job in self._jobs if not job.connected]
        if not absent:
            return
        # Ask often just after a change, and spare the batch system during a long wait.
        quiet = now - max(job.changed for job in absent)
        if now - self._asked < min(max(quiet / 4, 1.5), 30):
            return
        self._asked = now
        try:
            listing, self._queue_trouble = self._queue.phases(), ""
        except QueueError as error:
            self._queue_trouble = f"the queue cannot be read: {str(error).splitlines()[0]}"
            return
        for job in absent:
            job.unlisted = 0 if job.number in listing else job.unlisted + 1
            phase, job.words = listing.get(job.number, (job.phase, job.words))
            if phase is not job.phase and not job.joined:
                job.phase, job.changed = phase, now
            if job.joined:
                if job.unlisted:
                    print(f"Job {job.number} has ended; others take its work.", file=sys.stderr)
                    self._jobs.remove(job)
            elif phase is Phase.STUCK:
                self._fail(job, f"can never start. The queue says: {job.words}\n{_LIMITS}", now)
            elif job.unlisted > 1:  # by the second look its log has crossed the file system
                log = self._queue.log(job.number)
                self._fail(job, f"ended before its workers connected.\n{log}", now)
            elif phase is Phase.RUNNING and now - job.changed > _START_SECONDS:
                log = self._queue.log(job.number)
                self._fail(job, f"ran for {_START_SECONDS // 60} min without a worker.\n{log}", now)

    def _fail(self, job: Job, what: str, now: float) -> None:
        self._drop([job])
        # Jobs that fail together, as when someone cancels them all, are one round.
        if job.round >= self._failed_rounds:
            self._note_failure(f"Job {job.number} {what}", now)

    def _note_failure(self, problem: str, now: float) -> None:
        self._failed_rounds += 1
        self._problem = f"{self._file.path}: {problem}"
        self._submit_after = now + _RETRY_SECONDS
        if self._failed_rounds == 1 and (self._jobs or self._has_worked):
            print(self._problem, file=sys.stderr)

    def _release(self, wanted: int, now: float) -> None:
        surplus = sum(job.processes for job in self._jobs) - wanted
        spare = []
        for job in sorted(self._jobs, key=lambda job: (job.joined, -job.changed)):
            if job.processes <= surplus and (not job.joined or now - job.last_busy > _IDLE_SECONDS):
                spare.append(job)
                surplus -= job.processes
        self._drop(spare)

    def _submit(self, wanted: int, now: float) -> None:
        """Submit one job, so that the pool can be closed between any two."""
        supply = sum(job.processes for job in self._jobs)
        if supply >= wanted:
            return
        if self._failed_rounds >= (3 if self._has_worked else 2):
            if not self._jobs:
                self._failed_rounds = 0  # a notebook may try again with the same pool
                raise UserError(self._problem)
            if now < self._submit_after:
                return
        name = f"job{next(self._serial)}"
        processes = min(self._file.processes, self._file.workers - supply)
        try:
            number = self._queue.submit(self._make(name, processes))
        except QueueError as error:
            self._note_failure(f"The queue did not take the job.\n{error}", now)
        else:
            self._jobs.append(Job(name, number, processes, self._failed_rounds, now, now))
