"""Arrays in, fitted estimator out."""

from gsdist.models.bagged_rvm import BaggedRVM
from gsdist.models.base import Model
from gsdist.models.basis_rvm import BasisRVM
from gsdist.models.fixed import adjust_for_covariates
from gsdist.models.gblup import GBLUP, heritability
from gsdist.models.kernel_rvm import KernelRVM
from gsdist.models.members import ensemble_member, prepare_ensemble
from gsdist.models.panel import Panel, Rows
from gsdist.models.registry import MODELS, build_model
from gsdist.models.rkhs import RKHS

__all__ = [
    "GBLUP",
    "MODELS",
    "RKHS",
    "BaggedRVM",
    "BasisRVM",
    "KernelRVM",
    "Model",
    "Panel",
    "Rows",
    "adjust_for_covariates",
    "build_model",
    "ensemble_member",
    "heritability",
    "prepare_ensemble",
]
