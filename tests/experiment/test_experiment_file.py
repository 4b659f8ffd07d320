from pathlib import Path

import pytest

import gsdist
from gsdist.experiment.loading import load_experiment

CLEAN = 'study = "data/s.zarr"\ntraits = ["Größe"]\n\n[cv]\nfolds = 5\n'


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "e.toml").write_bytes(text.encode(encoding))
    return load_experiment(tmp_path / "e.toml")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN, "cp1252"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(" = ", "\N{NO-BREAK SPACE}= "), "utf-8"),
        (CLEAN.replace('["Größe"]', '"Größe"'), "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    experiment = load(tmp_path, text, encoding)
    assert experiment.study == tmp_path / "data" / "s.zarr"
    assert (experiment.traits, experiment.cv.folds) == (["Größe"], 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trait = ['a']", "unknown key 'trait'. Did you mean 'traits'"),
        ("[cv]\nfold = 5", r"\[cv\]: unknown key 'fold'. Did you mean 'folds'"),
        ("[CV]", "Did you mean 'cv'"),
        ("[cv]\nseed = 1", "'seed' belongs at the top"),
        ("[cv]\nfolds = 1", "cv.folds = 1"),
        ("[cv]\nrepeats = true", "repeats cannot be true"),
        ("cv = 5", r"write \[cv\]"),
        ("[cv]\ngroup = 'a'\nforward = 'b'", "only one of"),
        ("[cv]\ncolumn = 'a'\nfolds = 3", "remove `folds`"),
        ("[qc]\nmax_missing = 20", "qc.max_missing = 20"),
        ("[qc]\nmax_missing = 0,2", "line 3.*decimal point"),
        ("traits = [“a”]", "line 2.*straight quotes"),
        ("[models]\nkind = 'gblup'", "a table of its own"),
        ("[models.rank]\nkind = 'gblup'", "another name"),
        ("[models.gblup]\n[consensus]", "two models"),
        ("[consensus]\nweights = {auto = 1}", "a weight for each"),
        ("[consensus]\nweights = 'best'", "weights must be"),
    ],
)
def test_mistakes_name_the_file_and_the_cure(tmp_path, text, message):
    with pytest.raises(gsdist.UserError, match=rf"e\.toml.*{message}"):
        load(tmp_path, f"study = 's.zarr'\n{text}\n")


@pytest.mark.parametrize(
    ("tables", "models"),
    [
        ({}, ["auto", "gblup"]),
        ({"cv": {}, "markers": {}}, ["auto", "gblup"]),
        ({"markers": {}}, []),
        ({"markers": {}, "models": {"rkhs": {}}}, ["rkhs"]),
    ],
)
def test_default_models(tables, models):
    for source in (tables, gsdist.Experiment(**tables)):
        assert [model.kind for model in load_experiment(source, "s").models.values()] == models


def test_the_study_option_is_relative_to_the_caller(tmp_path):
    (tmp_path / "e.toml").write_text("[cv]")
    assert load_experiment(tmp_path / "e.toml", "s.zarr").study == Path.cwd() / "s.zarr"
    with pytest.raises(gsdist.UserError, match="names no study"):
        load_experiment(tmp_path / "e.toml")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"traits": ["A"]}, "no column 'A'. Did you mean 'a'"),
        ({"traits": ["sex"]}, "holds text"),
        ({"traits": ["a"], "covariates": ["a"]}, "also a covariate"),
        ({"cv": {"group": "famly"}}, "Did you mean 'family'"),
        ({"cv": {"folds": 81}}, "only 80 samples"),
        ({"cv": {"forward": "sex"}}, "order in time"),
        ({"models": {"m": {"kind": "gblop"}}}, r"\[models.m\].*Did you mean 'gblup'"),
        ({"models": {"basis_rvm": {"penalti": 1}}}, "Did you mean 'penalty'"),
    ],
)
def test_mistakes_about_the_study_leave_nothing_behind(run_here, tmp_path, settings, message):
    with pytest.raises(gsdist.UserError, match=message):
        run_here(**settings)
    assert not list(tmp_path.iterdir())
