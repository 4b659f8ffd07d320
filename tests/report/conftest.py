import numpy as np
import pandas as pd
import pytest

import gsdist

AWKWARD = ["<script>window.ran=1</script>", "=1+1", "a/b", "$x$", "YPD:37C", "_收量"]


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def make_results(tmp_path_factory):
    """Run an experiment on 90 samples, where trait k rises with marker 10k and falls with 55.

    The first samples and markers have awkward names, and the last five samples no phenotypes.
    """

    def make(traits, experiment, *, mapped=True, signal=1.0):
        folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
        dosage = rng.binomial(2, rng.uniform(0.25, 0.5, 60), (90, 60))
        values = signal * (2 * dosage[:, 0 : 10 * len(traits) : 10] - dosage[:, [55]])
        values = values + rng.normal(0, 0.5, values.shape)
        values[-5:] = np.nan
        samples = [*AWKWARD, *(f"s{n}" for n in range(len(AWKWARD), 90))]
        markers = pd.DataFrame(index=[*AWKWARD, *(f"m{n}" for n in range(len(AWKWARD), 60))])
        if mapped:
            markers["chromosome"] = np.repeat(["chr10", "chr2", "$c$"], 20)
            markers["position"] = np.tile(np.arange(1, 21) * 1000, 3)
        phenotypes = pd.DataFrame(values, samples, traits)
        phenotypes["site"] = np.tile(["north", "south", "west"], 30)
        gsdist.create_study(folder / "s.zarr", dosage, phenotypes, samples=samples, markers=markers)
        gsdist.run({"study": folder / "s.zarr", **experiment}, folder / "r.zarr", workers=0)
        return folder / "r.zarr"

    return make


@pytest.fixture(scope="session")
def store(make_results):
    """Six traits and twelve models, with every group."""
    names = [*AWKWARD[1:], "effect", "observed", "a long name for a model with default settings"]
    models = {name: {"kind": "basis_rvm", "penalty": 1 + n} for n, name in enumerate(names)}
    models |= {"model": {"kind": "gblup"}, "rkhs": {}}
    models[AWKWARD[0]] = {"kind": "bagged_rvm", "interactions": True}
    experiment = {
        "models": models,
        "consensus": {},
        "cv": {"folds": 2, "repeats": 2},
        "markers": {"bootstraps": 12},
    }
    return make_results(AWKWARD, experiment)


@pytest.fixture(scope="session")
def known_qtl():
    return pd.DataFrame(
        {"trait": ["=1+1", "=1+1"], "chromosome": [10, 2], "peak": [11000, 5000]}
    ).assign(left=lambda qtl: qtl["peak"] - 2000, right=lambda qtl: qtl["peak"] + 2000)


@pytest.fixture(scope="session")
def full_report(store, known_qtl, tmp_path_factory):
    """A page with every section, and its exports beside it in `files`."""
    folder = tmp_path_factory.mktemp("page")
    own = pd.DataFrame({"trait": AWKWARD, "$x$": np.linspace(0.3, 0.9, 6)})
    return gsdist.write_report(
        store,
        folder / "report.html",
        qtl=known_qtl,
        published=own,
        heritability=own,
        lowest=["a/b"],
        export=folder / "files",
        plot_format="svg",
    )
