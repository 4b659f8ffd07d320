"""The HTML page, and the same tables and plots as files."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd
import xarray as xr

from gsdist import __version__
from gsdist.atomic import replacing
from gsdist.errors import UserError
from gsdist.report import accuracy_sections, marker_sections, run_sections
from gsdist.report.answers import answers, answers_by_trait
from gsdist.report.blocks import Chart, Section, Table, count
from gsdist.report.findings import Findings
from gsdist.report.style import styled
from gsdist.report.trait_sections import trait_sections
from gsdist.spreadsheet import write_csv

PLOT_FORMATS = ("png", "svg", "pdf")
_FORMAT_VERSION = 1
_OURS = ".gsdist-export"  # marks a folder whose files may be replaced

_BEFORE_TRAITS = (
    accuracy_sections.models,
    accuracy_sections.accuracy,
    accuracy_sections.published,
    accuracy_sections.heritability,
    marker_sections.loci,
)
_AFTER_TRAITS = (
    marker_sections.inside_models,
    marker_sections.cleaning,
    run_sections.time,
    run_sections.repeat,
)


def write_report(
    results: xr.DataTree | str | Path,
    output: str | Path,
    *,
    qtl: pd.DataFrame | None = None,
    published: pd.DataFrame | None = None,
    heritability: pd.DataFrame | None = None,
    score: str = "r2",
    traits: Sequence[str] = (),
    lowest: Sequence[str] = (),
    export: str | Path | None = None,
    plot_format: str = "png",
) -> Path:
    """Write one HTML page about a result store, finished or not. It needs no other file.

    `qtl`, `published` and `heritability` are the user's tables of known QTL, of published scores
    and of broad-sense heritabilities. Models are compared by `score`. `traits` get a section each
    (by default the first 60), and in the `lowest` ones less is better. With `export`, every table
    and plot is also saved in that folder.
    """
    output = Path(output)
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise UserError(f"{output}: give the report a file name that ends in .html")
    if plot_format not in PLOT_FORMATS:
        raise UserError(f"unknown plot format {plot_format!r}: use {', '.join(PLOT_FORMATS)}")
    if export is not None:
        _check_folder(Path(export), output)
    found = Findings(
        _checked(results),
        score=score,
        traits=traits,
        lowest=lowest,
        qtl=qtl,
        published=published,
        heritability=heritability,
    )
    by_trait = answers_by_trait(found)
    several = len(by_trait.frame) > 1 and not by_trait.frame.empty
    top = Section("answers", "Answers", [by_trait] if several else [])
    unfinished = run_sections.unfinished(found)
    before, after = (
        [section for build in builders if (section := build(found))]
        for builders in (_BEFORE_TRAITS, _AFTER_TRAITS)
    )
    trait_pages = list(trait_sections(found))

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("gsdist.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        title=Path(found.results.attrs["study"]).stem,
        facts=_facts(found),
        unfinished=unfinished,
        answers=answers(found),
        top=top,
        before=before,
        traits=trait_pages,
        n_traits=len(found.traits),
        after=after,
        version=__version__,
    )
    with replacing(output) as partial:
        partial.write_text(page, encoding="utf-8")

    if export is not None:
        Path(export).mkdir(parents=True, exist_ok=True)
        (Path(export) / _OURS).touch()
        for section in filter(None, [unfinished, top, *before, *after]):
            _export(section, Path(export), plot_format)
        for section in trait_pages:
            # Numbered, since `a/b` and `a:b` become the same file name.
            name = re.sub(r"[^\w.-]+", "_", f"{section.id}-{section.title}")[:60].rstrip(".")
            _export(section, Path(export) / name, plot_format)
    return output


def _checked(results: xr.DataTree | str | Path) -> xr.DataTree:
    where = "these results"
    if not isinstance(results, xr.DataTree):
        where = str(results)
        if not (Path(results) / "zarr.json").is_file():
            raise UserError(f"{where} is not a result store: `gsdist run` makes one")
        results = xr.open_datatree(results, engine="zarr", consolidated=False)
    if "study_fingerprint" not in results.attrs:
        raise UserError(f"{where} is not a result store: `gsdist run` makes one")
    if results.attrs["format_version"] > _FORMAT_VERSION:
        raise UserError(f"{where}: written by a newer gsdist. Upgrade to read it")
    if not {"qc", "training", "traits"} <= set(results.children):
        raise UserError(f"{where}: the run has not got past cleaning. Try again once it has")
    return results


def _facts(found: Findings) -> list[str]:
    sizes = found.results["training"].sizes
    facts = [count(sizes[name], name) for name in ("sample", "marker")]
    facts.append(count(len(found.traits), "trait"))
    if models := found.results.attrs["experiment"]["models"]:
        facts.append(count(len(models), "model"))
    return facts


def _check_folder(folder: Path, page: Path) -> None:
    """Exports have everyday names such as markers.csv, which must not replace a user's files."""
    if not folder.exists() or (folder / _OURS).exists():
        return
    if not folder.is_dir() or any(file.resolve() != page.resolve() for file in folder.iterdir()):
        raise UserError(f"{folder} holds other files: export to a new or empty folder")


def _export(section: Section, folder: Path, plot_format: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for block in section.blocks:
        if isinstance(block, Chart):
            with styled():
                block.draw().savefig(folder / f"{block.name}.{plot_format}")
        elif isinstance(block, Table) and block.name:
            for suffix, frame in (("", block.frame), ("_sd", block.spread)):
                if frame is not None:
                    flat = frame.reset_index(drop=not block.labelled, allow_duplicates=True)
                    write_csv(flat, folder / f"{block.name}{suffix}.csv")
