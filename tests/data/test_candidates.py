import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gsdist.data import calls, clean, create_study, read_candidates, simulate
from gsdist.errors import UserError


@pytest.fixture(scope="module", params=["cross", "outbred"])
def study(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "study.zarr"
    return simulate(path, samples=80, markers=400, population=request.param, missing=0.03)


def aligned(path, study, cleaned):
    markers = study.markers.iloc[cleaned.markers]
    with read_candidates(path, markers, cleaned.dosage, cleaned.account) as candidates:
        ids, blocks = zip(*candidates.blocks(), strict=True)
        return np.concatenate(ids).tolist(), np.concatenate(blocks), "\n".join(candidates.notes)


def swap_half(dosage, markers):
    swapped = np.random.default_rng(0).random(len(markers)) < 0.5
    markers, alleles = markers.copy(), ["counted_allele", "other_allele"]
    markers.loc[swapped, alleles] = markers.loc[swapped, alleles[::-1]].to_numpy()
    return np.where(swapped & (dosage >= 0), 2 - dosage, dosage), markers


@pytest.mark.parametrize(
    ("kind", "renamed", "settings"),
    [
        ("vcf", False, {}),
        ("vcf", True, {"max_correlation": 0.9}),
        ("bed", True, {"impute": "mean"}),
        ("raw", False, {"min_maf": 0.1}),
        ("hmp", False, {}),
        ("letters", False, {}),
    ],
)
def test_training_samples_get_their_own_rows_back(
    kind, renamed, settings, study, export, monkeypatch
):
    cleaned = clean(study, **settings)
    rng = np.random.default_rng(1)
    rows, columns = rng.permutation(80), rng.permutation(400)
    dosage, markers = swap_half(study.read()[rows][:, columns], study.markers.iloc[columns])
    if renamed:
        markers = markers.add_prefix("new", axis=0).assign(
            chromosome=lambda m: "chr0" + m["chromosome"]
        )
    names = [f"c{row}" for row in rows]
    monkeypatch.setattr(calls, "BLOCK_CELLS", 9000)
    ids, matrix, notes = aligned(export(kind, dosage, names, markers), study, cleaned)
    assert ids == names and matrix.dtype == np.int8
    assert_array_equal(matrix, cleaned.dosage[rows])
    assert (": 0 by name" in notes) == renamed and " 0 flipped" not in notes


def test_gaps_and_absent_markers_come_from_the_nearest_training_samples(study, export):
    cleaned = clean(study)
    markers = study.markers.iloc[cleaned.markers]
    dosage = np.vstack([cleaned.dosage[:20], np.full(len(markers), -1)])[:, 40:]
    dosage[:, 5] = -1
    path = export("vcf", dosage, [f"c{n}" for n in range(21)], markers[40:])
    ids, matrix, notes = aligned(path, study, cleaned)
    assert_array_equal(matrix, cleaned.dosage[:20])
    assert "40 markers absent" in notes and "20 missing calls" in notes
    assert "Left out 1 candidate" in notes and "c20" not in ids


def test_markers_that_share_a_name_are_told_apart_by_place(study, export, load):
    markers = study.markers.assign(counted_allele="A", other_allele="G").rename(index=lambda _: "x")
    training = load(export("vcf", study.read(), list(study.samples), markers)).study
    path = export("vcf", study.read()[:, ::-1], list(study.samples), markers[::-1])
    assert_array_equal(aligned(path, training, clean(training))[1], clean(training).dosage)


def test_fractional_and_single_candidates(study, export, tmp_path):
    cleaned = clean(study)
    blurred = calls.as_fractions(study.read()) * 0.9 + 0.1
    path = create_study(tmp_path / "c.zarr", blurred, markers=study.markers).path
    matrix = aligned(path, study, cleaned)[1]
    assert (
        matrix.dtype == np.float32 and np.nanmax(np.abs(matrix - blurred[:, cleaned.markers])) == 0
    )
    assert np.isfinite(matrix).all()
    for kind in ("letters", "csv"):  # one sample shows only one allele of most markers
        path = export(kind, study.read()[:1], ["only"], study.markers)
        assert_array_equal(aligned(path, study, cleaned)[1], cleaned.dosage[:1])


def test_what_cannot_be_aligned_is_refused(study, export):
    cleaned, dosage, markers = clean(study), study.read(), study.markers
    for kind, given, described, message in (
        ("vcf", dosage[:, :100], markers[:100], "overlap of 2.%"),
        ("vcf", dosage, markers.assign(counted_allele="AT"), "other alleles"),
        ("csv", swap_half(dosage, markers)[0], markers, "seems to count other alleles"),
        ("csv", np.minimum(dosage, 1), markers, "from 0 to 1, and the training set's from 0 to 2"),
        ("vcf", np.full_like(dosage, -1), markers, "every candidate lacks"),
    ):
        with pytest.raises(UserError, match=message):
            aligned(export(kind, given, list(study.samples), described), study, cleaned)


def test_haploid_training_takes_the_same_lines_written_as_diploids(export, tmp_path):
    lines = simulate(tmp_path / "lines.zarr", samples=30, markers=50)
    study = create_study(tmp_path / "haploid.zarr", lines.read() // 2, markers=lines.markers)
    dosage, markers = swap_half(lines.read(), lines.markers)
    path = export("bed", dosage, list(lines.samples), markers)
    assert_array_equal(aligned(path, study, clean(study))[1], study.read())


def test_a_list_of_alleles_that_the_calls_contradict_costs_no_good_call(load, tmp_path):
    study = load("marker,alleles,a,b,c\nm1,A/G,GG,CC,CG\nm2,A/G,TT,GG,GG\nm3,A/G,AA,AG,GG\n")
    assert "overrule the listed alleles at 2 markers: 'm1', 'm2'" in study.account
    file = tmp_path / "new.csv"
    file.write_text("marker,alleles,x,y\nm1,A/G,GG,GG\nm2,A/G,TT,GG\nm3,A/G,AA,AA\n")
    cleaned = clean(study.study)
    with read_candidates(file, study.study.markers, cleaned.dosage, cleaned.account) as reader:
        [(_, block)] = reader.blocks()
    assert study.study.markers["counted_allele"].tolist() == ["C", "T", "G"]
    assert block.tolist() == [[0, 2, 0], [0, 0, 0]]
