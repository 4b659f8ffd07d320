"""Give a working Dask client and keep it alive, on a laptop or a batch cluster."""

from gsdist.cluster.connection import capacity, connect, job_script
from gsdist.cluster.pool import Capacity, Pool

__all__ = ["Capacity", "Pool", "capacity", "connect", "job_script"]
