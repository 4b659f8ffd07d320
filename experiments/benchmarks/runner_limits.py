"""The runner at its small and large ends, as whole commands.

python experiments/benchmarks/runner_limits.py [demo tiny read_only refusal growth predict]
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from usage import GSDIST, measure

import gsdist

MODELS = "[models.gblup]\n[models.basis_rvm]\n[cv]\nfolds = 5\n"


def timed(title, arguments, *prefix):
    usage = measure("env", *prefix, *GSDIST, *arguments.split())
    if title:
        print(f"{title}: {usage}", flush=True)


def setup(name, samples, markers, traits=1, experiment=MODELS):
    """A study and its experiment file. Gives the arguments that run it."""
    timed("", f"simulate -o {name}.zarr --samples {samples} --markers {markers} --traits {traits}")
    Path(f"{name}.toml").write_text(f'study = "{name}.zarr"\n{experiment}')
    return f"run {name}.toml -o {name}-results"


def demo():
    with tempfile.TemporaryDirectory() as empty:
        caches = f"NUMBA_CACHE_DIR={empty}", f"MPLCONFIGDIR={empty}"
        timed("demo, first run", "demo -o first", *caches)
        timed("demo, compiled", "demo -o second", *caches)


def tiny():
    timed("--help", "--help")
    run = setup("tiny", 100, 500)
    default = setup("default", 100, 500, experiment="[cv]\nfolds = 5")
    timed("", f"{run}0")
    timed("", f"{default}0")
    timed("100 x 500, gblup and basis_rvm", f"{run}1")
    timed("100 x 500, gblup and basis_rvm, --workers 2", f"{run}2 --workers 2")
    timed("100 x 500, default models", f"{default}1")


def read_only():
    home = Path("home").resolve()
    without_cache = shutil.ignore_patterns("*.nb[ic]")
    shutil.copytree(Path(gsdist.__file__).parent, home / "gsdist", ignore=without_cache)
    prefix = [f"HOME={home}", f"PYTHONPATH={home}", f"TMPDIR={home.parent}"]
    if os.getuid() == 0:
        prefix += ["setpriv", "--bounding-set=-dac_override"]
    run = setup("locked", 100, 500, experiment="[cv]\nfolds = 5")
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    timed("read-only install and home, first run", f"{run}0", *prefix)
    timed("read-only install and home, compiled", f"{run}1", *prefix)
    timed("read-only install and home, --help", "--help", *prefix)


def refusal():
    run = setup("large", 30_000, 2000, experiment="[models.rkhs]")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))

    started = time.perf_counter()
    assert subprocess.run([*GSDIST, *run.split()], preexec_fn=cap).returncode == 1
    print(f"30,000 x 2,000, rkhs, refused under 4 GB: {time.perf_counter() - started:.1f} s")


def growth():
    for markers in (20_000, 200_000):
        timed(f"2,000 x {markers:,}", setup(f"m{markers}", 2000, markers))
    for traits in (100, 1000):
        timed(f"300 x 2,000, {traits:,} traits", setup(f"t{traits}", 300, 2000, traits))
    for bootstraps in (400, 4000):
        run = setup(f"b{bootstraps}", 1000, 10_000, 2, f"[markers]\nbootstraps = {bootstraps}")
        timed(f"1,000 x 10,000, 2 traits, {bootstraps:,} bootstraps", run)


def predict():
    timed("", setup("training", 1000, 10_000, experiment=""))
    timed("", "simulate -o candidates.zarr --samples 100000 --markers 10000 --traits 1 --seed 1")
    timed(
        "predict 100,000 x 10,000, auto and gblup",
        "predict training-results candidates.zarr -o r.csv",
    )


if __name__ == "__main__":
    every = demo, tiny, read_only, refusal, growth, predict
    checks = {check.__name__: check for check in every}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or checks:
            checks[name]()
