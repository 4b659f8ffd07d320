"""What a page is about: the results, the user's own tables, and analyses that sections share."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

from gsdist import analysis
from gsdist.errors import UserError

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
        traits: Sequence[str],
        lowest: Sequence[str],
        qtl: pd.DataFrame | None,
        published: pd.DataFrame | None,
        heritability: pd.DataFrame | None,
    ) -> None:
        if score not in analysis.CHOICE_SCORES:
            raise UserError(f"unknown score {score!r}: use {', '.join(analysis.CHOICE_SCORES)}")
        self.results = results = _loaded(results)
        self.score, self.score_name = score, analysis.CHOICE_SCORES[score]
        self.fits = analysis.fit_table(results)
        self.traits = list(self.fits["trait"].unique())
        self.lowest = _among(lowest, self.traits)
        self.paged = _among(traits, self.traits) or self.traits[:MOST_TRAIT_PAGES]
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

        with _blaming(heritability, "heritability"):
            self.heritability = analysis.heritability_table(results, heritability)
        self.published = self.qtl = None
        if published is not None:
            with _blaming(published, "published scores"):
                self.published = analysis.published_scores(published, results)
        if qtl is not None:
            with _blaming(qtl, "known QTL"):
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


def _loaded(results: xr.DataTree) -> xr.DataTree:
    """A copy with the arrays in memory that a page reads trait by trait."""
    results = results.copy()
    for group in results.children.values():
        arrays = [array for name, array in group.variables.items() if name not in _UNREAD]
        # Scores before predictions: while a run goes on, a score must not be the newer one.
        for array in sorted(arrays, key=lambda array: array.size):
            if 8 * array.size < _MOST_LOADED_BYTES:
                array.load()
    return results


def _among(names: Sequence[str], traits: list[str]) -> list[str]:
    names = [names] if isinstance(names, str) else names
    for name in names:
        if name not in traits:
            nearest = difflib.get_close_matches(name, traits, n=1, cutoff=0)[0]
            raise UserError(f"the results have no trait {name!r}. Did you mean {nearest!r}?")
    return list(dict.fromkeys(names))


@contextmanager
def _blaming(table: pd.DataFrame | None, role: str) -> Iterator[None]:
    """Say which of the user's tables an error is about: by its file, if that is known."""
    try:
        yield
    except UserError as error:
        if table is None:
            raise
        raise UserError(f"{table.attrs.get('source', f'the table of {role}')}: {error}") from None
