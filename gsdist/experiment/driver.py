"""The steps of one run: clean, lay out the cubes, share work, fit, and summarise."""

import hashlib
import json
import logging
import platform
import shutil
import time
import uuid
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from gsdist import __version__
from gsdist.errors import UserError
from gsdist.experiment import fits
from gsdist.experiment.batch import Job, Outcome
from gsdist.experiment.dispatch import Dispatcher, Series
from gsdist.experiment.estimate import Costs
from gsdist.experiment.inputs import GENOTYPES, close_inputs, save_inputs
from gsdist.experiment.layout import SUMMARIES, Layout
from gsdist.experiment.plan import Plan, plain
from gsdist.experiment.schedule import Schedule, members_of
from gsdist.experiment.store import Store, read_attributes, require_group
from gsdist.experiment.summaries import gather_details, gather_loci
from gsdist.experiment.training import clean_study, unpack_genotypes
from gsdist.models import Model
from gsdist.variables import FORMAT_VERSION

log = logging.getLogger("gsdist")

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "distributed", "zarr", "xarray")
_SECONDS_FOR_LOCI = 0.05


class Driver:
    def __init__(
        self, plan: Plan, costs: Costs, store: Store, dispatcher: Dispatcher, started: float
    ) -> None:
        self._plan, self._costs, self._store = plan, costs, store
        self._dispatcher, self._started = dispatcher, started
        # Workers of a killed run may live on, and must not write into another study's shared work.
        key = json.dumps([plan.basis(), __version__]).encode()
        self._shared = store.scratch / hashlib.sha256(key).hexdigest()[:16]
        self._folder = str(self._shared / f"run-{uuid.uuid4().hex}")

    def complete(self, seconds_left: float) -> None:
        """Do whatever the store lacks, which is guessed to take `seconds_left` of one core."""
        plan, store = self._plan, self._store
        if not self._record_experiment():
            log.info("Every fit is already done.")
            return
        if seconds_left:
            self._dispatcher.expect(seconds_left)  # the workers start while the study is cleaned
        self._clear_scratch()
        if not store.has("training"):
            clean_study(store, plan, self._shared / GENOTYPES)
        elif not (self._shared / GENOTYPES).exists():
            unpack_genotypes(store.path, self._shared / GENOTYPES)
        self._layout = Layout(plan, require_group(store.path, "training"))
        self._cubes = self._layout.open_cubes(store)
        save_inputs(Path(self._folder), **self._layout.inputs())
        self._schedule = Schedule(plan, self._costs, self._cubes, self._folder, self._layout.fold)
        try:
            with self._dispatcher.saving(self._save):
                self._fit()
            self._summarise()
        finally:
            close_inputs(self._folder)
        self._dispatcher.on_each_worker(close_inputs, self._folder)
        self._save(complete=all(cube.whole("done").all() for cube in self._cubes.values()))

    def _record_experiment(self) -> bool:
        """False if the store has this very experiment, complete."""
        plan, store = self._plan, self._store
        before = read_attributes(store.path)
        settings = plain(plan.experiment.model_dump(exclude={"study"}))
        versions = {"gsdist": __version__, "python": platform.python_version()}
        attributes = {
            "format_version": FORMAT_VERSION,
            "complete": False,
            "experiment": settings,
            "study": str(plan.experiment.study),
            "study_fingerprint": plan.study.fingerprint,
            "basis": plan.basis(),
            "versions": versions | {name: version(name) for name in _LIBRARIES},
        }
        if before.get("basis") != plan.basis():
            store.start_afresh(attributes | {"runs": []})
        elif before["complete"] and json.dumps(before["experiment"]) == json.dumps(settings):
            return False
        else:
            store.update(**attributes)
        self._earlier_runs = read_attributes(store.path)["runs"]
        return True

    def _clear_scratch(self) -> None:
        """Keep the shared work of earlier runs, but not their inputs or half-written files."""
        self._shared.mkdir(parents=True, exist_ok=True)
        for inputs in self._shared.glob("run-*"):
            shutil.rmtree(inputs, ignore_errors=True)
        for torn in self._shared.rglob("*.partial*"):
            torn.unlink(missing_ok=True)

    def _save(self, complete: bool = False) -> None:
        for cube in self._cubes.values():
            cube.save()
        this_run = {
            "started": datetime.fromtimestamp(self._started, UTC).isoformat(timespec="seconds"),
            "seconds": round(time.time() - self._started, 3),
            "slots": self._dispatcher.slots,
            "fits": self._schedule.recorded,
            "fit_seconds": round(self._dispatcher.fit_seconds, 3),
        }
        self._store.update(runs=[*self._earlier_runs, this_run], complete=complete)

    def _fit(self) -> None:
        plan, cubes = self._plan, self._cubes
        if not plan.wants_heritability:
            for trait in range(len(plan.all_traits)):
                cubes["traits"].edit("done", trait)[...] = True
        pending = {group: int((~cube.whole("done")).sum()) for group, cube in cubes.items()}
        for group, summary in SUMMARIES.items():
            if pending.get(group):
                self._store.remove(summary)
        total = sum(self._costs.fits.values())
        log.info("%s of %s fits to do.", f"{sum(pending.values()):,}", f"{total:,}")

        work = self._schedule.fits()
        self._dispatcher.run("Preparing shared work", self._preparations(work), later=list(work))
        self._dispatcher.run("Fitting", list(work))
        self._dispatcher.run("Aggregating ranks", self._schedule.votes())

    def _preparations(self, work: dict[Series, fits.Recipe]) -> list[Series]:
        """A job for each distinct part of the models. If it fails, so do the fits that need it."""
        samples = np.count_nonzero(self._layout.in_panel)
        parts: dict[str, tuple[Model, list[Series]]] = {}
        for series, recipe in work.items():
            for part in recipe.build().parts(samples):
                parts.setdefault(repr(part), (part, []))[1].append(series)

        def record(users: list[Series], _: Job, outcome: Outcome) -> None:
            for series in users if outcome.error else ():
                self._dispatcher.abandon(series, outcome.error)

        return [
            Series(
                f"shared:{type(part).__name__}",
                partial(fits.prepare, self._folder, part),
                partial(record, users),
                jobs=iter([()]),
                total=1,
                seconds=1e-3,
            )
            for part, users in parts.values()
        ]

    def _summarise(self) -> None:
        plan, store, cubes = self._plan, self._store, self._cubes
        names = self._layout.marker_names
        if "final" in cubes and not store.has("details"):
            store.put("details", gather_details(cubes["final"], plan.traits, plan.models, names))
        if "markers" in cubes and not store.has("loci") and (tables := self._find_loci()):
            store.put("loci", gather_loci(tables, names))

    def _find_loci(self) -> dict[str, Any]:
        """A table for each trait whose bootstraps are all done."""
        plan, markers = self._plan, self._cubes["markers"]
        ranked = np.flatnonzero(markers.whole("done").all(axis=1)).tolist()
        tables = dict.fromkeys(plan.marker_traits[place] for place in ranked)

        def record(job: Job, outcome: Outcome) -> None:
            trait = plan.all_traits[job[0]]
            if outcome.error:
                raise UserError(f"The loci of {trait!r} could not be merged: {outcome.error}")
            tables[trait] = outcome.values
            markers.save_if_full()

        jobs = ((plan.marker_rows[place], members_of(markers, place)) for place in ranked)
        function = partial(fits.find_loci, self._folder)
        series = Series("loci", function, record, jobs, len(ranked), _SECONDS_FOR_LOCI)
        self._dispatcher.run("Merging loci", [series])
        return tables
