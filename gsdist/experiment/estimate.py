"""What a run will take, in fits, time and memory, before anything starts."""

from dataclasses import dataclass

import numpy as np

from gsdist.cluster import Capacity
from gsdist.errors import UserError
from gsdist.experiment.consensus import INNER_FOLDS
from gsdist.experiment.fits import Recipe
from gsdist.experiment.plan import Plan
from gsdist.variables import CONSENSUS, PARTS
from gsdist.wording import counted

_IDLE_WORKER_BYTES = 300e6  # Python, its libraries and compiled code


def gigabytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB"


def _rough(number: float, least: float) -> str:
    digits = np.format_float_positional(max(number, least), 2, fractional=False, trim="-")
    return f"under {digits}" if number < least else digits


class Costs:
    """The models' own guesses, for the study's size before cleaning."""

    def __init__(self, plan: Plan) -> None:
        experiment = plan.experiment
        self._shape = samples, markers = plan.panel_shape
        splits = len(plan.folds.names) * len(plan.folds.fold) if plan.folds else 0
        self.seconds: dict[tuple[str, str], float] = {}  # of one fit, by group and model
        self.fits: dict[tuple[str, str], int] = {}
        self._bytes: dict[str, float] = {}

        # Models count a byte for each call of the panel.
        other_calls = (plan.study.dtype.itemsize * plan.study.shape[0] - samples) * markers

        def add(group: str, label: str, fits: int, seconds: float) -> None:
            self.fits[group, label], self.seconds[group, label] = fits, max(seconds, 1e-3)

        def one_fit(what: str, recipe: Recipe, share: float = 1.0) -> float:
            model = recipe.build()
            self._bytes[what] = model.memory_bytes(samples, markers) + other_calls
            return model.seconds(max(1, int(share * samples)), markers)

        seconds = {label: one_fit(f"model {label!r}", r) for label, r in plan.recipes.items()}
        if experiment.consensus:
            nested = experiment.consensus.weights == "accuracy"
            seconds[CONSENSUS] = nested * INNER_FOLDS * sum(seconds.values())
        for group, each in [("cv", splits), ("final", 1)]:
            for label in seconds if each else ():
                add(group, label, len(plan.traits) * each, seconds[label])
        if experiment.markers:
            member = one_fit("[markers]", Recipe("basis_rvm", {}), experiment.markers.fraction)
            add(
                "markers",
                "ensemble",
                len(plan.marker_traits) * experiment.markers.bootstraps,
                member,
            )
        reml = one_fit("heritability", Recipe("gblup", {})) if plan.wants_heritability else 0
        add("traits", "heritability", len(plan.all_traits), reml)

    @property
    def memory(self) -> int:
        """Bytes that a worker needs at its peak."""
        return int(_IDLE_WORKER_BYTES + max(self._bytes.values()))

    def total(self, group: str) -> int:
        return sum(fits for (name, _), fits in self.fits.items() if name == group)

    def seconds_left(self, done: dict[str, int]) -> float:
        return sum(
            fits * self.seconds[group, label] * (1 - done.get(group, 0) / self.total(group))
            for (group, label), fits in self.fits.items()
        )

    def refusal(self, room: Capacity) -> str | None:
        """Why the run cannot fit, and what to change."""
        if self.memory <= room.memory_per_worker:
            return None
        spare = room.memory_per_worker - _IDLE_WORKER_BYTES
        too_large = [what for what, count in self._bytes.items() if count > spare]
        cures = ["fewer --workers"] if room.slots > 1 else []
        cures.append("more memory (`memory` in a cluster file)")
        cures.append(
            "fewer samples or markers" if len(too_large) == len(self._bytes) else "other models"
        )
        return (
            f"Not enough memory: with {self._shape[0]:,} samples and {self._shape[1]:,} markers, "
            f"a worker needs about {gigabytes(self.memory)} for {' and '.join(too_large[:3])}, "
            f"but has {gigabytes(room.memory_per_worker)}. Use {', or '.join(cures)}."
        )

    def check(self, room: Capacity) -> None:
        if message := self.refusal(room):
            raise UserError(message)


@dataclass(frozen=True)
class Estimate:
    """What `gsdist run --dry-run` prints. `fits` counts by group, and memory is in bytes."""

    fits: dict[str, int]
    fits_done: int
    core_hours: float
    memory_per_worker: int
    capacity: Capacity
    job_script: str | None
    refusal: str | None

    def __str__(self) -> str:
        done = f", of which {self.fits_done:,} are done" if self.fits_done else ""
        minutes = 60 * self.core_hours / self.capacity.slots
        lines = [
            *([self.job_script] if self.job_script else []),
            f"{counted(sum(self.fits.values()), 'fit')}{done}:",
            *(f"{count:>12,} {PARTS[group]}" for group, count in self.fits.items()),
            f"Estimated time: {_rough(self.core_hours, 0.01)} core-hours, or {_rough(minutes, 2)} "
            f"minutes on {counted(self.capacity.slots, 'core')} once the workers have started",
            f"Estimated memory per worker: {gigabytes(self.memory_per_worker)} "
            f"of {gigabytes(self.capacity.memory_per_worker)}",
        ]
        return "\n".join(lines)
