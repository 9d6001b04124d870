"""Redraw the pictures in this folder from the tutorial: ``python docs/images/redraw.py``."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib

from mbselect import (
    JMISelector,
    MarkovBlanketSelector,
    MarkovBlanketSelectorCV,
    StabilitySelector,
)
from mbselect.plot import (
    AlphaPathDisplay,
    ComparisonDisplay,
    ProbabilityDisplay,
    SizeDisplay,
    StabilityDisplay,
)

FOLDER = Path(__file__).resolve().parent


def run_example() -> dict[str, Any]:
    """Run the tutorial's blocks in a scratch folder, and return its variables."""
    page = (FOLDER.parent / "tutorial.md").read_text("utf-8")
    variables: dict[str, Any] = {}
    start = Path.cwd()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        try:
            exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), variables)
        finally:
            os.chdir(start)
    return variables


def redraw(example: dict[str, Any], folder: Path) -> None:
    """Save one picture of each kind."""
    X, y = example["X_train"], example["y_train"]
    selectors = {
        "Blanket": MarkovBlanketSelector(),
        "Its first 5": MarkovBlanketSelector(max_features=5),
        "JMI, 5 columns": JMISelector(5),
        "All columns": None,
    }
    strict, few = MarkovBlanketSelector(0.01), (X[:600].select_dtypes("number"), y[:600])
    stable = StabilitySelector(strict, n_resamples=20, random_state=0).fit(*few)
    displays = {
        "blanket": example["blanket"],
        "probabilities": ProbabilityDisplay.from_estimator(
            MarkovBlanketSelector(fdr=0.1).fit(*few)
        ),
        "effects": example["effects"],
        "size": SizeDisplay.from_estimator(MarkovBlanketSelectorCV(selector=strict).fit(X, y)),
        "alpha-path": AlphaPathDisplay.from_estimator(strict, *few),
        "stability": StabilityDisplay.from_estimator(stable),
        "comparison": ComparisonDisplay.from_estimators(selectors, X, y, n_splits=5),
    }
    for name, display in displays.items():
        display.figure_.savefig(folder / f"{name}.png", dpi=90)


if __name__ == "__main__":
    matplotlib.use("agg")
    redraw(run_example(), FOLDER)
