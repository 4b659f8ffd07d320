"""Heritability by trait, and how it goes with accuracy (Ayat & Domaratzki's Figure 1)."""

import pandas as pd
import xarray as xr

from gsdist.analysis.parts import part
from gsdist.analysis.scoring import scores
from gsdist.analysis.user_tables import by_trait, is_heritability
from gsdist.errors import UserError
from gsdist.names import key

_MIN_TRAITS = 3  # two points always correlate perfectly


def heritability_table(results: xr.DataTree, broad: pd.DataFrame | None = None) -> pd.DataFrame:
    """`n_observed`, `narrow_h2` and `broad_h2` by trait.

    A user's table with a row per trait, `broad`, goes before the estimates from replicates.
    """
    traits = part(results, "traits")
    columns = ["n_observed", "narrow_h2", "broad_h2"]
    table = traits[[name for name in columns if name in traits]].to_dataframe()
    table = table.reindex(columns=columns)
    if broad is not None:
        table["broad_h2"] = _broad_column(by_trait(broad, table.index)).fillna(table["broad_h2"])
    return table


def _broad_column(numbers: pd.DataFrame) -> pd.Series:
    others = [name for name in numbers if "narrow" not in key(name)]
    names = (
        [name for name in others if "broad" in key(name)]
        or [name for name in others if is_heritability(name)]
        or others
    )
    if len(names) != 1:
        raise UserError(
            f"cannot tell the broad-sense heritability among the columns {list(numbers)}: "
            "name it broad_h2"
        )
    column = numbers[names[0]]
    if len(wrong := column[(column < 0) | (column > 1)]):
        raise UserError(
            f"column {names[0]!r} has {wrong.iloc[0]:g} for {wrong.index[0]!r}: "
            "give heritabilities from 0 to 1, not percentages"
        )
    return column


def heritability_correlations(accuracy: pd.DataFrame, heritability: pd.DataFrame) -> pd.DataFrame:
    """Per model, Pearson's r over traits of its accuracy with each kind of heritability.

    `accuracy` is trait by model. `heritability` has `narrow_h2` and `broad_h2` by trait; their
    `difference` stands for the variance that is genetic but not additive.
    """
    kinds = heritability.reindex(index=accuracy.index, columns=["narrow_h2", "broad_h2"])
    kinds["difference"] = kinds["broad_h2"] - kinds["narrow_h2"]

    def correlate(first: pd.Series, second: pd.Series) -> float:
        enough = (first.notna() & second.notna()).sum() >= _MIN_TRAITS
        return scores(first, second)["pearson"] if enough else float("nan")

    rows = [[correlate(accuracy[model], kinds[kind]) for kind in kinds] for model in accuracy]
    table = pd.DataFrame(rows, accuracy.columns, kinds.columns)
    return table.dropna(how="all", axis=1).dropna(how="all")
