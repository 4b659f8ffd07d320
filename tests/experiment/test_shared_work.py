import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gsdist.experiment.inputs import keep_in


def test_workers_that_need_one_array_at_once_compute_it_once(tmp_path):
    calls = []

    def compute():
        calls.append(1)
        time.sleep(0.2)
        return np.arange(3.0)

    with ThreadPoolExecutor(3) as workers:
        arrays = list(workers.map(lambda _: keep_in(tmp_path, "work", compute), range(3)))
    assert len(calls) == 1
    assert all(isinstance(array, np.memmap) and array.tolist() == [0, 1, 2] for array in arrays)


def test_a_failure_leaves_the_work_to_the_next_worker(tmp_path):
    with pytest.raises(ZeroDivisionError):
        keep_in(tmp_path, "work", lambda: 1 / 0)
    assert keep_in(tmp_path, "work", lambda: np.ones(2)).tolist() == [1, 1]
