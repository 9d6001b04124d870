"""A model's score against the number of columns."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._decide.paths import far_apart
from .._explain.spelling import figure
from .._selectors.cross_validated import MarkovBlanketSelectorCV, chosen_cost
from .._typing import Floats, Ints
from ._style import AS_TEXT, BLUE, DARK, FONT_SIZE, GREEN, ORANGE, axes


class SizeDisplay:
    """The cross-validated score at each size, with the blanket, all columns and the choice marked.

    Parameters
    ----------
    sizes : array of shape (n_sizes,)
        Numbers of columns, rising to that of all.
    scores : array of shape (n_folds, n_sizes)
        The band is the standard error of their mean.
    chosen, blanket_size : int
        The size that was kept, and that of the blanket.
    metric : str, default="score"
        The label of the vertical axis.
    costs : array of shape (n_sizes,), optional
        What each set costs, rising. The scores are then drawn against these.
    chosen_cost : float, optional
        With `costs`, that of the set that was kept.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by `plot`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from mbselect import MarkovBlanketSelectorCV
    >>> from mbselect.plot import SizeDisplay
    >>> selector = MarkovBlanketSelectorCV(LinearRegression()).fit(*load_diabetes(return_X_y=True))
    >>> int(SizeDisplay.from_estimator(selector).sizes[-1])
    10
    """

    costs: Floats | None = None  # which earlier formats lack
    chosen_cost: float | None = None

    def __init__(
        self,
        sizes: Any,
        scores: Any,
        *,
        chosen: int,
        blanket_size: int,
        metric: str = "score",
        costs: Any = None,
        chosen_cost: float | None = None,
    ) -> None:
        self.sizes: Ints = np.asarray(sizes, np.int64)
        self.scores: Floats = np.asarray(scores, np.float64)
        self.chosen = chosen
        self.blanket_size = blanket_size
        self.metric = metric
        self.costs = None if costs is None else np.asarray(costs, np.float64)
        self.chosen_cost = chosen_cost

    @classmethod
    def from_estimator(cls, selector: Any, *, ax: Any = None) -> "SizeDisplay":
        """Draw a fitted `MarkovBlanketSelectorCV`, on `ax` or on a new figure.

        If it has ``costs``, the scores are drawn against those.
        """
        if not isinstance(selector, MarkovBlanketSelectorCV):
            raise TypeError(
                f"{type(selector).__name__} has no scores by size. Fit a MarkovBlanketSelectorCV."
            )
        check_is_fitted(selector, "cv_results_")
        results, metric = selector.cv_results_, selector.scoring
        if not isinstance(metric, str):
            metric = "skill" if metric is None and selector.estimator is None else "score"
        return cls(
            results["n_features"],
            [scores for name, scores in results.items() if name.startswith("split")],
            chosen=selector.n_features_,
            blanket_size=len(selector.selector_.blanket_.members),
            metric=metric,
            costs=results.get("cost"),
            chosen_cost=chosen_cost(selector),
        ).plot(ax)

    def plot(self, ax: Any = None) -> "SizeDisplay":
        """Draw on `ax`, or on a new figure, and return the display."""
        self.ax_ = ax = axes(ax, 6.0, 3.8)
        self.figure_ = ax.figure
        means = self.scores.mean(axis=0)
        errors = self.scores.std(axis=0) / np.sqrt(max(len(self.scores) - 1, 1))
        places = self.sizes if self.costs is None else self.costs
        ax.fill_between(places, means - errors, means + errors, color=BLUE, alpha=0.15, lw=0)
        ax.plot(places, means, "o-", color=BLUE, markersize=4)
        ax.axhline(means[-1], color=DARK, linestyle=":", label=f"all columns ({self.sizes[-1]})")
        choice, label = self._mark_sizes(ax) if self.costs is None else self._mark_costs(ax, places)
        ring = {"markersize": 11, "markerfacecolor": "none", "markeredgewidth": 2}
        ax.plot(choice, np.interp(choice, places, means), "o", color=ORANGE, label=label, **ring)
        ax.minorticks_off()
        ax.set_ylabel(self.metric, **AS_TEXT)
        ax.set_title("Mean over folds, with its standard error", fontsize=FONT_SIZE + 1, loc="left")
        ax.legend(frameon=False, fontsize=FONT_SIZE)
        ax.spines[["top", "right"]].set_visible(False)
        return self

    def _mark_sizes(self, ax: Any) -> tuple[float, str]:
        if size := self.blanket_size:
            ax.axvline(size, color=GREEN, ls="--", label=f"blanket ({size})")
        ax.set_xscale("log")
        ax.set_xticks(self.sizes, map(str, self.sizes), fontsize=FONT_SIZE)
        ax.set_xlabel("columns kept")
        return self.chosen, f"chosen ({self.chosen})"

    def _mark_costs(self, ax: Any, costs: Any) -> tuple[float, str]:
        ax.set_xscale("symlog", linthresh=costs[costs > 0].min(initial=max(costs[-1], 1)))
        ticks = costs[far_apart(costs)]
        ax.set_xticks(ticks, map(figure, ticks), fontsize=FONT_SIZE)
        ax.set_xlabel("cost")
        cost = costs[-1] if self.chosen_cost is None else self.chosen_cost
        return cost, f"chosen ({self.chosen}, for {figure(cost)})"
