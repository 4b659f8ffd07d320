"""The result store on disk: opening it, locking it, and replacing its groups atomically."""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xarray as xr
import zarr

from gsdist.errors import UserError
from gsdist.variables import FORMAT_VERSION

Results = str | Path | xr.DataTree
"""A result store, or what `run` or `open_results` made of it."""


def read_attributes(node: Path) -> dict[str, Any]:
    """The attributes of a Zarr group; none if it does not exist."""
    try:
        return dict(json.loads((node / "zarr.json").read_bytes()).get("attributes", {}))
    except (FileNotFoundError, NotADirectoryError):
        return {}


def is_result_store(path: Path) -> bool:
    return "study_fingerprint" in read_attributes(path)


def location(results: Results) -> Path:
    """The store that results were opened from."""
    if not isinstance(results, xr.DataTree):
        return Path(results)
    if "store" not in results.encoding:
        raise UserError("These results do not say where their store is. Give its path instead.")
    return results.encoding["store"]


def check_results(path: str | Path) -> dict[str, Any]:
    """The root attributes, if `path` is a result store that this version can read."""
    if not is_result_store(Path(path)):
        found = "is not a gsdist result store" if Path(path).exists() else "does not exist"
        raise UserError(f"{path} {found}. `gsdist run EXPERIMENT.toml -o RESULTS.zarr` makes one.")
    attributes = read_attributes(Path(path))
    if attributes["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {attributes['format_version']}, and this gsdist reads up "
            f"to {FORMAT_VERSION}. Upgrade gsdist."
        )
    return attributes


def is_vacant(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def open_results(path: str | Path) -> xr.DataTree:
    """Open a result store, finished or not. Arrays are read when they are used."""
    check_results(path)
    results = xr.open_datatree(path, engine="zarr", consolidated=False)
    results.encoding["store"] = Path(path).absolute()
    return results


def open_group(path: str | Path, name: str) -> xr.Dataset | None:
    if not (Path(path) / name).exists():
        return None
    return xr.open_zarr(path, group=name, consolidated=False, chunks=None)


def require_group(path: str | Path, name: str, needs: str = "qc") -> xr.Dataset:
    """A group, or an error that names `needs`: the table of the experiment that makes it."""
    if (group := open_group(path, name)) is not None:
        return group
    if check_results(path)["experiment"][needs]:
        raise UserError(f"{path} has no {name} yet. Let `gsdist run` finish first.")
    raise UserError(f"{path} has no {name}. Add [{needs}] to the experiment and run it again.")


def _work_folder(path: Path) -> Path:
    """Beside the store and not in it, since Zarr warns of files that are not its own."""
    return path.with_name(f"{path.name}.work")


def is_running(path: str | Path) -> bool:
    try:
        with (_work_folder(Path(path).resolve()) / "lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


class Store:
    """A result store, held by its only writer. `scratch` lasts until the run is complete."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self._work = _work_folder(self.path)
        self._new, self._old = self._work / "new", self._work / "old"
        self.scratch = self._work / "shared"

    def __enter__(self) -> "Store":
        self._lock = self._take_lock()
        for replaced in self._old.glob("*"):  # a kill came between the two renames of a swap
            if self.path.exists() and not (self.path / replaced.name).exists():
                replaced.rename(self.path / replaced.name)
        for folder in (self._new, self._old, self._work / "removed"):
            shutil.rmtree(folder, ignore_errors=True)
        if read_attributes(self.path):
            for torn in self.path.rglob("*.partial"):
                torn.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        if read_attributes(self.path).get("complete") or not self.scratch.exists():
            for folder in (self.scratch, self._new, self._old):
                shutil.rmtree(folder, ignore_errors=True)
            (self._work / "lock").unlink()
        self._lock.close()
        if self._work.exists() and not any(self._work.iterdir()):
            self._work.rmdir()

    def _take_lock(self) -> Any:
        """The kernel's lock, which ends with its process however that dies."""
        for _ in range(10):  # `status` holds it for an instant, and a run that ends removes it
            self._work.mkdir(parents=True, exist_ok=True)
            file = (self._work / "lock").open("ab")
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(file.fileno()).st_nlink:
                    return file
            except BlockingIOError:
                time.sleep(0.05)
            except OSError as error:
                file.close()
                raise UserError(
                    f"{self._work} cannot be locked ({error.strerror}). Put the results on a file "
                    "system that supports flock."
                ) from None
            file.close()
        raise UserError(
            f"{self.path} is locked: another gsdist run is writing to it. Wait for that one, "
            "stop it, or choose another output."
        )

    def start_afresh(self, attributes: dict[str, Any]) -> None:
        """Replace whatever is there with a store that has no groups."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        zarr.create_group(self._new, attributes=attributes)
        self._discard(self.path)
        self._new.rename(self.path)

    def update(self, **attributes: Any) -> None:
        zarr.open_group(self.path, mode="r+").attrs.update(attributes)

    def has(self, group: str) -> bool:
        return (self.path / group).exists()

    @contextmanager
    def replacing(self, group: str) -> Iterator[Path]:
        """A path at which to build a group. Once whole, it takes the place of the old one."""
        self._new.mkdir(exist_ok=True)
        yield self._new / group
        if self.has(group):
            self._old.mkdir(exist_ok=True)
            (self.path / group).rename(self._old / group)
        (self._new / group).rename(self.path / group)
        self._discard(self._old)

    def put(self, group: str, dataset: xr.Dataset, **options: Any) -> None:
        with self.replacing(group) as path:
            dataset.to_zarr(path, mode="w", consolidated=False, **options)

    def remove(self, group: str) -> None:
        self._discard(self.path / group)

    def _discard(self, path: Path) -> None:
        if path.exists():
            shutil.rmtree(path.rename(self._work / "removed"))
