"""The models that an experiment can name."""

from collections.abc import Iterable, Mapping
from typing import Any

from gsdist.errors import UserError
from gsdist.models.auto import Auto
from gsdist.models.bagged_rvm import BaggedRVM
from gsdist.models.base import Model
from gsdist.models.basis_rvm import BasisRVM
from gsdist.models.bayes_b import BayesB
from gsdist.models.elastic_net import ElasticNet
from gsdist.models.gblup import GBLUP
from gsdist.models.kernel_rvm import KernelRVM
from gsdist.models.lasso import Lasso
from gsdist.models.markov_blanket import MarkovBlanket
from gsdist.models.pls import PLS
from gsdist.models.rkhs import RKHS
from gsdist.models.scikit import Scikit
from gsdist.models.settings import check_settings, problem_with
from gsdist.models.stepwise import Stepwise
from gsdist.models.svr import SVR
from gsdist.models.trees import GradientBoosting, RandomForest
from gsdist.models.tuning import Tuned
from gsdist.wording import suggest

MODELS: dict[str, type[Model]] = {
    "auto": Auto,
    "kernel_rvm": KernelRVM,
    "basis_rvm": BasisRVM,
    "bagged_rvm": BaggedRVM,
    "gblup": GBLUP,
    "rkhs": RKHS,
    "lasso": Lasso,
    "elastic_net": ElasticNet,
    "pls": PLS,
    "bayes_b": BayesB,
    "markov_blanket": MarkovBlanket,
    "stepwise": Stepwise,
    "random_forest": RandomForest,
    "gbm": GradientBoosting,
    "svr": SVR,
    "sklearn": Scikit,
}


def _unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    return UserError(f"unknown {what} {name!r}. {suggest(name, known)}")


def _build_scikit(model: Scikit, kind: str, params: dict[str, Any], seed: int) -> Model | Tuned:
    """Settings that are not the wrapper's own are the regressor's, which checks them."""
    own = {"random_state": params.pop("random_state", int(seed))}
    if type(model) is Scikit:
        if "estimator" not in params:
            raise UserError(f'{kind} needs a class, as in estimator = "sklearn.linear_model.Ridge"')
        own["estimator"] = params.pop("estimator")
    check_settings(type(model), own)
    known, grid = model.set_params(**own).regressor_settings(), {}
    for name, value in params.items():
        if name not in known:
            raise _unknown(f"setting of {kind}", name, known)
        if model.are_choices(name, value):
            grid[name] = value
        for one in grid.get(name, [value]):
            if problem := model.problem_with(name, one):
                raise UserError(f"{name} = {one!r} will not do for {kind}: {problem}")
    model.set_params(**{name: value for name, value in params.items() if name not in grid})
    return Tuned(model, grid, seed) if grid else model


def build_model(kind: str, params: Mapping[str, Any], seed: int = 0) -> Model | Tuned:
    """An unfitted model. A list for a setting that takes one value is tuned inside `fit`."""
    if kind not in MODELS:
        raise _unknown("kind of model", kind, MODELS)
    kernel = params.get("kernel")
    if "precomputed" in (kernel if isinstance(kernel, list) else [kernel]):
        raise UserError("a precomputed kernel is for the Python estimator: a study holds markers")
    model = MODELS[kind]()
    if isinstance(model, Scikit):
        return _build_scikit(model, kind, dict(params), seed)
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
    tuned = Tuned(model.set_params(**settings), grid, seed)
    for choice in tuned.models:
        if hasattr(choice, "check_combination"):  # of settings that are each valid alone
            choice.check_combination()
    return tuned if grid else model
