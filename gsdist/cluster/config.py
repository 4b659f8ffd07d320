"""Read a cluster file, which has dask-jobqueue's own keys, and have dask-jobqueue write jobs."""

import importlib
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import yaml

from gsdist.cluster.pool import Capacity
from gsdist.cluster.settings import Settings, with_underscores
from gsdist.cluster.systems import SYSTEMS, System
from gsdist.cluster.tuning import ONE_THREAD
from gsdist.errors import UserError

_DEFAULT_JOBS = 4
_LEAST_MEMORY = 200 * 10**6


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads the walltime 12:00:00 as 43200, and the account 0123 as 83."""


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_str)


@dataclass(frozen=True)
class ClusterFile:
    path: Path
    system: System
    job_class: Any
    workers: int
    """The most worker processes to have at once."""
    processes: int
    """Worker processes in a whole job."""
    threads: int
    memory: int
    """Bytes for a whole job."""
    walltime: int | None
    scheduler_options: dict[str, Any]
    key_directory: Path | None
    log_directory: Path | None
    job_options: dict[str, Any]

    @property
    def capacity(self) -> Capacity:
        return Capacity(self.workers * self.threads, self.memory // self.processes // self.threads)

    def job(
        self, scheduler: str, name: str, processes: int, keys: Path, preload: Sequence[str]
    ) -> Any:
        """A dask-jobqueue job of `processes` workers, to be submitted from the log directory."""
        options = dict(self.job_options)
        before = [f"cd {shlex.quote(str(Path.cwd()))}"]
        arguments = ["--keys", shlex.quote(str(keys)), "--nworkers", str(processes)]
        arguments += [f"--import={module}" for module in preload]
        if self.walltime:
            # The last tenth, or ten minutes at most, is left for the running fits to finish.
            lifetime = self.walltime - min(max(self.walltime // 10, 15), 600, self.walltime // 2)
            arguments += ["--lifetime", f"{lifetime}s"]
            before.append("export GSDIST_JOB_START=$(date +%s)")
        pins = "export " + " ".join(f"{key}={value}" for key, value in ONE_THREAD.items())
        options["job_script_prologue"] = [*before, *options.get("job_script_prologue", []), pins]
        options["worker_extra_args"] = [*arguments, *options.get("worker_extra_args", [])]
        options["python"] = f"{options.get('python') or shlex.quote(sys.executable)} -P"
        return self.job_class(
            scheduler,
            name=name,
            cores=processes * self.threads,
            processes=processes,
            memory=self.memory * processes // self.processes,
            worker_command="gsdist.cluster.worker",
            log_directory=".",  # dask-jobqueue writes it into the directives unquoted
            **options,
        )


def read_cluster_file(path: Path, workers: int | None = None) -> ClusterFile:
    name, given = _section(path)
    system = SYSTEMS[name]
    # Importing dask-jobqueue would replace the SIGINT handler with one that exits with status 0.
    with mock.patch("signal.signal"):
        job_class = getattr(importlib.import_module(f"dask_jobqueue.{name}"), system.job_class)
    settings = Settings(path, name, given, job_class)

    cores = settings.take_count("cores")
    processes = settings.take_count("processes", cores)
    if cores % processes:
        settings.refuse(
            "processes", f"must divide `cores` ({cores}). Leave it out for one per core"
        )
    memory = settings.take_bytes("memory")
    if memory // processes < _LEAST_MEMORY:
        settings.refuse("memory", f"is too little for {processes} workers. Write it like 16GB")
    most = settings.take_count("n_workers", _DEFAULT_JOBS * processes)
    if name == "htcondor":
        settings.values["disk"] = settings.take_bytes("disk")
    walltime = settings.values.get("walltime")
    try:
        seconds = None if walltime in (None, "UNLIMITED") else system.seconds(str(walltime))
    except ValueError:
        settings.refuse("walltime", f"is {walltime!r}. Write it like 03:00:00")
    scheduler_options = {
        key: int(value) if str(value).isdecimal() else value
        for key, value in with_underscores(settings.values.pop("scheduler_options", {})).items()
    }
    if "interface" in settings.values and not {"host", "interface"} & scheduler_options.keys():
        scheduler_options["interface"] = settings.values["interface"]
    return ClusterFile(
        path=path,
        system=system,
        job_class=job_class,
        workers=workers or most,
        processes=processes,
        threads=cores // processes,
        memory=memory,
        walltime=seconds,
        scheduler_options=scheduler_options,
        key_directory=settings.take_folder("shared_temp_directory"),
        log_directory=settings.take_folder("log_directory"),
        job_options=settings.values,
    )


def _section(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        document = yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    sections = document.get("jobqueue", document) if isinstance(document, dict) else None
    if isinstance(sections, dict) and len(sections) == 1:
        [(name, section)] = sections.items()
        if str(name).lower() in SYSTEMS and isinstance(section, dict):
            return name.lower(), section
    raise UserError(
        f"{path} must describe one batch system ({', '.join(SYSTEMS)}), like this:\n"
        "jobqueue:\n  slurm:\n    cores: 8\n    memory: 16GB\n    walltime: 03:00:00"
    )
