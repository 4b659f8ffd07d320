"""What fits read. The driver saves it once, and the workers of a node map the same pages."""

import fcntl
import socket
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from gsdist.atomic import replacing
from gsdist.experiment.batch import RunCannotGoOn
from gsdist.models import Panel, Rows
from gsdist.variables import UNUSED

GENOTYPES = "dosage.npy"
FEWEST_TO_TRAIN = 3

_opened: dict[tuple[str, int], "Inputs"] = {}


def save_inputs(folder: Path, **arrays: np.ndarray) -> None:
    """`folder` is new for each run. Its parent has the genotypes and the models' shared work."""
    folder.mkdir()
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", np.ascontiguousarray(values))


def keep_in(folder: Path, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Map an array that the first worker to need it computes, while any others wait."""
    path = folder / f"{name}.npy"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        with (folder / f"{name}.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                array = np.ascontiguousarray(compute())
                with replacing(path) as partial_file:
                    np.save(partial_file, array, allow_pickle=False)
    return np.load(path, mmap_mode="r")


class Genotypes:
    """All samples, of which those marked `in_panel` can be trained on and share their work."""

    def __init__(
        self, dosage: np.ndarray, in_panel: np.ndarray, folder: Path | None = None
    ) -> None:
        def panel(values: np.ndarray, name: str = "") -> Panel:
            return Panel(values, partial(keep_in, folder / name) if folder else None)

        self._in_panel, self._place = in_panel, in_panel.cumsum() - 1
        self.panel = self._everyone = panel(dosage)
        if not in_panel.all():
            self._everyone = panel(dosage, "everyone")
            self.panel = panel(self._everyone.shared("panel", lambda: dosage[in_panel]))

    def take(self, rows: np.ndarray) -> Rows:
        if self._in_panel[rows].all():
            return self.panel.take(self._place[rows])
        return self._everyone.take(rows)


class Inputs:
    def __init__(self, folder: Path) -> None:
        def mapped(path: Path) -> np.ndarray:
            return np.asarray(np.load(path, mmap_mode="r"))

        self.dosage = mapped(folder.parent / GENOTYPES)
        self.genotypes = Genotypes(self.dosage, mapped(folder / "in_panel.npy"), folder.parent)
        self.chromosome = mapped(folder / "chromosome.npy")
        self.position = mapped(folder / "position.npy")
        self.phenotypes = mapped(folder / "phenotypes.npy")  # (trait, sample)
        self._fold = mapped(folder / "fold.npy")
        covariates = mapped(folder / "covariates.npy")
        self._covariates = covariates if covariates.shape[1] else None

    def covariates(self, rows: np.ndarray | slice) -> np.ndarray | None:
        return None if self._covariates is None else self._covariates[rows]

    def observed(self, trait: int) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.phenotypes[trait]))

    def split(self, trait: int, repeat: int, split: int, forward: bool) -> tuple[np.ndarray, ...]:
        """The rows to train on, and the rows to predict."""
        fold = self._fold[repeat]
        trains = (fold < split if forward else fold != split) & (fold != UNUSED)
        trains &= ~np.isnan(self.phenotypes[trait])
        return np.flatnonzero(trains), np.flatnonzero(fold == split)


def open_inputs(folder: str) -> Inputs:
    key = folder, threading.get_ident()
    if key not in _opened:
        if not Path(folder).is_dir():
            raise RunCannotGoOn(
                f"The worker on {socket.gethostname()} cannot see {folder}. "
                "Put the results on a file system that all nodes share."
            )
        _opened[key] = Inputs(Path(folder))
    return _opened[key]


def close_inputs(folder: str) -> None:
    """Free the memory and the mapped files, in a process that outlives the run."""
    for key in list(_opened):
        if key[0] == folder:
            del _opened[key]
