"""Keep workers busy: cut fits into tasks by their measured time, and hand back the outcomes."""

import concurrent.futures as futures
import math
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from distributed import KilledWorker

from gsdist.cluster import Pool
from gsdist.errors import UserError
from gsdist.experiment.batch import Batch, Job, Outcome, run_batch
from gsdist.experiment.signals import StopSignals
from gsdist.progress import progress

# A kill loses the tasks in hand, at most 2 x 8 s and one fit, and what was not yet saved.
_LONGEST_TASK = 8.0
_SAVE_EVERY = 4.0
_WORTH_A_CLUSTER = 6.0  # seconds of fitting; workers take a few to start
_TASKS_PER_SECOND = 40  # each costs the driver and the scheduler a few milliseconds
_MOST_JOBS = 500
_MOST_CRASHES = 3


@dataclass(eq=False)
class Series:
    """Jobs that take about equally long, such as one model's cross-validation fits."""

    name: str
    function: Callable[..., Any]
    record: Callable[[Job, Outcome], None]
    jobs: Iterator[Job]
    total: int
    seconds: float  # of one job: a guess, until some are measured
    sent: int = 0
    measured: bool = False
    crashes: int = 0
    returned: deque[Job] = field(default_factory=deque)

    @property
    def left(self) -> int:
        return self.total - self.sent

    def take(self, count: int) -> list[Job]:
        jobs = [self.returned.popleft() for _ in range(min(count, len(self.returned)))]
        jobs += islice(self.jobs, count - len(jobs))
        self.sent += len(jobs)
        return jobs

    def give_back(self, jobs: list[Job]) -> None:
        self.returned.extend(jobs)
        self.sent -= len(jobs)

    def learn(self, outcomes: list[Outcome]) -> None:
        mean = max(sum(outcome.seconds for outcome in outcomes) / len(outcomes), 1e-5)
        self.seconds = (self.seconds + mean) / 2 if self.measured else mean
        self.measured = True


