"""When kernels are compiled and when they are loaded, in new processes on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mbselect import _kernels
from mbselect._kernels import compiler, contingency, counting, orders

PROBE = """
from .compiler import kernel, slow_kernel
from .shared import constant

@kernel
def quick():
    return constant()

@slow_kernel
def slow():
    return 2

@slow_kernel
def also_slow():
    return 3
"""
SHARED = """
from .compiler import lean_helper

@lean_helper
def constant():
    return 1
"""


@pytest.fixture
def package(tmp_path):
    """The kernels' package alone, which spares importing scikit-learn, with some tiny kernels."""
    copy = tmp_path / "kernels"
    shutil.copytree(Path(_kernels.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    (copy / "probe.py").write_text(PROBE)
    (copy / "shared.py").write_text(SHARED)
    return copy


def run(package, code):
    done = subprocess.run(
        [sys.executable, "-B", "-c", f"from kernels.probe import *; {code}"],
        cwd=package.parent,
        env=os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def test_a_change_to_another_file_reaches_a_cached_kernel(package):
    def call():
        return run(package, "print(quick(), 'loaded' if quick.stats.cache_hits else 'compiled')")

    assert call() == ("1 compiled", "")
    assert call() == ("1 loaded", "")
    (package / "shared.py").write_text(SHARED.replace("return 1", "return 7"))
    assert call() == ("7 compiled", "")
    with (package / "compiler.py").open("a") as source:
        source.write("_OPTIONS['fastmath'] = False\n")
    assert call() == ("7 compiled", "")


def test_slow_compilation_is_announced_once_and_loading_never(package):
    answers, notice = run(package, "print(slow(), also_slow())")
    assert answers == "2 3"
    assert notice.startswith("mbselect: compiling its kernels")
    assert notice.count("\n") == 1
    assert run(package, "print(slow(), also_slow())") == ("2 3", "")


def test_a_program_without_standard_error_still_compiles(package):
    assert run(package, "import sys; sys.stderr = None; print(slow())") == ("2", "")


def test_counting_and_summarising_and_searching_are_announced():
    slow = compiler._ANNOUNCER.slow_kernels
    assert {counting._count_tables, contingency._summarise_tables} <= slow
    assert contingency._summarise_cells in slow
    assert orders.reinsert in slow
