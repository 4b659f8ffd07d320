"""Check the keys and values of a cluster file."""

import difflib
import inspect
import os
from pathlib import Path
from typing import Any, NoReturn

import dask
from dask.utils import parse_bytes

from gsdist.errors import UserError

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


def with_underscores(section: dict[str, Any]) -> dict[str, Any]:
    return {str(k).replace("-", "_"): value for k, value in section.items() if value is not None}


class Settings:
    """A file's keys, checked, over the defaults in the user's and the site's Dask settings."""

    def __init__(self, path: Path, system: str, given: dict[str, Any], job_class: Any) -> None:
        self._place = f"{path}: jobqueue.{system}"
        parameters = {
            name for owner in job_class.__mro__[:2] for name in inspect.signature(owner).parameters
        }
        known = parameters - {"scheduler", "config_name", "base_class_kwargs", *_RENAMED}
        known |= {"n_workers", "scheduler_options", "shared_temp_directory"}
        defaults = with_underscores(dask.config.get(f"jobqueue.{system}"))
        given = with_underscores(given)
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