class Dispatcher:
    """Runs series of jobs, in this process until `connect` is due and then on its pool.

    `connect` is called at the first job if `eager`, else once there is enough work to repay it.
    Without it, everything runs here.
    """

    def __init__(
        self, connect: Callable[[], Pool] | None, eager: bool, signals: StopSignals
    ) -> None:
        self._connect, self._eager, self._signals = connect, eager, signals
        self._pool: Any = None
        self._save: Callable[[], None] = lambda: None
        self._running: dict[futures.Future[Batch], tuple[Series, list[Job]]] = {}
        self._suspects: deque[tuple[Series, Job]] = deque()
        self._alone: futures.Future[Batch] | None = None
        self._saved = time.monotonic()
        self._tended = -math.inf
        self.slots = 1
        self.fit_seconds = 0.0

    @contextmanager
    def saving(self, save: Callable[[], None]) -> Iterator[None]:
        """Call `save` every few seconds, and at the end however that comes."""
        self._save = save
        try:
            yield
        finally:
            self._save_now()

    def expect(self, seconds: float) -> None:
        """Start the workers if work of this length calls for them."""
        if self._connect and not self._pool and (self._eager or seconds > _WORTH_A_CLUSTER):
            self._pool = self._connect()
            self._executor = self._pool.client.get_executor(pure=False)
            self._signals.listen()  # importing dask-jobqueue replaces the handlers

    def run(self, title: str, series: Sequence[Series], later: Sequence[Series] = ()) -> None:
        """Do all jobs of `series`. The workers are sized for those of `later` too."""
        self._title, self._series, self._later = title, series, later
        if not (total := sum(one.left for one in series)):
            return
        repeated = any(one.total > 1 for one in series)  # else no job says how long the next takes
        with progress(title, total, forecast=repeated) as self._bar:
            try:
                while self._running or self._suspects or any(one.left for one in series):
                    self._step()
            finally:
                for future in self._running:
                    future.cancel()

    def abandon(self, one: Series, message: str) -> int:
        """Record the jobs that a series has not yet sent as failed, and count them."""
        return self._fail(one, one.take(one.left), message)

    def on_each_worker(self, function: Callable[..., None], *arguments: Any) -> None:
        if self._pool:
            self._pool.client.run(function, *arguments, on_error="ignore")

    def _step(self) -> None:
        self.expect(self._seconds_left())
        if self._pool:
            self._tend()
            self._submit()
            self._collect()
        else:
            one, batch = self._next_batch()
            self._record(one, batch.jobs, run_batch(batch).outcomes)
        if time.monotonic() - self._saved > _SAVE_EVERY:
            self._save_now()

    def _save_now(self) -> None:
        with self._signals.deferred():
            self._save()
        self._saved = time.monotonic()

    def _seconds_left(self) -> float:
        return sum(one.left * one.seconds for one in self._series)

    def _task_seconds(self) -> float:
        return min(max(1.0, self.slots / _TASKS_PER_SECOND), _LONGEST_TASK)

    def _next_batch(self) -> tuple[Series, Batch]:
        """From the series that is furthest behind: traits finish in turn, and at an even pace."""
        one = min((s for s in self._series if s.left), key=lambda s: s.sent / s.total)
        usual = self._task_seconds()
        # Shorter towards the end, so that the workers finish together.
        seconds = min(usual, max(usual / 8, self._seconds_left() / (2 * self.slots)))
        count = min(max(1, int(seconds / one.seconds)), _MOST_JOBS)
        return one, Batch(one.function, one.take(count), 2 * usual)

    def _tend(self) -> None:
        if time.monotonic() - self._tended < 1:
            return
        usual = self._task_seconds()
        tasks = len(self._running) + len(self._suspects)
        for one in [*self._series, *self._later]:
            tasks += math.ceil(one.left * min(1, one.seconds / usual))
        self._bar.describe(f"{self._title} ({self._pool.tend(tasks)})")
        self.slots = max(1, self._pool.slots)
        self._tended = time.monotonic()

    def _submit(self) -> None:
        if self._suspects or self._alone in self._running:
            # Dask blames a worker's death on all its tasks. Alone, only the guilty fit dies again.
            if not self._running:
                one, job = self._suspects.popleft()
                self._alone = self._send(one, Batch(one.function, [job], 0))
            return
        while len(self._running) < 2 * self.slots + 1 and any(one.left for one in self._series):
            self._send(*self._next_batch())

    def _send(self, one: Series, batch: Batch) -> futures.Future[Batch]:
        # The dashboard names a task by what precedes the first hyphen.
        key = f"{one.name.replace('-', '_')}-{uuid.uuid4().hex}"
        future = self._executor.submit(run_batch, batch, key=key)
        self._running[future] = one, batch.jobs
        return future

    def _collect(self) -> None:
        finished, _ = futures.wait(self._running, timeout=1, return_when=futures.FIRST_COMPLETED)
        for future in finished:
            one, jobs = self._running.pop(future)
            try:
                self._record(one, jobs, future.result().outcomes)
            except KilledWorker:
                self._after_crash(one, jobs, proven=future is self._alone)
            except futures.CancelledError:
                raise UserError(
                    "The Dask scheduler was lost or dropped the tasks. Run again to resume."
                ) from None

    def _after_crash(self, one: Series, jobs: list[Job], proven: bool) -> None:
        if proven:
            one.crashes += 1
            message = "The worker died in this fit, most often for want of memory."
            self._bar.advance(self._fail(one, jobs, message))
        else:
            self._suspects.extend((one, job) for job in jobs)
        if one.crashes >= _MOST_CRASHES:
            one.give_back([job for other, job in self._suspects if other is one])
            self._suspects = deque(pair for pair in self._suspects if pair[0] is not one)
            message = f"Not tried, after {one.crashes} such fits killed their workers."
            self._bar.advance(self.abandon(one, message))

    def _fail(self, one: Series, jobs: list[Job], message: str) -> int:
        with self._signals.deferred():
            for job in jobs:
                one.record(job, Outcome(None, message, float("nan"), ""))
        return len(jobs)

    def _record(self, one: Series, jobs: list[Job], outcomes: list[Outcome]) -> None:
        with self._signals.deferred():
            for job, outcome in zip(jobs, outcomes, strict=False):
                one.record(job, outcome)
                self.fit_seconds += outcome.seconds
        one.learn(outcomes)
        one.give_back(jobs[len(outcomes) :])
        self._bar.advance(len(outcomes))
