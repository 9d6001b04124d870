"""The selection along a range of alpha."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from .._checks import check_between
from .._engine.cache import FitCache
from .._evaluation.routing import metadata_for
from .._runtime.progress import progress
from .._selectors.base import column_labels
from .._selectors.blanket import BlanketSelector, fit_to_choose
from .._typing import Bools, Floats
from ..exceptions import CacheWarning, EmptyBlanketWarning
from ._style import BLUE, FONT_SIZE, PALE, axes_with_rows, leading

_ALPHAS = (1e-6, 1e-4, 0.001, 0.01, 0.05, 0.1, 0.2, 0.5)


class AlphaPathDisplay:
    """Which columns are selected at each value of alpha.

    Parameters
    ----------
    alphas : sequence of float
        The values, from left to right.
    supports : array of bool, of shape (n_alphas, n_features)
        The selection at each. At most 50 columns are drawn, the most often selected first.
    labels : sequence
        The columns' names.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by `plot`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mbselect import STMBSelector
    >>> from mbselect.plot import AlphaPathDisplay
    >>> X, y = load_wine(return_X_y=True)
    >>> AlphaPathDisplay.from_estimator(STMBSelector(), X, y, alphas=[0.01, 0.1]).supports.shape
    (2, 13)
    """

    def __init__(self, alphas: Sequence[float], supports: Any, labels: Sequence[Hashable]) -> None:
        self.alphas: Floats = np.asarray(alphas, np.float64)
        self.supports: Bools = np.asarray(supports, bool)
        self.labels = list(labels)

    @classmethod
    def from_estimator(
        cls,
        selector: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        alphas: Iterable[float] = _ALPHAS,
        ax: Any = None,
    ) -> "AlphaPathDisplay":
        """Fit a clone of a blanket selector at each alpha, without padding, and draw the results.

        Parameters
        ----------
        selector : blanket selector
            Fitted or not; it is left as it is.
        X, y : table and target
            As the selector takes them. The fits share one encoding and their tests.
        sample_weight, groups : arrays of shape (n_rows,), optional
            Passed to each fit.
        alphas : iterable of float
            By default, eight values from 1e-6 to 0.5.
        ax : matplotlib Axes, optional
            By default, a new figure.

        Returns
        -------
        AlphaPathDisplay
        """
        if not isinstance(selector, BlanketSelector):
            raise TypeError(
                "Pass a blanket selector, such as MarkovBlanketSelector(), "
                f"not a {type(selector).__name__}."
            )
        if not (values := list(alphas)):
            raise ValueError("alphas is empty. Pass at least one value.")
        for alpha in values:
            check_between("Each of alphas", alpha, 0, 1)
        values, given = sorted(set(values)), selector.get_params()
        cache = FitCache() if given["cache"] is None else given["cache"]
        selector = clone(selector).set_params(cache=cache, min_features_to_select=0, verbose=0)
        supports = []
        with (
            progress("Path of alpha", "fits", len(values), given["verbose"]) as report,
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", category=EmptyBlanketWarning)  # the picture shows it
            if given["cache"] is None:
                warnings.filterwarnings("ignore", category=CacheWarning)
            for alpha in values:
                fit_to_choose(
                    selector.set_params(alpha=alpha),
                    X,
                    y,
                    **metadata_for(selector, sample_weight, groups),
                )
                supports.append(selector.get_support())
                report(1)
        return cls(values, supports, column_labels(selector)).plot(ax)

    def plot(self, ax: Any = None) -> "AlphaPathDisplay":
        """Draw on `ax`, or on a new figure that is sized to fit, and return the display."""
        shown = leading(self.supports.sum(axis=0))
        self.ax_ = ax = axes_with_rows(
            ax, self.labels, shown, "Selected at each alpha", len(self.labels)
        )
        self.figure_ = ax.figure
        for wanted, colour in ((False, PALE), (True, BLUE)):
            steps, rows = np.nonzero(self.supports[:, shown] == wanted)
            ax.barh(rows, 0.94, 0.8, steps - 0.47, color=colour)
        counts = self.supports.sum(axis=1)
        ticks = [
            f"{alpha:.2g}\n({count})" for alpha, count in zip(self.alphas, counts, strict=True)
        ]
        ax.set_xticks(range(len(ticks)), ticks, fontsize=FONT_SIZE)
        ax.set(xlim=(-0.5, len(ticks) - 0.5), xlabel="alpha (columns selected)")
        return self
