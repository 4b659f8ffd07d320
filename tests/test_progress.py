import time

import pytest

from gsdist import progress


@pytest.mark.parametrize("forecast", [True, False])
def test_a_log_gives_the_time_left_only_for_even_work(forecast, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_TO_FIRST_LINE", 0)
    monkeypatch.setattr(progress, "_MOST_SECONDS_BETWEEN_LINES", 0)
    with progress.progress("Working", 4, forecast) as bar:
        bar.advance()
        time.sleep(0.01)
        bar.advance()
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith("Working: 50%")
    assert last.endswith(" left") == forecast
