"""The chance that each column is in the blanket."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._selectors.base import column_labels
from .._selectors.blanket import cut_of
from .._typing import Bools, Floats
from ._style import BLUE, DARK, FONT_SIZE, GREY, axes_with_rows, leading

_FAINT = 0.02  # a bar so short is not drawn, unless its column is kept


class ProbabilityDisplay:
    """The columns in the order of their probabilities, with those that are kept in blue.

    Parameters
    ----------
    probabilities : array of shape (n_features,)
        At most 50 columns are drawn, and no dropped one that has under 0.02.
    support : array of bool, of shape (n_features,)
        Which columns are kept.
    labels : sequence
        The columns' names.
    cut : float, optional
        The probability from which columns are kept.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by `plot`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from mbselect import MarkovBlanketSelector
    >>> from mbselect.plot import ProbabilityDisplay
    >>> selector = MarkovBlanketSelector(fdr=0.1).fit(*load_diabetes(return_X_y=True))
    >>> display = ProbabilityDisplay.from_estimator(selector)
    >>> bool((display.support == (display.probabilities >= display.cut)).all())
    True
    """

    def __init__(
        self,
        probabilities: Any,
        support: Any,
        labels: Sequence[Hashable],
        *,
        cut: float | None = None,
    ) -> None:
        self.probabilities: Floats = np.asarray(probabilities, np.float64)
        self.support: Bools = np.asarray(support, bool)
        self.labels = list(labels)
        self.cut = cut

    @classmethod
    def from_estimator(cls, selector: Any, *, ax: Any = None) -> "ProbabilityDisplay":
        """Draw a fitted `MarkovBlanketSelector`, on `ax` or on a new figure.

        Only ``fdr`` has a cut on the probabilities.
        """
        check_is_fitted(selector)
        if not hasattr(selector, "probabilities_"):
            raise TypeError(
                f"This {type(selector).__name__} has no probabilities to draw. Fit a "
                "MarkovBlanketSelector with the default algorithm and ci_test."
            )
        figures = selector.probabilities_, selector.support_, column_labels(selector)
        return cls(*figures, cut=cut_of(selector)).plot(ax)

    def plot(self, ax: Any = None) -> "ProbabilityDisplay":
        """Draw on `ax`, or on a new figure that is sized to fit, and return the display."""
        is_drawn = (self.support | (self.probabilities >= _FAINT)) & ~np.isnan(self.probabilities)
        shown = leading(np.where(is_drawn, self.probabilities, -1))[: is_drawn.sum()]
        title = "Probability of being in the blanket"
        self.ax_ = ax = axes_with_rows(ax, self.labels, shown, title, int(is_drawn.sum()))
        self.figure_ = ax.figure
        colours = np.where(self.support[shown], BLUE, GREY)
        ax.barh(range(len(shown)), self.probabilities[shown], 0.7, color=colours)
        legend = "blue: kept; grey: dropped"
        if self.cut is not None:
            ax.axvline(self.cut, color=DARK, linestyle="--", linewidth=1)
            legend += f"; dashed: the cut, at {self.cut:.2f}"
        ax.set_xlim(0, 1)
        ax.set_xlabel(legend, fontsize=FONT_SIZE)
        return self
