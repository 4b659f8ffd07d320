"""Breeding values from the plots of field trials."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gsdist.data.options import DEFAULTS, ReadOptions
from gsdist.data.sheets import NotThisSheetError, Sheet, TableSource, read_sheet
from gsdist.data.tables import Table
from gsdist.errors import UserError
from gsdist.progress import progress
from gsdist.spreadsheet import check_output, write_csv
from gsdist.wording import counted, examples, quote

MAX_TRIALS = 5000  # the equations are dense in the trials
MAX_TREATMENTS = 50


@dataclass(frozen=True)
class BreedingValues:
    values: pd.DataFrame  # variety x trait, or x trait:treatment
    errors: pd.DataFrame  # their standard errors
    components: pd.DataFrame  # per trait: sizes, variances (NaN if dropped) and heritability
    account: list[str]


def estimate_breeding_values(
    plots: TableSource | Sequence[TableSource],
    output: str | Path | None = None,
    *,
    traits: str | Sequence[str],
    variety: str,
    trial: str | Sequence[str],
    treatment: str | None = None,
    exact_names: bool = False,
    force: bool = False,
    options: ReadOptions = DEFAULTS,
) -> BreedingValues:
    """Fit each trait in the files or data frames of `plots`: see docs/trials.md.

    A trial is one combination of the `trial` columns. Names that differ only in case or spacing
    are one name, unless `exact_names`. The values are written to `output`, and their errors beside.
    """
    sources = [plots] if isinstance(plots, str | Path | pd.DataFrame) else list(plots)
    paths = [Path(source).resolve() for source in sources if not isinstance(source, pd.DataFrame)]
    if output is not None:
        errors_file = Path(output).with_suffix(".se.csv")
        for path in (output, errors_file):  # only an earlier output has errors beside it
            check_output(path, "variety," if errors_file.exists() else None, paths, force)
    traits = [traits] if isinstance(traits, str) else list(dict.fromkeys(traits))
    trial = [trial] if isinstance(trial, str) else list(dict.fromkeys(trial))
    factors = [variety, *trial, *([treatment] if treatment else [])]
    if len({*factors, *traits}) < len(factors) + len(traits):
        raise UserError("A column can be only one of trait, variety, trial and treatment.")
    if len(set(paths)) < len(paths):
        raise UserError("A trial file is given twice, so its plots would count double.")
    account: list[str] = []
    rows = _read_plots(sources, traits, factors, options, account)
    for factor in () if exact_names else factors:
        rows[factor] = _one_spelling(rows[factor], account)
    design = pd.DataFrame(
        {
            "variety": rows[variety],
            "trial": rows.groupby(trial).ngroup(),
            "treatment": rows[treatment] if treatment else "",
        }
    )
    fits = []
    with progress("Fitting trials", len(traits)) as bar:
        for trait in traits:
            fits.append(_fit(trait, design.assign(y=rows[trait]).dropna(), account))
            bar.advance()
    values, errors, components = (pd.concat(part, axis=1) for part in zip(*fits, strict=True))
    values, errors = (frame.sort_index().rename_axis("variety") for frame in (values, errors))
    if output is not None:
        write_csv(values.reset_index(), output)
        account.append(f"Wrote the EBVs of {counted(len(values), 'variety')} to {output}.")
        if Path(output).is_file():  # not a pipe
            write_csv(errors.reset_index(), errors_file)
            account.append(f"Their standard errors are in {errors_file}.")
    return BreedingValues(values, errors, components.T.rename_axis("trait"), account)


def _read_plots(
    sources: list[TableSource],
    traits: list[str],
    factors: list[str],
    options: ReadOptions,
    account: list[str],
) -> pd.DataFrame:
    """All files' rows that have every factor. A file may lack some traits."""

    def read(sheet: Sheet) -> tuple[pd.DataFrame, Table]:
        table = Table.read(sheet, options)
        columns = {factor: table.labels(table.require(factor)) for factor in factors}
        found = {trait: name for trait in traits if (name := table.find(trait))}
        if not found:
            table.require(traits[0])
        rows = pd.DataFrame(columns | {t: table.measurements(name) for t, name in found.items()})
        if absent := [trait for trait in traits if trait not in found]:
            table.notes.append(f"{sheet.name} has no column {examples(absent)}.")
        unnamed = rows[factors].isna()
        lost = unnamed.any(axis=1) & rows[list(found)].notna().any(axis=1)
        if lost.any():
            first = int(lost.argmax())
            place = (
                f"{sheet.place(table.lines[first])} has no {quote(unnamed.iloc[first].idxmax())}"
            )
            if lost.mean() > 0.25:
                raise NotThisSheetError(
                    f"{place}, and {counted(lost.sum(), 'row')} are like it. Fill in every plot's "
                    "row, even where it repeats the one above."
                )
            table.notes.append(f"{place}: left out {counted(lost.sum(), 'such row')}.")
        return rows[~unnamed.any(axis=1)], table

    frames = []
    for source in sources:
        rows, table = read_sheet(source, options.sheet, read)
        frames.append(rows)
        account += table.notes
    plots = pd.concat(frames, ignore_index=True)
    for trait in traits:
        if trait not in plots:
            table.require(trait)
    return plots


