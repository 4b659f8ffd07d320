"""Rank new candidates with the models in a result store."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gsdist.analysis import consensus
from gsdist.data import ReadOptions, TableSource, read_candidates
from gsdist.data.calls import markers_of
from gsdist.errors import UserError
from gsdist.experiment.consensus import on_scale
from gsdist.experiment.fits import Recipe
from gsdist.experiment.inputs import Genotypes
from gsdist.experiment.packing import unpack_details, unpack_state
from gsdist.experiment.seeds import seed_for
from gsdist.experiment.store import Results, check_results, location, require_group
from gsdist.models import Panel
from gsdist.names import Lowest, chosen_traits
from gsdist.progress import progress
from gsdist.spreadsheet import TRAIT_TABLE, check_output, write_csv
from gsdist.variables import CONSENSUS
from gsdist.wording import listed, suggest


def predict(
    results: Results,
    candidates: TableSource,
    output: str | Path | None = None,
    *,
    traits: str | Sequence[str] | None = None,
    lowest: Lowest = False,
    model: str | None = None,
    std: bool = False,
    force: bool = False,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """Rank the genotypes in the file, frame or study `candidates`, best first; write to `output`.

    The table has `trait`, `sample`, `rank` and a column per model. `rank` aggregates the models'
    rankings, unless one `model` is named. Less is better in the traits that `lowest` names, or in
    all if it is True. `std` adds standard deviations and reliabilities. `attrs["notes"]` tells how
    the markers were matched and the ranks made, and `attrs["lowest"]` lists the reversed traits.
    """
    if output is not None:
        check_output(output, TRAIT_TABLE, [candidates], force)
    path = location(results)
    experiment = check_results(path)["experiment"]
    final = require_group(path, "final", "models")[["fitted", "observed", "done"]]
    known = final["trait"].values.tolist()
    traits, lowest = chosen_traits(traits, known) or known, chosen_traits(lowest, known)
    recipes, vote = _voters(final, model)
    final = _finished(path, final.sel(trait=traits, model=[*recipes, *[CONSENSUS] * bool(vote)]))
    training = require_group(path, "training")
    dosage = training["dosage"].values
    genotypes = Genotypes(dosage, training["in_panel"].values)
    with read_candidates(
        candidates,
        markers=markers_of(training),
        training=dosage,
        account=require_group(path, "qc"),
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
    if len(recipes) > 1:
        order = "the consensus" if vote else "the mean rank"
        notes.append(f"Ranked by {order} of {listed(recipes)}. --model ranks by one of them.")

    tables = []
    for name in traits:
        blocks = parts.pop(name)
        table = pd.DataFrame({key: np.concatenate([b[key] for b in blocks]) for key in blocks[0]})
        table.insert(0, "sample", samples)
        table.insert(0, "trait", name)
        fitted = final["fitted"].sel(trait=name)
        tables.append(_ranked(table, list(recipes), vote, fitted, name in lowest))
    ranking = pd.concat(tables, ignore_index=True)
    if output is not None:
        write_csv(ranking, output)
    ranking.attrs.update(notes=notes, lowest=lowest)
    return ranking


def _voters(final: xr.Dataset, model: str | None) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The settings of the models to rank by, and of their consensus if they have one."""
    # The group's own record: a run that was stopped early may not have reached it with an edit.
    recipes = dict(final.attrs["settings"]["model"])
    if model is not None and model not in recipes:
        raise UserError(f"The results have no model {model!r}. {suggest(model, recipes)}")
    vote = recipes.pop(CONSENSUS) if "of" in recipes.get(CONSENSUS, ()) else None
    return ({model: recipes[model]}, None) if model and model in recipes else (recipes, vote)


def _finished(path: Path, final: xr.Dataset) -> xr.Dataset:
    if len(lacking := np.argwhere(~final["done"].values)):
        fit = final.isel(trait=lacking[0, 0], model=lacking[0, 1])
        raise UserError(
            f"{path} has no final fit of model {fit['model'].item()!r} for trait "
            f"{fit['trait'].item()!r}. Let `gsdist run` finish, or name what is finished with "
            "--trait or --model."
        )
    return final.load()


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
