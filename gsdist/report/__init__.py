"""Plots and the HTML page. The tables behind them are in `gsdist.analysis`."""

from gsdist.report.accuracy_plots import (
    plot_accuracy,
    plot_critical_difference,
    plot_heritability,
    plot_heritability_correlations,
    plot_in_sample,
    plot_model_comparison,
    plot_observed_predicted,
    plot_published,
)
from gsdist.report.findings import Findings
from gsdist.report.genome_plots import plot_chromosome_map, plot_loci
from gsdist.report.model_plots import plot_allele_frequencies, plot_rank_agreement, plot_time
from gsdist.report.page import write_page

__all__ = [
    "Findings",
    "plot_accuracy",
    "plot_allele_frequencies",
    "plot_chromosome_map",
    "plot_critical_difference",
    "plot_heritability",
    "plot_heritability_correlations",
    "plot_in_sample",
    "plot_loci",
    "plot_model_comparison",
    "plot_observed_predicted",
    "plot_published",
    "plot_rank_agreement",
    "plot_time",
    "write_page",
]
