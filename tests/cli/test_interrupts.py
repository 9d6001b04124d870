"""Ctrl-C ends the command in one line, and leaves no draft."""

import signal

import pytest

from mbselect._cli import select
from mbselect._cli.writing import replacing


def test_during_a_fit(run, path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(select, "_selector", interrupt)
    assert run("select", path, "--target", "outcome") == (
        130,
        "",
        "mbselect: error: Interrupted.\n",
    )


def test_a_draft_is_removed(tmp_path):
    def write():
        with replacing(tmp_path / "out.csv") as draft:
            draft.touch()
            signal.default_int_handler(signal.SIGINT, None)

    with pytest.raises(KeyboardInterrupt):
        write()
    assert not list(tmp_path.iterdir())
