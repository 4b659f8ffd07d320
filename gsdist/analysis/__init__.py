"""Pure functions from cubes to cubes and tables."""

from gsdist.analysis.accuracy import (
    CHOICE_SCORES,
    accuracy_spread,
    accuracy_table,
    comparable,
    compare_models,
    compare_published,
    model_summary,
    published_scores,
)
from gsdist.analysis.candidates import candidate_table, rank_agreement, stack_weights
from gsdist.analysis.friedman import RankTest, friedman_nemenyi
from gsdist.analysis.heritability import heritability_correlations, heritability_table
from gsdist.analysis.loci import INFLUENTIAL, marker_votes, merge_loci
from gsdist.analysis.markers import (
    allele_frequency_counts,
    cleaning_table,
    interaction_table,
    loci_are_saturated,
    loci_table,
    marker_map,
    marker_ranking,
)
from gsdist.analysis.parts import (
    consensus_label,
    failures,
    fit_table,
    loaded,
    part,
    time_by_model,
    time_by_worker,
)
from gsdist.analysis.qtl import known_qtl, match_qtl
from gsdist.analysis.ranking import consensus, kendall_matrix
from gsdist.analysis.scoring import scores
from gsdist.analysis.user_tables import naming_source

__all__ = [
    "CHOICE_SCORES",
    "INFLUENTIAL",
    "RankTest",
    "accuracy_spread",
    "accuracy_table",
    "allele_frequency_counts",
    "candidate_table",
    "cleaning_table",
    "comparable",
    "compare_models",
    "compare_published",
    "consensus",
    "consensus_label",
    "failures",
    "fit_table",
    "friedman_nemenyi",
    "heritability_correlations",
    "heritability_table",
    "interaction_table",
    "kendall_matrix",
    "known_qtl",
    "loaded",
    "loci_are_saturated",
    "loci_table",
    "marker_map",
    "marker_ranking",
    "marker_votes",
    "match_qtl",
    "merge_loci",
    "model_summary",
    "naming_source",
    "part",
    "published_scores",
    "rank_agreement",
    "scores",
    "stack_weights",
    "time_by_model",
    "time_by_worker",
]
