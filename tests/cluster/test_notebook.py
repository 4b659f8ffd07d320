import subprocess
import sys
from pathlib import Path

import nbformat

import gsdist

NOTEBOOK = Path(__file__).parents[2] / "experiments" / "cluster_tour.ipynb"


def test_the_notebook_runs(tmp_path):
    copy = tmp_path / NOTEBOOK.name
    copy.write_bytes(NOTEBOOK.read_bytes())
    jupyter = Path(sys.executable).with_name("jupyter-execute")
    subprocess.run([jupyter, "--inplace", "--timeout=600", copy], check=True)

    outputs = [out for cell in nbformat.read(copy, 4).cells for out in cell.get("outputs", [])]
    assert "Traceback" not in str(outputs)
    assert "Warning" not in str(outputs)  # as when Rich cannot draw its progress bar
    assert 'href="http://127.0.0.1:' in str(outputs)
    assert any("image/png" in out.get("data", {}) for out in outputs)
    results = gsdist.open_results(tmp_path / "gsdist-demo/notebook/results.zarr")
    assert results["cv"]["r2"].min() > 0.2
