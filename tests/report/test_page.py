import csv
import html
import re
import subprocess
import sys
import tomllib
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest

import gsdist
from gsdist import analysis, report
from gsdist.errors import UserError

TWO_MODELS = {"gblup": {}, "basis_rvm": {}}


def sections(page):
    return re.findall(r'<section id="(\w+)"', page.read_text())


def words(page, section):
    part = re.search(rf'<section id="{section}">.*?</section>', page.read_text(), re.DOTALL)[0]
    return html.unescape(" ".join(re.sub(r"<[^>]+>", " ", part).split()))


def test_the_answers_come_first_and_name_the_planted_loci(full_report, store):
    assert sections(full_report) == [
        *["answers", "models", "accuracy", "published", "heritability", "loci", "traits"],
        *["inside", "cleaning", "time", "repeat"],
    ]
    r2 = gsdist.open_results(store)["cv"]["r2"].mean(["trait", "repeat"]).to_series()
    answers = words(full_report, "answers")
    assert f"Which model? {r2.idxmax()} Mean R² {r2.max():.3f} over 6 traits" in answers
    assert "find 1 of 2 known QTL" in answers
    assert re.search(r"=1\+1 .{1,60}? 0\.\d+ \d chr10 at 11,000", answers)


def test_candidates_are_ordered_as_the_trait_asks(full_report, store):
    final = gsdist.open_results(store)["final"]["predicted"].sel(model="consensus")
    files = full_report.parent / "files"
    for folder, trait, sign in (("trait-3-a_b", "a/b", 1), ("trait-5-YPD_37C", "YPD:37C", -1)):
        ranked = pd.read_csv(files / folder / "candidates.csv")["consensus"]
        np.testing.assert_allclose(sign * ranked, np.sort(sign * final.sel(trait=trait)))


def test_names_stay_text_in_exported_tables_and_plots(full_report, awkward):
    files = full_report.parent / "files"
    cells = set()
    for table in files.rglob("*.csv"):
        cells.update(*csv.reader(table.read_text().splitlines()))
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith("=")]
    for name in ("accuracy", "model_comparison", "loci"):
        texts = {node.text for node in ET.parse(files / f"{name}.svg").iterfind(".//{*}text")}
        assert texts >= set(awkward)


def test_the_experiment_on_the_page_is_the_one_that_ran(full_report, store):
    shown = html.unescape(re.search("<pre>(.*?)</pre>", full_report.read_text(), re.DOTALL)[1])
    settings = gsdist.Experiment.model_validate(tomllib.loads(shown))
    stored = gsdist.Experiment.model_validate(gsdist.open_results(store).attrs["experiment"])
    assert settings.model_copy(update={"study": None}) == stored


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plots_save_in_other_formats(make_results, tmp_path, suffix, magic):
    models = {r"$\bad{$": {"kind": "gblup"}, "basis_rvm": {}}
    results = gsdist.open_results(make_results(["y"], {"models": models}))
    report.plot_rank_agreement(results, "y").savefig(tmp_path / f"plot.{suffix}")
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(magic)


def test_the_chromosome_map_has_each_locus_at_its_place_with_its_sign(store, known_qtl):
    plot = report.plot_chromosome_map(gsdist.open_results(store), "=1+1", known_qtl)
    (axes,) = plot.axes
    assert [text.get_text() for text in axes.texts] == ["$c$", "2", "10"]
    drawn = {
        line.get_marker(): line.get_xydata()
        for line in axes.lines
        if line.get_fillstyle() == "full"
    }
    np.testing.assert_allclose(drawn["^"], [[(2 + 10 / 19) / 3, 1]])
    np.testing.assert_allclose(drawn["v"], [[15 / 19 / 3, -1]], atol=0.2)
    assert drawn["|"][0, 0] == drawn["^"][0, 0]


def test_allele_frequency_counts_add_up_to_the_models_sizes(store):
    results = gsdist.open_results(store)
    totals = analysis.allele_frequency_counts(results).groupby("model")[["inside", "outside"]].sum()
    assert totals.loc["effect", "inside"] == results["final"]["size"].sel(model="effect").sum()
    assert (totals.sum(axis=1) == 6 * 60).all()
    assert "model" not in totals.index  # GBLUP keeps every marker


