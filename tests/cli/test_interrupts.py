"""Ctrl-C ends the command in one line, whenever it comes."""

import os
import signal
import subprocess
import sys

import pytest

import mbselect
from mbselect._cli.writing import replacing
from mbselect._runtime import interrupts as _interrupts


@pytest.fixture
def start(tmp_path):
    """Run Python, and interrupt it in the package's first slow import."""
    (tmp_path / "numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "mbselect").write_text("from mbselect._cli import main")
    (tmp_path / "program").mkdir()
    (tmp_path / "program" / "__init__.py").write_text("import mbselect")
    paths = os.pathsep.join([str(tmp_path), os.path.dirname(mbselect.__path__[0])])
    return lambda command: subprocess.run(
        [sys.executable, *command.split()],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as at a terminal
    )


@pytest.mark.parametrize("command", ["-m mbselect", "-u -m mbselect demo -h", "bin/mbselect demo"])
def test_while_the_command_starts(start, command):
    done = start(command)
    assert (done.returncode, done.stderr) == (130, "mbselect: error: Interrupted.\n")


@pytest.mark.parametrize("command", ["-m program mbselect", "program/__init__.py"])
def test_a_program_keeps_its_keyboard_interrupt(start, command):
    assert start(command).stderr.endswith("KeyboardInterrupt\n")


def test_a_draft_is_removed(tmp_path):
    before = signal.signal(signal.SIGINT, _interrupts._exit_at_once)
    try:
        with replacing(tmp_path / "out.csv") as draft:
            draft.touch()
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        assert signal.getsignal(signal.SIGINT) is _interrupts._exit_at_once
        with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "other.csv"):
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
