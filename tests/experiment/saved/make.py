"""Write a small study and result store in today's format. Run it once for each format version."""

import shutil
import socket
import tempfile
from pathlib import Path

import gsdist
from gsdist.experiment.store import Store
from gsdist.variables import FORMAT_VERSION

EXPERIMENT = {
    "models": {"gblup": {}, "basis_rvm": {}, "kernel_rvm": {"kernel": "gaussian"}, "auto": {}},
    "cv": {"folds": 2},
    "markers": {"bootstraps": 4},
    "consensus": {},
}

if __name__ == "__main__":
    socket.gethostname = lambda: "host"  # nothing of this machine belongs in the archive
    with tempfile.TemporaryDirectory() as folder:
        study, results = Path(folder, "study.zarr"), Path(folder, "results.zarr")
        gsdist.simulate(study, samples=40, markers=30, traits=1, loci=2, missing=0.02)
        gsdist.run(EXPERIMENT, results, study=study, workers=0)
        with Store(results) as store:
            store.update(study=study.name)
        shutil.make_archive(
            str(Path(__file__).with_name(f"version{FORMAT_VERSION}")), "zip", folder
        )
