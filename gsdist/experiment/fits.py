"""What a worker does for each kind of job. Only the rows in `train` give their phenotypes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gsdist import models
from gsdist.experiment.inputs import FEWEST_TO_TRAIN, Inputs, open_inputs
from gsdist.experiment.packing import pack

Values = dict[str, Any]
_BY_MARKER = ("effect", "inclusion")


class Recipe(NamedTuple):
    kind: str
    params: dict[str, Any]

    def build(self, seed: int = 0) -> Any:
        return models.build_model(self.kind, self.params, seed)

    def fit(self, inputs: Inputs, trait: int, train: np.ndarray, seed: int) -> Any:
        model = self.build(seed)
        y = inputs.phenotypes[trait, train]
        model.fit(inputs.genotypes.take(train), y, covariates=inputs.covariates(train))
        return model


def prepare(folder: str, part: models.Model) -> None:
    part.prepare(open_inputs(folder).genotypes.panel)


def adjusted(inputs: Inputs, trait: int, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The phenotypes of `rows`, less the covariates' effects as `train` estimates them."""
    y = inputs.phenotypes[trait]
    both = np.concatenate([train, rows])
    covariates = inputs.covariates(both)
    if covariates is None:
        return y[rows]
    return models.adjust_for_covariates(y[both], covariates, np.arange(len(train)))[len(train) :]


def _predictions(model: Any, X: Any) -> Values:
    if model.probabilistic:
        predicted, std = model.predict(X, return_std=True)
    else:
        predicted, std = model.predict(X), np.nan
    if not np.isfinite(predicted).all():
        raise FloatingPointError("the model predicted values that are not finite")
    return {"predicted": predicted, "std": std}


def _effort(model: Any) -> Values:
    return {"size": model.size_, "iterations": model.n_iter_, "converged": model.converged_}


def fit_split(
    folder: str, recipe: Recipe, forward: bool, trait: int, repeat: int, split: int, seed: int
) -> Values:
    inputs = open_inputs(folder)
    train, held = inputs.split(trait, repeat, split, forward)
    if len(train) < FEWEST_TO_TRAIN or not len(held):
        return {}  # such as the years before a trait was first measured
    model = recipe.fit(inputs, trait, train, seed)
    return {
        **_predictions(model, inputs.genotypes.take(held)),
        **_effort(model),
        "adjusted": adjusted(inputs, trait, train, held),
    }


def adjusted_in_sample(inputs: Inputs, trait: int) -> np.ndarray:
    return adjusted(inputs, trait, inputs.observed(trait), np.arange(len(inputs.dosage)))


def fit_final(folder: str, recipe: Recipe, trait: int, seed: int) -> Values:
    inputs = open_inputs(folder)
    model = recipe.fit(inputs, trait, inputs.observed(trait), seed)
    everyone = inputs.genotypes.take(np.arange(len(inputs.dosage)))
    values = _predictions(model, everyone) | _effort(model)
    values["adjusted"] = adjusted_in_sample(inputs, trait)
    if hasattr(model, "reliability"):
        values["reliability"] = model.reliability(everyone)
    details = dict(model.details())
    values |= {name: details.pop(name)[1] for name in _BY_MARKER if name in details}
    return values | {"fitted": pack(model.state(), details)}


def fit_member(
    folder: str, settings: Mapping[str, Any], trait: int, bootstrap: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    inputs = open_inputs(folder)
    rows = inputs.observed(trait)
    X, y = inputs.genotypes.take(rows), inputs.phenotypes[trait, rows]
    return models.ensemble_member(X, y, inputs.covariates(rows), seed=seed, **settings)


def fit_heritability(folder: str, trait: int, seed: int) -> Values:
    inputs = open_inputs(folder)
    rows = inputs.observed(trait)
    X, y = inputs.genotypes.take(rows), inputs.phenotypes[trait, rows]
    return {"narrow_h2": models.heritability(X, y, inputs.covariates(rows))}


def find_loci(folder: str, trait: int, members: list[tuple[np.ndarray, np.ndarray]]) -> Any:
    """A trait's table of loci, whose `marker` is a column of the genotypes."""
    import pandas as pd  # here, so that workers start without them

    from gsdist.analysis import merge_loci

    inputs = open_inputs(folder)
    markers = pd.DataFrame({"chromosome": inputs.chromosome, "position": inputs.position})
    phenotype, covariates = inputs.phenotypes[trait], inputs.covariates(slice(None))
    return merge_loci(members, inputs.dosage, markers, phenotype=phenotype, covariates=covariates)
