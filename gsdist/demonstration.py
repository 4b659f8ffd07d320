"""The whole route on a simulated cross, small enough to take seconds."""

from pathlib import Path

import pandas as pd
import xarray as xr

from gsdist.data import simulate
from gsdist.experiment.runner import run
from gsdist.reporting import write_report

STUDY, EXPERIMENT, RESULTS, REPORT = "cross.zarr", "demo.toml", "results.zarr", "report.html"

_SETTINGS = f"""\
# Edit this file, then:  gsdist run {EXPERIMENT} -o {RESULTS}
study = "{STUDY}"

[models.auto]

[models.gblup]

[models.sparse_rvm]
kind = "basis_rvm"

[models.gaussian_rvm]
kind = "kernel_rvm"
kernel = "gaussian"

[cv]
folds = 5
repeats = 2

[markers]
bootstraps = 100
"""


def demo(folder: str | Path = "gsdist-demo", *, workers: int = 2) -> xr.DataTree:
    """Simulate a cross, cross-validate and rank its markers on a local Dask cluster, and report.

    Everything stays in `folder`. A study, experiment file or results that are there are kept.
    """
    folder = Path(folder)
    if not (folder / STUDY).exists():
        simulate(folder / STUDY, samples=300, markers=1000, traits=3, loci=6)
    if not (folder / EXPERIMENT).exists():
        (folder / EXPERIMENT).write_text(_SETTINGS)
    results = run(folder / EXPERIMENT, folder / RESULTS, workers=workers)
    write_report(results, folder / REPORT, qtl=_planted_loci(folder / STUDY))
    return results


def _planted_loci(study: Path) -> pd.DataFrame:
    truth = xr.open_zarr(study, group="truth", consolidated=False, chunks=None)
    return truth["locus_marker"].to_series().rename("marker").reset_index("trait")
