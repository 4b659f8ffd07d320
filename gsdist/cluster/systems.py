"""What differs between batch systems: how to ask after jobs, and how they write a walltime."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto


class Phase(Enum):
    WAITING = auto()
    RUNNING = auto()
    STUCK = auto()  # accepted, but it can never start


Listing = Iterator[tuple[str, Phase, str]]
"""Each unfinished job's number, its phase, and the batch system's own word for it."""

# Slurm queues these for ever unless the site has told it to refuse them.
_SLURM_NEVER = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|BadConstraints|Invalid(Account|QOS)|"
    r"(Account|QOS)NotAllowed|DependencyNeverSatisfied|(QOS|Assoc)Max\w+Per(Job|Node)|QOSMin"
)


def _slurm(output: str) -> Listing:
    for number, state, reason in re.findall(r"^(\d+) (\w+) (.*)", output, re.MULTILINE):
        if state in ("RUNNING", "COMPLETING"):
            yield number, Phase.RUNNING, state
        else:
            phase = Phase.STUCK if _SLURM_NEVER.match(reason) else Phase.WAITING
            yield number, phase, state if reason == "None" else reason


def _rows(output: str) -> list[list[str]]:
    return [line.split() for line in output.splitlines() if re.match(r"\s*\d", line)]


def _pbs(output: str) -> Listing:
    for row in _rows(output):
        state = row[-2]
        if state not in ("C", "F"):
            phase = Phase.RUNNING if state in ("R", "E") else Phase.WAITING
            yield row[0].partition(".")[0], phase, f"state {state}"


def _sge(output: str) -> Listing:
    for number, _, _, _, state, *_ in _rows(output):
        phase = Phase.WAITING if "q" in state else Phase.RUNNING
        yield number, Phase.STUCK if "E" in state else phase, f"state {state}"


def _lsf(output: str) -> Listing:
    for number, _, state, *_ in _rows(output):
        if state not in ("DONE", "EXIT"):
            yield number, Phase.RUNNING if state == "RUN" else Phase.WAITING, state


def _htcondor(output: str) -> Listing:
    for number, state, hold_code, *reason in _rows(output):
        if state == "5":  # held: by its owner (code 1), or for a fault
            yield number, Phase.WAITING if hold_code == "1" else Phase.STUCK, " ".join(reason)
        elif state == "1":
            yield number, Phase.WAITING, "idle"
        elif state not in ("3", "4"):  # removed, completed
            yield number, Phase.RUNNING, "running"


@dataclass(frozen=True)
class System:
    job_class: str
    """The class of dask-jobqueue that writes this system's job scripts."""
    list_command: str
    read_listing: Callable[[str], Listing]
    time_units: tuple[tuple[int, ...], ...] = ((1,), (60, 1), (3600, 60, 1))
    """Seconds per field, in a walltime of one, two and three fields."""

    def seconds(self, walltime: str) -> int:
        """Raises ValueError for a walltime that this system would not read."""
        days, dash, clock = walltime.rpartition("-")
        fields = [int(field) for field in clock.split(":")]
        if len(fields) > 3:
            raise ValueError(walltime)
        units = (3600, 60, 1) if dash else self.time_units[len(fields) - 1]
        return int(days or 0) * 86400 + sum(
            n * unit for n, unit in zip(fields, units, strict=False)
        )


SYSTEMS = {
    "slurm": System(
        "SLURMJob",
        "squeue --all --noheader --user={user} --format='%i %T %r'",
        _slurm,
        ((60,), (60, 1), (3600, 60, 1)),
    ),
    "pbs": System("PBSJob", "qstat -u {user}", _pbs),
    "sge": System("SGEJob", "qstat -u {user}", _sge),
    "lsf": System("LSFJob", "bjobs -a -w", _lsf, ((60,), (3600, 60), (3600, 60, 1))),
    "htcondor": System(
        "HTCondorJob", "condor_q -af:j JobStatus HoldReasonCode HoldReason", _htcondor
    ),
}
