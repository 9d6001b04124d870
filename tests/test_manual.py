"""The examples in the manual run, with their assertions."""

import pkgutil
import re
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import mbselect

DOCS = Path(__file__).parents[1] / "docs"
README = DOCS.parent / "README.md"
TESTED_ELSEWHERE = {"tutorial.md", "explaining.md", "large-tables.md"}
matplotlib.use("agg")


def blocks(path, language="python"):
    pattern = rf"^```{language}\n(.*?)^```"
    return re.findall(pattern, path.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


PAGES = [path for path in (README, *sorted(DOCS.glob("*.md"))) if blocks(path)]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in TESTED_ELSEWHERE], ids=lambda p: p.name
)
def test_examples(page):
    code = "\n".join(blocks(page))
    assert "\nassert " in code
    exec(compile(code, page.name, "exec"), {"__name__": "example"})


def test_the_readme_shows_what_its_example_prints(capsys):
    exec(blocks(README)[0], {})
    assert capsys.readouterr().out == blocks(README, "text")[0]


def test_the_example_on_dask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame(np.random.default_rng(0).integers(3, size=(2000, 3))).add_prefix("x")
    (tmp_path / "visits").mkdir()
    X[["x0", "x1"]].assign(outcome=X["x0"] + X["x2"] > 2).to_parquet("visits/0.parquet")
    (code,) = blocks(DOCS / "large-tables.md")
    on_threads = code.replace("Client()", "Client(processes=False, dashboard_address=None)")
    exec(on_threads, variables := {"__name__": "__main__"})
    variables["client"].close()
    assert pd.read_parquet("reduced").columns.tolist() == ["x0"]


def test_every_benchmark_that_is_named_exists_and_every_script_is_named():
    named = set(re.findall(r"benchmarks\.\w+\.\w+", (DOCS / "results.md").read_text("utf-8")))
    assert all(map(find_spec, named))
    scripts = (DOCS.parent / "benchmarks").glob("*/*.py")
    runnable = [path for path in scripts if "def main(" in path.read_text("utf-8")]
    assert named == {f"benchmarks.{path.parent.name}.{path.stem}" for path in runnable}


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r"automodule:: (\S+)", (DOCS / "reference.md").read_text("utf-8"))
    found = (module.name for module in pkgutil.iter_modules(mbselect.__path__))
    assert set(listed) == {"mbselect", *(f"mbselect.{name}" for name in found if name[0] != "_")}
    for module in map(pkgutil.resolve_name, listed):  # Sphinx lists what has a docstring
        assert all(getattr(module, name).__doc__ for name in module.__all__)
