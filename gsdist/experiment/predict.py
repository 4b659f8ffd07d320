"""Rank new candidates with the models in a result store."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gsdist.analysis import consensus
from gsdist.data import ReadOptions, read_candidates
from gsdist.errors import UserError
from gsdist.experiment.consensus import on_scale
from gsdist.experiment.fits import Recipe
from gsdist.experiment.inputs import Genotypes
from gsdist.experiment.packing import unpack_details, unpack_state
from gsdist.experiment.seeds import seed_for
from gsdist.experiment.spec import suggest
from gsdist.experiment.store import check_results, require_group
from gsdist.experiment.training import marker_table
from gsdist.experiment.variables import CONSENSUS
from gsdist.models import Panel
from gsdist.progress import progress
from gsdist.spreadsheet import write_csv


def predict(
    results: str | Path,
    candidates: str | Path,
    output: str | Path | None = None,
    *,
    trait: str | Sequence[str] | None = None,
    lowest: bool = False,
    std: bool = False,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """Rank the genotypes in the file or study `candidates`, best first; written to `output`.

    The table has `trait`, `sample`, `rank` and a column per model. `rank` aggregates the models'
    rankings. With `lowest`, less is better. `std` adds standard deviations and reliabilities.
    `attrs["notes"]` tells how the markers were matched.
    """
    if output is not None and Path(output).resolve() == Path(candidates).resolve():
        raise UserError(f"Writing {output} would replace the candidates. Choose another name.")
    experiment = check_results(results)["experiment"]
    final = _final_fits(results, trait)
    # The group's own record: a run that was stopped early may not have reached it with an edit.
    recipes = dict(final.attrs["settings"]["model"])
    vote = recipes.pop(CONSENSUS) if "of" in recipes.get(CONSENSUS, ()) else None
    training = require_group(results, "training")
    dosage = training["dosage"].values
    genotypes = Genotypes(dosage, training["in_panel"].values)
    traits = final["trait"].values.tolist()
    with read_candidates(
        candidates,
        markers=marker_table(training),
        training=dosage,
        account=require_group(results, "qc"),
        options=options or ReadOptions(),
    ) as reader:
        with progress("Loading models", len(traits)) as bar:
            models = {}
            for name in traits:
                models[name] = _models(
                    recipes, experiment["seed"], final.sel(trait=name), training, genotypes
                )
                bar.advance()
        samples: list[str] = []
        parts: dict[str, list[dict[str, np.ndarray]]] = {name: [] for name in traits}
        with progress("Predicting", len(reader.samples)) as bar:
            for ids, block in reader.blocks():
                rows = Panel(block).take()
                for name in traits:
                    parts[name].append(_columns(models[name], rows, std))
                samples.extend(ids)
                bar.advance(len(ids))
        notes = list(reader.notes)
    if experiment["covariates"]:
        notes.append("Values are the genetic part, at the training mean of the covariates.")

    tables = []
    for name in traits:
        blocks = parts.pop(name)
        table = pd.DataFrame({key: np.concatenate([b[key] for b in blocks]) for key in blocks[0]})
        table.insert(0, "sample", samples)
        table.insert(0, "trait", name)
        tables.append(_ranked(table, list(recipes), vote, final["fitted"].sel(trait=name), lowest))
    ranking = pd.concat(tables, ignore_index=True)
    if output is not None:
        write_csv(ranking, output)
    ranking.attrs["notes"] = notes
    return ranking


def _final_fits(results: str | Path, trait: str | Sequence[str] | None) -> xr.Dataset:
    final = require_group(results, "final", "models")[["fitted", "observed", "done"]]
    known = final["trait"].values.tolist()
    wanted = list(dict.fromkeys([trait] if isinstance(trait, str) else trait or known))
    for name in wanted:
        if name not in known:
            raise UserError(f"{results} has no trait {name!r}. {suggest(name, known)}")
    final = final.sel(trait=wanted).load()
    if len(lacking := np.argwhere(~final["done"].values)):
        t, m = lacking[0]
        raise UserError(
            f"{results} has no final fit of model {final['model'].values[m]!r} for trait "
            f"{wanted[t]!r}. Let `gsdist run` finish, or name a finished trait with --trait."
        )
    return final


def _models(
    recipes: dict[str, Any],
    seed: int,
    final: xr.Dataset,
    training: xr.Dataset,
    genotypes: Genotypes,
) -> dict[str, Any]:
    """One trait's models. Those that cannot be stored as arrays are fitted again, as they were."""
    models = {}
    for (label, table), packed in zip(recipes.items(), final["fitted"].values, strict=False):
        params = {key: value for key, value in table.items() if key != "kind"}
        own_seed = seed_for(seed, "final", final["trait"].item(), label)
        models[label] = model = Recipe(table["kind"], params).build(own_seed)
        if state := unpack_state(packed):
            model.restore(state, genotypes.panel)
        else:
            y, covariates = final["observed"].values, training["covariate"].values
            rows = np.flatnonzero(~np.isnan(y) & ~np.isnan(covariates).any(axis=1))
            model.fit(genotypes.take(rows), y[rows], covariates[rows] if covariates.size else None)
    return models


def _columns(models: dict[str, Any], rows: Any, std: bool) -> dict[str, np.ndarray]:
    values, spreads = {}, {}
    for label, model in models.items():
        if std and model.probabilistic:
            values[label], spreads[f"{label}:std"] = model.predict(rows, return_std=True)
        else:
            values[label] = model.predict(rows)
        if std and hasattr(model, "reliability"):
            spreads[f"{label}:reliability"] = model.reliability(rows)
    return values | spreads


def _ranked(
    table: pd.DataFrame,
    models: list[str],
    vote: dict[str, Any] | None,
    fitted: xr.DataArray,
    lowest: bool,
) -> pd.DataFrame:
    table = table.sort_values("sample")  # so that ties do not follow the file's order
    values = table[models].to_numpy().T
    method, weights = "mean", None
    if vote:
        method = vote["method"]
        details = unpack_details(fitted.values[-1])
        by_member = dict(zip(details["member"][1], details["weight"][1], strict=True))
        weights = np.array([by_member[label] for label in models])
    ranks = consensus(-values if lowest else values, method, weights)
    if weights is not None:
        from_highest = len(ranks) + 1 - ranks if lowest else ranks
        table.insert(2 + len(values), CONSENSUS, on_scale(values, weights, from_highest))
    table.insert(2, "rank", ranks)
    return table.sort_values("rank")
