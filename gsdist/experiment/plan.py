"""An experiment checked against its study: the traits, models, covariates and folds it means."""

import json
import logging
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gsdist.data import open_study
from gsdist.errors import UserError
from gsdist.experiment.covariates import design_matrix
from gsdist.experiment.fits import Recipe
from gsdist.experiment.folds import assign_folds
from gsdist.experiment.inputs import FEWEST_TO_TRAIN
from gsdist.experiment.spec import Experiment
from gsdist.variables import CONSENSUS
from gsdist.wording import suggest

log = logging.getLogger("gsdist")

_QUICK_PRODUCTS = 3e11  # multiplications; a few seconds
_MOST_UNTESTED_IN_PANEL = 2000


def plain(value: Any) -> Any:
    """As it reads back from a store's attributes."""
    text = json.dumps(value, default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x))
    return json.loads(text, parse_constant=str)


class Plan:
    def __init__(self, experiment: Experiment) -> None:
        assert experiment.study is not None
        self.experiment = experiment
        self.study = open_study(experiment.study)
        self.recipes = {label: self._recipe(label) for label in experiment.models}
        self.models = [*self.recipes, *([CONSENSUS] if experiment.consensus else [])]

        named = {name: self._column(name, "covariates") for name in experiment.covariates}
        self.covariates = design_matrix(
            pd.DataFrame(named, index=self.study.phenotypes.index), experiment.factors
        )
        if named:
            log.info("Fixed effects: %s", list(self.covariates))
        self._usable = self.covariates.notna().all(axis=1)
        if lacking := int((~self._usable & self.study.phenotypes.notna().any(axis=1)).sum()):
            log.warning("%d samples lack a covariate: predicted, but not trained on.", lacking)

        cv, markers = experiment.cv, experiment.markers
        column = cv.label_column if cv else None
        labels = self._column(column, "[cv]") if column else None
        self.folds = cv and assign_folds(cv, self.covariates.index, labels, experiment.seed)

        self._roles = {*experiment.covariates, column}
        own = markers.traits if markers else None
        traits = self._traits(experiment.traits) if self.models or not own else []
        self.traits = traits if self.models else []
        self.marker_traits = (self._traits(own) if own else traits) if markers else []
        self.all_traits = list(dict.fromkeys(self.traits + self.marker_traits))
        self.marker_rows = pd.Index(self.all_traits).get_indexer(self.marker_traits).tolist()

    def _recipe(self, label: str) -> Recipe:
        model = self.experiment.models[label]
        recipe = Recipe(model.kind, model.params)
        try:
            recipe.build()
        except UserError as error:
            raise UserError(f"[models.{label}]: {error}") from None
        return recipe

    def _column(self, name: str, role: str) -> pd.Series:
        for table in (self.study.phenotypes, self.study.labels):
            if name in table:
                return table[name]
        known = [*self.study.phenotypes, *self.study.labels]
        hint = suggest(name, known) if known else "Import it with --phenotypes."
        raise UserError(f"{role}: {self.experiment.study} has no column {name!r}. {hint}")

    def _traits(self, named: list[str] | None) -> list[str]:
        counts = self.study.phenotypes[self._usable].count()
        for name in named or []:
            if not pd.api.types.is_numeric_dtype(self._column(name, "traits")):
                raise UserError(f"traits: the column {name!r} holds text, not measurements.")
            if name in self._roles:
                raise UserError(f"traits: {name!r} is also a covariate, or sets the folds.")
            if counts[name] < FEWEST_TO_TRAIN:
                raise UserError(f"traits: {name!r} has {counts[name]} values, too few to fit.")
        if named:
            return named
        counts = counts[[name not in self._roles for name in counts.index]]
        if scarce := list(counts.index[counts < FEWEST_TO_TRAIN]):
            log.warning("Left out, with fewer than %d values: %s", FEWEST_TO_TRAIN, scarce)
        if len(scarce) == len(counts):
            raise UserError(
                f"{self.experiment.study} has no trait to predict. Import it with --phenotypes."
            )
        return list(counts.index[counts >= FEWEST_TO_TRAIN])

    @cached_property
    def in_panel(self) -> np.ndarray:
        """The study's samples that shared matrices cover: all, unless many have no phenotype."""
        tested = self.study.phenotypes.notna().any(axis=1).to_numpy()
        return tested | (np.count_nonzero(~tested) <= _MOST_UNTESTED_IN_PANEL)

    @property
    def panel_shape(self) -> tuple[int, int]:
        return int(self.in_panel.sum()), self.study.shape[1]

    @property
    def wants_heritability(self) -> bool:
        """It is a by-product of GBLUP's eigendecomposition, and not worth a long one."""
        has_gblup = any(recipe.kind in ("gblup", "auto") for recipe in self.recipes.values())
        samples, markers = self.panel_shape
        return has_gblup or samples**2 * (markers + 10 * samples) <= _QUICK_PRODUCTS

    @property
    def ensemble(self) -> dict[str, Any]:
        """The settings that all members of the marker ensemble share."""
        assert self.experiment.markers
        return self.experiment.markers.model_dump(exclude={"bootstraps", "traits"})

    def basis(self) -> dict[str, Any]:
        """What every result depends on."""
        settings = self.experiment.model_dump(include={"seed", "covariates", "factors"})
        return plain({"study": self.study.fingerprint, **settings, **dict(self.experiment.qc)})

    def groups(self) -> dict[str, dict[str, Any]]:
        """For each group of fits: what they all depend on, and the labels along each dimension."""
        experiment = self.experiment
        models = {label: model.model_dump() for label, model in experiment.models.items()}
        if experiment.consensus:
            models[CONSENSUS] = {**experiment.consensus.model_dump(), "of": dict(models)}
        groups: dict[str, dict[str, Any]] = {}
        if experiment.cv and self.folds:
            groups["cv"] = {
                "shared": {"scheme": self.folds.scheme},
                "trait": self.traits,
                "model": models,
                "repeat": experiment.cv.repeats,
            }
        if models:
            groups["final"] = {"shared": {}, "trait": self.traits, "model": models}
        if experiment.markers:
            groups["markers"] = {
                "shared": self.ensemble,
                "trait": self.marker_traits,
                "bootstrap": experiment.markers.bootstraps,
            }
        groups["traits"] = {"shared": {"h2": self.wants_heritability}, "trait": self.all_traits}
        return plain(groups)
