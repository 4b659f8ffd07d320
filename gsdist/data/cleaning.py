"""Marker cleaning: filter markers, filter samples, impute, prune. It reads no phenotype."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gsdist.data import calls
from gsdist.data.pruning import find_twins
from gsdist.data.study import Study
from gsdist.data.survey import survey_markers
from gsdist.errors import UserError
from gsdist.progress import progress
from gsdist.spans import spans

if TYPE_CHECKING:
    import xarray as xr

_MASKED_SAMPLES = 400
_MASKED_SHARE = 0.05  # of each such sample's known calls


@dataclass(frozen=True)
class Cleaned:
    dosage: np.ndarray  # complete, kept samples x kept markers
    samples: np.ndarray  # the study's rows that stay
    markers: np.ndarray  # the study's columns that stay
    account: "xr.Dataset"  # over all of the study's samples and markers


def clean(
    study: Study,
    *,
    max_missing: float = 0.2,
    min_maf: float = 0.0,
    max_sample_missing: float = 0.5,
    max_correlation: float | None = None,
    impute: str = "knn",
    seed: int = 0,
    out: str | Path | None = None,
) -> Cleaned:
    """Give the complete matrix that models train on: in memory, or mapped from the .npy `out`.

    Hard calls stay int8, imputed ones too. docs/cleaning.md describes the steps and the account.
    """
    import xarray as xr  # importing a study need not wait for it

    if impute not in ("knn", "mean"):
        raise UserError(f'impute is {impute!r}, but must be "knn" or "mean".')
    if max_correlation is not None and not 0 < max_correlation <= 1:
        raise UserError("max_correlation must be above 0 and at most 1.")
    rng = np.random.default_rng(seed)
    survey = survey_markers(study, slice(None), max_missing, min_maf, None)
    missing = survey.missing
    sample_missing = survey.sample_gaps / np.count_nonzero(survey.dropped == "")
    samples = np.flatnonzero((sample_missing <= max_sample_missing) & (sample_missing < 1))
    if not len(samples):
        raise UserError(
            f"{study.path}: every sample lacks more than {max_sample_missing:.0%} of its calls. "
            "Raise max_sample_missing or lower max_missing under [qc]."
        )
    rows = samples if len(samples) < study.shape[0] else slice(None)
    if len(samples) < study.shape[0]:  # the samples that went may have held a marker's rare allele
        survey = survey_markers(study, rows, 1.0, min_maf, survey.dropped)
    dropped = survey.dropped
    markers = np.flatnonzero(dropped == "")

    pruning = max_correlation is not None
    matrix = _allocate(None if pruning else out, (len(samples), len(markers)), study.dtype)
    for run, block in study.blocks():
        first, last = np.searchsorted(markers, [run.start, run.stop])
        matrix[:, first:last] = block[rows].take(markers[first:last] - run.start, axis=1)
    fallback = survey.commonest if impute == "knn" else survey.nearest_to_mean
    holes, errors = None, (np.nan, np.nan, 0)
    if survey.sample_gaps.any():
        holes = np.concatenate([np.packbits(calls.gaps(matrix[r]), axis=1) for r in _runs(matrix)])
        errors = _impute(
            matrix, holes, study.ploidy, impute, fallback[markers], survey.commonest[markers], rng
        )

    twin_names = np.full(study.shape[1], "", object)
    stay = np.arange(len(markers))
    if max_correlation is not None:
        twin = find_twins(matrix, max_correlation, rng)
        stay = np.flatnonzero(twin < 0)
        dropped[markers[twin >= 0]] = "correlated"
        twin_names[markers[twin >= 0]] = study.markers.index[markers[twin[twin >= 0]]]
        whole, matrix = matrix, _allocate(out, (len(samples), len(stay)), study.dtype)
        for run in _runs(whole):
            matrix[run] = whole[run].take(stay, axis=1)
    patterns, imputed = np.zeros((2, study.shape[0]), np.int64)
    for sample, packed in zip(samples, () if holes is None else holes, strict=False):
        lacking = np.unpackbits(packed)[stay]
        patterns[sample], imputed[sample] = gap_pattern(lacking), np.count_nonzero(lacking)
    if isinstance(matrix, np.memmap):
        matrix.flush()

    sample_dropped = np.full(study.shape[0], "missing", object)
    sample_dropped[samples] = ""
    account = xr.Dataset(
        {
            "marker_dropped": ("marker", dropped),
            "marker_missing": ("marker", missing),
            "maf": ("marker", survey.maf),
            "correlated_with": ("marker", twin_names),
            "fallback": ("marker", fallback),
            "sample_dropped": ("sample", sample_dropped),
            "sample_missing": ("sample", sample_missing),
            "gap_pattern": ("sample", patterns),
            "imputed_calls": imputed.sum(),
            "imputation_error": errors[0],
            "commonest_call_error": errors[1],
            "masked_calls": errors[2],
        },
        coords={"sample": study.samples.to_numpy(), "marker": study.markers.index.to_numpy()},
        attrs={"ploidy": study.ploidy, "impute": impute, "max_sample_missing": max_sample_missing},
    )
    return Cleaned(matrix, samples, markers[stay], account)


def gap_pattern(lacking: np.ndarray) -> int:
    """A checksum of where a sample's gaps are, by which `read_candidates` knows it again."""
    return zlib.crc32(np.packbits(lacking).data)


def _allocate(out: str | Path | None, shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    if out is None:
        return np.empty(shape, dtype)
    matrix = np.lib.format.open_memmap(out, "w+", dtype, shape)
    # Claim the space now: on a full disk, a write through the map would kill the process.
    with Path(out).open("r+b") as file:
        file.seek(matrix.offset)
        for run in spans(matrix.nbytes, 2**22):
            file.write(bytes(run.stop - run.start))
    return matrix


def _runs(matrix: np.ndarray) -> list[slice]:
    return list(spans(len(matrix), min(1024, calls.BLOCK_CELLS // matrix.shape[1])))


def _impute(
    matrix: np.ndarray,
    holes: np.ndarray,
    ploidy: int,
    method: str,
    fallback: np.ndarray,
    commonest: np.ndarray,
    rng: np.random.Generator,
) -> tuple[float, float, int]:
    """Fill `matrix`. Gives the method's and the commonest call's error rates on masked calls."""
    from gsdist.data.neighbours import Donors  # complete data need not wait for Numba

    donors = Donors(matrix, ploidy, fallback, holes=holes) if method == "knn" else None

    def fill(block: np.ndarray, rows: np.ndarray) -> None:
        if donors:
            donors.fill(block, rows)
        else:
            np.copyto(block, fallback.astype(block.dtype), where=calls.gaps(block))

    rows = rng.choice(len(matrix), min(len(matrix), _MASKED_SAMPLES), replace=False)
    trial = np.array(matrix[rows])
    masked = (rng.random(trial.shape, np.float32) < _MASKED_SHARE) & ~calls.gaps(trial)
    truth = trial[masked]
    trial[masked] = calls.gap_value(trial.dtype)
    fill(trial, rows)
    error, baseline = (
        np.mean(np.abs(guess - truth) >= 0.5) if len(truth) else np.nan
        for guess in (trial[masked], commonest[masked.nonzero()[1]])
    )
    with progress("Imputing", len(matrix)) as bar:
        for run in _runs(matrix):
            fill(np.asarray(matrix[run]), np.arange(run.start, run.stop))
            bar.advance(run.stop - run.start)
    return float(error), float(baseline), len(truth)
