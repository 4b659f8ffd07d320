"""The commands that make a study or its phenotypes: simulate, import and ebv."""

from pathlib import Path
from typing import Annotated

import typer

from gsdist.errors import UserError

StudyOutput = Annotated[Path, typer.Option("--output", "-o", help="The study to write (.zarr).")]
Force = Annotated[bool, typer.Option("--force", help="Replace the study if it exists.")]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        help="What stands for a missing value, beside NA and an empty cell; may be repeated. "
        "When given, -9 and -999 are measurements unless named."
    ),
]
SheetName = Annotated[
    str | None, typer.Option("--sheet", help="The worksheet to read. Default: the first that fits.")
]
Decimal = Annotated[
    str | None, typer.Option(metavar="point|comma", help="The decimal mark, where it is unclear.")
]
MissingCall = Annotated[
    list[str] | None,
    typer.Option(help="What stands for a missing call in a genotype table; may be repeated."),
]
MarkersIn = Annotated[
    str | None,
    typer.Option(metavar="rows|columns", help="Where a genotype table has its markers."),
]
Centred = Annotated[bool, typer.Option("--centred", help="The table's calls are coded -1/0/1.")]
Ploidy = Annotated[int | None, typer.Option(help="The highest dosage that a table could hold.")]
HardCalls = Annotated[bool, typer.Option("--hard-calls", help="Read GT even where a VCF has DS.")]


def simulate(
    output: StudyOutput,
    samples: int = 500,
    markers: int = 2000,
    traits: int = 3,
    population: Annotated[str, typer.Option(metavar="cross|outbred")] = "cross",
    seed: int = 0,
    loci: Annotated[int, typer.Option(help="Additive loci per trait.")] = 10,
    interactions: Annotated[int, typer.Option(help="Interacting pairs of loci per trait.")] = 1,
    heritability: float = 0.7,
    missing: Annotated[float, typer.Option(help="The share of calls to leave out.")] = 0.0,
    fractional: Annotated[
        bool, typer.Option("--fractional", help="Give dosages as imputation software does.")
    ] = False,
    force: Force = False,
) -> None:
    """Simulate a study with linkage and planted loci."""
    from gsdist import data

    data.simulate(
        output,
        samples=samples,
        markers=markers,
        traits=traits,
        population=population,
        seed=seed,
        loci=loci,
        interactions=interactions,
        heritability=heritability,
        missing=missing,
        fractional=fractional,
        force=force,
    )
    print(
        f"Wrote {output} ({population}): {samples:,} samples x {markers:,} markers, traits: "
        f"{traits:,}. Its group `truth` holds the planted loci."
    )


def import_(
    genotypes: Annotated[
        Path, typer.Argument(help="VCF, BCF, PLINK bed or raw, HapMap, VCF Zarr, R/qtl or a table.")
    ],
    output: StudyOutput,
    phenotypes: Annotated[
        Path | None, typer.Option(help="CSV, TSV, Excel, PLINK or TASSEL, with sample IDs.")
    ] = None,
    marker_map: Annotated[
        Path | None, typer.Option("--map", help="A table of marker, chromosome and position.")
    ] = None,
    force: Force = False,
    id_column: Annotated[
        str | None, typer.Option(help="The phenotype column with the sample IDs.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(help="A phenotype column to keep as text; may be repeated.")
    ] = None,
    missing: Missing = None,
    sheet: SheetName = None,
    decimal: Decimal = None,
    missing_call: MissingCall = None,
    markers_in: MarkersIn = None,
    centred: Centred = False,
    ploidy: Ploidy = None,
    hard_calls: HardCalls = False,
) -> None:
    """Make a study from genotype and phenotype files."""
    from gsdist.data import ReadOptions, import_study

    options = ReadOptions(
        missing=missing or (),
        text=text or (),
        id_column=id_column,
        sheet=sheet,
        decimal=decimal,
        missing_call=missing_call or (),
        markers_in=markers_in,
        centred=centred,
        ploidy=ploidy,
        hard_calls=hard_calls,
    )
    imported = import_study(
        genotypes,
        output,
        phenotypes=phenotypes,
        marker_map=marker_map,
        force=force,
        options=options,
    )
    print(*imported.account, f"Wrote {output}.", sep="\n")


def ebv(
    trials: Annotated[list[Path], typer.Argument(help="Files with a row for each plot.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The EBVs to write. Errors go to NAME.se.csv.")
    ],
    trait: Annotated[list[str], typer.Option(help="A column to fit; may be repeated.")],
    variety: Annotated[str, typer.Option(help="The column of varieties.")],
    trial: Annotated[
        list[str], typer.Option(help="The column of trials; repeat it for, say, site and year.")
    ],
    treatment: Annotated[str | None, typer.Option(help="The column of treatments.")] = None,
    exact_names: Annotated[
        bool, typer.Option("--exact-names", help="Keep apart names that differ in case or spacing.")
    ] = False,
    missing: Missing = None,
    sheet: SheetName = None,
    decimal: Decimal = None,
) -> None:
    """Estimate breeding values from field trials, as phenotypes for `import`."""
    from gsdist.data import ReadOptions, estimate_breeding_values
    from gsdist.spreadsheet import write_csv

    errors = output.with_suffix(".se.csv")
    if {output.resolve(), errors.resolve()} & {path.resolve() for path in trials}:
        raise UserError(f"Writing {output} would replace a trial file. Choose another name.")
    result = estimate_breeding_values(
        trials,
        traits=trait,
        variety=variety,
        trial=trial,
        treatment=treatment,
        exact_names=exact_names,
        options=ReadOptions(missing=missing or (), sheet=sheet, decimal=decimal),
    )
    write_csv(result.values.reset_index(), output)
    written = f"Wrote the EBVs of {len(result.values):,} varieties to {output}"
    if output.is_file():
        write_csv(result.errors.reset_index(), errors)
        written += f", and their standard errors to {errors}"
    table = result.components.T.rename_axis(columns=None)
    table.index = [*table.index[:3], *(f"variance: {t}" for t in table.index[3:-1]), "heritability"]
    summary = table.to_string(float_format="{:.7g}".format, na_rep="dropped")
    print(summary, *result.account, f"{written}.", sep="\n")
