"""Cross-validated accuracy by trait and model, and how sure the best model's lead is."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import xarray as xr

from gsdist.analysis.parts import part
from gsdist.analysis.user_tables import by_trait, is_heritability
from gsdist.errors import UserError
from gsdist.variables import SCORES

# The scores that models can be chosen by, and how they are written.
CHOICE_SCORES = {"r2": "R²", "pearson": "r", "pearson_squared": "r²"}


def score_cube(results: xr.DataTree, score: str) -> xr.DataArray:
    """A stored score (trait, model, repeat), or `pearson_squared`."""
    cv = part(results, "cv")
    if score == "pearson_squared":
        return cv["pearson"] ** 2
    if score not in SCORES:
        raise UserError(f"unknown score {score!r}: use {', '.join(SCORES)} or pearson_squared")
    return cv[score]


def accuracy_table(results: xr.DataTree, score: str = "r2") -> pd.DataFrame:
    """The mean of a score over repeats, trait by model (Ayat & Domaratzki's Table 1)."""
    return _over_repeats(score_cube(results, score), "mean")


def accuracy_spread(results: xr.DataTree, score: str = "r2") -> pd.DataFrame:
    """The standard deviation of a score over repeats, trait by model; NaN with one repeat."""
    return _over_repeats(score_cube(results, score), "std")


def _over_repeats(cube: xr.DataArray, statistic: str) -> pd.DataFrame:
    traits, models = cube.indexes["trait"], cube.indexes["model"]
    values = pd.DataFrame(cube.to_numpy().reshape(-1, cube.sizes["repeat"])).agg(statistic, axis=1)
    return pd.DataFrame(values.to_numpy().reshape(len(traits), -1), traits, models)


def comparable(table: pd.DataFrame) -> pd.DataFrame:
    """A block of a trait-by-model table without gaps, so that all means are over the same traits.

    Traits with gaps go. If they are the majority, the models with the most gaps go instead.
    """
    table = table.dropna(how="all").dropna(how="all", axis=1)
    while 2 * len(table.dropna()) < len(table):
        table = table.drop(columns=table.count().idxmin()).dropna(how="all")
    return table.dropna()


def model_summary(results: xr.DataTree) -> pd.DataFrame:
    """Each model's mean of every score over traits, with its in-sample correlation (Scutari)."""
    block = comparable(accuracy_table(results))
    tables = {score: accuracy_table(results, score) for score in (*SCORES, "pearson_squared")}
    tables["in_sample_pearson"] = part(results, "final")["in_sample_pearson"].to_pandas()
    means = {name: table.reindex_like(block).mean() for name, table in tables.items()}
    return pd.DataFrame(means).sort_values("r2", ascending=False)


def compare_models(
    results: xr.DataTree, score: str = "r2", trait: str | None = None
) -> pd.DataFrame:
    """The models from best to worst, over all traits or for one.

    `behind` is the gap in mean `score` to the best model, and `margin` the half-width of that
    gap's 95% interval over samples, widened for the number of models (Bonferroni). A `contender`
    is within its margin. Repeats reuse the samples, so they are not counted as more evidence.
    """
    if score not in CHOICE_SCORES:
        raise UserError(f"cannot choose a model by {score!r}: use {', '.join(CHOICE_SCORES)}")
    cube = score_cube(results, score)
    table = comparable(_over_repeats(cube if trait is None else cube.sel(trait=[trait]), "mean"))
    means = table.mean().sort_values(ascending=False, kind="stable")
    if table.empty:
        return pd.DataFrame(columns=["score", "behind", "margin", "contender", "traits_won"])

    cv = part(results, "cv")
    rows = cv.indexes["model"].get_indexer(means.index)
    influence = np.zeros((len(rows), cv.sizes["sample"]))
    for name in table.index:
        one = cv[["adjusted", "predicted"]].sel(trait=name)
        observed, predicted = one["adjusted"].to_numpy(), one["predicted"].to_numpy()[rows]
        scored = np.isfinite(cube.sel(trait=name).to_numpy()[rows])
        by_repeat = np.where(scored[..., None], _influence(observed, predicted, score), 0)
        influence += by_repeat.sum(axis=1) / scored.sum(axis=1, keepdims=True) / len(table)

    z = NormalDist().inv_cdf(1 - 0.025 / max(1, len(means) - 1))
    behind = means.iloc[0] - means
    margin = z * np.linalg.norm(influence - influence[0], axis=1)
    return pd.DataFrame(
        {
            "score": means,
            "behind": behind,
            "margin": margin,
            "contender": behind <= margin + 1e-12,
            "traits_won": table.eq(table.max(axis=1), axis=0).sum()[means.index],
        }
    )


def _influence(observed: np.ndarray, predicted: np.ndarray, score: str) -> np.ndarray:
    """Each sample's first-order share in the error of a score (the delta method).

    The squares of these add up to the variance that resampling the samples would find.
    """
    used = np.isfinite(observed) & np.isfinite(predicted)

    def total(values: np.ndarray) -> np.ndarray:
        return values.sum(axis=-1, keepdims=True)

    def centred(values: np.ndarray) -> np.ndarray:
        values = np.where(used, values, 0)
        return used * (values - total(values) / total(used))

    with np.errstate(invalid="ignore", divide="ignore"):  # repeats without a score are dropped
        y = centred(observed)
        if score == "r2":
            errors = np.where(used, observed - predicted, 0) ** 2
            return (total(errors) * y**2 / total(y**2) - errors) / total(y**2)
        fit = centred(predicted)
        y, fit = y / np.sqrt(total(y**2)), fit / np.sqrt(total(fit**2))
        r = total(y * fit)
        return (y * fit - r * (y**2 + fit**2) / 2) * (2 * r if score == "pearson_squared" else 1)


def published_scores(table: pd.DataFrame, results: xr.DataTree) -> pd.DataFrame:
    """The score columns of a user's table with a row per trait, on the traits of `results`.

    Columns of text, of counts (values above 1) and of heritabilities are left out.
    """
    numbers = by_trait(table, part(results, "cv").indexes["trait"])
    scores = [
        name for name in numbers if numbers[name].max() <= 1 and not is_heritability(str(name))
    ]
    if not scores:
        raise UserError("no column of scores: give each method a column of numbers up to 1")
    return numbers[scores].dropna(how="all")


def compare_published(ours: pd.Series, published: pd.DataFrame) -> pd.DataFrame:
    """One model's scores by trait against each published column, on the traits that both have."""
    gaps = published.rsub(ours, axis=0).reindex(published.index)
    theirs = published.where(gaps.notna())
    return pd.DataFrame(
        {
            "traits": gaps.count(),
            "published": theirs.mean(),
            "ours": (theirs + gaps).mean(),
            "ahead": (gaps > 0).sum(),
            "worst_gap": gaps.min(),
            "best_gap": gaps.max(),
        }
    ).rename_axis("method")
