"""The examples in the manual run, with their assertions."""

import pkgutil
import re
from pathlib import Path

import pytest

import mbselect

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    "page",
    [
        *("../README.md", "algorithms.md", "claims.md", "custom-tests.md", "data.md"),
        *(
            "environments.md",
            "model.md",
            "probabilities.md",
            "recipes.md",
            "rows-and-targets.md",
            "sizes.md",
            "speed.md",
            "tests.md",
        ),
    ],
)
def test_examples(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    assert "\nassert " in code
    exec(compile(code, page, "exec"), {"__name__": "example"})


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r"automodule:: (\S+)", (DOCS / "reference.md").read_text("utf-8"))
    found = (module.name for module in pkgutil.iter_modules(mbselect.__path__))
    assert set(listed) == {"mbselect", *(f"mbselect.{name}" for name in found if name[0] != "_")}
    for module in map(pkgutil.resolve_name, listed):  # Sphinx lists what has a docstring
        assert all(getattr(module, name).__doc__ for name in module.__all__)
