"""The fits that a store still lacks, as series of jobs, and where their outcomes go."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from gsdist.analysis import marker_votes, scores
from gsdist.experiment import fits
from gsdist.experiment.batch import Job, Outcome
from gsdist.experiment.consensus import Vote, vote_finally, vote_in_split
from gsdist.experiment.cube import Cube
from gsdist.experiment.dispatch import Series
from gsdist.experiment.estimate import Costs
from gsdist.experiment.plan import Plan
from gsdist.experiment.seeds import seed_for
from gsdist.variables import CONSENSUS

Members = list[tuple[np.ndarray, np.ndarray]]


def members_of(markers: Cube, trait: int) -> Members:
    """Each bootstrap's chosen markers and their effects."""
    rows = zip(markers.read("chosen", trait), markers.read("chosen_effect", trait), strict=True)
    return [(chosen[chosen >= 0], effects[chosen >= 0]) for chosen, effects in rows]


def _note(cube: Cube, trait: int, at: tuple[int, ...], outcome: Outcome, **values: Any) -> None:
    """Store a fit's own values, and that it is done or why it is not."""
    if outcome.error or cube.read("error", trait)[at]:
        values["error"] = outcome.error
    values |= {"seconds": outcome.seconds, "worker": outcome.worker, "done": not outcome.error}
    for name, value in values.items():
        cube.edit(name, trait)[at] = value


class Schedule:
    """A job is a trait's row of the phenotypes, the fit's other indices, and its seed."""

    def __init__(
        self, plan: Plan, costs: Costs, cubes: dict[str, Cube], folder: str, fold: np.ndarray
    ) -> None:
        self._plan, self._costs, self._cubes = plan, costs, cubes
        self._folder, self._fold = folder, fold
        self._forward = bool(plan.experiment.cv and plan.experiment.cv.forward)
        self.recorded = 0
        self._marker_places = {row: place for place, row in enumerate(plan.marker_rows)}

    def fits(self) -> dict[Series, fits.Recipe]:
        """Each series that has jobs left, with the model whose shared work must precede it."""
        plan, folder, found = self._plan, self._folder, {}
        pending = {name: ~cube.whole("done") for name, cube in self._cubes.items()}
        for m, (label, recipe) in enumerate(plan.recipes.items()):
            for group, function, record in [
                ("cv", partial(fits.fit_split, folder, recipe, self._forward), self._record_split),
                ("final", partial(fits.fit_final, folder, recipe), self._record_final),
            ]:
                if group in pending:
                    one = self._series(
                        group, label, pending[group][:, m], function, partial(record, m)
                    )
                    found[one] = recipe
        if "markers" in pending:
            member = partial(fits.fit_member, folder, plan.ensemble)
            one = self._series(
                "markers", "ensemble", pending["markers"], member, self._record_member
            )
            found[one] = fits.Recipe("bagged_rvm", {})
        function = partial(fits.fit_heritability, folder)
        one = self._series(
            "traits", "heritability", pending["traits"], function, self._record_trait
        )
        found[one] = fits.Recipe("gblup", {})
        return {series: recipe for series, recipe in found.items() if series.total}

    def votes(self) -> list[Series]:
        """The consensus, wherever all other models are done."""
        settings, recipes = self._plan.experiment.consensus, self._plan.recipes
        if not settings:
            return []
        given = dict.fromkeys(recipes, 1.0) if settings.weights == "equal" else settings.weights
        weights = None if given == "accuracy" else [given[label] for label in recipes]
        vote, found = Vote(settings.method, recipes, weights), []
        for name, function, record in [
            ("cv", partial(vote_in_split, self._folder, vote, self._forward), self._record_split),
            ("final", partial(vote_finally, self._folder, vote), self._record_final),
        ]:
            if name in self._cubes:
                done = self._cubes[name].whole("done")
                ready = done[:, :-1].all(axis=1) & ~done[:, -1]
                series = self._series(name, CONSENSUS, ready, function, partial(record, -1))
                series.jobs = map(partial(self._with_predictions, name), series.jobs)
                found.append(series)
        return found

    def _series(
        self,
        group: str,
        label: str,
        pending: np.ndarray,
        function: Callable[..., Any],
        record: Callable[[Job, Outcome], None],
    ) -> Series:
        def jobs() -> Iterator[Job]:
            traits, seed = self._plan.all_traits, self._plan.experiment.seed
            rows = self._plan.marker_rows if group == "markers" else range(len(pending))
            for row, of_trait in zip(rows, pending, strict=True):
                for at in np.argwhere(of_trait).tolist():
                    yield row, *at, seed_for(seed, group, traits[row], label, *at)

        def keep(job: Job, outcome: Outcome) -> None:
            record(job, outcome)
            self.recorded += 1
            self._cubes[group].save_if_full()

        seconds = self._costs.seconds[group, label]
        return Series(f"{group}:{label}", function, keep, jobs(), int(pending.sum()), seconds)

    def _with_predictions(self, group: str, job: Job) -> Job:
        self._cubes[group].save_if_full()
        predicted = self._cubes[group].read("predicted", job[0])[:-1]
        if group == "cv":
            predicted = predicted[:, job[1], self._fold[job[1]] == job[2]]
        return *job, predicted.copy("C")  # as after a transfer: the layout sets the order of sums

    def _record_split(self, model: int, job: Job, outcome: Outcome) -> None:
        cube, (trait, repeat, split) = self._cubes["cv"], job[:3]
        values = dict(outcome.values or {})
        held = self._fold[repeat] == split
        for name, at in [("predicted", (model,)), ("std", (model,)), ("adjusted", ())]:
            if name in values:
                cube.edit(name, trait)[*at, repeat][held] = values.pop(name)
        _note(cube, trait, (model, repeat, split), outcome, **values)
        if cube.read("done", trait)[model, repeat].all():
            pooled = scores(
                cube.read("adjusted", trait)[repeat],
                cube.read("predicted", trait)[model, repeat],
                cube.read("std", trait)[model, repeat],
            )
            for name, score in pooled.items():
                cube.edit(name, trait)[model, repeat] = score

    def _record_final(self, model: int, job: Job, outcome: Outcome) -> None:
        values = dict(outcome.values or {})
        if values:
            in_sample = scores(values.pop("adjusted"), values["predicted"])
            values["in_sample_pearson"] = in_sample["pearson"]
        _note(self._cubes["final"], job[0], (model,), outcome, **values)

    def _record_trait(self, job: Job, outcome: Outcome) -> None:
        _note(self._cubes["traits"], job[0], (), outcome, **(outcome.values or {}))

    def _record_member(self, job: Job, outcome: Outcome) -> None:
        cube, trait, bootstrap = self._cubes["markers"], self._marker_places[job[0]], job[1]
        for name, values in zip(("chosen", "chosen_effect"), outcome.values or (), strict=False):
            cube.edit(name, trait)[bootstrap, : len(values)] = values
        _note(cube, trait, (bootstrap,), outcome)
        if cube.read("done", trait).all():
            frequency, effect = cube.edit("frequency", trait), cube.edit("effect", trait)
            frequency[:], effect[:] = marker_votes(members_of(cube, trait), len(frequency))
