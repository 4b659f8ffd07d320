"""Real processes, stopped with real signals."""

import json
import resource
import signal
import time

import psutil
import pytest

import gsdist


@pytest.fixture
def slow(study, scripted, tmp_path):
    """The unbroken results of e.toml, whose fits are slow until the file `brake` is removed."""
    table = scripted(brake=str(tmp_path / "brake"))
    model = "\n".join(f"{key} = {json.dumps(value)}" for key, value in table.items())
    text = f"study = '{study}'\n[models.slow]\n{model}\n[cv]\nfolds = 10\nrepeats = 5\n"
    (tmp_path / "e.toml").write_text(text)
    unbroken = gsdist.run(tmp_path / "e.toml", tmp_path / "unbroken.zarr", workers=0)
    (tmp_path / "brake").touch()
    return unbroken


def wait_for_saved_fits(path, process):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        if path.exists() and (state := gsdist.status(path)).parts.get("cv", {}).get("done"):
            return state
        time.sleep(0.2)
    process.kill()
    pytest.fail(f"no fit was saved: {process.communicate()}")


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_stopped_run_resumes(slow, command, tmp_path, assert_same_cubes, stop, code):
    path = tmp_path / "r.zarr"
    driver = command("run", "e.toml", "-o", path, "--workers", 1)
    seen = wait_for_saved_fits(path, driver)
    assert seen.state == "running"
    with pytest.raises(gsdist.UserError, match="another gsdist run"):
        gsdist.run(tmp_path / "e.toml", path, workers=0)
    children = psutil.Process(driver.pid).children(recursive=True)
    driver.send_signal(stop)
    _, messages = driver.communicate(timeout=60)  # ends when the workers have closed stderr too
    assert driver.returncode == code
    assert "Traceback" not in messages
    assert all(
        not c.is_running() or c.status() == "zombie" for c in psutil.wait_procs(children, 2)[1]
    )

    state = gsdist.status(path)
    assert state.state == "unfinished"
    assert seen.count("done") <= state.count("done") < state.count("total")
    cv = gsdist.open_results(path)["cv"]
    assert cv["r2"].isnull().any()
    (tmp_path / "brake").unlink()
    resumed = gsdist.run(tmp_path / "e.toml", path, workers=0)
    assert resumed.attrs["runs"][-1]["fits"] == state.count("total") - state.count("done")
    assert_same_cubes(resumed, slow)


def test_a_killed_worker_costs_nothing(slow, command, tmp_path, assert_same_cubes):
    path = tmp_path / "r.zarr"
    driver = command("run", "e.toml", "-o", path, "--workers", 1)
    wait_for_saved_fits(path, driver)
    worker = max(gsdist.open_results(path)["cv"]["worker"].values.ravel())
    children = {child.pid: child for child in psutil.Process(driver.pid).children(recursive=True)}
    children[int(worker.rsplit(":", 1)[1])].kill()
    (tmp_path / "brake").unlink()
    driver.communicate(timeout=120)
    assert driver.returncode == 0
    assert_same_cubes(gsdist.open_results(path), slow)


@pytest.mark.parametrize("most_bytes", [5_000, 20_000])  # in cleaning, and in shared work
def test_a_full_disk_is_explained_and_resumes(
    study, run_here, tmp_path, assert_same_cubes, most_bytes
):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    expected = run_here("unbroken.zarr", cv={"folds": 3})
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, limits[1]))
    try:
        with pytest.raises(gsdist.UserError, match="disk or quota is full"):
            run_here(cv={"folds": 3})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert gsdist.status(tmp_path / "results.zarr").state == "unfinished"
    assert_same_cubes(run_here(cv={"folds": 3}), expected)
