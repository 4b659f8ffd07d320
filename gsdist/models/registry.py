"""The models that an experiment can name."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from gsdist.errors import UserError
from gsdist.models.bagged_rvm import BaggedRVM
from gsdist.models.base import Model
from gsdist.models.basis_rvm import BasisRVM
from gsdist.models.gblup import GBLUP
from gsdist.models.kernel_rvm import KernelRVM
from gsdist.models.rkhs import RKHS
from gsdist.models.settings import check_settings, problem_with
from gsdist.models.tuning import Tuned

MODELS: dict[str, type[Model]] = {
    "kernel_rvm": KernelRVM,
    "basis_rvm": BasisRVM,
    "bagged_rvm": BaggedRVM,
    "gblup": GBLUP,
    "rkhs": RKHS,
}


def _unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    names = sorted(known)
    guess = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, names, 1))
    return UserError(f"unknown {what} {name!r}.{guess} Known: {', '.join(names) or 'none'}")


def build_model(kind: str, params: Mapping[str, Any], seed: int = 0) -> Model | Tuned:
    """An unfitted model. A list for a setting that takes one value is tuned inside `fit`."""
    if kind not in MODELS:
        raise _unknown("kind of model", kind, MODELS)
    model = MODELS[kind]()
    known = model.get_params(deep=False)
    settings, grid = {"random_state": int(seed)} if "random_state" in known else {}, {}
    for name, value in params.items():
        if name not in known:
            raise _unknown(f"setting of {kind}", name, known)
        if isinstance(value, list) and value and problem_with(type(model), name, value):
            grid[name] = value
        else:
            settings[name] = value
        for one in grid.get(name, [value]):
            check_settings(type(model), {name: one})
    if "precomputed" in grid.get("kernel", [settings.get("kernel")]):
        raise UserError("a precomputed kernel is for the Python estimator: a study holds markers")
    model.set_params(**settings)
    return Tuned(model, grid, seed) if grid else model
