"""Phenotype records, reduced to one row for each genotyped sample."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass
class Records:
    means: pd.DataFrame
    labels: pd.DataFrame
    replicates: tuple[pd.DataFrame, pd.DataFrame] | None = None  # count and variance
    varying: list[str] = field(default_factory=list)  # text columns that differ within a sample


def join_records(rows: pd.DataFrame, samples: pd.Index) -> Records:
    """Join `rows`, indexed by sample ID, to `samples`. Rows with the same ID are replicates."""
    rows = rows[rows.index.isin(samples)]
    numeric = np.array([pd.api.types.is_numeric_dtype(dtype) for dtype in rows.dtypes], bool)
    numbers = rows.loc[:, numeric].astype(float)
    text = rows.loc[:, ~numeric].astype(object).map(str, na_action="ignore").astype(object)
    if rows.index.is_unique:
        return Records(numbers.reindex(samples), text.reindex(samples))

    count = numbers.groupby(level=0).count().reindex(samples, fill_value=0)
    means, variances = {}, {}
    for trait, values in numbers.items():
        # Sorted first: the order of a sum changes its last digit, and with it the fingerprint.
        by_sample = values.sort_values().groupby(level=0)
        variances[trait] = by_sample.var()
        means[trait] = by_sample.mean().mask(variances[trait] == 0, by_sample.first())
    varying = [name for name in text if (text[name].groupby(level=0).nunique() > 1).any()]
    labels = text.drop(columns=varying).groupby(level=0).first().reindex(samples)
    return Records(
        pd.DataFrame(means, samples), labels, (count, pd.DataFrame(variances, samples)), varying
    )
