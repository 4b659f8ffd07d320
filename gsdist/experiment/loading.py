"""Read an experiment, and say what is wrong with it."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
)

from gsdist.data import read_text
from gsdist.errors import UserError
from gsdist.experiment.spec import Experiment

ExperimentLike = Experiment | Mapping[str, Any] | str | Path


def _explain(problem: Mapping[str, Any]) -> str:
    place = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "value_error":
        return f"{f'[{place}]: ' if place else ''}{problem['ctx']['error']}"
    if problem["type"] == "model_type":
        return f"{place} must be a table: write [{place}] on a line of its own."
    return f"{place} = {problem['input']!r}: {problem['msg'].lower()}."


def _read_toml(path: Path) -> dict[str, Any]:
    if path.is_dir():
        raise UserError(
            f"{path} is a folder. Give an experiment file, such as one with the two lines "
            'study = "STUDY.zarr" and [cv].'
        )
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1].strip()
        raise UserError(
            f"{path}: {error}: {line!r}. In TOML, text stands in straight quotes, a path with "
            "backslashes in single ones, and numbers have a decimal point."
        ) from None


def load_experiment(source: ExperimentLike, study: str | Path | None = None) -> Experiment:
    """Read and check an experiment: a TOML file, or a dictionary with the same keys.

    `study` replaces the experiment's own. In a file, that one is relative to the file.
    """
    if isinstance(source, str | Path):
        settings, folder = _read_toml(Path(source)), Path(source).parent
    else:
        settings = source.model_dump() if isinstance(source, Experiment) else dict(source)
        folder = Path()
    try:
        experiment = Experiment.model_validate(settings)
    except ValidationError as error:
        problems = " ".join(_explain(problem) for problem in error.errors())
        raise UserError(f"{_describe(source)}: {problems}") from None
    if study is None:
        if experiment.study is None:
            raise UserError(
                f'{_describe(source)} names no study. Add study = "STUDY.zarr" at the top, '
                "or pass --study."
            )
        study = folder / experiment.study.expanduser()
    return experiment.model_copy(update={"study": Path(study).absolute()})


def _describe(source: ExperimentLike) -> str:
    return str(source) if isinstance(source, str | Path) else "The experiment"
