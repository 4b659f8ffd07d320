"""The consensus as a model: the others' aggregated ranking, on the phenotype's scale."""

from typing import NamedTuple

import numpy as np

from gsdist.analysis import consensus, scores
from gsdist.experiment.fits import Recipe, Values, adjusted, adjusted_in_sample
from gsdist.experiment.inputs import FEWEST_TO_TRAIN, Inputs, open_inputs
from gsdist.experiment.packing import pack

INNER_FOLDS = 3


class Vote(NamedTuple):
    method: str
    members: dict[str, Recipe]
    weights: list[float] | None  # None: by accuracy

    def weigh(self, inputs: Inputs, trait: int, train: np.ndarray, seed: int) -> np.ndarray:
        weights = np.array(self.weights or self._accuracies(inputs, trait, train, seed), float)
        return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))

    def _accuracies(self, inputs: Inputs, trait: int, train: np.ndarray, seed: int) -> np.ndarray:
        """Each member's correlation in a cross-validation within `train`.

        The outer folds' scores would be free, but their fits were trained on the held-out fold.
        """
        accuracy = np.zeros(len(self.members))
        if len(train) < INNER_FOLDS * FEWEST_TO_TRAIN:
            return accuracy
        inner = np.random.default_rng(seed).permutation(len(train)) % INNER_FOLDS
        for k in range(INNER_FOLDS):
            fitting, held = train[inner != k], train[inner == k]
            target = adjusted(inputs, trait, fitting, held)
            for m, recipe in enumerate(self.members.values()):
                model = recipe.fit(inputs, trait, fitting, seed)
                pearson = scores(target, model.predict(inputs.genotypes.take(held)))["pearson"]
                accuracy[m] += np.nan_to_num(pearson) / INNER_FOLDS
        return np.maximum(accuracy, 0)

    def combine(self, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return on_scale(predicted, weights, consensus(predicted, self.method, weights))


def on_scale(predicted: np.ndarray, weights: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The sample ranked k-th gets the k-th highest mean prediction, so folds can be pooled."""
    return np.sort(weights @ predicted)[::-1][ranks - 1]


def vote_in_split(
    folder: str,
    vote: Vote,
    forward: bool,
    trait: int,
    repeat: int,
    split: int,
    seed: int,
    predicted: np.ndarray,
) -> Values:
    inputs = open_inputs(folder)
    train, held = inputs.split(trait, repeat, split, forward)
    if len(train) < FEWEST_TO_TRAIN or not len(held):
        return {}
    weights = vote.weigh(inputs, trait, train, seed)
    return {"predicted": vote.combine(predicted, weights), "converged": True}


def vote_finally(folder: str, vote: Vote, trait: int, seed: int, predicted: np.ndarray) -> Values:
    inputs = open_inputs(folder)
    weights = vote.weigh(inputs, trait, inputs.observed(trait), seed)
    details = {"weight": weights, "member": np.array(list(vote.members))}
    return {
        "predicted": vote.combine(predicted, weights),
        "converged": True,
        "adjusted": adjusted_in_sample(inputs, trait),
        "fitted": pack(None, {name: (("member",), values) for name, values in details.items()}),
    }
