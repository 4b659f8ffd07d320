import ctypes
import os
import signal
import socket
import ssl
import stat
import subprocess
import sys
import time
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info

from gsdist.cluster import capacity, connect
from gsdist.errors import UserError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's process tables")


@pytest.fixture(scope="module")
def pool():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
            patch.setenv(name, "2")
        patch.setenv("SLURM_MEM_PER_NODE", "800")
        pool = connect(workers=2)
        pool.wait_for_workers()
    with pool:
        yield pool


def worker_pids(pool):
    return set(pool.client.run(os.getpid).values())


def test_threads_are_pinned_whatever_the_environment_holds(pool):
    def threads():
        import numba

        return {library["num_threads"] for library in threadpool_info()} | {
            numba.config.NUMBA_NUM_THREADS
        }

    assert pool.client.submit(threads).result() == {1}


def test_every_port_is_on_loopback(pool):
    processes = map(psutil.Process, {os.getpid(), *worker_pids(pool)})
    listening = [
        link.laddr.ip for p in processes for link in p.net_connections() if link.status == "LISTEN"
    ]
    assert len(listening) >= 6
    assert set(listening) == {"127.0.0.1"}


def test_only_the_owner_can_read_the_keys(pool):
    keys = Path(pool.client.security.tls_client_cert)
    assert stat.S_IMODE(keys.stat().st_mode) == 0o600
    assert stat.S_IMODE(keys.parent.stat().st_mode) == 0o700


def test_scheduler_and_workers_want_the_keys(pool):
    context = ssl.create_default_context(cafile=pool.client.security.tls_ca_file)
    context.check_hostname = False
    for address in [pool.client.scheduler.address, *pool.client.nthreads()]:
        assert address.startswith("tls://")
        port = int(address.rpartition(":")[2])
        with (
            socket.create_connection(("127.0.0.1", port), timeout=30) as plain,
            context.wrap_socket(plain) as link,
        ):
            try:
                greeting = link.recv(1)
            except (ssl.SSLError, ConnectionResetError):
                greeting = b""
        assert greeting == b""  # Dask greets a peer that it accepts


def test_mapped_files_do_not_count_as_a_workers_memory(pool, tmp_path):
    path = tmp_path / "genotypes.npy"
    np.save(path, np.ones(500 * 2**20, np.int8))

    def read():
        genotypes = np.load(path, mmap_mode="r")
        genotypes[::4096].sum()
        time.sleep(1)  # ten rounds of Dask's memory monitor
        from distributed import get_worker

        worker = get_worker()
        return (
            psutil.Process().memory_info().rss,
            worker.monitor.get_process_memory(),
            worker.status,
        )

    resident, counted, status = pool.client.submit(read).result()
    path.unlink()
    assert counted < pool.memory_per_worker == 400 * 2**20 < resident
    assert status.name == "running"


def test_a_call_that_holds_the_gil_does_not_cost_the_worker():
    impatient = {"distributed.scheduler.worker-ttl": "100ms"}
    with dask.config.set(impatient), connect(workers=1) as pool:
        pool.wait_for_workers()
        before = worker_pids(pool)
        pool.client.submit(lambda: ctypes.PyDLL(None).sleep(6)).result()
        assert worker_pids(pool) == before


@pytest.mark.parametrize("victim", [os.getpid, os.getppid], ids=["worker", "supervisor"])
def test_killed_processes_are_replaced(pool, eventually, victim):
    before = worker_pids(pool)
    os.kill(pool.client.submit(victim, pure=False).result(), signal.SIGKILL)
    eventually(lambda: pool.tend(2) != "2 workers" or not all(map(psutil.pid_exists, before)))
    time.sleep(0.5)
    eventually(lambda: pool.tend(2) == "2 workers")
    after = worker_pids(pool)
    assert len(after) == 2
    assert after != before


def test_a_run_can_share_a_pool_without_closing_it(pool):
    with connect(client=pool.client) as shared:
        assert shared.slots == capacity(client=pool.client).slots == 2
    assert pool.client.submit(abs, -1).result() == 1


def test_workers_that_die_at_start_give_their_log():
    with connect(workers=1, preload=["no_such_module"]) as pool:  # noqa: SIM117
        with pytest.raises(UserError, match="No module named 'no_such_module'"):
            pool.wait_for_workers()


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_script_needs_no_main_guard_and_its_death_leaves_nothing(tmp_path, eventually):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    script = tmp_path / "script.py"
    script.write_text(
        "import os, time, gsdist\n"
        "pool = gsdist.connect(workers=1)\n"
        "pids = pool.client.submit(lambda: (os.getpid(), os.getppid())).result()\n"
        "busy = pool.client.submit(time.sleep, 600)\n"
        "print(*pids, flush=True)\n"
        "time.sleep(0.3)\n"
        "os.kill(os.getpid(), 9)\n"
    )
    environment = os.environ | {"TMPDIR": str(scratch), "HOME": os.devnull}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert "ssh -L" in done.stderr
    worker, supervisor = map(int, done.stdout.split())
    eventually(lambda: not alive(worker) and not alive(supervisor), 30)
    assert not list(scratch.glob("*gsdist*"))


def test_no_workers_means_no_dask():
    with connect(workers=0) as pool:
        assert (pool.client, pool.slots) == (None, 1)


def test_a_borrowed_cluster_is_tuned_and_then_left_as_it_was():
    def state(dask_worker):
        tuned = "get_process_memory" in vars(dask_worker.monitor)
        return os.environ["OPENBLAS_NUM_THREADS"], tuned

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "2GB"}
    options["worker_dashboard_address"] = "127.0.0.1:0"
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, env={"OPENBLAS_NUM_THREADS": "2"}, **options
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        nanny = cluster.workers[0].memory_manager
        with connect(cluster.scheduler_address) as pool:
            assert (pool.slots, pool.memory_per_worker, pool.tend(1)) == (2, 10**9, "1 worker")
            assert list(client.run(state).values()) == [("1", True)]
            assert nanny.memory_terminate_fraction > 1
        assert list(client.run(state).values()) == [("2", False)]
        assert nanny.memory_terminate_fraction == 0.95
        pool = connect(client=client)
    with pool, pytest.raises(UserError, match="connection to the scheduler is lost"):
        pool.tend(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cluster": "slrum.yaml"}, "neither a cluster file nor"),
        ({"cluster": "smoke://127.0.0.1:1"}, "No Dask scheduler answers"),
        ({"workers": -1}, "Give 1 or more"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(UserError, match=message):
        connect(**arguments)
