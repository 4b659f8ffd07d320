"""Workers on what is already granted: this machine, or every node of a Slurm allocation."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from gsdist.cluster.pool import log_tail
from gsdist.cluster.resources import Node, capacity_of
from gsdist.cluster.scheduler import LOOPBACK, OwnPool, describe_workers
from gsdist.cluster.tuning import ONE_THREAD
from gsdist.errors import UserError

_ATTEMPTS = 3


@dataclass
class _Supervisor:
    node: Node
    name: str
    process: subprocess.Popen[bytes]
    failed_starts: int

    def introduce(self, scheduler: str) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # it has died already, which `tend` reports
            self.process.stdin.write(f"{scheduler}\n".encode())

    def stop(self) -> None:
        assert self.process.stdin
        if self.process.poll() is None:
            # srun takes SIGTERM for an abort and leaves no time to tidy up: it gets end of file.
            if self.node.name is None:
                self.process.terminate()
            else:
                self.process.stdin.close()
            try:
                self.process.wait(5)
            except subprocess.TimeoutExpired:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()
        self.process.stdin.close()


class NodePool(OwnPool):
    def __init__(self, nodes: list[Node], folder: Path, preload: Sequence[str]) -> None:
        super().__init__(capacity_of(nodes))
        self._nodes, self._shared_folder, self._preload = nodes, folder, preload
        self._supervisors: list[_Supervisor] = []
        self._serial = count()

    def start(self) -> None:
        remote = self._nodes[0].name is not None
        self._make_keys(self._shared_folder if remote else None)
        try:
            # Their imports run while the scheduler starts.
            self._supervisors += [self._launch(node) for node in self._nodes]
            self._start_scheduler(**({} if remote else {"host": LOOPBACK}))
        finally:
            self._cleanup.callback(self._stop_supervisors)
        for supervisor in self._supervisors:
            supervisor.introduce(self._cluster.scheduler_address)

    def tend(self, tasks_left: int) -> str:
        workers = self._workers()
        joined = {worker.group for worker in workers}
        for supervisor in list(self._supervisors):
            if supervisor.name in joined:
                supervisor.failed_starts = 0
            if supervisor.process.poll() is not None:
                self._replace(supervisor)
        return describe_workers(workers) if workers else "starting workers"

    def _replace(self, lost: _Supervisor) -> None:
        lost.stop()
        self._supervisors.remove(lost)
        if lost.failed_starts < _ATTEMPTS:
            self._supervisors.append(self._launch(lost.node, lost.failed_starts))
            self._supervisors[-1].introduce(self._cluster.scheduler_address)
            return
        problem = (
            f"The workers on {lost.node.name or 'this machine'} die at start "
            f"(status {lost.process.returncode}). {log_tail(self._folder / f'{lost.name}.log')}"
        )
        if not self._supervisors:
            raise UserError(problem)
        self._capacity = capacity_of([supervisor.node for supervisor in self._supervisors])
        print(f"{problem}\nGoing on with the other nodes.", file=sys.stderr)

    def _launch(self, node: Node, failed_starts: int = 0) -> _Supervisor:
        name = f"{node.name or 'local'}.{next(self._serial)}"
        command = [sys.executable, "-P", "-m", "gsdist.cluster.worker", "-", f"--name={name}"]
        command += [f"--keys={self._keys}", f"--nworkers={node.workers}"]
        command += [f"--memory-limit={node.memory_per_worker}"]
        command += [f"--import={module}" for module in self._preload]
        if node.name:
            one_task = ["--nodes=1", "--ntasks=1", "--ntasks-per-node=1", "--export=ALL"]
            place = [f"--nodelist={node.name}", f"--cpus-per-task={node.cores}"]
            command = ["srun", *one_task, *place, *command]
        else:
            command.append("--remove-keys")
        import_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        with (self._folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,  # closes when this process dies, however it dies
                stdout=log,
                stderr=log,
                env=os.environ | ONE_THREAD | {"PYTHONPATH": import_path},
                process_group=0,  # Ctrl-C is for the driver, which saves first
            )
        return _Supervisor(node, name, process, failed_starts + 1)

    def _stop_supervisors(self) -> None:
        for supervisor in self._supervisors:
            supervisor.stop()
