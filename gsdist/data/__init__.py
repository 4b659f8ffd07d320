"""Read users' files, clean markers, estimate breeding values, simulate, and keep the study."""

from gsdist.data.cleaning import Cleaned, clean
from gsdist.data.create import create_study
from gsdist.data.simulation import simulate
from gsdist.data.study import Study, open_study

__all__ = ["Cleaned", "Study", "clean", "create_study", "open_study", "simulate"]
