"""Find the training markers among the candidates' markers, and check that both are coded alike."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gsdist.data import calls
from gsdist.names import chromosome_key


@dataclass(frozen=True)
class Match:
    """Each array has an entry for each training marker."""

    column: np.ndarray  # among the candidates' markers, or -1
    flipped: np.ndarray  # the candidates' file counts the other allele
    verified: np.ndarray  # both sides name an allele
    by_position: np.ndarray
    conflicting: np.ndarray  # found by name or place, but with other alleles


def match_markers(training: pd.DataFrame, offered: pd.DataFrame, split: np.ndarray | None) -> Match:
    """Match by name, and what is left by chromosome, position and alleles.

    A marker that is `split` from a multi-allelic site cannot be flipped: the ploidy less its dosage
    counts all other alleles, not one.
    """
    ours, theirs = _keys(training), _keys(offered)
    theirs["split"] = False if split is None else split
    column = np.full(len(training), -1)
    flipped, verified, by_position, conflicting = np.zeros((4, len(training)), bool)
    for on in (["name"], ["chromosome", "position"]):
        left = ours[column < 0].dropna(subset=on)
        right = theirs[~theirs["number"].isin(column)].dropna(subset=on)
        if on != ["name"]:  # many markers at one place: a genetic map, or a placeholder
            left, right = (
                side[side.groupby(on)["number"].transform("size") <= 8] for side in (left, right)
            )
        pairs = left.merge(right, on=on)
        a, b, x, y = (
            pairs[name].to_numpy() for name in ("counted_x", "other_x", "counted_y", "other_y")
        )
        same, swapped = _may_be(a, x) & _may_be(b, y), _may_be(a, y) & _may_be(b, x)
        pairs["flip"] = swapped & (~same | ((a == y) & (a != "")) | ((b == x) & (b != "")))
        pairs["known"] = (a + b != "") & (x + y != "")
        fits = (same | swapped) & ~(pairs["flip"] & pairs["split"])
        conflicting[pairs.loc[~fits, "number_x"]] = True
        pairs = pairs[fits & (pairs["known"] | (on == ["name"]))]
        pairs = pairs.drop_duplicates("number_x", keep=False).drop_duplicates(
            "number_y", keep=False
        )
        found = pairs["number_x"].to_numpy()
        column[found], flipped[found] = pairs["number_y"], pairs["flip"]
        verified[found], by_position[found] = pairs["known"], on != ["name"]
    return Match(column, flipped, verified, by_position, conflicting & (column < 0))


def _keys(markers: pd.DataFrame) -> pd.DataFrame:
    chromosome = markers["chromosome"].astype(object)
    keys = {name: chromosome_key(name) or None for name in chromosome.unique()}
    # Repeats of a name are numbered in the file's order, so only their places identify them.
    stems = markers.index.astype(str).str.replace(r"#\d+$", "", regex=True)
    unsure = stems.duplicated(keep=False) & markers["position"].notna().to_numpy()
    return pd.DataFrame(
        {
            "number": np.arange(len(markers)),
            "name": np.where(unsure, np.array(None), np.array(markers.index, object)),
            "chromosome": np.array([keys[name] for name in chromosome], object),
            "position": markers["position"].to_numpy(float),
            "counted": np.array([a.upper() for a in markers["counted_allele"]], object),
            "other": np.array([a.upper() for a in markers["other_allele"]], object),
        }
    ).astype({"name": object, "chromosome": object})


def _may_be(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return (ours == theirs) | (ours == "") | (theirs == "")


def reversed_coding(training: np.ndarray, candidates: np.ndarray, ploidy: int) -> str:
    """Evidence that the candidates count other alleles at some markers, or "".

    For files that name no alleles. Frequencies show it in a diverse panel; in a cross, where all
    are near a half, the sign of the correlation between linked markers does.
    """
    ours = pd.DataFrame(training, dtype=np.float32) / ploidy
    theirs = pd.DataFrame(calls.as_fractions(candidates)) / ploidy
    lean, offered = ours.mean() - 0.5, theirs.mean() - 0.5
    telling = (lean.abs() > 0.25) & offered.notna()
    opposite = telling & (offered * np.sign(lean) < -0.15)
    if opposite.sum() > max(5, telling.sum() / 3):
        return (
            f"at {opposite.sum():,} of {telling.sum():,} markers checked, the training set's rare "
            "allele would be the candidates' common one"
        )
    linked, offered = (
        _adjacent_correlation(ours - ours.mean()),
        _adjacent_correlation(theirs - theirs.mean()),
    )
    telling = np.abs(linked) > 0.7
    opposite = telling & (offered * np.sign(linked) < -0.5)
    if len(candidates) >= 10 and opposite.sum() > max(5, telling.sum() / 5):
        return (
            f"{opposite.sum():,} of {telling.sum():,} pairs of tightly linked markers are "
            "correlated the other way round than in the training set"
        )
    return ""


def _adjacent_correlation(centred: pd.DataFrame) -> np.ndarray:
    values = centred.fillna(0).to_numpy()
    values = values / np.maximum(np.linalg.norm(values, axis=0), 1e-9)
    return (values[:, 1:] * values[:, :-1]).sum(axis=0)
