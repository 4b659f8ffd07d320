import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

from gsdist.cli import app
from gsdist.data import calls, create_study, import_study, importing, open_study, simulate
from gsdist.errors import UserError

DOSAGE = np.array([[0, 1, np.nan], [2, 0, 1], [1, 2, 0]])


def test_plain_xarray_reads_a_study(tmp_path):
    phenotypes = {"y": [1, np.nan, 3], "sex": list("FMF"), "site": ["x", None, "z"]}
    study = create_study(tmp_path / "s.zarr", DOSAGE, phenotypes, samples=["007", "b", "c"])
    stored = xr.open_zarr(study.path, consolidated=False)
    assert_array_equal(stored["dosage"], DOSAGE)
    assert stored["dosage"].encoding["dtype"] == np.int8
    assert_array_equal(stored["phenotype"].sel(trait="y"), [1, np.nan, 3])
    assert {"chromosome", "position", "counted_allele"} <= set(stored["dosage"].coords)
    assert study.labels.fillna("").to_numpy().tolist() == [["F", "x"], ["M", ""], ["F", "z"]]


def test_frames_are_joined_by_id(tmp_path):
    dosage = pd.DataFrame(DOSAGE, [7, 8, 9], list("xyz"))
    markers = pd.DataFrame({"position": [3, 1]}, ["z", "x"])
    study = create_study(tmp_path / "s.zarr", dosage, pd.Series({9: 1.5, 7: 2.5}), markers=markers)
    assert_array_equal(study.phenotypes["trait1"], [2.5, np.nan, 1.5])
    assert_array_equal(study.markers["position"], [1, np.nan, 3])
    with pytest.raises(UserError, match="Index the frame by sample ID"):
        create_study(tmp_path / "t.zarr", dosage, pd.Series([1.0, 2, 3]))
    with pytest.raises(UserError, match="add 1 to calls coded -1/0/1"):
        create_study(tmp_path / "t.zarr", dosage - 1)


@pytest.mark.parametrize("array", ["dosage", "phenotype"])
def test_the_fingerprint_follows_the_content(array, tmp_path):
    first, second = (create_study(tmp_path / n, DOSAGE, [1.0, 2, 3]) for n in "ab")
    assert first.fingerprint == second.fingerprint
    zarr.open_group(second.path)[array][0, 0] = 2
    assert open_study(second.path).fingerprint != first.fingerprint


def test_a_newer_format_is_refused(tmp_path):
    metadata = create_study(tmp_path / "s.zarr", DOSAGE).path / "zarr.json"
    content = json.loads(metadata.read_text())
    content["attributes"]["format_version"] = 2
    metadata.write_text(json.dumps(content))
    with pytest.raises(UserError, match="Upgrade gsdist"):
        open_study(metadata.parent)


def test_nothing_is_lost_or_left_half_written(tmp_path, monkeypatch):
    (tmp_path / "calls.csv").write_text("line,m1,m2\na,0,1\nb,2,0\n")
    before = create_study(tmp_path / "s.zarr", DOSAGE).fingerprint
    with pytest.raises(UserError, match="--force"):
        import_study(tmp_path / "calls.csv", tmp_path / "s.zarr")
    with pytest.raises(UserError, match="is not a study, so it stays"):
        import_study(tmp_path / "calls.csv", tmp_path, force=True)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(importing, "write_tables", interrupt)
        for name in ("s.zarr", "new.zarr"):
            with pytest.raises(KeyboardInterrupt):
                import_study(tmp_path / "calls.csv", tmp_path / name, force=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calls.csv", "s.zarr"]
    assert open_study(tmp_path / "s.zarr").fingerprint == before
    assert import_study(tmp_path / "calls.csv", tmp_path / "s.zarr", force=True).study.shape == (
        2,
        2,
    )


@pytest.mark.parametrize("population", ["cross", "outbred"])
def test_the_stored_truth_explains_the_simulated_traits(population, tmp_path):
    study = simulate(tmp_path / "s.zarr", samples=800, markers=300, population=population)
    truth = xr.open_zarr(study.path, group="truth", consolidated=False).sel(trait="trait2").load()
    centred = pd.DataFrame(study.read() - study.read().mean(axis=0), columns=study.markers.index)
    genetic = centred[truth["locus_marker"].values.tolist()] @ truth["locus_effect"].values
    pair = truth["interaction_marker"].values[0].tolist()
    genetic += centred[pair].prod(axis=1) * truth["interaction_effect"].item()
    assert_allclose(genetic, truth["genetic_value"], atol=1e-9)
    assert np.corrcoef(genetic, study.phenotypes["trait2"])[0, 1] ** 2 == pytest.approx(
        0.7, abs=0.06
    )
    linkage = np.corrcoef(centred.T) ** 2
    assert np.diag(linkage, 1).mean() > 20 * np.diag(linkage, 100).mean()


def test_a_cross_recombines_by_haldanes_map_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "BLOCK_CELLS", 1)
    study = simulate(tmp_path / "s.zarr", samples=3000, markers=500)
    assert len(list(study.blocks())) > 5
    dosage = study.read()
    crossed = (dosage[:, 1:] != dosage[:, :-1]).mean(axis=0)
    within = np.arange(1, 500) % 50 > 0
    assert crossed[within].mean() == pytest.approx((1 - np.exp(-2 / 50)) / 2, rel=0.03)
    assert crossed[within].max() < 0.04 and crossed[~within].min() > 0.45


def test_simulate_from_the_command_line_is_seeded(tmp_path):
    def run(name, *options):
        arguments = ["simulate", "-o", str(tmp_path / name), "--samples", "200", "--markers", "99"]
        assert CliRunner().invoke(app, [*arguments, *options]).exit_code == 0
        return open_study(tmp_path / name)

    assert run("a").fingerprint == run("b").fingerprint != run("c", "--seed", "1").fingerprint
    blurred = run("d", "--missing", "0.3", "--fractional").read()
    assert np.isnan(blurred).mean() == pytest.approx(0.3, abs=0.015)
    assert 0 < np.nanmax(np.abs(blurred - open_study(tmp_path / "a").read())) < 0.11
