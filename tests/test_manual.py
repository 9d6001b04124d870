"""The examples in the manual run, with their assertions."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    "page", ["../README.md", "algorithms.md", "custom-tests.md", "data.md", "speed.md", "tests.md"]
)
def test_examples(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    assert "\nassert " in code
    exec(compile(code, page, "exec"), {"__name__": "example"})
