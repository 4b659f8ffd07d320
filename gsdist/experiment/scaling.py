"""Time one experiment over worker counts and data sizes."""

import logging
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from distributed import get_task_stream

from gsdist import cluster as clusters
from gsdist.data import Study, create_study, open_study
from gsdist.errors import UserError
from gsdist.experiment import fits
from gsdist.experiment.loading import ExperimentLike, load_experiment
from gsdist.experiment.plan import Plan
from gsdist.experiment.runner import Location, dry_run, run
from gsdist.experiment.spec import Experiment
from gsdist.experiment.store import is_vacant, read_attributes
from gsdist.variables import FORMAT_VERSION, VARIABLES

log = logging.getLogger("gsdist")

MODES = ("strong", "weak")
PARTS = ("fitting", "shared work", "driver", "waiting")
_FORMAT = "gsdist-scaling"
_WARM_UP_SHAPE = (100, 300)


def scaling(
    experiment: ExperimentLike,
    output: Location,
    *,
    workers: Sequence[int] = (),
    samples: Sequence[int] = (),
    markers: Sequence[int] = (),
    modes: Sequence[str] = (),
    trials: int = 1,
    study: Location | None = None,
    cluster: Location | None = None,
    force: bool = False,
) -> xr.Dataset:
    """Run an experiment afresh for each combination, and store the times as a cube at `output`.

    Parameters
    ----------
    workers
        Worker counts. The default doubles from 1 to all that there are.
    samples, markers
        Data sizes, drawn from the study. The default is the whole study.
    modes
        "strong" keeps the work fixed, and "weak" multiplies the repeats and bootstraps along with
        the workers. The default is both, if the experiment has anything to multiply.
    trials
        How often to time each combination.
    """
    settings, output = load_experiment(experiment, study), Path(output)
    plan = Plan(settings)
    if cluster is not None and clusters.job_script(cluster) is None:
        raise UserError(f"Scaling starts its own workers: give a cluster file, not {cluster}.")
    sizes = {
        "samples": _axis("samples", samples or plan.study.shape[:1], plan.study.shape[0]),
        "markers": _axis("markers", markers or plan.study.shape[1:], plan.study.shape[1]),
    }
    counts = _axis("workers", workers or _doublings(clusters.capacity(cluster).slots))
    cube = _empty_cube(
        mode=_modes(modes, settings),
        **sizes,
        workers=counts,
        trial=range(*_axis("trials", [trials])),
    )
    cube.attrs["cluster"] = str(cluster or "local")
    _check_output(output, force)
    output.parent.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as name:
        scratch = Path(name).absolute()
        studies = {
            shape: _subset(plan.study, shape, settings.seed, scratch)
            for shape in product(*sizes.values())
        }
        largest = studies[max(studies)]
        if refusal := dry_run(settings, study=largest, workers=counts[-1], cluster=cluster).refusal:
            raise UserError(refusal)
        for count in counts:
            asked = time.perf_counter()
            pool = clusters.connect(cluster, count, folder=output.parent, preload=[fits.__name__])
            with pool, pool.at_full_size():
                cube["startup_seconds"].loc[count] = time.perf_counter() - asked
                _warm_up(plan, pool, scratch)
                for trial, shape, mode in product(range(trials), studies, cube["mode"].values):
                    at = {"mode": mode, "samples": shape[0], "markers": shape[1], "workers": count}
                    work = _multiplied(settings, count / counts[0] if mode == "weak" else 1)
                    # With the fewest workers, the weak run is the strong one.
                    if count > counts[0] or mode == cube["mode"][0]:
                        log.info("Timing %s.", ", ".join(f"{k} {v}" for k, v in at.items()))
                        measured = _measure(work, studies[shape], pool, scratch / "results.zarr")
                    for variable, value in measured.items():
                        cube[variable].loc[at | {"trial": trial}] = value
                    _with_ratios(cube).to_zarr(output, mode="w", consolidated=False)
    return _with_ratios(cube)


def _axis(name: str, values: Sequence[int], most: int | None = None) -> list[int]:
    if min(values) < 1:
        raise UserError(f"--{name} takes numbers of 1 or more, not {min(values)}.")
    if most and max(values) > most:
        raise UserError(
            f"--{name} asks for {max(values):,}, but the study has {most:,}. "
            "`gsdist simulate` makes a study of any size, to pass with --study."
        )
    return sorted(set(values))


def _doublings(most: int) -> list[int]:
    return [*(2**power for power in range(most.bit_length())), most]


def _modes(given: Sequence[str], settings: Experiment) -> list[str]:
    can_grow = _multiplied(settings, 2) != settings
    if unknown := set(given) - set(MODES):
        raise UserError(f"The mode must be strong or weak, not {unknown.pop()!r}.")
    if "weak" in given and not can_grow:
        raise UserError("Weak scaling needs work to multiply: add [markers], or random [cv] folds.")
    return [mode for mode in MODES if mode in (given or MODES[: 1 + can_grow])]


