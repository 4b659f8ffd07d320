import numpy as np
import pandas as pd
import pytest
import xarray as xr

from gsdist import analysis
from gsdist.errors import UserError

TRAITS = pd.Index(["YPD:37C", "2021"], name="trait")
MARKERS = pd.DataFrame(
    {"chromosome": ["chr01", "chr01", "chr02"], "position": [100.0, 500.0, 100.0]}, list("abc")
)
LOCI = (
    MARKERS.loc[["a", "c", "b"]]
    .reset_index(names="marker")
    .assign(trait="YPD:37C", rank=[1, 2, 3], start=[50, 50, 450], end=[150, 150, 550])
)
RESULTS = xr.DataTree.from_dict(
    {
        "cv": xr.Dataset(coords={"trait": TRAITS}),
        "traits": xr.Dataset({"broad_h2": ("trait", [0.1, 0.2])}, {"trait": TRAITS}),
    }
)


def match(markers=MARKERS, loci=LOCI, **columns):
    table = pd.DataFrame({"Trait": "ypd.37c", **columns})
    return analysis.match_qtl(loci, analysis.known_qtl(table, TRAITS, markers))


def test_only_as_many_loci_count_as_there_are_qtl():
    two = match(Chr=[1.0, 2.0], Peak=[500, 100], Left=[400, 90], Right=[600, 110])
    assert two["found"].tolist() == two["exact"].tolist() == [False, True]
    three = match(Chr=[1, 2, 2], Peak=[480, 100, 900], Left=[400, 90, 800], Right=[600, 110, 950])
    assert three["found"].tolist() == [True, True, False]
    assert three["lead_marker"].tolist() == ["b", "c", "c"]
    assert three["distance"].tolist() == [20, 0, 800]


def test_a_qtl_without_an_interval_is_found_by_the_locus_interval():
    table = match(**{"chromosome": ["Chr 1", "2"], "Position (bp)": [140, 160]})
    assert table["found"].tolist() == [True, False]


def test_a_qtl_may_be_a_marker_with_or_without_a_map():
    assert match(marker=["c", "b"])["exact"].tolist() == [True, False]
    nowhere = {"chromosome": np.nan, "position": np.nan}
    table = match(MARKERS.assign(**nowhere), LOCI.assign(**nowhere), marker=["c", "b"])
    assert table["found"].tolist() == [True, False]


def test_a_qtl_on_a_chromosome_without_markers_is_kept_and_not_found():
    assert match(chr=["1", "Mt"], peak=[100, 100])["found"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"chr": ["I"], "peak": [1]}, "chr01"),
        ({"chr": [1], "peak": [2e6]}, "unit of the study's map"),
        ({"Trait": ["2021", None], "chr": 1, "peak": 1}, "number 2 has no trait"),
        ({"chr": [1]}, "Give chromosome and peak"),
        ({"chr": [1], "peak": ["1 Mb"]}, "'peak' has '1 Mb'"),
        ({"Trait": ["other"], "chr": [1], "peak": [1]}, "none of its traits"),
    ],
)
def test_qtl_that_cannot_be_placed_are_refused(columns, message):
    with pytest.raises(UserError, match=message):
        match(**columns)


def test_spellings_of_one_trait_match_and_other_traits_do_not():
    traits = pd.Index(["Dry mass", "N+", "dose 1.5"])
    names = ["Dry mass", "DRY_MASS.", "N-", "n+", "dose 15"]
    qtl = analysis.known_qtl(pd.DataFrame({"trait": names, "marker": "a"}), traits, MARKERS)
    assert qtl["trait"].tolist() == ["Dry mass", "Dry mass", "N+"]


def test_published_scores_leave_out_text_counts_and_heritabilities():
    table = pd.DataFrame(
        {"name": ["x", "YPD 37C"], "best": "GBM", "svm": [0.1, 0.4], "n": 900, "broad_h2": 0.7}
    )
    assert analysis.published_scores(table, RESULTS).to_dict() == {"svm": {"YPD:37C": 0.4}}


@pytest.mark.parametrize("header", ["H2", "Broad-sense heritability", "value"])
def test_a_users_heritability_goes_before_the_replicates(header):
    table = pd.DataFrame({"narrow_h2": [0.3], header: [0.9], "trait": [2021.0]})
    assert analysis.heritability_table(RESULTS, table)["broad_h2"].tolist() == [0.1, 0.9]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"H2": [80, 70]}, "not percentages"),
        ({"H2": ["0.8", "high"]}, "'high'"),
        ({"a": 0.1, "b": 0.2}, "name it broad_h2"),
        ({"trait": ["2021", "2021"], "H2": 0.5}, "two rows"),
    ],
)
def test_doubtful_heritabilities_are_refused(columns, message):
    with pytest.raises(UserError, match=message):
        analysis.heritability_table(RESULTS, pd.DataFrame({"trait": TRAITS, **columns}))
