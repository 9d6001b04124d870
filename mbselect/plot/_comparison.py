"""Error against the number of columns, for several selectors."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._comparison import compare
from .._runtime.progress import progress
from .._typing import Floats
from ._style import (
    AS_TEXT,
    BLUE,
    DARK,
    FONT_SIZE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    axes,
    inches,
    short_names,
)

_COLOURS = (BLUE, ORANGE, GREEN, DARK, PINK, GREY)
_MARKERS = "os^DvP*"  # one more than the colours, so that pairs are slow to repeat


class ComparisonDisplay:
    """Each selector's error on held-out rows, against how many columns it keeps.

    Parameters
    ----------
    names : sequence of str
        The selectors' names.
    n_columns, errors, standard_errors : arrays of shape (n_selectors,)
        The mean number of columns kept, the mean error, and half the length of its bar.
    metric : str, default="error"
        The label of the vertical axis.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by `plot`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mbselect import JMISelector
    >>> from mbselect.plot import ComparisonDisplay
    >>> selectors = {"JMI": JMISelector(4), "All columns": None}
    >>> display = ComparisonDisplay.from_estimators(selectors, *load_wine(return_X_y=True))
    >>> display.n_columns.tolist()
    [4.0, 13.0]
    """

    def __init__(
        self,
        names: Sequence[str],
        n_columns: Any,
        errors: Any,
        standard_errors: Any,
        *,
        metric: str = "error",
    ) -> None:
        self.names = list(names)
        self.n_columns: Floats = np.asarray(n_columns, np.float64)
        self.errors: Floats = np.asarray(errors, np.float64)
        self.standard_errors: Floats = np.asarray(standard_errors, np.float64)
        self.metric = metric

    @classmethod
    def from_estimators(
        cls,
        selectors: Mapping[str, Any],
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        n_splits: int = 10,
        random_state: int = 0,
        verbose: int = 0,
        ax: Any = None,
    ) -> "ComparisonDisplay":
        """Select on half of the rows, score 3-NN on the other half, and draw the means.

        Parameters
        ----------
        selectors : mapping from name to selector
            They are cloned. None stands for all columns.
        X, y : table and target
            As the selectors take them, in memory. The error is the error rate for classes and
            RMSE for a continuous target.
        sample_weight, groups : arrays of shape (n_rows,), optional
            Passed to the selectors. The error is weighted, and no group is split.
        n_splits : int, default=10
            How many random splits, stratified by class.
        random_state : int, default=0
            Seeds the splits.
        verbose : int, default=0
            Show a progress bar, if tqdm is installed.
        ax : matplotlib Axes, optional
            By default, a new figure.

        Returns
        -------
        ComparisonDisplay
        """
        if not isinstance(selectors, Mapping) or not selectors:
            raise TypeError(
                "selectors must map names to selectors, as in {'STMB': STMBSelector()}."
            )
        with progress("Comparison", "splits", n_splits, verbose) as report:
            scores = compare(
                X,
                y,
                n_splits,
                selectors,
                sample_weight=sample_weight,
                groups=groups,
                random_state=random_state,
                report=report,
            )
        return cls(
            [score.selector for score in scores],
            [score.n_columns for score in scores],
            [score.error for score in scores],
            [score.standard_error for score in scores],
            metric=f"{scores[0].metric} of {scores[0].model}",
        ).plot(ax)

    def plot(self, ax: Any = None) -> "ComparisonDisplay":
        """Draw on `ax`, or on a new figure that is sized to fit, and return the display."""
        names = short_names([str(name) for name in self.names])
        self.ax_ = ax = axes(ax, 5.6 + inches(names), max(3.6, 0.25 * len(names)))
        self.figure_ = ax.figure
        styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS), strict=False)
        points = zip(self.n_columns, self.errors, self.standard_errors, styles, strict=False)
        # Hollow markers, since selectors often agree and would hide one another.
        handles = [
            ax.errorbar(x, y, bar, color=colour, fmt=marker, ms=8, mfc="none", mew=1.5, lw=1)
            for x, y, bar, (colour, marker) in points
        ]
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        # The names go in afterwards, since matplotlib 3.8 drops any that start with "_".
        legend = ax.legend(handles, [" "] * len(names), frameon=False, fontsize=FONT_SIZE, **beside)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, **AS_TEXT)
        ax.set_xlim(0, 1.05 * max(1, self.n_columns.max()))
        ax.locator_params(axis="x", integer=True)
        ax.set_xlabel("columns kept")
        ax.set_ylabel(self.metric, **AS_TEXT)
        ax.set_title(
            "Mean over splits, with its standard error", fontsize=FONT_SIZE + 1, loc="left"
        )
        ax.spines[["top", "right"]].set_visible(False)
        return self
