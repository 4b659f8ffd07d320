import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gsdist

# Root writes anywhere unless it gives that up.
OBEYING_MODES = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


@pytest.fixture
def python(tmp_path):
    """Runs Python on a copy of gsdist, with a home folder, neither of which can be written."""
    home = tmp_path / "home"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(gsdist.__file__).parent, home / "gsdist", ignore=ignored)
    environment = {"PATH": os.environ["PATH"], "TMPDIR": tmp_path, "HOME": home, "PYTHONPATH": home}

    def run(*arguments):
        command = [*OBEYING_MODES, sys.executable, *arguments]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)

    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    yield run
    subprocess.run(["chmod", "-R", "u+w", home], check=True)


def test_a_run_gives_the_same_results_and_keeps_its_compiled_code(python, tmp_path):
    gsdist.simulate(tmp_path / "study.zarr", samples=60, markers=200, traits=1)
    (tmp_path / "e.toml").write_text('study = "study.zarr"\n[models.gblup]\n[cv]\nfolds = 3')
    python("-m", "gsdist", "run", "e.toml", "-o", "results.zarr")
    found = gsdist.open_results(tmp_path / "results.zarr")["cv"]["predicted"].values
    usual = gsdist.run(tmp_path / "e.toml", tmp_path / "usual.zarr")["cv"]["predicted"].values
    assert found == pytest.approx(usual, abs=1e-5)
    assert list((tmp_path / f"gsdist-numba-{os.getuid()}").rglob("*.nbi"))


def test_compiled_code_is_not_kept_where_others_can_write(python, tmp_path):
    open_to_all = tmp_path / f"gsdist-numba-{os.getuid()}"
    open_to_all.mkdir()
    open_to_all.chmod(0o777)
    python("-c", "from gsdist.models import Panel; Panel([[0, 1]]).take().columns([1])")
    assert not list(open_to_all.iterdir())
    assert list(tmp_path.glob("tmp*/**/*.nbi"))
