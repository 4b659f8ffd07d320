"""Read a cluster file, which has dask-jobqueue's own keys, and have dask-jobqueue write jobs."""

import difflib
import importlib
import inspect
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from unittest import mock

import dask
import yaml
from dask.utils import parse_bytes

from gsdist.cluster.pool import Capacity
from gsdist.cluster.systems import SYSTEMS, System
from gsdist.cluster.tuning import ONE_THREAD
from gsdist.errors import UserError

_DEFAULT_JOBS = 4
_LEAST_MEMORY = 200 * 10**6
_LISTS = (
    "job_script_prologue",
    "job_extra_directives",
    "job_directives_skip",
    "worker_extra_args",
    "submit_command_extra",
    "cancel_command_extra",
)
_RENAMED = {
    "partition": "queue",
    "time": "walltime",
    "extra": "worker-extra-args",
    "env_extra": "job-script-prologue",
    "job_extra": "job-extra-directives",
    "header_skip": "job-directives-skip",
}
# Keys that gsdist decides, each with the one value that agrees with it.
_FIXED = {"security": True, "protocol": "tls://", "worker_command": "distributed.cli.dask_worker"}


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
    settings = _Settings(path, name, given, job_class)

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
        for key, value in _with_underscores(settings.values.pop("scheduler_options", {})).items()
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


def _with_underscores(section: dict[str, Any]) -> dict[str, Any]:
    return {str(k).replace("-", "_"): value for k, value in section.items() if value is not None}


class _Settings:
    """A file's keys, checked, over the defaults in the user's and the site's Dask settings."""

    def __init__(self, path: Path, system: str, given: dict[str, Any], job_class: Any) -> None:
        self._place = f"{path}: jobqueue.{system}"
        parameters = {
            name for owner in job_class.__mro__[:2] for name in inspect.signature(owner).parameters
        }
        known = parameters - {"scheduler", "config_name", "base_class_kwargs", *_RENAMED}
        known |= {"n_workers", "scheduler_options", "shared_temp_directory"}
        defaults = _with_underscores(dask.config.get(f"jobqueue.{system}"))
        given = _with_underscores(given)
        for key in given.keys() - known:
            close = _RENAMED.get(key) or "".join(difflib.get_close_matches(key, known, n=1))
            hint = f"Did you mean `{close}`?" if close else f"Keys: {', '.join(sorted(known))}"
            self.refuse(key, f"is not a key of dask-jobqueue. {hint}".replace("_", "-"))
        self.values = {key: value for key, value in defaults.items() if key in known} | given
        name = self.values.pop("name")
        self.values.setdefault("job_name", name if "name" in given else "gsdist")
        for key, fixed in _FIXED.items():
            if self.values.pop(key, fixed) not in (fixed, "tls"):
                self.refuse(key, "cannot be changed: gsdist starts its own workers, with TLS")
        for key, value in self.values.items():
            self.values[key] = self._checked(key, value, system)

    def _checked(self, key: str, value: Any, system: str) -> Any:
        if key == "scheduler_options" or (key, system) == ("job_extra_directives", "htcondor"):
            if not isinstance(value or {}, dict):
                self.refuse(key, "must be lines of `key: value`")
            return value or {}
        if key in _LISTS:
            items = value if isinstance(value, list) else [value]
            if not all(isinstance(item, str) for item in items):
                self.refuse(key, "must be a list of texts. Put quotes around a line with a colon")
            return items
        if isinstance(value, list | dict) or "\n" in str(value):
            self.refuse(key, "must be a single value")
        return self.count(key, value) if key in ("job_cpu", "ncpus", "mem") else value

    def refuse(self, key: str, problem: str) -> NoReturn:
        end = "" if problem.endswith("?") else "."
        raise UserError(f"{self._place}.{key.replace('_', '-')} {problem}{end}")

    def count(self, key: str, value: Any) -> int:
        if not str(value).isdecimal() or int(value) == 0:
            self.refuse(
                key, f"is {'missing' if value is None else repr(value)}. Give a number, like 8"
            )
        return int(value)

    def take_count(self, key: str, default: int | None = None) -> int:
        return self.count(key, self.values.pop(key, default))

    def take_bytes(self, key: str) -> int:
        if key not in self.values:
            self.refuse(key, "is missing. Give the amount for one job, like 16GB")
        value = self.values.pop(key)
        try:
            return parse_bytes(str(value))
        except ValueError:
            self.refuse(key, f"is {value!r}. Write it like 16GB")

    def take_folder(self, key: str) -> Path | None:
        if key not in self.values:
            return None
        folder = os.path.expandvars(self.values.pop(key))
        if "$" in folder:
            self.refuse(key, f"is {folder}, but that variable is not set")
        return Path(folder).expanduser().absolute()
