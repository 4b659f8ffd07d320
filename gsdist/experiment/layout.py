"""Lay out a store's cubes for an experiment, keeping the fits that it already has."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from gsdist.experiment.cube import Cube
from gsdist.experiment.plan import Plan
from gsdist.experiment.reuse import carry_over, same_layout, stored_settings
from gsdist.experiment.store import Store
from gsdist.experiment.summaries import text
from gsdist.models.basis_rvm import step_limit
from gsdist.variables import VARIABLES

SUMMARIES = {"final": "details", "markers": "loci"}


class Layout:
    """The plan's tables, for the samples and markers that cleaning kept."""

    def __init__(self, plan: Plan, training: xr.Dataset) -> None:
        self._plan = plan
        self._samples = text(training["sample"])
        self.marker_names = text(training["marker"])
        self._markers: dict[str, Any] = {
            "marker": self.marker_names,
            "chromosome": ("marker", text(training["chromosome"])),
            "position": ("marker", training["position"].values),
        }
        self._rows = plan.study.samples.get_indexer(self._samples.tolist())
        self.in_panel = plan.in_panel[self._rows]
        self.fold = plan.folds.fold[:, self._rows] if plan.folds else np.zeros((0, 0), np.int32)

    def _observed(self, traits: list[str]) -> np.ndarray:
        return self._plan.study.phenotypes[traits].to_numpy(float)[self._rows].T

    def inputs(self) -> dict[str, np.ndarray]:
        """The arrays that workers read."""
        covariates = self._plan.covariates.to_numpy(float)[self._rows]
        usable = ~np.isnan(covariates).any(axis=1)
        return {
            "phenotypes": np.where(usable, self._observed(self._plan.all_traits), np.nan),
            "covariates": np.nan_to_num(covariates),
            "fold": self.fold,
            "in_panel": self.in_panel,
            "chromosome": np.array(self._markers["chromosome"][1].tolist(), str),
            "position": self._markers["position"][1],
        }

    def _fixed(self, group: str, settings: Mapping[str, Any]) -> xr.Dataset:
        """A group's labels, and its arrays that no fit writes."""
        plan, traits = self._plan, settings["trait"]
        fixed = xr.Dataset(coords={"trait": text(traits)}, attrs={"settings": settings})
        if group in ("cv", "final"):
            fixed.coords.update({"model": text(plan.models), "sample": self._samples})
            fixed["observed"] = ("trait", "sample"), self._observed(traits)
            fixed.attrs["scored"] = "genetic part" if plan.experiment.covariates else "phenotype"
        if group in ("final", "markers"):
            fixed.coords.update(self._markers)
        if group == "cv" and plan.folds:
            fixed.coords.update(
                {"repeat": range(len(self.fold)), "split": range(len(plan.folds.names))}
            )
            fixed["fold"] = ("repeat", "sample"), self.fold
            fixed["held_out"] = "split", text(plan.folds.names)
            fixed.attrs["scheme"] = plan.folds.scheme
        if group == "markers":
            fixed.coords["bootstrap"] = range(settings["bootstrap"])
        if group == "traits":
            fixed["n_observed"] = "trait", np.isfinite(self._observed(traits)).sum(axis=1)
            fixed["broad_h2"] = "trait", plan.study.broad_heritability[traits].to_numpy(float)
        return fixed

    def open_cubes(self, store: Store) -> dict[str, Cube]:
        groups = self._plan.groups()
        for group in VARIABLES:
            before, settings = stored_settings(store.path, group), groups.get(group)
            if settings and same_layout(before, settings):
                continue
            if group in SUMMARIES:
                store.remove(SUMMARIES[group])
            if not settings:
                store.remove(group)
                continue
            fixed = self._fixed(group, settings)
            sizes = {str(dim): size for dim, size in fixed.sizes.items()}
            if group == "markers":  # each step of a fit adds one marker at most
                steps = step_limit(settings["shared"]["max_iter"], len(self._samples))
                sizes["choice"] = min(steps + 1, sizes["marker"])
            with store.replacing(group) as path:
                cube = Cube.create(path, group, fixed, sizes)
                if before:
                    carry_over(Cube(store.path / group, group), cube, before, settings)
        return {group: Cube(store.path / group, group) for group in groups}
