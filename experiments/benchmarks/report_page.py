"""Time and size of the report of a yeast result store, with every table of the paper given.

python experiments/benchmarks/report_page.py RESULTS.zarr
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yeast

if __name__ == "__main__":
    reference = yeast.testdata() / "reference"
    published = reference / "yeast_published.csv"
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch) / "report.html"
        command = [sys.executable, "-m", "gsdist", "report", sys.argv[1], "-o", page]
        command += ["--published", published, "--heritability", published]
        if (Path(sys.argv[1]) / "markers").exists():
            command += ["--qtl", reference / "yeast_bloom_qtl.csv"]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"{time.perf_counter() - start:.1f} s, {page.stat().st_size / 1e6:.1f} MB")
