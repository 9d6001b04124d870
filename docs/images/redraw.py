"""Redraw the pictures in this folder from the worked example: ``python docs/images/redraw.py``."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib

from mbselect import (
    IPCMBSelector,
    JMISelector,
    MarkovBlanketSelector,
    StabilitySelector,
    STMBSelector,
)
from mbselect.plot import AlphaPathDisplay, ComparisonDisplay, StabilityDisplay

FOLDER = Path(__file__).resolve().parent


def run_example() -> dict[str, Any]:
    """Run the worked example's blocks in a scratch folder, and return its variables."""
    page = (FOLDER.parent / "worked-example.md").read_text("utf-8")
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
        "STMB": STMBSelector(),
        "IPCMB": IPCMBSelector(),
        "JMI, 3 columns": JMISelector(3),
        "All columns": None,
    }
    # On all the rows, every alpha and every half give the same columns, which shows little.
    few = X[:600], y[:600]
    stable = StabilitySelector(MarkovBlanketSelector(), n_resamples=20, random_state=0).fit(*few)
    displays = {
        "blanket": example["blanket"],
        "alpha-path": AlphaPathDisplay.from_estimator(MarkovBlanketSelector(), *few),
        "stability": StabilityDisplay.from_estimator(stable),
        "comparison": ComparisonDisplay.from_estimators(selectors, X, y, n_splits=5),
    }
    for name, display in displays.items():
        display.figure_.savefig(folder / f"{name}.png", dpi=110)


if __name__ == "__main__":
    matplotlib.use("agg")
    redraw(run_example(), FOLDER)
