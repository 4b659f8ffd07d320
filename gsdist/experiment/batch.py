"""A Dask task: some fits of one kind, run one after another."""

import errno
import os
import socket
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

Job = tuple[Any, ...]


class Outcome(NamedTuple):
    values: Any
    error: str
    seconds: float
    worker: str


class RunCannotGoOn(Exception):
    """A fault of the surroundings, which every other fit would meet too."""


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or " requested and " in str(error)  # how NumPy reports a short write
    )


class Batch:
    """Not a tuple or dataclass: Dask would search through those, item by item, in each message."""

    def __init__(self, function: Callable[..., Any], jobs: list[Job], deadline: float) -> None:
        self.function, self.jobs, self.deadline = function, jobs, deadline
        self.outcomes: list[Outcome] = []


def run_batch(batch: Batch) -> Batch:
    """Run jobs until the deadline, so that a wrong estimate cannot put much work at risk."""
    worker = f"{socket.gethostname()}:{os.getpid()}"
    result = Batch(run_batch, [], batch.deadline)
    began = started = time.perf_counter()
    for job in batch.jobs:
        try:
            values, message = batch.function(*job), ""
        except Exception as error:
            if isinstance(error, RunCannotGoOn) or is_full_disk(error):
                raise
            values, message = None, "".join(traceback.format_exception_only(error)).strip()[:1000]
        ended = time.perf_counter()
        result.outcomes.append(Outcome(values, message, ended - started, worker))
        started = ended
        if ended - began > batch.deadline:
            break
    return result
