"""Each step takes what the last one gave, and no step loses a user's file."""

import numpy as np
import pandas as pd
import pytest

import gsdist

ROLES = {"traits": "yield", "variety": "line", "trial": "site"}


@pytest.fixture
def plots(cross):
    table = pd.concat({"north": cross[1]["a"], "south": cross[1]["a"] + 3}, names=["site", "line"])
    noise = np.random.default_rng(0).normal(0, 0.3, len(table))
    return (table + noise).rename("yield").reset_index()


def test_frames_and_results_give_what_their_files_give(cross, plots, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plots.to_csv("plots.csv", index=False)
    cross[0].to_csv("geno.csv")
    experiment = {"models": {"gblup": {}}, "cv": {"folds": 3}}
    gsdist.estimate_breeding_values("plots.csv", "ebv.csv", **ROLES)
    gsdist.import_study("geno.csv", "a.zarr", phenotypes="ebv.csv")
    gsdist.run(experiment, "a-results.zarr", study="a.zarr", workers=0)

    values = gsdist.estimate_breeding_values(plots, **ROLES).values
    study = gsdist.import_study(cross[0], "b.zarr", phenotypes=values).study
    results = gsdist.run(experiment | {"study": study}, "b-results.zarr", workers=0)
    assert gsdist.status(results).state == "complete"
    scores = gsdist.export(results, "scores")
    pd.testing.assert_frame_equal(scores, gsdist.export("a-results.zarr", "scores"))
    for candidates in (study, cross[0]):
        ranking = gsdist.predict(results, candidates)
        pd.testing.assert_frame_equal(ranking, gsdist.predict("a-results.zarr", "geno.csv"))
    assert "Took 120 markers to be coded as in training" in " ".join(ranking.attrs["notes"])


def test_only_an_earlier_output_is_replaced_unasked(run_here, study, plots, tmp_path):
    results = run_here(cv={"folds": 3}, markers={"bootstraps": 3})
    qtl = pd.DataFrame({"trait": ["a"], "marker": ["M001"]})
    tables = ("scores", "predictions", "markers", "loci")
    writers = [
        *(lambda path, t=t, **o: gsdist.export(results, t, path, **o) for t in tables),
        lambda path, **o: gsdist.export(results, "loci", path, qtl=qtl, **o),
        lambda path, **o: gsdist.predict(results, study, path, **o),
        lambda path, **o: gsdist.estimate_breeding_values(plots, path, **ROLES, **o),
    ]
    mine = tmp_path / "mine.csv"
    for write in writers:
        for text in ("trait,marker,peak\na,M001,5\n", "variety,yield\nB73,4\n"):
            mine.write_text(text)
            with pytest.raises(gsdist.UserError, match="--force"):
                write(mine)
            assert mine.read_text() == text
        write(mine, force=True)
        written = mine.read_text()
        write(mine)
        assert mine.read_text() == written != text
        for wrong in (tmp_path / "t.xlsx", tmp_path):
            with pytest.raises(gsdist.UserError, match=r"ends in \.csv"):
                write(wrong)


def test_stores_in_the_wrong_place_are_named(study, tmp_path):
    with pytest.raises(gsdist.UserError, match="is a study, so it stays"):
        gsdist.run({"study": study}, study)
    with pytest.raises(gsdist.UserError, match="Give an experiment file"):
        gsdist.run(study, tmp_path / "r.zarr")
