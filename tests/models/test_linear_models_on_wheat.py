"""The published folds, against glmnet, pls and BGLR."""

import numpy as np
import pandas as pd
import pytest

from gsdist.models import Panel, build_model

COLUMNS = {
    "lasso": "glmnet_lasso",
    "elastic_net": "glmnet_enet",
    "pls": "pls",
    "bayes_b": "BGLR_bayesb",
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_accuracy_keeps_up_with_the_reference(kind, testdata):
    reference = pd.read_csv(testdata / "reference" / "wheat_cv_pearson.csv", index_col="trait")
    calls = pd.read_csv(testdata / "data" / "wheat" / "geno.csv.gz", index_col=0)
    traits = pd.read_csv(testdata / "data" / "wheat" / "pheno.csv", index_col=0).loc[calls.index]
    panel, folds, model = Panel(calls), traits["set"].to_numpy(), build_model(kind, {})
    for trait, expected in reference[COLUMNS[kind]].items():
        y, predicted = traits[trait].to_numpy(), np.empty(len(folds))
        for held in folds == np.unique(folds)[:, None]:
            predicted[held] = model.fit(panel.take(~held), y[~held]).predict(panel.take(held))
        assert np.corrcoef(predicted, y)[0, 1] > expected - 0.015, trait
