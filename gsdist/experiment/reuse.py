"""Which of a store's fits still hold for an experiment that has been edited."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from gsdist.experiment.cube import Cube
from gsdist.experiment.plan import Plan
from gsdist.experiment.store import read_attributes
from gsdist.variables import CONSENSUS, PARTS, VARIABLES

Settings = Mapping[str, Any]  # one entry of Plan.groups()
Kept = dict[str, tuple[list[int], list[int]]]  # per dimension, the old and new positions


def stored_settings(path: Path, group: str) -> Settings | None:
    return read_attributes(path / group).get("settings")


def same_layout(old: Settings | None, new: Settings) -> bool:
    return (
        old is not None and old == new and list(old.get("model", ())) == list(new.get("model", ()))
    )


def _changes(old: Settings, new: Settings) -> str:
    if old.get("study") != new.get("study"):
        return "the study's content has changed"
    return ", ".join(
        f"{key} was {old.get(key)!r} and is now {new.get(key)!r}"
        for key in {**old, **new}
        if old.get(key) != new.get(key)
    )


def compare(group: str, old: Settings, new: Settings | None) -> tuple[Kept | None, list[str]]:
    """The fits that a group keeps, if any, and why it loses the others."""
    if new is None:
        return None, [f"the experiment no longer has {PARTS[group]} fits"]
    if old["shared"] != new["shared"]:
        return None, [f"in [{group}], {_changes(old['shared'], new['shared'])}"]
    if new.get("bootstrap", 0) < old.get("bootstrap", 0):
        return None, [f"bootstraps went down from {old['bootstrap']}"]
    kept: Kept = {}
    reasons = []
    for dim in ("repeat", "bootstrap"):
        if dim in old:
            kept[dim] = (list(range(min(old[dim], new[dim]))),) * 2
            if new[dim] < old[dim]:
                reasons.append(f"{dim}s went down from {old[dim]}")
    for dim in ("trait", "model"):
        if dim not in old:
            continue
        places = {label: i for i, label in enumerate(new[dim])}
        kept[dim] = [], []
        for i, label in enumerate(old[dim]):
            if label in places and (dim == "trait" or old[dim][label] == new[dim][label]):
                kept[dim][0].append(i)
                kept[dim][1].append(places[label])
            elif label not in places:
                reasons.append(f"{dim} {label!r} is gone")
            elif label != CONSENSUS:
                reasons.append(f"in model {label!r}, {_changes(old[dim][label], new[dim][label])}")
    return kept, reasons


def _index(dims: tuple[str, ...], shape: tuple[int, ...], kept: Kept, side: int) -> tuple[Any, ...]:
    return np.ix_(
        *(kept[d][side] if d in kept else range(n) for d, n in zip(dims, shape, strict=True))
    )


def survey(path: Path, plan: Plan) -> tuple[dict[str, int], int, list[str]]:
    """Finished fits that `plan` would keep, by group; how many it would discard; and why."""
    root = read_attributes(path)
    groups, basis = plan.groups(), plan.basis()
    kept_fits, lost, why = {}, 0, []
    for group in VARIABLES:
        if not (old := stored_settings(path, group)):
            continue
        kept, reasons = compare(group, old, groups.get(group))
        if root["basis"] != basis:
            kept, reasons = None, [_changes(root["basis"], basis)]
        done = np.asarray(zarr.open_array(path / group / "done", mode="r")[...])
        holds = np.zeros_like(done)
        if kept:
            holds[_index(VARIABLES[group][-1].dims, done.shape, kept, 0)] = True
        kept_fits[group] = int((done & holds).sum())
        if "of" in old.get("model", {}).get(CONSENSUS, {}):  # follows from the other models
            holds[:, -1] = True
        if group != "traits" and (count := int((done & ~holds).sum())):
            lost += count
            why += reasons
    return kept_fits, lost, list(dict.fromkeys(why))


def carry_over(old: Cube, new: Cube, before: Settings, after: Settings) -> None:
    """Copy the fits that still hold to their places in a cube with other labels."""
    kept, _ = compare(old.name, before, after)
    if kept is None:
        return
    more_bootstraps = before.get("bootstrap") != after.get("bootstrap")
    variables = [v for v in VARIABLES[old.name] if not (v.summary and more_bootstraps)]
    for source, target in zip(*kept["trait"], strict=True):
        for variable in variables:
            values = old.read(variable.name, source)
            dims = tuple(dim for dim in variable.dims if dim in kept)[1:]
            here, there = ((*_index(dims, values.shape[: len(dims)], kept, s), ...) for s in (0, 1))
            new.edit(variable.name, target)[there] = values[here]
        old.save_if_full()
        new.save_if_full()
    new.save()
