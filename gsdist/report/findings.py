"""What a page is about: the results, the user's own tables, and analyses that sections share."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

from gsdist import analysis
from gsdist.errors import UserError
from gsdist.names import Lowest, chosen_traits

MOST_TRAIT_PAGES = 60
_UNREAD = {"dosage", "fitted", "chosen", "chosen_effect", "std", "reliability", "inclusion"}
_MOST_LOADED_BYTES = 200e6


class Findings:
    """A table is empty, and a user's table None, where the experiment does not support it."""

    def __init__(
        self,
        results: xr.DataTree,
        *,
        score: str,
        traits: str | Sequence[str],
        lowest: Lowest,
        qtl: pd.DataFrame | None,
        published: pd.DataFrame | None,
        heritability: pd.DataFrame | None,
    ) -> None:
        if score not in analysis.CHOICE_SCORES:
            raise UserError(f"unknown score {score!r}: use {', '.join(analysis.CHOICE_SCORES)}")
        self.results = results = analysis.loaded(results, _MOST_LOADED_BYTES, but=_UNREAD)
        self.score, self.score_name = score, analysis.CHOICE_SCORES[score]
        self.fits = analysis.fit_table(results)
        self.traits = list(self.fits["trait"].unique())
        self.lowest = chosen_traits(lowest, self.traits)
        self.paged = chosen_traits(traits, self.traits) or self.traits[:MOST_TRAIT_PAGES]
        self.links = {trait: f"trait-{n}" for n, trait in enumerate(self.paged, 1)}

        self.accuracy = self.comparison = self.loci = pd.DataFrame()
        if self.has("cv"):
            self.accuracy = analysis.accuracy_table(results, score).dropna(how="all")
            self.comparison = analysis.compare_models(results, score)
        self.ranked: list[str] = []  # the traits whose loci are known
        # Where loci say nothing, single markers take their place throughout the page.
        self.saturated = self.has("loci") and analysis.loci_are_saturated(results)
        self.unit, self.units = ("marker", "markers") if self.saturated else ("locus", "loci")
        if self.has("loci"):
            self.loci = (analysis.marker_ranking if self.saturated else analysis.loci_table)(
                results
            )
            finished = results["markers"]["done"].all("bootstrap").to_series()
            self.ranked = list(finished.index[finished])
        self.interactions = analysis.interaction_table(results) if self.has("details") else None
        self.candidates = cache(self._candidates)
        self.agreement = cache(self._agreement)
        self.comparison_for = cache(self._comparison_for)

        with analysis.naming_source(heritability, "heritability"):
            self.heritability = analysis.heritability_table(results, heritability)
        self.published = self.qtl = None
        if published is not None:
            with analysis.naming_source(published, "published scores"):
                self.published = analysis.published_scores(published, results)
        if qtl is not None:
            with analysis.naming_source(qtl, "known QTL"):
                ranking = analysis.part(results, "markers").indexes["trait"]
                known = analysis.known_qtl(qtl, ranking, analysis.marker_map(results))
            if self.ranked:
                self.qtl = analysis.match_qtl(self.loci, known[known["trait"].isin(self.ranked)])
        self.qtl_given = qtl

    def has(self, group: str) -> bool:
        return group in self.results.children

    @property
    def best_model(self) -> str:
        return self.comparison.index[0]

    def influential(self, trait: str) -> pd.DataFrame:
        return self.loci[(self.loci["trait"] == trait) & self.loci["influential"]]

    def better_than_aggregate(self, trait: str) -> str | None:
        """The best model, if the aggregated ranking is clearly worse or has a member that is."""
        comparison, label = self.comparison_for(trait), analysis.consensus_label(self.results)
        if comparison.empty or comparison.index[0] not in self.candidates(trait).columns[2:]:
            return None
        contenders = comparison["contender"]
        return None if contenders.get(label, contenders.all()) else comparison.index[0]

    def _comparison_for(self, trait: str) -> pd.DataFrame:
        if trait not in self.accuracy.index:
            return pd.DataFrame()
        return analysis.compare_models(self.results, self.score, trait)

    def _candidates(self, trait: str) -> pd.DataFrame:
        if not self.has("final") or trait not in self.results["final"].indexes["trait"]:
            return pd.DataFrame()
        return analysis.candidate_table(self.results, trait, lowest=trait in self.lowest)

    def _agreement(self, trait: str) -> pd.DataFrame:
        tau = analysis.rank_agreement(self.results, trait)
        return tau.mask(np.eye(len(tau), dtype=bool))
