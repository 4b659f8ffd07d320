"""The yeast cross and its published results, from the folder that GSDIST_TESTDATA names."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def testdata() -> Path:
    if "GSDIST_TESTDATA" not in os.environ:
        print("Skipped: GSDIST_TESTDATA does not name the folder of real data sets.")
        sys.exit()
    return Path(os.environ["GSDIST_TESTDATA"])


def load() -> tuple[np.ndarray, pd.DataFrame]:
    """Dosages (strain, marker), 1 for the wine allele, and phenotypes in the same order."""
    folder = testdata() / "data" / "yeast"
    calls = pd.read_csv(folder / "BYxRM_GenoData.txt.gz", sep="\t", index_col=0)
    phenotypes = pd.read_csv(folder / "BYxRM_PhenoData.txt", sep="\t", index_col=0)
    dosage = np.ascontiguousarray((calls == "R").to_numpy(np.int8).T)
    return dosage, phenotypes.loc[calls.columns]


def published() -> pd.DataFrame:
    return pd.read_csv(testdata() / "reference" / "yeast_published.csv", index_col="trait")
