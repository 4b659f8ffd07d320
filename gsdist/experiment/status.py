"""How far a run has come, read from its store without disturbing it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from gsdist.experiment.store import Results, check_results, is_running, location, open_group
from gsdist.variables import PARTS, VARIABLES

_FAILURES_SHOWN = 10
_FAILURES_LISTED = 1000


@dataclass(frozen=True)
class Status:
    """`state` is complete, running, failed or unfinished. `parts` counts each group's fits.

    `failures` has the labels and the error of the first thousand failed fits in each group.
    """

    path: str
    state: str
    parts: dict[str, dict[str, int]]
    failures: list[dict[str, Any]]

    def count(self, what: str) -> int:
        """The number of fits that are "done" or "failed", or the "total"."""
        return sum(part[what] for part in self.parts.values())

    def describe_failures(self) -> list[str]:
        lines = []
        for failure in self.failures[:_FAILURES_SHOWN]:
            labels = [f"{k} {v!r}" for k, v in failure.items() if k not in ("part", "error")]
            lines.append(f"  {PARTS[failure['part']]}, {', '.join(labels)}: {failure['error']}")
        if (more := self.count("failed") - len(lines)) > 0:
            lines.append(f"  and {more:,} more, in each group's `error` variable")
        return lines

    def __str__(self) -> str:
        done, total = self.count("done"), self.count("total")
        lines = [f"{self.path}: {self.state}, {done:,} of {total:,} fits done"]
        for group, part in self.parts.items():
            failed = f", {part['failed']:,} failed" if part["failed"] else ""
            lines.append(f"  {PARTS[group]:<17}{part['done']:>10,} of {part['total']:,}{failed}")
        if self.failures:
            lines += ["Failed fits:", *self.describe_failures()]
        if self.state in ("failed", "unfinished"):
            lines.append("Give the same `gsdist run` again to do the rest.")
        return "\n".join(lines)


def _failures(group: str, cube: xr.Dataset, errors: np.ndarray) -> list[dict[str, Any]]:
    labels = {str(dim): cube[dim].values.tolist() for dim in cube["error"].dims}
    return [
        {
            "part": group,
            **{dim: labels[dim][i] for dim, i in zip(labels, at, strict=True)},
            "error": str(errors[tuple(at)]),
        }
        for at in np.argwhere(errors != "")[:_FAILURES_LISTED]
    ]


def status(results: Results) -> Status:
    """Count a result store's finished and failed fits. It works during a run."""
    path = location(results)
    running = is_running(path)
    if running and not path.exists():
        return Status(str(path), "running", {}, [])
    complete = check_results(path)["complete"]
    parts, failures = {}, []
    for group in VARIABLES:
        if (cube := open_group(path, group)) is not None:
            done, errors = cube["done"].values, cube["error"].values
            failed = int((errors != "").sum())
            parts[group] = {"done": int(done.sum()), "failed": failed, "total": done.size}
            failures += _failures(group, cube, errors)
    stopped = "failed" if failures else "unfinished"
    state = "complete" if complete else "running" if running else stopped
    return Status(str(path), state, parts, failures)