def _one_spelling(names: pd.Series, account: list[str]) -> pd.Series:
    """Give names that differ only in case or spacing their commonest spelling."""
    spellings: dict[str, list[str]] = {}
    for name in names.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        # A space between digits stays: "1 11" is not "11 1".
        bare = re.sub(r"(?<!\d) | (?!\d)|(?<=\d)\.0$|\.$", "", " ".join(name.split())).casefold()
        spellings.setdefault(bare, []).append(name)
    by_letters: dict[str, list[str]] = {}
    for bare, group in spellings.items():
        by_letters.setdefault(re.sub(r"(?<!\d)[\W_]|[\W_](?!\d)", "", bare), []).append(group[0])
    if alike := [group for group in by_letters.values() if len(group) > 1]:
        account.append(
            f"{quote(names.name)}: kept apart {counted(len(alike), 'set')} of names that differ "
            f"only in punctuation, such as {examples(alike[0])}."
        )
    merged = [group for group in spellings.values() if len(group) > 1]
    if not merged:
        return names
    shown = "; ".join(" = ".join(map(quote, group)) for group in merged[:3])
    account.append(
        f"{quote(names.name)}: merged the spellings of {counted(len(merged), 'name')} that differ "
        f"only in case or spacing, such as {shown}. --exact-names keeps them apart."
    )
    return names.map({name: group[0] for group in spellings.values() for name in group})


def _fit(
    trait: str, plots: pd.DataFrame, account: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    from gsdist.data.reml import TERMS, fit_trials  # SciPy is slow to load

    variety, varieties = pd.factorize(plots["variety"], sort=True)
    trial, trials = pd.factorize(plots["trial"], sort=True)
    treatment, treatments = pd.factorize(plots["treatment"], sort=True)
    if len(varieties) < 2 or (plots.groupby("treatment")["y"].nunique() < 2).all():
        raise UserError(f"{quote(trait)} needs differing values for at least two varieties.")
    if len(trials) > MAX_TRIALS or len(treatments) > MAX_TREATMENTS:
        raise UserError(
            f"{quote(trait)} has {len(trials):,} trials and {len(treatments):,} treatments; the "
            f"limits are {MAX_TRIALS:,} and {MAX_TREATMENTS}. Check --trial and --treatment."
        )
    if len(varieties) == len(plots):
        raise UserError(
            f"{quote(trait)} has one plot for each variety, so varieties cannot be separated from "
            "the residual. Import the file as phenotypes, as it is."
        )
    y = plots["y"].to_numpy(float)
    order = np.lexsort((y, treatment, trial, variety))  # so that the order of rows changes no digit
    fit = fit_trials(y[order], variety[order], trial[order], treatment[order])

    def named(term: str) -> str:
        return term if treatments[0] else term.removesuffix(":treatment")

    if TERMS[0] in fit.dropped and TERMS[1] in fit.dropped:
        raise UserError(
            f"{quote(trait)}: no variety has two plots in one trial or under one treatment, so "
            "varieties cannot be separated from the residual. Leave out --treatment."
        )
    for term, other in fit.dropped.items():
        account.append(
            f"{quote(trait)}: dropped {named(term)}, which these data cannot separate from "
            f"{named(other)}."
        )
    if not np.nansum(fit.variances[:2]):
        account.append(f"{quote(trait)}: varieties differ no more than chance, so EBVs are equal.")
    if not fit.converged:
        account.append(f"{quote(trait)}: the variances did not converge and are approximate.")
    columns = [f"{trait}:{name}" if name else trait for name in treatments]
    components = {
        "plots": len(y),
        "varieties": len(varieties),
        "trials": len(trials),
        **dict(zip([*map(named, TERMS), "residual"], fit.variances, strict=True)),
        "heritability": fit.heritability,
    }
    values, errors = (pd.DataFrame(part, varieties, columns) for part in (fit.ebv, fit.error))
    return values, errors, pd.Series(components, name=trait)
