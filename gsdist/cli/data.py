"""The commands that make a study or its phenotypes: simulate, import and ebv."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gsdist.cli.options import (
    Centred,
    Decimal,
    ForceCsv,
    ForceStudy,
    HardCalls,
    MarkersIn,
    Missing,
    MissingCall,
    Ploidy,
    SheetName,
    StudyOutput,
    output_option,
    repeated,
)


def simulate(
    output: StudyOutput,
    samples: Annotated[int, Option(metavar="N", help="Genotyped individuals.")] = 500,
    markers: Annotated[int, Option(metavar="N", help="Spread over ten chromosomes.")] = 2000,
    traits: Annotated[int, Option(metavar="N", help="Each with loci of its own.")] = 3,
    population: Annotated[
        str, Option(metavar="cross|outbred", help="Two parents, or sixteen founders.")
    ] = "cross",
    seed: Annotated[int, Option(metavar="N", help="Another seed gives candidates.")] = 0,
    loci: Annotated[int, Option(metavar="N", help="Additive loci per trait.")] = 10,
    interactions: Annotated[
        int, Option(metavar="N", help="Interacting pairs of loci per trait.")
    ] = 1,
    heritability: Annotated[float, Option(metavar="SHARE", help="Of each trait.")] = 0.7,
    missing: Annotated[float, Option(metavar="SHARE", help="Of calls to leave out.")] = 0.0,
    fractional: Annotated[
        bool, Option("--fractional", help="Give dosages as imputation software does.")
    ] = False,
    force: ForceStudy = False,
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
        Path,
        Argument(
            metavar="GENOTYPES",
            help="VCF, BCF, PLINK bed or raw, HapMap, VCF Zarr, R/qtl or a table.",
        ),
    ],
    output: StudyOutput,
    phenotypes: Annotated[
        Path | None,
        Option(metavar="FILE", help="CSV, TSV, Excel, PLINK or TASSEL, with sample IDs."),
    ] = None,
    marker_map: Annotated[
        Path | None,
        Option("--map", metavar="FILE", help="A table of marker, chromosome and position."),
    ] = None,
    force: ForceStudy = False,
    id_column: Annotated[
        str | None, Option(metavar="COL", help="The phenotype column with the sample IDs.")
    ] = None,
    text: Annotated[
        list[str] | None, repeated("COL", "A phenotype column to keep as text.")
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
    trials: Annotated[
        list[Path], Argument(metavar="TRIALS", help="Files with a row for each plot.")
    ],
    output: Annotated[
        Path, output_option("EBV.csv", "The EBVs to write. Their errors go to EBV.se.csv.")
    ],
    trait: Annotated[list[str], repeated("COL", "A column to fit.")],
    variety: Annotated[str, Option(metavar="COL", help="The column of varieties.")],
    trial: Annotated[
        list[str],
        Option(metavar="COL", help="The column of trials; repeat it for, say, site and year."),
    ],
    treatment: Annotated[
        str | None, Option(metavar="COL", help="The column of treatments.")
    ] = None,
    exact_names: Annotated[
        bool, Option("--exact-names", help="Keep apart names that differ in case or spacing.")
    ] = False,
    missing: Missing = None,
    sheet: SheetName = None,
    decimal: Decimal = None,
    force: ForceCsv = False,
) -> None:
    """Estimate breeding values from field trials. `import` reads them as phenotypes."""
    from gsdist.data import ReadOptions, estimate_breeding_values

    result = estimate_breeding_values(
        trials,
        output,
        force=force,
        traits=trait,
        variety=variety,
        trial=trial,
        treatment=treatment,
        exact_names=exact_names,
        options=ReadOptions(missing=missing or (), sheet=sheet, decimal=decimal),
    )
    table = result.components.T.rename_axis(columns=None)
    table.index = [*table.index[:3], *(f"variance: {t}" for t in table.index[3:-1]), "heritability"]
    summary = table.to_string(float_format="{:.7g}".format, na_rep="dropped")
    print(summary, *result.account, sep="\n")
