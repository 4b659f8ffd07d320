"""Tables about markers: cleaning, loci, interactions, and what sparse models keep."""

import numpy as np
import pandas as pd
import xarray as xr

from gsdist.analysis.loci import INFLUENTIAL
from gsdist.analysis.parts import part


def marker_map(results: xr.DataTree) -> pd.DataFrame:
    """`chromosome`, `position` and `counted_allele` of the markers kept; NaN where unknown."""
    training = part(results, "training")
    table = _table(training, ["chromosome", "position", "counted_allele"])
    return table.set_axis(training.indexes["marker"])


def loci_table(results: xr.DataTree) -> pd.DataFrame:
    """Every trait's loci, with the columns of `merge_loci` and the lead's `counted_allele`."""
    columns = ["trait", "rank", "marker", "chromosome", "position", "start", "end", "frequency"]
    columns += ["effect", "lead_frequency", "n_markers", "influential"]
    table = _table(part(results, "loci"), columns)
    alleles = marker_map(results)["counted_allele"].reindex(table["marker"]).to_numpy()
    table.insert(columns.index("effect"), "counted_allele", alleles)
    return table


def _table(group: xr.Dataset, names: list[str]) -> pd.DataFrame:
    """The store's empty text becomes NaN."""
    columns = {name: group[name].to_numpy() for name in names}
    for name, values in columns.items():
        if values.dtype.kind in "TUO":
            columns[name] = np.where(values == "", np.array(np.nan, object), values.astype(object))
    return pd.DataFrame(columns)


def marker_ranking(results: xr.DataTree, top: int = 100) -> pd.DataFrame:
    """Each trait's `top` single markers by frequency, and any more that are `influential`.

    That is Ayat & Domaratzki's ranking. It can stand in for `loci_table` in `match_qtl`.
    """
    ranking, markers = part(results, "markers"), marker_map(results).reset_index()
    tables = {}
    for trait, frequency, effect in zip(
        ranking.indexes["trait"],
        np.nan_to_num(ranking["frequency"].to_numpy()),
        ranking["effect"].to_numpy(),
        strict=True,
    ):
        chosen = np.flatnonzero(frequency)
        chosen = chosen[np.lexsort((-np.abs(effect[chosen]), -frequency[chosen]))]
        chosen = chosen[: max(top, int(np.sum(frequency >= INFLUENTIAL)))]
        table = markers.iloc[chosen].assign(frequency=frequency[chosen], effect=effect[chosen])
        tables[trait] = table.set_axis(np.arange(1, len(chosen) + 1))
    table = pd.concat(tables, names=["trait", "rank"]).reset_index()
    return table.assign(influential=table["frequency"] >= INFLUENTIAL)


def loci_are_saturated(results: xr.DataTree) -> bool:
    """Whether members keep so many markers, as with `penalty = 0`, that most loci pass the rule."""
    kept = part(results, "markers")["frequency"].to_pandas().sum(axis=1).median()
    return bool(kept > 30 and part(results, "loci")["influential"].to_numpy().mean() > 0.25)


def interaction_table(results: xr.DataTree, top: int = 10) -> pd.DataFrame:
    """Each trait's `top` products of markers, by how often a model's members chose them."""
    details = part(results, "details")
    rows = []
    if "interaction_markers" in details:
        names = part(results, "training").indexes["marker"]
        factors = details["interaction_markers"].to_numpy()
        effect = details["interaction_effect"].to_numpy()
        frequency = np.nan_to_num(details["interaction_frequency"].to_numpy())
        for t, trait in enumerate(details.indexes["trait"]):
            order = np.lexsort((-np.abs(effect[t]).ravel(), -frequency[t].ravel()))[:top]
            for m, i in zip(*np.unravel_index(order, frequency[t].shape), strict=True):
                if frequency[t, m, i] > 0:
                    markers = " × ".join(names[int(k)] for k in factors[t, m, i] if k >= 0)
                    model = details.indexes["model"][m]
                    rows.append((trait, model, markers, frequency[t, m, i], effect[t, m, i]))
    return pd.DataFrame(rows, columns=["trait", "model", "markers", "frequency", "effect"])


def allele_frequency_counts(results: xr.DataTree) -> pd.DataFrame:
    """Markers `inside` and `outside` each sparse model by minor allele frequency (Scutari).

    A row is a model and a bin from `low` to `high`; the counts add up over traits. A marker is
    inside with an inclusion of a half or more or, where a model gives none, with any effect.
    """
    final = part(results, "final")
    frequencies = part(results, "training")["minor_allele_frequency"].to_numpy()
    # In a cross all frequencies are near a half, and the bins begin there.
    edges = np.linspace(min(np.floor(20 * frequencies.min()) / 20, 0.45), 0.5, 11)
    bins = np.digitize(frequencies, edges[1:-1])
    inside = np.zeros((final.sizes["model"], len(frequencies)), np.int32)
    fitted = np.zeros(final.sizes["model"], np.int32)
    for trait in range(final.sizes["trait"]):
        effect = final["effect"][trait].to_numpy()
        inclusion = final["inclusion"][trait].to_numpy()
        inside += np.where(np.isnan(inclusion), np.abs(effect) > 0, inclusion >= INFLUENTIAL)
        fitted += (np.isfinite(effect) | np.isfinite(inclusion)).any(axis=1)

    rows = []
    for model, kept, n_traits in zip(final.indexes["model"], inside, fitted, strict=True):
        if 0 < kept.sum() <= 0.9 * n_traits * len(frequencies):
            counts = [np.bincount(bins, each, 10).astype(int) for each in (kept, n_traits - kept)]
            rows += [(model, *row) for row in zip(edges[:-1], edges[1:], *counts, strict=True)]
    return pd.DataFrame(rows, columns=["model", "low", "high", "inside", "outside"])


def cleaning_table(results: xr.DataTree) -> pd.DataFrame:
    """How many `markers` and `samples` the study had, went for each reason, and stayed."""
    qc, limits = part(results, "qc"), results.attrs["experiment"]["qc"]
    steps = {"missing": "too many missing calls", "monomorphic": "monomorphic"}
    if limits["min_maf"]:
        steps["rare"] = f"minor allele frequency below {limits['min_maf']:g}"
    if limits["max_correlation"]:
        steps["correlated"] = f"correlated above {limits['max_correlation']:g} with another"
    names = pd.Index(["in the study", *steps.values(), "kept"], name="step")
    counts = {}
    for kind in ("marker", "sample"):
        reasons = qc[f"{kind}_dropped"].to_numpy()
        counts[f"{kind}s"] = [len(reasons), *((reasons == each).sum() for each in (*steps, ""))]
    return pd.DataFrame(counts, names)
