"""Loci against a user's table of known QTL (Ayat & Domaratzki's Figures 2 to 5)."""

import numpy as np
import pandas as pd

from gsdist.analysis.user_tables import (
    TRAIT_COLUMNS,
    as_name,
    find_column,
    match_traits,
    numbers_in,
)
from gsdist.errors import UserError
from gsdist.names import chromosome_key

_CHROMOSOME = ("chromosome", "chrom", "chr", "linkagegroup", "lg")
_MARKER = ("marker", "peakmarker", "snp")
_POSITIONS = {
    "peak": ("peak", "peakposition", "position", "pos", "bp"),
    "left": ("left", "start", "from", "lower", "cilow"),
    "right": ("right", "end", "stop", "to", "upper", "cihigh"),
}


def known_qtl(table: pd.DataFrame, traits: pd.Index, markers: pd.DataFrame) -> pd.DataFrame:
    """A user's QTL as `trait`, `marker`, `chromosome`, `peak`, `left` and `right`.

    Each row of `table` needs a chromosome with a peak or an interval, or the name of one of
    `markers`. Rows of other traits are left out. With one trait, no trait column is needed.
    """
    table = table.reset_index(drop=True)
    if (names := find_column(table, TRAIT_COLUMNS)) is None:
        if len(traits) > 1:
            raise UserError(f"no column called trait among {list(table.columns)}: add one")
        names = pd.Series(traits[0], table.index)
    if names.isna().any():  # as merged cells of a spreadsheet leave it
        raise UserError(
            f"QTL number {names.isna().argmax() + 1} has no trait: name it in every row"
        )
    qtl = pd.DataFrame({"trait": match_traits(names, traits).dropna()})
    table = table.loc[qtl.index]
    qtl["marker"] = _text(find_column(table, _MARKER), table.index)
    qtl["chromosome"] = _text(find_column(table, _CHROMOSOME), table.index)
    for name, headers in _POSITIONS.items():
        column = find_column(table, headers)
        qtl[name] = np.nan if column is None else numbers_in(column)
    ends = qtl[["left", "right"]]
    qtl["left"], qtl["right"] = ends.min(axis=1, skipna=False), ends.max(axis=1, skipna=False)

    mapped = markers.loc[markers["position"].notna(), "chromosome"].dropna().unique()
    ours = {chromosome_key(name): name for name in mapped}
    keys = qtl["chromosome"].map(chromosome_key, na_action="ignore")
    placed = keys.isin(ours) & (qtl["peak"].notna() | qtl["left"].notna())
    named = qtl["marker"].isin(markers.index) & ~placed
    if not (placed | named).any():
        where = f"the chromosomes {list(mapped[:3])}" if len(mapped) else "no map"
        raise UserError(
            f"no QTL can be placed from the columns {list(table.columns)}: the study has {where}. "
            "Give chromosome and peak (left and right are optional), or marker"
        )
    _check_units(qtl.loc[placed, list(_POSITIONS)].max(axis=1), markers["position"].max())
    qtl["chromosome"] = keys.map(ours).astype(object).where(placed, qtl["chromosome"])
    at_marker = markers.loc[qtl.loc[named, "marker"]]
    qtl.loc[named, "chromosome"] = at_marker["chromosome"].to_numpy()
    qtl.loc[named, "peak"] = at_marker["position"].to_numpy(float)
    return qtl.reset_index(drop=True)


def _check_units(positions: pd.Series, longest: float) -> None:
    """Mb or cM against bp would match nothing, and look like a finding."""
    furthest = positions.max()
    if furthest > 100 * longest or (furthest < 1000 and longest > 1e5):
        raise UserError(
            f"its positions reach {furthest:,.10g}, and the study's {longest:,.10g}: "
            "give them in the unit of the study's map"
        )


def _text(column: pd.Series | None, index: pd.Index) -> pd.Series:
    if column is None:
        return pd.Series(None, index, dtype=object)
    return column.map(as_name, na_action="ignore").astype(object)


def match_qtl(loci: pd.DataFrame, qtl: pd.DataFrame) -> pd.DataFrame:
    """Each of `known_qtl` with the nearest of its trait's top loci, taking as many as it has QTL.

    A QTL is `found` if its interval holds a lead marker or, where it has no interval, if its peak
    is in a locus's interval. It is `exact` if a lead marker is its peak.
    """
    top = loci[loci["rank"] <= loci["trait"].map(qtl["trait"].value_counts()).astype(float)]
    top = top.reindex(columns=["trait", "rank", "marker", "chromosome", "position", "start", "end"])
    pairs = (
        qtl.astype({"trait": object})
        .reset_index(names="qtl")
        .merge(top.astype({"trait": object}), on="trait", suffixes=("", "_locus"))
    )
    same_marker = pairs["marker"].astype(object) == pairs["marker_locus"].astype(object)
    same_chromosome = pairs["chromosome"].astype(object) == pairs["chromosome_locus"].astype(object)
    centre = pairs["peak"].fillna((pairs["left"] + pairs["right"]) / 2)
    inside = pairs["position"].between(pairs["left"], pairs["right"]) | (
        pairs["left"].isna() & pairs["peak"].between(pairs["start"], pairs["end"])
    )
    exact = same_marker | (same_chromosome & (pairs["position"] == pairs["peak"]))
    pairs = pairs.assign(
        distance=(pairs["position"] - centre).abs(),
        found=exact | (same_chromosome & inside),
        exact=exact,
    )[same_marker | same_chromosome]
    nearest = (
        pairs.sort_values(["exact", "found", "distance"], ascending=[False, False, True])
        .drop_duplicates("qtl")
        .set_index("qtl")
    )
    return qtl.assign(
        lead_marker=nearest["marker_locus"],
        rank=nearest["rank"],
        distance=nearest["distance"],
        found=nearest["found"].reindex(qtl.index, fill_value=False),
        exact=nearest["exact"].reindex(qtl.index, fill_value=False),
    )
