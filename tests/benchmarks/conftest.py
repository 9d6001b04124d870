import pytest

from benchmarks.data import planted


@pytest.fixture
def one_run(monkeypatch):
    """Have each fit that a script measures run once, since no test looks at its cost."""
    monkeypatch.setattr(planted, "best_time", lambda work: (1.0, work()))
    monkeypatch.setattr(planted, "peak_megabytes", lambda work: 1.0)
