"""Arrays in, fitted estimator out."""

from gsdist.models.auto import Auto
from gsdist.models.bagged_rvm import BaggedRVM
from gsdist.models.base import Model
from gsdist.models.basis_rvm import BasisRVM
from gsdist.models.bayes_b import BayesB
from gsdist.models.elastic_net import ElasticNet
from gsdist.models.fixed import adjust_for_covariates
from gsdist.models.gblup import GBLUP, heritability
from gsdist.models.kernel_rvm import KernelRVM
from gsdist.models.lasso import Lasso
from gsdist.models.markov_blanket import MarkovBlanket
from gsdist.models.members import ensemble_member
from gsdist.models.panel import Panel, Rows
from gsdist.models.pls import PLS
from gsdist.models.registry import MODELS, build_model
from gsdist.models.rkhs import RKHS
from gsdist.models.scikit import Scikit
from gsdist.models.stepwise import Stepwise
from gsdist.models.svr import SVR
from gsdist.models.trees import GradientBoosting, RandomForest

__all__ = [
    "GBLUP",
    "MODELS",
    "PLS",
    "RKHS",
    "SVR",
    "Auto",
    "BaggedRVM",
    "BasisRVM",
    "BayesB",
    "ElasticNet",
    "GradientBoosting",
    "KernelRVM",
    "Lasso",
    "MarkovBlanket",
    "Model",
    "Panel",
    "RandomForest",
    "Rows",
    "Scikit",
    "Stepwise",
    "adjust_for_covariates",
    "build_model",
    "ensemble_member",
    "heritability",
]
