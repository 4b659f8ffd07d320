import time

import pytest
import yaml


@pytest.fixture
def cluster_file(tmp_path):
    """Write a small cluster file whose scheduler and workers stay on loopback."""

    def write(system="slurm", **keys):
        section = {"cores": 1, "memory": "2GB", "interface": "lo"} | keys
        path = tmp_path / f"{system}.yaml"
        path.write_text(yaml.safe_dump({"jobqueue": {system: section}}))
        return path

    return write


@pytest.fixture
def eventually():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.1)
        return value

    return wait
