import gzip

import cyvcf2
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gsdist.data import simulate
from gsdist.data.formats import scan, sites
from gsdist.errors import UserError

NAN = np.nan


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    path = tmp_path_factory.mktemp("known") / "study.zarr"
    return simulate(path, samples=31, markers=60, population="outbred", missing=0.05)


@pytest.mark.parametrize("kind", ["vcf", "bed", "raw", "vcz", "hmp", "iupac", "letters", "csv"])
def test_every_format_gives_the_same_dosages(kind, known, export, load, monkeypatch):
    monkeypatch.setattr(scan, "_BATCH_CHARACTERS", 500)
    monkeypatch.setattr(sites, "_BATCH_CELLS", 500)
    read = load(export(kind, known.read(), list(known.samples), known.markers)).study
    assert read.samples.equals(known.samples) and read.markers.index.equals(known.markers.index)
    assert (read.ploidy, read.dtype) == (2, np.int8)
    swapped = (read.markers["counted_allele"] != known.markers["counted_allele"]).to_numpy()
    assert swapped.any() == (kind in ("letters", "csv"))  # these list no alleles
    swapped = swapped & (kind == "letters")
    assert_array_equal(
        np.where(swapped & (read.read() >= 0), 2 - read.read(), read.read()), known.read()
    )
    if kind in ("vcf", "bed", "vcz", "hmp", "iupac"):
        pd.testing.assert_frame_equal(read.markers, known.markers)


def as_bcf(text):
    reader = cyvcf2.VCF(str(text))
    writer = cyvcf2.Writer(str(text.with_suffix(".bcf")), reader, "wb")
    for site in reader:
        writer.write_record(site)
    writer.close()
    return text.with_suffix(".bcf")


def test_bcf_and_gzip_read_as_the_text_does(known, export, load):
    text = export("vcf", known.read(), list(known.samples), known.markers)
    bcf = as_bcf(text)
    zipped = gzip.compress(text.read_bytes())
    assert load(bcf).study.fingerprint == load(text).study.fingerprint
    assert load(zipped).study.fingerprint == load(text).study.fingerprint
    for cut in (zipped[:-99], bcf.read_bytes()[:-99]):
        with pytest.raises(UserError, match="cut short"):
            load(cut)


def vcf(*sites):
    header = "##fileformat=VCFv4.3\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n"
    lines = (site.split(maxsplit=2) for site in sites)
    body = "".join(
        f"1 {n} . A {alt} . . . {keys} {rest}\n" for n, (alt, keys, rest) in enumerate(lines, 1)
    )
    return (header + body).replace(" ", "\t")


@pytest.mark.parametrize(
    ("sites", "ploidy", "expected"),
    [
        (["G GT 0/1 0/. ."], 2, [[1, NAN, NAN]]),
        (["G GT 0 1 ."], 1, [[0, 1, NAN]]),
        (["G GT 0/0/0/1 1|1|1|1 ./././."], 4, [[1, 4, NAN]]),
        (["G GT 0/1 1 0", "G GT 1 0 ."], 2, [[1, 2, 0], [2, 0, NAN]]),
        (["G,T GT 1/2 2/2 0/1"], 2, [[1, 0, 1], [1, 2, 0]]),
        (["G GT:DP:DS ./.:3:0.25 0/1:4:. 1/1"], 2, [[0.25, 1, 2]]),
        (["G,T DS 1e-1,1.5 .,. 0,2"], 2, [[0.1, NAN, 0], [1.5, NAN, 2]]),
        (["G GT 0/1 0/0 1/1", ". GT 0/0 ./. 0/0", "G DP 1 2 3"], 2, [[1, 0, 2], [0, NAN, 0]]),
    ],
)
def test_vcf_calls(sites, ploidy, expected, load):
    read = load(vcf(*sites))
    assert read.study.ploidy == ploidy
    assert_allclose(read.dosage.T, expected)


def test_bcf_dosages(load, tmp_path):
    declared = "##contig=<ID=1>\n" + "".join(
        f'##FORMAT=<ID={name},Number=1,Type={kind},Description="">\n'
        for name, kind in (("GT", "String"), ("DS", "Float"))
    )
    text = vcf("G GT:DS ./.:0.25 0/1:. ./.:.").replace("#CHROM", f"{declared}#CHROM")
    (tmp_path / "calls.vcf").write_text(text)
    assert_array_equal(load(as_bcf(tmp_path / "calls.vcf")).dosage.T, [[0.25, 1, NAN]])


