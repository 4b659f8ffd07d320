"""The sections on the run itself: what is unfinished, what it cost, and how to repeat it."""

from pathlib import PurePath
from typing import Any

import pandas as pd
import tomli_w

from gsdist import analysis
from gsdist.report.blocks import Chart, Code, Section, Table, significant
from gsdist.report.findings import Findings
from gsdist.report.model_plots import plot_time
from gsdist.wording import counted


def unfinished(found: Findings) -> Section | None:
    if found.results.attrs["complete"]:
        return None
    fits, failures = found.fits, analysis.failures(found.fits)
    stages = fits.groupby("stage", sort=False)["done"].agg(done="sum", planned="size")
    blocks = [Table("progress", "Fits by stage", stages, folded=True)]
    lead = f"{fits['done'].sum():,} of {counted(len(fits), 'fit')} are done"
    if len(failures):
        lead += f", and {failures['fits'].sum():,} failed"
        blocks.append(Table("failures", "Why fits failed", failures, shown=10))
    lead += (
        ". This page shows only what is finished, so its answers may change. "
        "Give the same gsdist run command again to do the rest."
    )
    return Section("unfinished", "This run is unfinished", list(blocks), lead)


def time(found: Findings) -> Section | None:
    if not found.fits["done"].any():
        return None
    workers = analysis.time_by_worker(found.fits)
    lead = (
        f"{counted(workers['fits'].sum(), 'fit')} took {significant(workers['seconds'].sum())} "
        f"seconds in all, on {counted(len(workers), 'worker')}."
    )
    by_model = analysis.time_by_model(found.fits).dropna(how="all", axis=1)
    return Section(
        "time",
        "Time",
        [
            Chart("time", "Where the time went", lambda: plot_time(found.fits)),
            Table("time_by_model", "By model", by_model),
            Table("time_by_worker", "By worker", workers, folded=True),
        ],
        lead,
    )


def repeat(found: Findings) -> Section:
    attributes = found.results.attrs
    facts = {"study": attributes["study"], "study fingerprint": attributes["study_fingerprint"]}
    facts |= attributes["versions"]
    for number, run in enumerate(attributes.get("runs", []), 1):
        facts[f"run {number}"] = (
            f"started {run['started']}: {counted(run['fits'], 'fit')} in "
            f"{significant(run['seconds'])} s, {run['slots']} at a time"
        )
    table = pd.DataFrame({"value": facts}).rename_axis("item")
    settings = {"study": PurePath(attributes["study"]).name} | {
        key: value for key, value in attributes["experiment"].items() if key != "study"
    }
    return Section(
        "repeat",
        "To repeat it",
        [
            Code("experiment.toml, with its defaults filled in", _toml(settings)),
            Code("The command, beside the study", "gsdist run experiment.toml -o results.zarr"),
            Table("provenance", "Study and software", table),
        ],
        "The same study, settings and versions give the same results, on any number of workers.",
    )


def _toml(settings: dict[str, Any]) -> str:
    def given(table: dict[str, Any]) -> dict[str, Any]:  # TOML has no word for None
        values = {key: value for key, value in table.items() if value is not None}
        return {key: given(v) if isinstance(v, dict) else v for key, v in values.items()}

    return tomli_w.dumps(given(settings))
