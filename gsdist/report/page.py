"""The HTML page, and the same tables and plots as files."""

import re
from pathlib import Path

import jinja2

from gsdist import __version__
from gsdist.atomic import replacing
from gsdist.errors import UserError
from gsdist.report import accuracy_sections, marker_sections, run_sections
from gsdist.report.answers import answers, answers_by_trait
from gsdist.report.blocks import Chart, Section, Table
from gsdist.report.findings import Findings
from gsdist.report.style import styled
from gsdist.report.trait_sections import trait_sections
from gsdist.spreadsheet import write_csv
from gsdist.wording import counted

PLOT_FORMATS = ("png", "svg", "pdf")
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


def write_page(found: Findings, output: Path, export: Path | None, plot_format: str) -> None:
    """With `export`, every table and plot is also saved in that folder."""
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise UserError(f"{output}: give the report a file name that ends in .html")
    if plot_format not in PLOT_FORMATS:
        raise UserError(f"unknown plot format {plot_format!r}: use {', '.join(PLOT_FORMATS)}")
    if export is not None:
        _check_folder(export, output)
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
        export.mkdir(parents=True, exist_ok=True)
        (export / _OURS).touch()
        for section in filter(None, [unfinished, top, *before, *after]):
            _export(section, export, plot_format)
        for section in trait_pages:
            # Numbered, since `a/b` and `a:b` become the same file name.
            name = re.sub(r"[^\w.-]+", "_", f"{section.id}-{section.title}")[:60].rstrip(".")
            _export(section, export / name, plot_format)


def _facts(found: Findings) -> list[str]:
    sizes = found.results["training"].sizes
    facts = [counted(sizes[name], name) for name in ("sample", "marker")]
    facts.append(counted(len(found.traits), "trait"))
    if models := found.results.attrs["experiment"]["models"]:
        facts.append(counted(len(models), "model"))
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
