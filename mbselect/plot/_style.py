"""What the pictures share: colours, sizes, and the treatment of names."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._explain.explanation import printable
from .._runtime.optional import require
from .._typing import Array, Ints

# From Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
DARK, GREY, PALE = "#222222", "#999999", "#EEEEEE"
AS_TEXT = {"parse_math": False, "usetex": False}  # a dollar sign in a name is not mathematics
FONT_SIZE = 9
MOST_ROWS = 50
_MOST_LETTERS = 36
_ROW_INCHES = 0.22


def axes(ax: Any, width: float, height: float) -> Any:
    """Return `ax`, or the axes of a new figure of this size in inches."""
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot", "plot")
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def short(label: Hashable, most: int = _MOST_LETTERS) -> str:
    """Name a column. A long name loses its middle, since names tend to differ at their ends."""
    name = printable(label if isinstance(label, str) else f"column {label}")
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def short_names(labels: Sequence[Hashable]) -> list[str]:
    """Shorten names, but far less where two of them would become the same."""
    counts = Counter(map(short, labels))
    return [
        short(label, _MOST_LETTERS * (1 if counts[short(label)] == 1 else 3)) for label in labels
    ]


def inches(names: Sequence[str]) -> float:
    """Estimate the width of the longest name."""
    return 0.075 * max(map(len, names), default=0)


def leading(scores: Array) -> Ints:
    """Return the columns with the highest scores, best first, as many as a picture can name."""
    return np.argsort(-scores, kind="stable")[:MOST_ROWS]


def axes_with_rows(
    ax: Any, labels: Sequence[Hashable], shown: Ints, title: str, n_eligible: int
) -> Any:
    """Return axes with a named row for each column in `shown`, from the top down."""
    names = short_names([labels[column] for column in shown])
    ax = axes(ax, 5 + inches(names), 1.5 + _ROW_INCHES * len(names))
    ax.set_yticks(range(len(names)), names, fontsize=FONT_SIZE, **AS_TEXT)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    cut = f" (first {len(shown)} of {n_eligible} columns)" if len(shown) < n_eligible else ""
    ax.set_title(title + cut, fontsize=FONT_SIZE + 1, loc="left")
    return ax
