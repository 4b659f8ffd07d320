"""How a worker is set up for fits: one thread each, and shared files not counted as its memory."""

from distributed import Worker

BLAS_THREADS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "BLIS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
ONE_THREAD = BLAS_THREADS | {"NUMBA_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}

DASK_SETTINGS = {
    # Results are small and leave at once, so pausing or spilling would free nothing.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    # A long LAPACK call can hold the GIL and stop the heartbeat. The kernel's keep-alive on the
    # connection still finds the workers that are really gone.
    "distributed.scheduler.worker-ttl": None,
    "distributed.admin.tick.limit": "1 day",
    # These wake up 50 to 100 times a second and take the GIL from the fit.
    "distributed.admin.tick.interval": "500ms",
    "distributed.worker.profile.enabled": False,
    # The scratch folder is private, and locks fail on some shared file systems.
    "distributed.worker.use-file-locking": False,
}


def count_private_memory_only(worker: Worker) -> None:
    """Leave memory-mapped files, which a node's workers share, out of this worker's size."""

    def private_bytes() -> int:
        memory = worker.monitor.proc.memory_info()
        return memory.rss - getattr(memory, "shared", 0)  # only Linux tells them apart

    setattr(worker.monitor, "get_process_memory", private_bytes)  # noqa: B010
