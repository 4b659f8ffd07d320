"""The rules for submitting and cancelling, against a pretend queue and clock."""

from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsdist.cluster.jobs import Jobs
from gsdist.cluster.queue import QueueError
from gsdist.cluster.scheduler import WorkerView
from gsdist.cluster.systems import Phase
from gsdist.errors import UserError


class Site:
    """Jobs of four workers, ten workers at most."""

    def __init__(self, job_limit=99):
        self.job_limit, self.listed, self.running = job_limit, {}, set()
        self.numbers, self.now, self.questions, self.refusals = count(100), 0, 0, 0
        self.readable = True
        file = SimpleNamespace(path="site.yaml", workers=10, processes=4, threads=1)
        self.jobs = Jobs(file, self, lambda *job: job)

    def submit(self, job):
        if len(self.listed) >= self.job_limit:
            self.refusals += 1
            raise QueueError("too many jobs")
        self.listed[number := str(next(self.numbers))] = job
        return number

    def phases(self):
        self.questions += 1
        if not self.readable:
            raise QueueError("controller is down")
        return {
            number: (Phase.RUNNING if number in self.running else Phase.WAITING, "Priority")
            for number in self.listed
        }

    def cancel(self, numbers):
        for number in list(numbers):
            self.listed.pop(number, None)

    def log(self, number):
        return "the log"

    def start_all(self):
        self.running = set(self.listed)

    def sizes(self):
        return [size for _, size in self.listed.values()]

    def run(self, seconds, tasks=1000, busy=True, connect=True):
        for _ in range(seconds):
            self.now += 1
            up = [job for number, job in self.listed.items() if connect and number in self.running]
            workers = [WorkerView(name, 1, busy, 0) for name, size in up for _ in range(size)]
            self.jobs.step(tasks, workers, self.now)


def test_jobs_follow_the_work():
    site = Site()
    site.run(5, tasks=0)
    assert site.sizes() == []
    site.run(5, tasks=3)
    assert site.sizes() == [4]
    site.start_all()
    site.run(5)
    assert site.sizes() == [4, 4, 2]
    site.run(10, tasks=3)
    assert site.sizes() == [4, 4, 2]  # a dip costs no place in the queue
    site.run(30, tasks=3)
    assert list(site.listed) == ["100"]  # waiting jobs go first
    site.run(60, tasks=0)
    assert list(site.listed) == ["100"]  # a busy job never goes
    site.run(60, tasks=0, busy=False)
    assert site.sizes() == []


def test_a_long_wait_is_shown_and_spares_the_queue():
    site = Site()
    site.run(3600)
    assert site.jobs.describe() == ["3 jobs waiting in the queue (Priority)"]
    assert site.questions < 140


def test_a_job_limit_does_not_end_a_run_that_has_jobs():
    site = Site(job_limit=1)
    site.run(600)
    assert site.sizes() == [4]
    assert site.refusals < 15
    site.job_limit = 3
    site.run(130)
    assert site.sizes() == [4, 4, 2]


def test_cancelling_all_waiting_jobs_is_one_failure():
    site = Site()
    site.run(5)
    site.cancel(site.listed)
    site.run(20)
    assert site.sizes() == [4, 4, 2]
    site.cancel(site.listed)
    with pytest.raises(UserError, match=r"ended before its workers connected\.\nthe log"):
        site.run(40)


def test_a_job_that_runs_without_connecting_ends_the_run():
    site = Site()
    with pytest.raises(UserError, match="without a worker"):
        for _ in range(40):
            site.start_all()
            site.run(60, connect=False)


def test_lost_jobs_are_replaced_even_if_the_queue_cannot_be_read():
    site = Site()
    site.run(5)
    site.start_all()
    site.run(1)
    site.readable = False
    site.cancel(site.listed)
    site.run(30)
    assert site.sizes() == [4, 4, 2]
    assert "controller is down" in site.jobs.describe()[0]


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans(), st.booleans()), max_size=15))
def test_the_limit_holds_and_the_pool_recovers(events):
    site = Site()
    for tasks, start, lose in events:
        if start:
            site.start_all()
        site.run(7, tasks, busy=False)
        if lose:
            site.cancel(sorted(site.running & site.listed.keys())[:1])
        assert sum(site.sizes()) <= 10
    site.run(30)
    assert sum(site.sizes()) == 10
    site.jobs.cancel_all()
    assert not site.listed