def test_vcf_account_and_hard_calls(load):
    text = vcf("G GT:DS 0/1:0.8 ./.:0.1 1/1:2", "<NON_REF> GT 0/0 0/0 0/0")
    assert "Skipped 1 site with no alternate allele: '1:2'" in load(text).account
    assert_array_equal(load(text, hard_calls=True).dosage["1:1:A:G"], [1, NAN, 2])
    assert_allclose(load(text.replace("\n", "\r\n").encode("utf-16")).dosage.T, [[0.8, 0.1, 2]])


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ("G GT 0/0 0/x 0/0", "line 4: '0/x' .sample 'b'"),
        ("G GT 0/0 0/0 0/2", "line 4: '0/2' .sample 'c'"),
        ("G GT:DS 0/0:7 0/0:0 0/0:0", "line 4: '0/0:7'"),
        ("G GT:DS 0/0:-1 0/0:0 0/0:0", "line 4: '0/0:-1'"),
        ("G GT 0/0 0/0", "line 4 has 11 columns, not 12"),
        ("G GT 0/0 0/0 0/0 0/0", "line 4 has 13 columns"),
    ],
)
def test_a_bad_vcf_record_is_named(site, message, load):
    with pytest.raises(UserError, match=message):
        load(vcf("G GT 0/0 0/1 1/1", site))


def table(cells):
    rows = [
        f"{name},{row.replace(' ', ',')}"
        for name, row in zip("xyz", cells.split("; "), strict=True)
    ]
    return "\n".join(["line,m1,m2", *rows])


@pytest.mark.parametrize(
    ("cells", "ploidy", "expected"),
    [
        ("0 1; 1 0; NA 1", 1, [0, 1, 1, 0, NAN, 1]),
        ("-1 1; 0 -1; . 1", 2, [0, 2, 1, 0, NAN, 2]),
        ("0 2; 1 -1; 2 1", 2, [0, 2, 1, NAN, 2, 1]),
        ("0 2; 9 -9; 2 1", 2, [0, 2, NAN, NAN, 2, 1]),
        ("0 4; 3 1; 2 1", 4, [0, 4, 3, 1, 2, 1]),
        ("0.123456789 2; -9 NA; 1.5 -", 2, [0.123456789, 2, NAN, NAN, 1.5, NAN]),
        ("-0.923456789 1; 0 NA; -1 0.5", 2, [0.076543211, 2, 1, NAN, 0, 1.5]),
        ("A b; H -; B C", 2, [0, 2, 1, NAN, 2, NAN]),
        ("A A; H H; A -", 2, [0, 0, 1, 1, 0, NAN]),
        ("B D; H U; D B", 2, [0, 2, 1, NAN, 2, 0]),
        ("S M; M M; S S", 1, [1, 0, 0, 0, 1, 1]),
        ("A C; H T; G T", 2, [0, 0, 1, 2, 2, 2]),
        ("AA CC; 00 TT; GG -9", 2, [0, 0, NAN, 2, 2, NAN]),
        ("0.25 1; -1 0.5; 0 1", 1, [0.25, 1, NAN, 0.5, 0, 1]),
        ("B R; R R; B NA", 1, [0, 1, 1, 1, 0, NAN]),
        ("AA BB; AB --; BA BB", 2, [0, 2, 1, NAN, 1, 2]),
        ("AAAB BBBB; AABB NC; AAAA ABBB", 4, [1, 4, 2, NAN, 0, 3]),
        ("A/G C/C; G/G T/T; A/A N/N", 2, [1, 0, 2, 2, 0, NAN]),
        ("A C; R T; G N", 2, [0, 0, 1, 2, 2, NAN]),
        ("0/0 0|1; 1/1 ./.; 0/1 0/0", 2, [0, 1, 2, NAN, 1, 0]),
    ],
)
def test_table_codings(cells, ploidy, expected, load):
    read = load(table(cells))
    assert read.study.ploidy == ploidy
    assert_allclose(read.dosage.to_numpy().ravel(), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("usual", "stray"),
    [*(("0 1 2", stray) for stray in ("3", "4", "5", "-2", "x", "2.5", "much-too-long")),
     ("-1 0 1", "7"), ("A H B", "Q"), ("AA AG GG", "XY"), ("AA AG GG", "much-too-long"),
     ("B R B", "Z"), ("0.123456789 1 2", "7.5")],
)  # fmt: skip
def test_a_value_that_is_no_genotype_is_named(usual, stray, load):
    a, b, c = usual.split()
    with pytest.raises(UserError, match=rf"geno\.txt, line 4.*'{stray}' is no genotype"):
        load(table(f"{a} {b}; {c} {a}; {c} {stray}"))


