"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def repeated(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=f"{text} May be repeated.")


def output_option(metavar: str, text: str) -> Any:
    return Option("--output", "-o", metavar=metavar, help=text)


ExperimentFile = Annotated[Path, Argument(metavar="EXPERIMENT.toml", help="The experiment file.")]
Results = Annotated[Path, Argument(metavar="RESULTS.zarr", help="A result store of `gsdist run`.")]
OtherStudy = Annotated[
    Path | None, Option(metavar="STUDY.zarr", help="Replaces the experiment's study.")
]
StudyOutput = Annotated[Path, output_option("STUDY.zarr", "The study to write.")]
ForceStudy = Annotated[bool, Option("--force", help="Replace the study if it exists.")]
CsvOutput = Annotated[Path, output_option("FILE.csv", "The file to write.")]
ForceCsv = Annotated[bool, Option("--force", help="Replace a file that gsdist did not write.")]
Qtl = Annotated[
    Path | None,
    Option(metavar="FILE", help="Known QTL: trait, chromosome, peak, left, right; or marker."),
]
LowestInAll = Annotated[bool, Option("--lowest", help="Less is better, in every trait.")]
LowestIn = Annotated[list[str] | None, repeated("TRAIT", "Less is better in this trait.")]

Missing = Annotated[
    list[str] | None,
    repeated(
        "CODE",
        "What stands for a missing value, beside NA and an empty cell. When given, -9 and -999 are "
        "measurements unless named.",
    ),
]
SheetName = Annotated[
    str | None, Option(metavar="NAME", help="The worksheet to read. [default: the first that fits]")
]
Decimal = Annotated[
    str | None, Option(metavar="point|comma", help="The decimal mark, where it is unclear.")
]
MissingCall = Annotated[
    list[str] | None, repeated("CODE", "What stands for a missing call in a genotype table.")
]
MarkersIn = Annotated[
    str | None, Option(metavar="rows|columns", help="Where a genotype table has its markers.")
]
Centred = Annotated[bool, Option("--centred", help="The table's calls are coded -1/0/1.")]
Ploidy = Annotated[
    int | None, Option(metavar="N", help="The highest dosage that a table could hold.")
]
HardCalls = Annotated[bool, Option("--hard-calls", help="Read GT even where a VCF has DS.")]
