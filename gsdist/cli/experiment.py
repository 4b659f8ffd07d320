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
from gsdist.cli.data import Centred, HardCalls, MarkersIn, MissingCall, Ploidy

Results = Annotated[Path, Argument(metavar="RESULTS.zarr", help="A result store of `gsdist run`.")]
Csv = Annotated[Path, Option("--output", "-o", metavar="FILE.csv", help="The file to write.")]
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
    output: Csv,
    qtl: Annotated[
        Path | None,
        Option(
            help="Compare loci with known QTL: trait, chromosome, peak, left, right; or marker."
        ),
    ] = None,
) -> None:
    """Write scores, predictions, markers or loci as a CSV table."""
    _log_to_stderr()
    frame = gsdist.export(results, table.value, output, qtl=qtl)
    if qtl:
        found, exact = frame["found"].sum(), frame["exact"].sum()
        print(f"The top loci find {found:,} of {len(frame):,} known QTL, {exact:,} at the peak.")
    print(f"Wrote {len(frame):,} rows to {output}.")


def predict(
    results: Results,
    candidates: Annotated[Path, Argument(help="Genotypes in any format of `import`, or a study.")],
    output: Csv,
    trait: Annotated[
        list[str] | None, Option(help="A trait to rank by; may be repeated. [default: all]")
    ] = None,
    lowest: Annotated[bool, Option("--lowest", help="Less is better.")] = False,
    std: Annotated[
        bool, Option("--std", help="Add standard deviations and reliabilities.")
    ] = False,
    missing_call: MissingCall = None,
    markers_in: MarkersIn = None,
    centred: Centred = False,
    ploidy: Ploidy = None,
    hard_calls: HardCalls = False,
) -> None:
    """Rank new candidates with the models in a result store."""
    from gsdist.data import ReadOptions
    from gsdist.experiment.outline import outline_ranking

    options = ReadOptions(
        missing_call=missing_call or (),
        markers_in=markers_in,
        centred=centred,
        ploidy=ploidy,
        hard_calls=hard_calls,
    )
    ranking = gsdist.predict(
        results, candidates, output, trait=trait, lowest=lowest, std=std, options=options
    )
    print(f"{outline_ranking(ranking)}\n\nRanking: {output}")


def demo(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder for the demo's files.")
    ] = Path("gsdist-demo"),
) -> None:
    """Simulate a cross, compare four models on it, find its loci and write a report."""
    from gsdist.demonstration import EXPERIMENT, REPORT, RESULTS
    from gsdist.experiment.outline import outline

    _log_to_stderr()
    print(f"{outline(gsdist.demo(output))}\n")
    print(f"Experiment: {output / EXPERIMENT}\nResults: {output / RESULTS}")
    print(f"Report: {output / REPORT}")
