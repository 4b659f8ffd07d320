"""Pure functions from cubes to cubes and tables."""

from gsdist.analysis.loci import INFLUENTIAL, marker_votes, merge_loci
from gsdist.analysis.ranking import consensus, kendall_matrix
from gsdist.analysis.scoring import SCORES, scores

__all__ = [
    "INFLUENTIAL",
    "SCORES",
    "consensus",
    "kendall_matrix",
    "marker_votes",
    "merge_loci",
    "scores",
]
