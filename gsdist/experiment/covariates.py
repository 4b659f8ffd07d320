"""Fixed effects: from a study's columns to a numeric design matrix."""

from collections.abc import Collection

import pandas as pd

from gsdist.errors import UserError

_MOST_CODED_LEVELS = 20


def is_factor(column: pd.Series) -> bool:
    """Text, or a few whole numbers that keep recurring.

    Sites numbered 1 to 6 and fitted as a slope would leave most of their effect to the markers.
    Fitting a true count as levels costs only a few degrees of freedom.
    """
    if not pd.api.types.is_numeric_dtype(column):
        return True
    values = column.dropna()
    return bool((values % 1 == 0).all()) and values.nunique() <= min(
        _MOST_CODED_LEVELS, len(values) // 5
    )


def design_matrix(columns: pd.DataFrame, factors: Collection[str]) -> pd.DataFrame:
    """One column per number and per level but the first; a row of NaN where any is missing."""
    terms = [pd.DataFrame(index=columns.index)]
    for name, column in columns.items():
        if column.nunique() < 2:
            raise UserError(f"the covariate {name!r} does not vary. Remove it.")
        if name not in factors and not is_factor(column):
            terms.append(column.to_frame())
        elif column.nunique() > column.count() / 2:
            raise UserError(
                f"the covariate {name!r} has {column.nunique()} levels for {column.count()} "
                "samples, which leaves nothing to predict. Is it a number with text among it?"
            )
        else:
            terms.append(pd.get_dummies(column, prefix=name, prefix_sep="=", drop_first=True))
    design = pd.concat(terms, axis=1).astype(float)
    design.loc[columns.isna().any(axis=1)] = float("nan")
    return design
