"""The command that times an experiment over worker counts and data sizes."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

import gsdist
from gsdist.cli.options import ExperimentFile, OtherStudy, output_option
from gsdist.errors import UserError


class Mode(StrEnum):
    strong = "strong"
    weak = "weak"


def _numbers(option: str, text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and not word.startswith("0") for word in words):
        raise UserError(f"--{option} {text}: give whole numbers of 1 or more, like 1,2,4 or 1000.")
    return [int(word) for word in words]


def scaling(
    experiment: ExperimentFile,
    output: Annotated[Path, output_option("SCALING.zarr", "The cube. The plot goes beside it.")],
    workers: Annotated[
        str, Option(metavar="N,N,...", help="Worker counts. [default: 1,2,4,... up to all]")
    ] = "",
    samples: Annotated[
        str, Option(metavar="N,N,...", help="Numbers of samples to draw. [default: all]")
    ] = "",
    markers: Annotated[
        str, Option(metavar="N,N,...", help="Numbers of markers to draw. [default: all]")
    ] = "",
    mode: Annotated[
        Mode | None, Option(help="Fixed work, or work that grows with the workers. [default: both]")
    ] = None,
    trials: Annotated[int, Option(metavar="N", help="Timings of each combination.")] = 1,
    study: OtherStudy = None,
    cluster: Annotated[str | None, Option(metavar="FILE", help="A cluster file.")] = None,
    force: Annotated[bool, Option("--force", help="Replace an earlier cube.")] = False,
) -> None:
    """Time an experiment over worker counts and data sizes."""
    cube = gsdist.scaling(
        experiment,
        output,
        workers=_numbers("workers", workers),
        samples=_numbers("samples", samples),
        markers=_numbers("markers", markers),
        modes=[mode.value] if mode else [],
        trials=trials,
        study=study,
        cluster=cluster,
        force=force,
    )
    plot = output.with_name(f"{output.name.removesuffix('.zarr')}.png")
    gsdist.plot_scaling(cube).savefig(plot)
    table = cube[["fits", "seconds", "speedup", "efficiency"]].mean("trial").to_dataframe()
    print(table.astype({"fits": int}).round(2).reset_index().to_string(index=False))
    print(f"\nCube: {output}\nPlot: {plot}")
