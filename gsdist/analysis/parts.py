"""The groups of a result store, and how much of each is done."""

from collections.abc import Collection

import pandas as pd
import xarray as xr

from gsdist.errors import UserError
from gsdist.variables import CONSENSUS, PARTS

_NEEDS = {
    "cv": "add [cv] to the experiment",
    "markers": "add [markers] to the experiment",
    "loci": "add [markers] to the experiment, and let the run end",
    "final": "add a model to the experiment",
    "details": "add a model to the experiment, and let the run end",
}


def part(results: xr.DataTree, group: str) -> xr.Dataset:
    """One group of the results, or an error that says how to get it."""
    if group not in results.children:
        cure = _NEEDS.get(group, "run the experiment again")
        raise UserError(f"these results have no {group!r} group: {cure}")
    return results.children[group].to_dataset()


def loaded(results: xr.DataTree, most_bytes: float, but: Collection[str]) -> xr.DataTree:
    """A copy with the smaller arrays in memory, where they are quick and no run can move them."""
    results = results.copy()
    for group in results.children.values():
        arrays = [array for name, array in group.variables.items() if name not in but]
        # Scores before predictions: while a run goes on, a score must not be the newer one.
        for array in sorted(arrays, key=lambda array: array.size):
            if array.nbytes < most_bytes:
                array.load()
    return results


def consensus_label(results: xr.DataTree) -> str | None:
    """The label along `model` that is the other models' aggregated ranking, if there is one."""
    return CONSENSUS if results.attrs["experiment"].get("consensus") else None


def fit_table(results: xr.DataTree) -> pd.DataFrame:
    """A row per fit: its stage, trait, model, seconds, worker and outcome."""
    columns = ["done", "error", "seconds", "worker", "size", "converged"]
    tables = []
    for group, stage in PARTS.items():
        if group in results.children:
            cube = part(results, group)
            fits = cube[[name for name in columns if name in cube]].reset_coords(drop=True)
            table = fits.to_dataframe().reset_index().assign(stage=stage)
            tables.append(table if "model" in table else table.assign(model=f"({stage})"))
    table = pd.concat(tables, ignore_index=True)
    table = table.reindex(columns=["stage", "trait", "model", *columns])
    table = table[table["model"] != consensus_label(results)]
    return table.astype({"error": object, "worker": object, "converged": float})


def time_by_model(fits: pd.DataFrame) -> pd.DataFrame:
    """The cost of each model, dearest first, from a `fit_table`."""
    done = fits[fits["done"]]
    table = (
        done.assign(unconverged=1 - done["converged"])
        .groupby("model")
        .agg(
            fits=("seconds", "size"),
            seconds=("seconds", "sum"),
            median_seconds=("seconds", "median"),
            median_size=("size", "median"),
            unconverged=("unconverged", lambda flags: flags.sum(min_count=1)),
        )
    )
    return table.sort_values("seconds", ascending=False)


def time_by_worker(fits: pd.DataFrame) -> pd.DataFrame:
    """Each worker's number of fits and its time in them, busiest first, from a `fit_table`."""
    table = fits[fits["done"]].groupby("worker")["seconds"].agg(fits="size", seconds="sum")
    return table.sort_values("seconds", ascending=False)


def failures(fits: pd.DataFrame) -> pd.DataFrame:
    """Each distinct error with its model, the first trait it struck and its number of fits."""
    failed = fits[~fits["done"] & (fits["error"] != "")]
    table = failed.groupby(["model", "error"])["trait"].agg(trait="first", fits="size")
    return table.sort_values("fits", ascending=False).reset_index()