def test_interactions_are_named_and_ordered(store):
    results = gsdist.open_results(store)
    factors = np.array([[7, 8, -1], [6, 7, 9], [-1, -1, -1]])
    dims = ("trait", "model", "interaction")
    results["details"] = (
        results["details"].to_dataset()[["trait", "model"]].isel(trait=[4], model=[0])
    ).assign(
        interaction_markers=((*dims, "factor"), factors[None, None]),
        interaction_frequency=(dims, [[[0.2, 0.9, np.nan]]]),
        interaction_effect=(dims, [[[1.0, -2.0, np.nan]]]),
    )
    assert analysis.interaction_table(results).to_numpy().tolist() == [
        ["YPD:37C", "=1+1", "m6 × m7 × m9", 0.9, -2],
        ["YPD:37C", "=1+1", "m7 × m8", 0.2, 1],
    ]


def test_marker_ranking_alone_without_a_map(make_results, tmp_path):
    results = make_results(["y", "z"], {"markers": {"bootstraps": 8}}, mapped=False)
    qtl = pd.DataFrame({"trait": ["z"], "marker": ["m10"]})
    page = gsdist.write_report(results, tmp_path / "r.html", qtl=qtl)
    assert not {"models", "accuracy", "inside", "unfinished"} & set(sections(page))
    assert "z: m10 and m55. The top loci find 1 of 1" in words(page, "answers")
    assert "it has no map" in words(page, "traits")


def test_the_papers_ensemble_is_reported_by_single_markers(tmp_path, caplog):
    rng = np.random.default_rng(0)
    dosage = (rng.random((200, 1200)) < 0.02).cumsum(axis=1) % 2
    names = [f"m{n}" for n in range(1200)]
    y = {"y": 3 * dosage[:, 600] + rng.normal(size=200)}
    study = gsdist.create_study(tmp_path / "s.zarr", dosage, y, markers=names).path
    experiment = {"study": study, "markers": {"bootstraps": 10, "penalty": 0}}
    results = gsdist.run(experiment, tmp_path / "r.zarr", workers=0)
    page = gsdist.write_report(results, tmp_path / "r.html", qtl=pd.DataFrame({"marker": ["m600"]}))
    assert "The top markers find 1 of 1" in words(page, "answers")
    assert "chosen by chance" in words(page, "loci")
    gsdist.export(results, "loci")
    assert "chosen by chance" in caplog.text


def test_models_without_validation_are_not_recommended(make_results, tmp_path):
    results = make_results(["y"], {"models": TWO_MODELS})
    page = gsdist.write_report(results, tmp_path / "r.html")
    assert "Which model?" not in words(page, "answers")
    assert "No cross-validation says how good" in words(page, "answers")
    assert "Of 5 without a phenotype" in words(page, "answers")
    with pytest.raises(UserError, match=r"add \[markers\]"):
        gsdist.write_report(results, page, qtl=pd.DataFrame({"marker": ["m10"]}))


def test_noise_gets_no_recommendation(make_results, tmp_path):
    experiment = {"models": TWO_MODELS, "cv": {"folds": 5}, "markers": {"bootstraps": 40}}
    results = make_results(["y"], experiment, signal=0)
    answers = words(gsdist.write_report(results, tmp_path / "r.html"), "answers")
    assert "None predicts well enough" in answers
    assert "No influential locus" in answers
    assert "do not select on that ranking" in answers


def test_covariates_and_the_scheme_are_stated(make_results, tmp_path):
    experiment = {"models": {"gblup": {}}, "cv": {"folds": 3}, "covariates": ["site"]}
    page = gsdist.write_report(make_results(["y"], experiment), tmp_path / "r.html")
    assert "of the genetic part" in words(page, "models")
    assert "No other model was scored" in words(page, "answers")


