"""The commands that run an experiment and use its results."""

import json
import logging
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gsdist

Results = Annotated[Path, Argument(metavar="RESULTS.zarr", help="A result store of `gsdist run`.")]
Workers = Annotated[
    int | None,
    Option(min=0, help="Worker processes; 0 runs in this one. [default: one per core]"),
]


class Table(StrEnum):
    scores = "scores"
    predictions = "predictions"
    markers = "markers"
    loci = "loci"


def _log_to_stderr() -> None:
    log = logging.getLogger("gsdist")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.INFO)


def run(
    experiment: Annotated[Path, Argument(metavar="EXPERIMENT.toml", help="The experiment file.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="RESULTS.zarr", help="The store to make or resume.")
    ],
    study: Annotated[
        Path | None, Option(metavar="STUDY.zarr", help="Replaces the experiment's study.")
    ] = None,
    workers: Workers = None,
    cluster: Annotated[
        str | None,
        Option(metavar="FILE|ADDRESS", help="A cluster file, or a Dask scheduler's address."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show the job script, fits, time and memory.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Discard finished fits that no longer match the experiment.")
    ] = False,
) -> None:
    """Run an experiment. Run it again to resume or extend it."""
    from gsdist.experiment.outline import outline

    _log_to_stderr()
    if dry_run:
        estimate = gsdist.dry_run(
            experiment, output, study=study, workers=workers, cluster=cluster, force=force
        )
        print(estimate)
        if estimate.refusal:
            raise gsdist.UserError(estimate.refusal)
        return
    try:
        results = gsdist.run(
            experiment, output, study=study, workers=workers, cluster=cluster, force=force
        )
    except (KeyboardInterrupt, SystemExit):
        print("Stopped. The finished fits are saved: run again to resume.", file=sys.stderr)
        raise
    print(f"{outline(results)}\n\nResults: {output}".lstrip())


def status(
    results: Results,
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show how many fits are done or have failed, also during a run."""
    state = gsdist.status(results)
    print(json.dumps(asdict(state), indent=2) if as_json else state)


def export(
    results: Results,
    table: Annotated[Table, Argument(help="The table to write.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.csv", help="The file to write.")
    ],
) -> None:
    """Write scores, predictions, markers or loci as a CSV table."""
    _log_to_stderr()
    frame = gsdist.export(results, table.value, output)
    print(f"{len(frame):,} rows of {table.value}: {output}")