def test_minus_one_among_zeros_and_ones_is_not_guessed(load):
    calls = np.random.default_rng(0).choice([-1, 0, 1], (60, 40), p=[0.04, 0.48, 0.48])
    text = pd.DataFrame(calls).add_prefix("snp").add_prefix("s", axis=0).to_csv()
    with pytest.raises(UserError, match="--centred or --missing-call=-1"):
        load(text)
    assert_array_equal(load(text, centred=True).dosage, calls + 1)
    assert_array_equal(load(text, missing_call=["-1"]).dosage, np.where(calls < 0, NAN, calls))


def test_a_stray_two_does_not_turn_homozygotes_into_gaps(load):
    calls = np.random.default_rng(0).choice([-1, 0, 1], (10, 10))
    frame = pd.DataFrame(calls).add_prefix("V").add_prefix("s", axis=0).rename_axis("line")
    assert_array_equal(load(frame.to_csv(), ploidy=2).dosage, calls + 1)
    frame.iloc[3, 4] = 2
    with pytest.raises(UserError, match="line 5, column 'V4': '2' is no genotype"):
        load(frame.to_csv())


def test_orientation_follows_the_other_files_not_the_shape(load):
    text = ",a,b\nx,0,1\ny,1,2\nz,2,0\n"
    assert list(load(text, "id,t\nx,1\ny,2\n").study.samples) == ["x", "y", "z"]
    assert list(load(text, "id,t\na,1\nb,2\n").study.samples) == ["a", "b"]
    assert list(load(text, None, "snp,chr,pos\na,1,5\nb,1,9\n").study.samples) == ["x", "y", "z"]
    assert list(load(text, markers_in="columns").study.samples) == ["x", "y", "z"]
    assert "--markers-in" in load(text).account


def test_columns_beside_the_calls_describe_markers(load):
    read = load("snp,chr,pos,ref,alt,a,b\nm1,1H,5.5,A,G,0,2\nm2,2H,7,T,C,1,0\n")
    assert read.study.markers.loc["m2"].tolist() == ["2H", 7, "C", "T"]
    assert_array_equal(read.dosage.loc["b"], [2, 0])


def test_rqtl_brings_its_map_and_phenotypes(load):
    study = load("wt,sex,id,m1,m2\n,,,1,X\n,,,0,2.5\n3.5,F,007,A,H\n-,M,8,B,-\n").study
    assert list(study.samples) == ["007", "8"] and list(study.labels["sex"]) == ["F", "M"]
    assert study.markers.loc["m2"].tolist() == ["X", 2.5, "B", "A"]
    assert_array_equal(study.phenotypes["wt"], [3.5, NAN])


def test_repeated_or_empty_genotype_files_are_refused(load):
    for text, message in (
        ("line,m1,m2\na,0,1\nb,1,2\n'a' ,2,0\n", "line 4: the sample ID 'a' is a duplicate"),
        (vcf("G GT 0/0 0/1 1/1").replace("\tc", "\ta"), "line 2: the sample ID 'a' is a duplicate"),
        ("line,m1,m2\na,0,1\nb,1\nc,1,1\n", "line 3 has 2 cells"),
        ("a,0,1,1\nb,1,2,0\n", "holds calls, not names"),
        ("line,m1,m2\na,NA,NA\nb,NA,NA\n", "every call is missing"),
        ("line,m1,m2\n", "no rows"),
        ("", "is empty"),
    ):
        with pytest.raises(UserError, match=message):
            load(text)


def test_plink_files_from_different_exports_are_refused(known, export, load):
    bed = export("bed", known.read(), list(known.samples), known.markers)
    bed.write_bytes(bed.read_bytes()[:-8])
    with pytest.raises(UserError, match="must come from one export"):
        load(bed)
