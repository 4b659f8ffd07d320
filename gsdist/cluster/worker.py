"""The program that runs on each node: it starts that node's workers and replaces any that die.

It takes the options of `dask worker` that dask-jobqueue writes, and stands in for Dask's nanny,
which would import everything again for each worker, run the user's script again if that has no
main guard, and kill workers for the size of the files they share.
"""

import argparse
import asyncio
import gc
import importlib
import logging
import multiprocessing
import multiprocessing.connection
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import Worker
from distributed.comm import get_address_host
from distributed.core import Status
from distributed.utils import get_ip

from gsdist.cluster.keys import load_keys
from gsdist.cluster.tuning import DASK_SETTINGS, count_private_memory_only

_RETIRED, _LOST = 0, 1
_HANDOVER_SECONDS = 10
_RECONNECT_SECONDS = 10


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gsdist worker", allow_abbrev=False)
    parser.add_argument("scheduler", help="an address, or - to be told by a driver on stdin")
    parser.add_argument("--keys", type=Path, required=True)
    parser.add_argument("--remove-keys", action="store_true", help="if the driver dies")
    parser.add_argument("--name", required=True)
    parser.add_argument("--nworkers", type=int, default=1)
    parser.add_argument("--nthreads", type=int, default=1)
    parser.add_argument("--memory-limit", default="auto")
    parser.add_argument("--death-timeout", type=parse_timedelta, default=60)
    parser.add_argument("--lifetime", type=parse_timedelta)
    parser.add_argument("--import", dest="modules", action="append", default=[])
    for option in ("--local-directory", "--interface", "--host", "--worker-port"):
        parser.add_argument(option)
    options, unused = parser.parse_known_args(arguments)
    if unused:
        print("These options have no effect:", *unused, file=sys.stderr)
    started = float(os.environ.get("GSDIST_JOB_START") or time.time())
    options.retire_at = started + (options.lifetime or float("inf"))
    return options


async def _work(options: argparse.Namespace, name: str, joined: Any) -> int:
    host = options.host
    if not host and not options.interface:  # the address on the route to the scheduler
        host = get_ip(get_address_host(options.scheduler))
    try:
        worker = Worker(
            options.scheduler,
            name=name,
            nthreads=options.nthreads,
            memory_limit=options.memory_limit,
            local_directory=options.local_directory,
            death_timeout=options.death_timeout,
            security=load_keys(options.keys),
            host=host,
            interface=options.interface,
            port=options.worker_port,
            dashboard_address="127.0.0.1:0",
        )
        count_private_memory_only(worker)
        await worker
    except Exception as error:
        print(
            f"This worker cannot join {options.scheduler}: {error.__cause__ or error!r}\n"
            "Set `interface` in the cluster file to a network that all nodes share.",
            file=sys.stderr,
        )
        return _LOST
    joined.value = True
    while worker.status == Status.running and time.time() < options.retire_at:
        await asyncio.sleep(0.5)
    if worker.status != Status.running:
        return _LOST
    await _retire(worker)
    return _RETIRED


async def _retire(worker: Worker) -> None:
    """Finish the running task and hand over its result. Dask's own lifetime drops both."""
    worker.status = Status.paused
    while worker.status == Status.paused and worker.state.executing_count:
        await asyncio.sleep(0.1)
    deadline = time.monotonic() + _HANDOVER_SECONDS
    while worker.data and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    await worker.close_gracefully(reason="walltime")
    print(f"{worker.name} retired before its walltime.", file=sys.stderr)


def _run_worker(options: argparse.Namespace, name: str, joined: Any) -> None:
    async def run() -> None:
        supervisor: Any = multiprocessing.parent_process()
        asyncio.get_running_loop().add_reader(supervisor.sentinel, os._exit, _LOST)
        # An ordinary exit would wait for a fit whose result nobody can take any more.
        os._exit(await _work(options, name, joined))

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    dask.config.set(DASK_SETTINGS)
    logging.getLogger("distributed").setLevel(logging.WARNING)
    asyncio.run(run())


def _supervise(options: argparse.Namespace, lifeline: list[Any]) -> int:
    """Keep the workers running until all have retired or `lifeline` closes."""
    # Forked workers start at once and share the imported modules. macOS cannot fork safely.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    running = {}

    def start(number: int) -> None:
        name = f"{options.name}-{number}"
        joined = context.RawValue("b", False)
        process = context.Process(target=_run_worker, args=(options, name, joined), name=name)
        process.start()
        running[process.sentinel] = process, joined

    try:
        for number in range(options.nworkers):
            start(number)
        options.death_timeout = _RECONNECT_SECONDS  # free the node soon if the driver has died
        while running:
            ended = multiprocessing.connection.wait([*running, *lifeline])[0]
            if ended in lifeline:
                if options.remove_keys:
                    shutil.rmtree(options.keys.parent, ignore_errors=True)
                break
            process, joined = running.pop(ended)
            process.join()
            if process.exitcode != _RETIRED:
                print(f"{process.name} ended with status {process.exitcode}.", file=sys.stderr)
                if not joined.value:  # another try would fail too
                    return _LOST
                number += 1
                start(number)
        return 0
    finally:
        for process, _ in running.values():
            process.kill()


def main() -> None:
    options = parse(sys.argv[1:])
    gc.disable()
    for module in options.modules:
        importlib.import_module(module)
    gc.freeze()  # the collector would copy the shared pages into every worker
    gc.enable()
    if time.time() > options.retire_at:
        sys.exit("Starting took all of this job's time. Raise `walltime` in the cluster file.")
    lifeline = []
    if options.scheduler == "-":
        options.scheduler, lifeline = input(), [sys.stdin]
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if options.local_directory:
        Path(options.local_directory).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="gsdist-", dir=options.local_directory) as scratch:
        options.local_directory = scratch
        status = _supervise(options, lifeline)
    os._exit(status)  # unloading the modules takes longer than the rest of the shutdown


if __name__ == "__main__":
    main()
