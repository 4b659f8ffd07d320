"""Estimators that misbehave on request, for `kind = "sklearn"`."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Scripted(RegressorMixin, BaseEstimator):
    """Counts its fits in `tally`. Is slow while the file `brake` exists, and while `flag` does,
    fails on `n_rows` samples."""

    def __init__(
        self, brake=None, tally=None, flag=None, n_rows=None, die=False, random_state=None
    ):
        self.brake = brake
        self.tally = tally
        self.flag = flag
        self.n_rows = n_rows
        self.die = die
        self.random_state = random_state

    def fit(self, X, y):
        if self.brake and Path(self.brake).exists():
            time.sleep(0.3)
        if self.tally:
            with Path(self.tally).open("a") as file:
                file.write(".")
        if self.flag and Path(self.flag).exists() and self.n_rows in (None, len(y)):
            if self.die:
                os.kill(os.getpid(), signal.SIGKILL)
            raise ArithmeticError("as scripted")
        noise = np.random.default_rng(self.random_state).normal(size=X.shape[1])
        self.weights_ = ((y - y.mean()) @ X + noise) / X.size
        return self

    def predict(self, X):
        return X @ self.weights_
