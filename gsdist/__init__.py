"""Genomic-selection experiments on a laptop or a batch cluster."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `gsdist --help` does not wait for Dask and Numba.
_HOMES = {
    "connect": "gsdist.cluster",
    "scaling": "gsdist.experiment.scaling",
    "plot_scaling": "gsdist.report.scaling",
    "write_report": "gsdist.reporting",
    "UserError": "gsdist.errors",
    "Experiment": "gsdist.experiment.spec",
    "FitsFailed": "gsdist.experiment.runner",
    "demo": "gsdist.demonstration",
    "dry_run": "gsdist.experiment.runner",
    "export": "gsdist.experiment.export",
    "open_results": "gsdist.experiment.store",
    "predict": "gsdist.experiment.predict",
    "run": "gsdist.experiment.runner",
    "status": "gsdist.experiment.status",
    "create_study": "gsdist.data",
    "estimate_breeding_values": "gsdist.data",
    "import_study": "gsdist.data",
    "open_study": "gsdist.data",
    "simulate": "gsdist.data",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gsdist' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
