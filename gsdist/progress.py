"""Progress on stderr: a bar in a terminal or notebook, a few plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

_SECONDS_TO_FIRST_LINE = 5.0
_MOST_SECONDS_BETWEEN_LINES = 300.0


class Progress:
    """The handle that `progress` yields."""

    def __init__(
        self, bar: bars.Progress, description: str, total: float | None, forecast: bool
    ) -> None:
        self._bar, self._forecast = bar, forecast
        self._id = bar.add_task(description, total=total)
        self._started = time.monotonic()
        self._next_line = _SECONDS_TO_FIRST_LINE

    def advance(self, n: float = 1) -> None:
        self._bar.advance(self._id, n)
        self._log_if_due()

    def describe(self, text: str) -> None:
        self._bar.update(self._id, description=text)
        self._log_if_due()

    def _log_if_due(self) -> None:
        elapsed = time.monotonic() - self._started
        if not self._bar.disable or elapsed < self._next_line:
            return
        self._next_line = elapsed + min(elapsed, _MOST_SECONDS_BETWEEN_LINES)
        task = self._bar.tasks[0]
        done = f"{task.percentage:.0f}%" if task.total else f"{task.completed:,.0f} done"
        seconds = task.time_remaining if self._forecast else None
        left = f", {timedelta(seconds=seconds)} left" if seconds else ""
        print(f"{task.description}: {done}{left}", file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: float | None, forecast: bool = True) -> Iterator[Progress]:
    """Show the progress of `total` units of work, or of an unknown amount if it is None.

    `forecast` shows the time left, which is only right if the units take about equally long.
    """
    console = Console(stderr=True)
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn() if forecast else bars.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=120,
        disable=not (console.is_terminal or console.is_jupyter),
    )
    with bar:
        yield Progress(bar, description, total, forecast)
