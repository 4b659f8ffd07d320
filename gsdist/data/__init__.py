"""Read users' files, clean markers, estimate breeding values, simulate, and keep the study."""

from gsdist.data.cleaning import Cleaned, clean
from gsdist.data.create import create_study
from gsdist.data.importing import Imported, import_study
from gsdist.data.options import ReadOptions
from gsdist.data.simulation import simulate
from gsdist.data.study import Study, open_study
from gsdist.data.tables import read_table

__all__ = [
    "Cleaned",
    "Imported",
    "ReadOptions",
    "Study",
    "clean",
    "create_study",
    "import_study",
    "open_study",
    "read_table",
    "simulate",
]
