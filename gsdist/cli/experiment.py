"""The commands that run an experiment and use its results."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gsdist
from gsdist.cli.options import (
    Centred,
    CsvOutput,
    ExperimentFile,
    ForceCsv,
    HardCalls,
    LowestIn,
    LowestInAll,
    MarkersIn,
    MissingCall,
    OtherStudy,
    Ploidy,
    Qtl,
    Results,
    output_option,
    repeated,
)


class Table(StrEnum):
    scores = "scores"
    predictions = "predictions"
    markers = "markers"
    loci = "loci"


def run(
    experiment: ExperimentFile,
    output: Annotated[Path, output_option("RESULTS.zarr", "The store to make or resume.")],
    study: OtherStudy = None,
    workers: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Worker processes; 0 runs in this one. [default: one per core, or the cluster "
            "file's n-workers]",
        ),
    ] = None,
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
    output: CsvOutput,
    qtl: Qtl = None,
    force: ForceCsv = False,
) -> None:
    """Write scores, predictions, markers or loci as a CSV table.

    With --qtl, loci has a row for each known QTL, with the locus that finds it.
    """
    frame = gsdist.export(results, table.value, output, qtl=qtl, force=force)
    if qtl:
        found, exact = frame["found"].sum(), frame["exact"].sum()
        print(f"The top loci find {found:,} of {len(frame):,} known QTL, {exact:,} at the peak.")
    print(f"Wrote {len(frame):,} rows to {output}.")


def predict(
    results: Results,
    candidates: Annotated[
        Path,
        Argument(metavar="CANDIDATES", help="Genotypes in any format of `import`, or a study."),
    ],
    output: CsvOutput,
    trait: Annotated[list[str] | None, repeated("NAME", "Rank for this trait only.")] = None,
    lowest: LowestInAll = False,
    lowest_in: LowestIn = None,
    model: Annotated[
        str | None,
        Option(metavar="LABEL", help="Rank by this model. [default: by all models together]"),
    ] = None,
    std: Annotated[
        bool, Option("--std", help="Add standard deviations and reliabilities.")
    ] = False,
    force: ForceCsv = False,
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
        results,
        candidates,
        output,
        traits=trait,
        lowest=lowest or lowest_in or (),
        model=model,
        std=std,
        force=force,
        options=options,
    )
    print(f"{outline_ranking(ranking)}\n\nRanking: {output}")


DemoFolder = Annotated[Path, output_option("DIR", "The folder for the demo's files.")]


def demo(output: DemoFolder = Path("gsdist-demo")) -> None:
    """Try it all on a simulated cross. Compares four models, finds loci, and reports."""
    from gsdist.demonstration import EXPERIMENT, REPORT, RESULTS
    from gsdist.experiment.outline import outline

    print(f"{outline(gsdist.demo(output))}\n")
    print(f"Experiment: {output / EXPERIMENT}\nResults: {output / RESULTS}")
    print(f"Report: {output / REPORT}")
