import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsdist.analysis import marker_votes, merge_loci


@pytest.fixture
def dosage():
    """Marker b is a with its alleles swapped, c is a again, and d is unrelated."""
    a, d = np.random.default_rng(0).integers(0, 3, (2, 200))
    return np.column_stack([a, 2 - a, a, d]).astype(np.int8)


MAP = pd.DataFrame({"chromosome": "1", "position": [10, 20, 30, 90]}, index=list("abcd"))
MEMBERS = [([0], [2.0]), ([0, 3], [2.0, -1.0]), ([1], [-2.0]), ([1, 2], [-1.0, 1.0]), ([0], [2.0])]


def test_a_split_vote_becomes_one_locus_with_the_lead_markers_sign(dosage):
    first, second = merge_loci(MEMBERS, dosage, MAP).to_dict("records")
    assert first == {
        "rank": 1,
        "marker": "a",
        "chromosome": "1",
        "position": 10,
        "start": 10,
        "end": 30,
        "frequency": 1,
        "effect": pytest.approx(2),
        "lead_frequency": 0.6,
        "n_markers": 3,
        "influential": True,
    }
    assert (second["marker"], second["frequency"], second["influential"]) == ("d", 0.2, False)


def test_loci_need_no_map(dosage):
    loci = merge_loci(MEMBERS, dosage, MAP[[]])
    assert loci["marker"].tolist() == ["a", "d"]
    assert loci["frequency"].tolist() == [1, 0.2]
    assert loci[["chromosome", "position", "start"]].isna().all(axis=None)


def test_a_locus_stays_on_one_chromosome(dosage):
    loci = merge_loci(MEMBERS, dosage, MAP.assign(chromosome=list("1211")))
    assert loci["marker"].tolist() == ["a", "b", "d"]


@pytest.mark.parametrize("members", [[], [([], [])]])
def test_no_choices_give_an_empty_table_with_the_usual_columns(dosage, members):
    loci = merge_loci(members, dosage, MAP)
    assert loci.empty
    assert loci.dtypes.equals(merge_loci(MEMBERS, dosage, MAP).dtypes)


def test_marker_votes():
    frequency, effect = marker_votes(MEMBERS, 5)
    assert frequency.tolist() == [0.6, 0.4, 0.2, 0.2, 0]
    assert effect.tolist() == [2, -1.5, 1, -1, 0]


@given(st.integers(0, 10**6))
def test_every_chosen_marker_is_in_one_locus_and_leads_are_unlinked(seed):
    rng = np.random.default_rng(seed)
    dosage = (rng.random((80, 200)) < 0.06).cumsum(axis=1) % 2
    members = [(rng.choice(200, 8, replace=False), rng.normal(size=8)) for _ in range(30)]
    markers = pd.DataFrame({"chromosome": "1", "position": np.arange(200)})
    loci = merge_loci(members, dosage, markers)
    assert loci["n_markers"].sum() == np.count_nonzero(marker_votes(members, 200)[0])
    assert loci["frequency"].is_monotonic_decreasing
    assert (loci["frequency"] >= loci["lead_frequency"]).all()
    assert loci["position"].between(loci["start"], loci["end"]).all()
    leads = dosage[:, loci["marker"].astype(int)]
    assert np.abs(np.triu(np.corrcoef(leads[:, leads.any(axis=0)].T), 1)).max() <= 0.7 + 1e-6


def test_the_phenotype_moves_the_lead_to_the_causal_marker_despite_a_covariate():
    rng = np.random.default_rng(0)
    causal, site = rng.integers(0, 2, (2, 400))
    # The more chosen neighbour has its alleles swapped, and where it differs it follows the site.
    neighbour = 1 - np.where(rng.random(400) < 0.2, site, causal)
    dosage = np.column_stack([neighbour, causal])
    y = causal + 20.0 * site + rng.normal(0, 0.3, 400)
    y[:5] = np.nan
    members = [([0], [-0.8]), ([0], [-0.8]), ([1], [1.0])]
    by_votes = merge_loci(members, dosage, MAP[:2]).iloc[0]
    fitted = merge_loci(members, dosage, MAP[:2], phenotype=y, covariates=site[:, None]).iloc[0]
    assert (by_votes["marker"], fitted["marker"]) == ("a", "b")
    assert by_votes["effect"] < 0 < fitted["effect"]
    assert fitted["frequency"] == 1
