"""How often each column is selected."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._selectors.base import column_labels
from .._selectors.stability import StabilitySelector
from .._typing import Floats
from ._style import BLUE, DARK, GREY, axes_with_rows, leading


class StabilityDisplay:
    """The share of resamples on which each column was selected.

    Parameters
    ----------
    frequencies : array of shape (n_features,)
        The shares. At most 50 columns are drawn, the highest first, and none that has 0.
    labels : sequence
        The columns' names.
    threshold : float
        The share from which a column is kept.
    stability : float, optional
        The overall index, for the title.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by `plot`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mbselect import JMISelector, StabilitySelector
    >>> from mbselect.plot import StabilityDisplay
    >>> stable = StabilitySelector(JMISelector(3), n_resamples=5, random_state=0)
    >>> StabilityDisplay.from_estimator(stable.fit(*load_wine(return_X_y=True))).threshold
    0.6
    """

    def __init__(
        self,
        frequencies: Any,
        labels: Sequence[Hashable],
        *,
        threshold: float,
        stability: float = np.nan,
    ) -> None:
        self.frequencies: Floats = np.asarray(frequencies, np.float64)
        self.labels = list(labels)
        self.threshold = threshold
        self.stability = stability

    @classmethod
    def from_estimator(cls, selector: Any, *, ax: Any = None) -> "StabilityDisplay":
        """Draw a fitted `StabilitySelector`, on `ax` or on a new figure."""
        if not isinstance(selector, StabilitySelector):
            raise TypeError(
                f"{type(selector).__name__} has no frequencies to draw. "
                "Wrap it in StabilitySelector, and fit that."
            )
        check_is_fitted(selector, "frequencies_")
        figures = {"threshold": selector.threshold, "stability": selector.stability_}
        return cls(selector.frequencies_, column_labels(selector), **figures).plot(ax)

    def plot(self, ax: Any = None) -> "StabilityDisplay":
        """Draw on `ax`, or on a new figure that is sized to fit, and return the display."""
        shown = leading(self.frequencies)
        shown = shown[self.frequencies[shown] > 0]
        title = "Stability" + ("" if np.isnan(self.stability) else f" index {self.stability:.2f}")
        n_chosen = int(np.count_nonzero(self.frequencies))
        if n_never := len(self.labels) - n_chosen:
            title += f"; {n_never} never chosen"
        self.ax_ = ax = axes_with_rows(ax, self.labels, shown, title, n_chosen)
        self.figure_ = ax.figure
        shares = self.frequencies[shown]
        ax.barh(
            range(len(shown)), shares, 0.7, color=np.where(shares >= self.threshold, BLUE, GREY)
        )
        ax.axvline(self.threshold, color=DARK, linestyle="--", linewidth=1)
        ax.set(xlim=(0, 1), xlabel=f"share of resamples (kept from {self.threshold:g})")
        return self
