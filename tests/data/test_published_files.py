"""Other people's files as they are, against other programs' readings of them."""

import cyvcf2
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gsdist.data import clean, estimate_breeding_values, read_candidates


@pytest.fixture
def data(testdata):
    return testdata / "data"


def test_yeast(data, load):
    files = data / "yeast/BYxRM_GenoData.txt.gz", data / "yeast/BYxRM_PhenoData.txt"
    read = load(*files)
    letters, traits = (pd.read_table(file, index_col=0, nrows=1008) for file in files)
    assert read.study.shape == (1008, 11623)
    assert_array_equal(read.dosage[letters.index], (letters == "R").T)
    assert_allclose(read.study.phenotypes, traits.loc[read.study.samples])
    assert read.study.markers.iloc[0].tolist() == ["chr01", 27915, "R", "B"]


@pytest.mark.parametrize(
    ("folder", "files", "shape", "matched"),
    [
        ("wheat", "geno.csv.gz pheno.csv", (599, 1279), 599),
        ("barley_steptoe_morex", "geno_AB.csv steptoe.morex.pheno.txt map.csv", (150, 223), 149),
        ("maize_drops", "geno.csv.gz plots.csv map.csv.gz", (246, 41722), 246),
        ("formats", "1kg.vcf.gz EUR_subset.pheno.covars", (629, 381), 236),
        ("formats", "listeria.csv", (120, 133), 120),
    ],
)
def test_sizes_and_matches(folder, files, shape, matched, data, load):
    read = load(*(data / folder / name for name in files.split()))
    assert read.study.shape == shape and f"matched with phenotypes: {matched}." in read.account
    assert "PHENO" not in read.study.phenotypes or read.study.phenotypes["PHENO"].min() > -9


def test_plink_bed_agrees_with_plinks_own_export(data, load):
    bed, raw = (
        load(data / f"formats/chr1.{end}", data / "formats/pheno.txt") for end in ("bed", "raw")
    )
    pd.testing.assert_frame_equal(bed.dosage, raw.dosage)
    assert bed.study.markers["counted_allele"].equals(raw.study.markers["counted_allele"])
    assert bed.study.phenotypes.loc["6960", "FT10"] == 47


def test_hapmaps_agree_with_each_other_and_with_gapits_numbers(data, load):
    letters = load(
        data / "maize_282/mdp_genotype_test.hmp.txt", data / "maize_282/tassel_mdp_traits.txt"
    )
    numbers = load(data / "maize_282/mdp_numeric.txt.gz", data / "maize_282/mdp_traits.txt")
    assert_allclose(letters.study.phenotypes, numbers.study.phenotypes, rtol=1e-4)
    differs = (letters.dosage - numbers.dosage).abs() > 0
    mirrored = (2 - letters.dosage - numbers.dosage).abs() > 0
    # GAPIT stretches a marker with one homozygote to 0/2, and zeroes the one with four alleles.
    comparable = (letters.dosage.max() - letters.dosage.min() == 2) & (numbers.dosage.max() > 0)
    assert comparable.sum() > 2900 and not (differs.any() & mirrored.any() & comparable).any()
    short = load(data / "formats/mvp.hmp.txt")
    same = short.study.markers["counted_allele"].eq(letters.study.markers["counted_allele"][:15])
    expected = letters.dosage.loc[short.dosage.index, short.dosage.columns]
    assert_array_equal(short.dosage, np.where(same, expected, 2 - expected))


@pytest.mark.parametrize(
    "name",
    ["wheat_gbs_test.vcf", "1kg.vcf.gz", "freebayes.vcf", "diallel_array.vcf.gz",
     "ref_panel_with_haploid_sample.vcf", "testset_GT-AD-DP-GQ-DS-PL.vcf"],
)  # fmt: skip
def test_vcf_agrees_with_htslib(name, data, load):
    read, expected = load(data / "formats" / name), []
    for site in cyvcf2.VCF(str(data / "formats" / name)):
        alleles = np.ma.masked_equal(site.genotype.array()[:, :-1], -2)
        for number in range(1, len(site.ALT) + 1):
            counts = (alleles == number).mean(axis=1) * read.study.ploidy
            counts = np.where((alleles == -1).any(axis=1), np.nan, counts)
            expected.append(site.format("DS")[:, 0] if "DS" in site.FORMAT else counts)
    assert_allclose(read.dosage.T, expected, rtol=1e-6)


def test_barley_is_imputed_better_than_by_the_commonest_call_and_alike_again(data, load):
    files = [data / "barley_cap" / name for name in ("geno.csv.gz", "traits.txt", "map.csv")]
    study = load(*files).study
    cleaned = clean(study, max_correlation=0.99)
    assert cleaned.account["imputation_error"] < 0.5 * cleaned.account["commonest_call_error"]
    markers = study.markers.iloc[cleaned.markers]
    with read_candidates(files[0], markers, cleaned.dosage, cleaned.account) as candidates:
        assert_array_equal(np.vstack([block for _, block in candidates.blocks()]), cleaned.dosage)


@pytest.mark.parametrize(
    ("file", "roles", "variances"),
    [
        (
            "maize_drops/plots.csv",
            {
                "traits": "grain.yield",
                "variety": "Variety_ID",
                "trial": ["Site", "year"],
                "treatment": "treatment",
            },
            [0.61884, 0.06833, 5.29497, 2.61422],
        ),
        (
            "barley_cap/traits.txt",
            {"traits": "grain yield", "variety": "line", "trial": "trial"},
            [334469, np.nan, 2628662, 523534],
        ),
    ],
)
def test_ebvs_agree_with_lme4(file, roles, variances, testdata):
    """lme4 2.0.6, `lmer(y ~ treatment + (1|variety:treatment) + (1|variety:trial) + (1|trial))`."""
    result = estimate_breeding_values(testdata / "data" / file, **roles)
    path = testdata / f"reference/{file.split('/')[0]}_lme4_ebv.csv"
    reference = pd.read_csv(path, dtype={"variety": str})
    reference = reference.sort_values(list(reference)[:-1])["ebv"]
    assert_allclose(
        result.values.to_numpy().ravel(), reference, rtol=0, atol=1e-3 * reference.std()
    )
    assert_allclose(result.components.iloc[0, 3:7], variances, rtol=5e-3)


def test_field_books(data):
    roles = {"variety": "BRISONr", "trial": ["Location", "Year"], "treatment": "Treatment"}
    files = sorted(data.glob("wheat_briwecs/*.csv"))
    result = estimate_breeding_values(files, traits="Seedyield", **roles)
    assert result.components.iloc[0, :3].tolist() == [3040, 228, 3]
    workbook = estimate_breeding_values(data / "formats/GG2019.xlsx", traits="Plantheight", **roles)
    assert len(workbook.values) == 51 and workbook.values.min(axis=None) > 50
