"""Run an experiment into a result store, or resume it there."""

import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import xarray as xr
from threadpoolctl import threadpool_limits

from gsdist import cluster as clusters
from gsdist.analysis import loaded
from gsdist.data import is_study
from gsdist.errors import UserError
from gsdist.experiment import fits
from gsdist.experiment.batch import RunCannotGoOn, is_full_disk
from gsdist.experiment.dispatch import Dispatcher
from gsdist.experiment.driver import Driver
from gsdist.experiment.estimate import Costs, Estimate
from gsdist.experiment.loading import ExperimentLike, load_experiment
from gsdist.experiment.plan import Plan
from gsdist.experiment.reuse import survey
from gsdist.experiment.signals import StopSignals
from gsdist.experiment.status import status
from gsdist.experiment.store import Store, check_results, is_result_store, is_vacant, open_results
from gsdist.variables import VARIABLES

Location = str | Path
_MOST_BYTES_LOADED = 50e6


class FitsFailed(UserError):
    """Some fits failed. The others are in the store, and the next run retries only these."""


def run(
    experiment: ExperimentLike,
    output: Location,
    *,
    study: Location | None = None,
    workers: int | None = None,
    cluster: Location | None = None,
    client: Any = None,
    force: bool = False,
) -> xr.DataTree:
    """Do the fits of an experiment that the store `output` still lacks, and open that store.

    Parameters
    ----------
    experiment
        A TOML file, a dictionary with the same keys, or an `Experiment`.
    study
        Replaces the study that the experiment names.
    workers
        The number of worker processes; 0 runs in this one. The default is one per granted core,
        started only if there is more than a few seconds of work.
    cluster, client
        A cluster file or a scheduler's address; or the Dask client of a running cluster.
    force
        Discard the finished fits that the experiment no longer matches, instead of refusing.
    """
    started = time.time()
    plan = Plan(load_experiment(experiment, study))
    costs = Costs(plan)
    costs.check(clusters.capacity(cluster, workers, client, need=costs.memory))
    try:
        with StopSignals() as signals, Store(output) as store, ExitStack() as stack:

            def connect() -> clusters.Pool:
                pool = clusters.connect(
                    cluster,
                    workers,
                    client,
                    folder=store.path.parent,
                    need=costs.memory,
                    preload=[fits.__name__],
                )
                return stack.enter_context(pool)

            nodes = int(os.environ.get("SLURM_JOB_NUM_NODES") or 1)
            eager = (workers, cluster, client) != (None, None, None) or nodes > 1
            dispatcher = Dispatcher(None if workers == 0 else connect, eager, signals)
            stack.enter_context(threadpool_limits(1))  # as on a worker, so that results are equal
            seconds = costs.seconds_left(_finished_fits(store.path, plan, force))
            Driver(plan, costs, store, dispatcher, started).complete(seconds)
    except RunCannotGoOn as error:
        raise UserError(str(error)) from None
    except OSError as error:
        if not is_full_disk(error):
            raise
        raise UserError(
            f"{output}: the disk or quota is full, with no space left. The saved fits are safe. "
            "Free some space, then run again to resume."
        ) from None
    if not check_results(output)["complete"]:
        state = status(output)
        headline = f"{state.count('failed'):,} of {state.count('total'):,} fits failed."
        advice = f"The others are saved in {output}. The next run retries only the failed ones."
        raise FitsFailed("\n".join([headline, *state.describe_failures(), advice]))
    return loaded(open_results(output), _MOST_BYTES_LOADED, but=["fitted"])


def dry_run(
    experiment: ExperimentLike,
    output: Location | None = None,
    *,
    study: Location | None = None,
    workers: int | None = None,
    cluster: Location | None = None,
    client: Any = None,
    force: bool = False,
) -> Estimate:
    """What `run` would do with these arguments. It starts nothing and writes nothing."""
    plan = Plan(load_experiment(experiment, study))
    costs = Costs(plan)
    room = clusters.capacity(cluster, workers, client, need=costs.memory)
    done = _finished_fits(Path(output), plan, force) if output else {}
    return Estimate(
        fits={group: costs.total(group) for group in VARIABLES if costs.total(group)},
        fits_done=sum(done.values()),
        core_hours=costs.seconds_left(done) / 3600,
        memory_per_worker=costs.memory,
        capacity=room,
        job_script=clusters.job_script(cluster, workers),
        refusal=costs.refusal(room),
    )


def _finished_fits(path: Path, plan: Plan, force: bool) -> dict[str, int]:
    """The fits at `path` that the plan can use, by group. Refuses to lose any others."""
    if is_vacant(path):
        return {}
    if not is_result_store(path):
        what = "a study" if is_study(path) else "not a gsdist result store"
        raise UserError(f"{path} exists and is {what}, so it stays. Choose another output.")
    check_results(path)
    done, lost, reasons = survey(path, plan)
    if lost and not force:
        raise UserError(
            f"{path} holds {lost:,} finished fits that do not match this experiment: "
            f"{'; '.join(reasons[:5])}. Choose another output, or discard them with --force."
        )
    return done
