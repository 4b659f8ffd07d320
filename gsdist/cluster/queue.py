"""Submit, list and cancel jobs with the batch system's own commands."""

import getpass
import os
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from gsdist.cluster.config import ClusterFile
from gsdist.cluster.pool import log_tail
from gsdist.cluster.systems import Phase

_COMMAND_SECONDS = 45
# A driver that is itself a job must not hand its own size down: these override the directives.
_INHERITED = ("SLURM_MEM_PER_", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_CPU_BIND")


class QueueError(Exception):
    """A command of the batch system failed. The message has its own words."""


class Queue:
    def __init__(self, file: ClusterFile, scripts: Path, logs: Path) -> None:
        self._system, self._scripts, self._logs = file.system, scripts, logs
        self._cancel_command = file.job_class.cancel_command

    def submit(self, job: Any) -> str:
        """Submit a dask-jobqueue job and return its number.

        The job's own `start` has no time limit, and throws away what LSF says about a refusal.
        """
        script = self._scripts / "job.sh"
        script.write_text(job.job_script())
        command = shlex.split(job.submit_command)
        if getattr(job, "use_stdin", False):
            output = self._call(command, job.job_script())
        else:
            output = self._call([*command, str(script)])
        self._cancel_command = job.cancel_command
        try:
            return job._job_id_from_submit_output(output)
        except ValueError:
            raise QueueError(f"{command[0]} gave no job number: {output.strip()}") from None

    def phases(self) -> dict[str, tuple[Phase, str]]:
        """The user's unfinished jobs, by number."""
        command = self._system.list_command.format(user=shlex.quote(getpass.getuser()))
        listing = self._system.read_listing(self._call(shlex.split(command)))
        return {number: (phase, words) for number, phase, words in listing}

    def cancel(self, numbers: list[str]) -> None:
        if numbers:
            with suppress(QueueError):  # some have ended already
                self._call([*shlex.split(self._cancel_command), *numbers])

    def log(self, number: str) -> str:
        """The end of what a job printed. Every system puts the number in the log's name."""
        named = re.compile(rf"(?<!\d){re.escape(number)}(?!\d)")
        tails = [log_tail(path) for path in sorted(self._logs.iterdir()) if named.search(path.name)]
        return "\n".join(filter(None, tails)) or f"It left no log in {self._logs}."

    def _call(self, command: list[str], stdin: str = "") -> str:
        try:
            done = subprocess.run(
                command,
                input=stdin,
                capture_output=True,
                text=True,
                errors="replace",
                cwd=self._logs,
                env={k: v for k, v in os.environ.items() if not k.startswith(_INHERITED)},
                timeout=_COMMAND_SECONDS,
                process_group=0,  # Ctrl-C in mid-submission would lose the job's number
            )
        except FileNotFoundError:
            raise QueueError(
                f"There is no `{command[0]}` here. Run gsdist on a node that can submit jobs."
            ) from None
        except subprocess.TimeoutExpired:
            raise QueueError(f"{command[0]} gave no answer in {_COMMAND_SECONDS} s.") from None
        # LSF reports an empty queue as an error.
        if done.returncode and not re.match(r"No (unfinished )?job found", done.stderr):
            words = (done.stderr + done.stdout).strip()
            raise QueueError(words or f"{command[0]} ended with status {done.returncode}.")
        return done.stdout
