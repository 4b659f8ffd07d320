"""Read users' files, clean markers, estimate breeding values, simulate, and keep the study."""

from gsdist.data.candidates import Candidates, read_candidates
from gsdist.data.cleaning import Cleaned, clean
from gsdist.data.create import create_study
from gsdist.data.files import read_text
from gsdist.data.importing import Imported, import_study
from gsdist.data.options import ReadOptions
from gsdist.data.sheets import TableSource
from gsdist.data.simulation import simulate
from gsdist.data.study import Study, is_study, open_study
from gsdist.data.tables import read_table
from gsdist.data.trials import BreedingValues, estimate_breeding_values

__all__ = [
    "BreedingValues",
    "Candidates",
    "Cleaned",
    "Imported",
    "ReadOptions",
    "Study",
    "TableSource",
    "clean",
    "create_study",
    "estimate_breeding_values",
    "import_study",
    "is_study",
    "open_study",
    "read_candidates",
    "read_table",
    "read_text",
    "simulate",
]
