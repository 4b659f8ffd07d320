import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def testdata():
    """The folder with `data/` and `reference/`: public data sets and other programs' answers."""
    if "GSDIST_TESTDATA" not in os.environ:
        pytest.skip("GSDIST_TESTDATA does not name the folder of real data sets")
    return Path(os.environ["GSDIST_TESTDATA"])
