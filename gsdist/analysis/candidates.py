"""The study's own samples as candidates, from the fits on all data."""

import numpy as np
import pandas as pd
import xarray as xr

from gsdist.analysis.parts import consensus_label, part
from gsdist.analysis.ranking import consensus, kendall_matrix


def _predictions(results: xr.DataTree, trait: str) -> pd.DataFrame:
    """Sample by model, for the models that are fitted."""
    predicted = part(results, "final")["predicted"].sel(trait=trait)
    return pd.DataFrame(predicted.to_pandas()).T.dropna(how="all", axis=1)


def candidate_table(
    results: xr.DataTree, trait: str, lowest: bool = False, model: str | None = None
) -> pd.DataFrame:
    """Every sample in order of aggregated rank, with its phenotype and each model's value.

    The order is that of `model` if one is named, else of the experiment's `[consensus]`, else by
    mean rank. With `lowest`, less is better. The table is empty until a model has been fitted.
    """
    values = _predictions(results, trait)
    label = model or consensus_label(results)
    voters = values[[label]] if model or label in values else values
    observed = part(results, "final")["observed"].sel(trait=trait).to_series()
    table = pd.concat([observed.rename("observed"), values], axis=1)
    if values.empty:
        return table.iloc[:0].reset_index()
    order = np.argsort(consensus(voters.to_numpy().T * (-1 if lowest else 1)))
    table = table.iloc[order].reset_index(allow_duplicates=True)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="rank"))


def rank_agreement(results: xr.DataTree, trait: str) -> pd.DataFrame:
    """Kendall's τ between the models' rankings of all samples."""
    values = _predictions(results, trait)
    return pd.DataFrame(kendall_matrix(values.to_numpy().T), values.columns, values.columns)


def stack_weights(results: xr.DataTree) -> pd.DataFrame:
    """The `weight` of each `member` of a stack or consensus, by `trait` and `model`."""
    details = part(results, "details")
    if "weight" not in details:
        return pd.DataFrame(columns=["trait", "model", "member", "weight"])
    table = details[["member_name", "weight"]].to_dataframe().dropna(subset="weight")
    return (
        table.reset_index(["trait", "model"])
        .rename(columns={"member_name": "member"})[["trait", "model", "member", "weight"]]
        .reset_index(drop=True)
    )
