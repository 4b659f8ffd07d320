"""Describe a study's markers, and decide which of them are fit to keep."""

from dataclasses import dataclass

import numpy as np

from gsdist.data import calls
from gsdist.data.study import Study
from gsdist.errors import UserError
from gsdist.wording import counted


@dataclass(frozen=True)
class Survey:
    missing: np.ndarray
    mean: np.ndarray
    maf: np.ndarray
    commonest: np.ndarray
    nearest_to_mean: np.ndarray
    dropped: np.ndarray  # the reason, or ""
    sample_gaps: np.ndarray  # at the markers that stay


def survey_markers(
    study: Study,
    rows: slice | np.ndarray,
    max_missing: float,
    min_maf: float,
    dropped_before: np.ndarray | None,
) -> Survey:
    """One pass over the study: describe and filter the markers, and count each sample's gaps."""
    missing, mean, maf, commonest, nearest = np.empty((5, study.shape[1]))
    dropped = np.full(study.shape[1], "", object)
    sample_gaps = np.zeros(study.shape[0], np.int64)
    levels = np.arange(study.ploidy + 1)
    for run, block in study.blocks():
        block = block[rows]
        holes = calls.gaps(block)
        known = len(block) - calls.count(holes, 0)
        missing[run] = (len(block) - known) / len(block)
        if block.dtype.kind == "f":
            mean[run] = np.nansum(block, axis=0, dtype=float) / np.maximum(known, 1)
            commonest[run] = nearest[run] = mean[run]
            varies = np.fmax.reduce(block) > np.fmin.reduce(block)
        else:
            tally = np.array([calls.count(block == level, 0) for level in levels.tolist()])
            mean[run] = levels @ tally / np.maximum(known, 1)
            commonest[run] = tally.argmax(axis=0)
            # Only a call that occurs will do: inbred lines get no heterozygote.
            nearest[run] = np.where(tally, np.abs(levels[:, None] - mean[run]), np.inf).argmin(0)
            varies = tally.max(axis=0) < known
        maf[run] = np.minimum(mean[run], study.ploidy - mean[run]).clip(0) / study.ploidy
        dropped[run] = np.select(
            [missing[run] > max_missing, ~varies, maf[run] < min_maf - 1e-12],
            ["missing", "monomorphic", "rare"],
            "",
        )
        if dropped_before is not None:
            dropped[run] = np.where(dropped_before[run] == "", dropped[run], dropped_before[run])
        if (known < len(block)).any():
            sample_gaps[rows] += calls.count(holes & (dropped[run] == ""), 1)
    if (dropped != "").all():
        reasons, numbers = np.unique(dropped, return_counts=True)
        why = ", ".join(f"{n:,} {reason}" for reason, n in zip(reasons, numbers, strict=True))
        raise UserError(
            f"{study.path}: cleaning leaves none of {counted(len(dropped), 'marker')} ({why}). "
            "Raise max_missing or lower min_maf under [qc]."
        )
    return Survey(missing, mean, maf, commonest, nearest, dropped, sample_gaps)
