"""Ctrl-C and SIGTERM as exceptions that wait while results are being recorded."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOPS = (signal.SIGINT, signal.SIGTERM)


class StopSignals:
    """While entered, SIGINT raises KeyboardInterrupt and SIGTERM raises SystemExit(143)."""

    def __init__(self) -> None:
        self._deferring = False
        self._waiting: int | None = None
        in_main_thread = threading.current_thread() is threading.main_thread()
        self._before = {number: signal.getsignal(number) for number in _STOPS if in_main_thread}

    def __enter__(self) -> "StopSignals":
        self.listen()
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def listen(self) -> None:
        for number in self._before:
            signal.signal(number, self._stop)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False
        number, self._waiting = self._waiting, None
        if number is not None:
            self._stop(number)

    def _stop(self, number: int, _frame: object = None) -> None:
        if self._deferring:
            self._waiting = number
        elif number == signal.SIGINT:
            raise KeyboardInterrupt
        else:
            raise SystemExit(128 + number)