def _multiplied(settings: Experiment, factor: float) -> Experiment:
    tables: dict[str, Any] = settings.model_dump()
    if settings.cv and not (settings.cv.column or settings.cv.forward):
        tables["cv"]["repeats"] = max(1, round(settings.cv.repeats * factor))
    if settings.markers:
        tables["markers"]["bootstraps"] = max(1, round(settings.markers.bootstraps * factor))
    return Experiment.model_validate(tables)


def _check_output(output: Path, force: bool) -> None:
    if is_vacant(output):
        return
    if not (output / "zarr.json").exists() or read_attributes(output).get("format") != _FORMAT:
        raise UserError(f"{output} exists and is not a scaling cube. Choose another name.")
    if not force:
        raise UserError(
            f"{output} already exists. Choose another name, or replace it with --force."
        )


def _empty_cube(**axes: Any) -> xr.Dataset:
    coords = {name: np.array(values) for name, values in axes.items()}
    coords |= {"mode": np.array(axes["mode"], object), "part": np.array(PARTS, object)}
    cube = xr.Dataset(coords=coords, attrs={"format": _FORMAT, "format_version": FORMAT_VERSION})
    for name, dims in [
        ("seconds", list(axes)),
        ("fits", list(axes)),
        ("part_seconds", [*axes, "part"]),
        ("startup_seconds", ["workers"]),
    ]:
        cube[name] = dims, np.full([cube.sizes[dim] for dim in dims], np.nan)
    return cube


def _with_ratios(cube: xr.Dataset) -> xr.Dataset:
    """Speed-up is in fits per second, so that one definition serves both modes."""
    rate = cube["fits"] / cube["seconds"]
    speedup = rate / rate.isel(workers=0, drop=True).mean("trial")
    return cube.assign(speedup=speedup, efficiency=speedup * cube.workers[0].item() / cube.workers)


def _subset(study: Study, shape: tuple[int, ...], seed: int, folder: Path) -> Path:
    """Random samples and evenly spaced markers. A smaller draw of samples lies within a larger."""
    path = folder / f"{shape[0]}x{shape[1]}.zarr"
    if shape == study.shape or path.exists():
        return study.path if shape == study.shape else path
    rows = np.sort(np.random.default_rng(seed).permutation(study.shape[0])[: shape[0]])
    kept = np.zeros(study.shape[1], bool)
    kept[np.arange(shape[1]) * study.shape[1] // shape[1]] = True
    dosage = np.hstack([block[np.ix_(rows, kept[span])] for span, block in study.blocks()])
    if dosage.min() < 0:
        dosage = np.where(dosage < 0, np.float16("nan"), dosage)
    create_study(
        path,
        dosage,
        study.phenotypes.join(study.labels).iloc[rows],
        samples=study.samples[rows].tolist(),
        markers=study.markers[kept],
        ploidy=study.ploidy,
    )
    return path


def _warm_up(plan: Plan, pool: clusters.Pool, scratch: Path) -> None:
    """Have the workers compile and load their code, or the first timing would include that."""
    shape = tuple(map(min, plan.study.shape, _WARM_UP_SHAPE))
    tiny = open_study(_subset(plan.study, shape, 0, scratch))
    tables: dict[str, Any] = plan.experiment.model_dump() | {"traits": plan.all_traits[:1]}
    if tables["cv"]:
        tables["cv"] = {"folds": 2, "repeats": 2 * pool.slots}
    if tables["markers"]:
        tables["markers"] |= {"bootstraps": 4 * pool.slots, "traits": None}
    log.info("Warming up.")
    with suppress(UserError):  # a model may need more data than this
        run(tables, scratch / "warm.zarr", study=tiny.path, client=pool.client)
    shutil.rmtree(scratch / "warm.zarr", ignore_errors=True)


def _measure(settings: Experiment, study: Path, pool: clusters.Pool, store: Path) -> dict[str, Any]:
    pool.wait_for_workers()
    with get_task_stream(pool.client) as stream:
        started = time.perf_counter()
        results = run(settings, store, study=study, client=pool.client)
        seconds = time.perf_counter() - started
    each_fit = [np.asarray(results[group]["seconds"]) for group in VARIABLES if group in results]
    shutil.rmtree(store)
    spans = [(task["key"], span) for task in stream.data for span in task["startstops"]]
    shared = _duration([span for key, span in spans if key.startswith("shared")])
    dispatched = _duration([span for _, span in spans])
    fitting = sum(float(np.nansum(times)) for times in each_fit) / pool.slots
    return {
        "seconds": seconds,
        "fits": sum(np.isfinite(times).sum() for times in each_fit),
        "part_seconds": [fitting, shared, seconds - dispatched, dispatched - fitting - shared],
    }


def _duration(spans: list[dict[str, float]]) -> float:
    return max(span["stop"] for span in spans) - min(span["start"] for span in spans)
