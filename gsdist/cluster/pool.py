"""What every kind of cluster offers to the code that has work for it."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Self

from distributed import Client

from gsdist.wording import counted


@dataclass(frozen=True)
class Capacity:
    slots: int
    """Tasks that can run at once when every worker is up."""
    memory_per_worker: int
    """Bytes that one running task may use."""


class Pool:
    """Workers to send tasks to. This base class has none: its caller runs the tasks itself."""

    client: Client | None = None
    dashboard_link: str | None = None

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._cleanup = ExitStack()
        self._held_slots = 0

    @property
    def slots(self) -> int:
        return self._capacity.slots

    @property
    def memory_per_worker(self) -> int:
        return self._capacity.memory_per_worker

    @property
    def ready_slots(self) -> int:
        """The slots whose workers are connected now."""
        return self.slots

    def tend(self, tasks_left: int) -> str:
        """Fit the workers to the work, and describe them in a few words. Call it every second.

        Raises `UserError` when the run cannot go on.
        """
        return "in this process"

    def wait_for_workers(self) -> None:
        """Return when every slot is up, and meanwhile say on stderr what is being waited for."""
        shown, quiet_until = "", time.monotonic() + 5
        while self.ready_slots < self.slots:
            state = self.tend(self.slots)
            if state != shown and time.monotonic() > quiet_until:
                print(shown := state, file=sys.stderr)
            time.sleep(0.05)

    @contextmanager
    def at_full_size(self) -> Iterator[None]:
        """Wait for every worker, and keep them all during the block even if they are idle."""
        self._held_slots = self.slots
        try:
            self.wait_for_workers()
            yield
        finally:
            self._held_slots = 0

    def close(self) -> None:
        """Stop whatever this pool started."""
        self._cleanup.close()

    def _repr_html_(self) -> str:
        link = f' <a href="{escape(self.dashboard_link or "")}" target="_blank">Dashboard</a>'
        size = f"Up to {counted(self.slots, 'core')}, {self.memory_per_worker / 1e9:.1f} GB each."
        return f"<p>{size}{link if self.dashboard_link else ''}</p>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()


def log_tail(path: Path, lines: int = 20) -> str:
    """The end of a log under its name, for an error message; empty if the log is."""
    text = path.read_text(errors="replace").strip()
    return "\n    ".join([f"{path}:", *text.splitlines()[-lines:]]) if text else ""
