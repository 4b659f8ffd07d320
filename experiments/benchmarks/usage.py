"""Time and memory of a command and all the processes that it starts."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

GSDIST = [sys.executable, "-m", "gsdist"]


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    largest_gb: float
    """The peak resident size of any one process."""
    total_gb: float
    """The peak of all processes together, with shared pages counted once."""

    def __str__(self):
        return (
            f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, largest process "
            f"{self.largest_gb:.2f} GB, all together {self.total_gb:.2f} GB"
        )


def measure(*command, cwd=None):
    """Run `command`, sampling its processes: often at first, later every two seconds."""
    start, cpu, largest, total = time.perf_counter(), {}, 0, 0
    driver = psutil.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            if status := driver.wait(min(2, 0.03 + (time.perf_counter() - start) / 20)):
                sys.exit(f"{command} ended with status {status}")
            return Usage(time.perf_counter() - start, sum(cpu.values()), largest / 1e9, total / 1e9)
        together = 0
        with suppress(psutil.Error):
            for process in [driver, *driver.children(recursive=True)]:
                cpu[process.pid] = sum(process.cpu_times()[:2])
                memory = process.memory_full_info()
                largest, together = max(largest, memory.rss), together + memory.pss
        total = max(total, together)