def test_a_patchy_study_in_which_no_marker_is_chosen(tmp_path):
    rng = np.random.default_rng(0)
    markers = pd.DataFrame(
        {"chromosome": ["1", "2", "2", "3", None], "position": [5, 1, 9, None, None]}, list("abcde")
    )
    dosage = rng.integers(0, 3, (60, 5))
    phenotypes = {"y": dosage[:, 0] + rng.normal(size=60), "year": np.repeat([1, 2, 3], 20)}
    study = gsdist.create_study(tmp_path / "s.zarr", dosage, phenotypes, markers=markers).path
    experiment = {"study": study, "models": TWO_MODELS, "cv": {"forward": "year"}}
    experiment["markers"] = {"bootstraps": 3, "penalty": 500}
    results = gsdist.run(experiment, tmp_path / "r.zarr", workers=0)
    page = gsdist.write_report(results, tmp_path / "r.html", qtl=pd.DataFrame({"marker": ["e"]}))
    assert "No influential locus" in words(page, "answers")
    assert "find 0 of 1" in words(page, "answers")
    assert "unplaced" in words(page, "traits")
    assert "nan" not in words(page, "answers") + words(page, "models")


def undo(results, **where):
    """Leave some fits as they are before they run."""
    for group in ("cv", "final", "markers", "traits"):
        if set(where) <= set(results[group].dims):
            for name, array in results[group].data_vars.items():
                if name != "observed" and set(where) <= set(array.dims):
                    empty = {"f": np.nan, "i": -1, "b": False}.get(array.dtype.kind, "")
                    array.load().loc[where] = empty


def test_an_unfinished_run_is_marked_and_its_failures_shown(store, tmp_path):
    results = gsdist.open_results(store).drop_nodes(["loci", "details"])
    results.attrs["complete"] = False
    undo(results, trait="$x$")
    undo(results, model="rkhs")
    undo(results, trait="a/b", model="effect")
    results["cv"]["error"].loc[{"model": "rkhs"}] = "<b>singular</b>"
    page = gsdist.write_report(results, tmp_path / "r.html", traits=["$x$", "a/b"])
    assert sections(page)[0] == "unfinished"
    assert "and 24 failed" in words(page, "unfinished")
    assert "<b>singular</b>" in words(page, "unfinished")
    assert "over 4 traits" in words(page, "answers")
    assert "Left out for lack of scores: rkhs" in words(page, "models")


def test_a_run_with_nothing_done_has_no_answers(store, tmp_path):
    results = gsdist.open_results(store).drop_nodes(["loci", "details"])
    results.attrs["complete"] = False
    undo(results, trait=slice(None))
    page = gsdist.write_report(results, tmp_path / "r.html")
    assert words(page, "answers") == "Answers There are none yet."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lowest": ["YPD37C"]}, "Did you mean 'YPD:37C'"),
        ({"score": "auc"}, "unknown score"),
        ({"plot_format": "gif"}, "unknown plot format"),
        ({"output": "scores.csv"}, "ends in .html"),
        ({"results": "."}, "not a gsdist result store"),
    ],
)
def test_mistakes_are_refused_and_leave_the_old_report(store, tmp_path, options, message):
    old = tmp_path / "r.html"
    old.write_text("old")
    with pytest.raises(UserError, match=message):
        gsdist.write_report(**{"results": store, "output": old, **options})
    assert old.read_text() == "old"


def test_exports_never_replace_a_users_files(store, tmp_path):
    (tmp_path / "markers.csv").write_text("mine")
    with pytest.raises(UserError, match="new or empty folder"):
        gsdist.write_report(store, tmp_path / "r.html", export=tmp_path)
    assert (tmp_path / "markers.csv").read_text() == "mine"


def test_the_command_reads_users_tables_and_names_a_bad_one(make_results, tmp_path):
    results = make_results(["y"], {"markers": {"bootstraps": 4}})
    table, page = tmp_path / "h2.csv", tmp_path / "new" / "r.html"
    command = [sys.executable, "-m", "gsdist", "report", results, "-o", page]
    command += ["--heritability", table]
    table.write_text("Trait;H2\nY;0,75\n")
    assert str(page) in subprocess.run(command, capture_output=True, text=True).stdout
    assert "0.75" in words(page, "heritability")
    table.write_text("Trait;H2\nY;75\n")
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 1
    assert refused.stderr.startswith(f"gsdist: {table}: column 'H2' has 75")
