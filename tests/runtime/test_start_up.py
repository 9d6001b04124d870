import os
import shutil
import subprocess
import sys
from pathlib import Path

import mbselect


def run(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_loads_neither_numba_nor_an_extra():
    code = (
        "import sys, sklearn.feature_selection; before = set(sys.modules); import mbselect; "
        "print(*set(sys.modules) - before)"
    )
    packages = {module.split(".")[0] for module in run(code)}
    assert "mbselect" in packages
    assert not packages & {"numba", "llvmlite", "dask", "matplotlib", "networkx", "polars", "tqdm"}


def test_an_install_where_nothing_can_be_written(tmp_path):
    # A file in each cache folder's place stops even the superuser, whom permissions do not.
    package = tmp_path / "mbselect"
    shutil.copytree(Path(mbselect.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for blocked in (package / "_kernels" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    code = (
        "import mbselect; from mbselect.ci import DSeparationTest as Oracle; "
        "print(mbselect.__file__, "
        "*mbselect.find_blanket([[0, 0]], 0, algorithm='stmb', ci_test=Oracle([(0, 1)])).members)"
    )
    assert run(code, cwd=tmp_path, env=os.environ | home) == [str(package / "__init__.py"), "1"]
    assert not list(tmp_path.rglob("*.nbi"))
