"""How the target varies with each kept column."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._io.reading import frame_labels
from .._optional import require
from .._profiles import Outcome, Profile
from .._selectors.base import TableSelector, check_columns
from ._style import AS_TEXT, BLUE, DARK, FONT_SIZE, GREEN, GREY, ORANGE, PINK, short, short_names

_COLOURS = (BLUE, ORANGE, GREEN, PINK, DARK, GREY)
_MOST_PANELS, _PANELS_ACROSS = 12, 3
_Z = 1.96  # for bars of 95%


class EffectDisplay:
    """The target's mean, a class's share or the relative hazard, along each kept column by itself.

    A measurement is cut into up to ten quantile bins, each shown at its median; categories show
    their ten commonest levels. Bars are 95% intervals. The other columns are not held fixed, so a
    spouse may look flat.

    Parameters
    ----------
    profiles : sequence of (label, levels, n_ordered, means, errors)
        For each column: its levels' names, how many of the first are in order, and arrays of shape
        (n_curves, n_levels) with means and standard errors. The first 12 are drawn.
    measure : str
        What the means are of.
    curves : sequence of str, optional
        The curves' names, where there are several.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        One for each column drawn. Set by `plot`.
    ax_, figure_ : matplotlib Axes and Figure
        The axes that the panels lie within, and their figure.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from mbselect import STMBSelector
    >>> from mbselect.plot import EffectDisplay
    >>> X, y = load_diabetes(return_X_y=True)
    >>> EffectDisplay.from_estimator(STMBSelector(max_features=2).fit(X, y), X, y).axes_.shape
    (2,)
    """

    def __init__(
        self, profiles: Sequence[Any], measure: str, *, curves: Sequence[str] = ()
    ) -> None:
        self.profiles = [tuple(profile) for profile in profiles]
        self.measure = measure
        self.curves = list(curves)

    @classmethod
    def from_estimator(
        cls,
        selector: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        ax: Any = None,
    ) -> "EffectDisplay":
        """Draw the columns that a fitted selector keeps, in the order of its ranking.

        Parameters
        ----------
        selector : selector of this package
            It is left as it is.
        X, y : table and target
            In memory, with the columns seen in ``fit``. Of several targets, pass one.
        sample_weight, groups : arrays of shape (n_rows,), optional
            Weights enter the means, and groups widen the bars.
        ax : matplotlib Axes, optional
            The panels take its place. By default, a new figure.

        Returns
        -------
        EffectDisplay
        """
        if not isinstance(selector, TableSelector):
            raise TypeError(
                f"Pass a fitted selector, such as STMBSelector, not a {type(selector).__name__}; "
                "from a Pipeline, pass that step."
            )
        outcome, profiles = kept_profiles(selector, X, y, sample_weight, groups)
        return cls(profiles, outcome.measure, curves=outcome.curves).plot(ax)

    def plot(self, ax: Any = None) -> "EffectDisplay":
        """Draw in the place of `ax`, or on a new figure sized to fit, and return the display."""
        profiles = [Profile(*profile) for profile in self.profiles[:_MOST_PANELS]]
        across = min(max(len(profiles), 1), _PANELS_ACROSS)
        down = max(math.ceil(len(profiles) / across), 1)
        title = short(self.measure, 90)
        title = title[:1].upper() + title[1:]
        if len(profiles) < len(self.profiles):
            title += f" (first {len(profiles)} of {len(self.profiles)} columns)"
        if has_own_figure := ax is None:
            size = max(2.9 * across, 5.0), 0.5 + 2.3 * down
            ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[
                1
            ]
        self.ax_, self.figure_ = ax, ax.figure
        ax.set_axis_off()
        grid, panels = ax.get_subplotspec().subgridspec(down, across), list[Any]()
        for place, name in enumerate(short_names([profile.label for profile in profiles])):
            panels.append(ax.figure.add_subplot(grid[place], sharey=panels[0] if panels else None))
            self._draw(panels[-1], profiles[place], name)
        self.axes_ = np.array(panels, object)
        if has_own_figure:
            ax.figure.suptitle(title, fontsize=FONT_SIZE + 2, **AS_TEXT)
        elif panels:
            panels[0].set_ylabel(textwrap.fill(title, 30), fontsize=FONT_SIZE, **AS_TEXT)
        if self.curves and panels:
            handles = panels[0].containers
            legend = panels[-1].legend(handles, [" "] * len(handles), fontsize=FONT_SIZE - 1)
            for text, name in zip(legend.get_texts(), self.curves, strict=True):
                text.set(text=short(name, 18), **AS_TEXT)
        return self

    def _draw(self, ax: Any, profile: Profile, name: str) -> None:
        places, ordered = np.arange(len(profile.levels)), slice(profile.n_ordered)
        for means, errors, colour in zip(profile.means, profile.errors, _COLOURS, strict=False):
            ax.errorbar(places, means, _Z * np.asarray(errors), fmt="o", color=colour, ms=3.5, lw=1)
            ax.plot(places[ordered], means[ordered], color=colour, lw=1.2)
        names = [short(level, 22) for level in profile.levels]
        is_crowded = len(names) * (1 + max(map(len, names))) > 34
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        ax.set_xticks(places, names, **slant, **AS_TEXT)
        ax.set_xlim(-0.5, len(names) - 0.5)
        ax.tick_params(labelsize=FONT_SIZE - 1)
        ax.set_title(name, fontsize=FONT_SIZE, loc="left", **AS_TEXT)
        ax.spines[["top", "right"]].set_visible(False)


def kept_profiles(
    selector: Any, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Outcome, list[Profile]]:
    """Return the target, and its profile along each kept column from the first in rank."""
    check_is_fitted(selector, "support_")
    check_columns(selector, frame_labels(X), np.shape(X)[1])
    ranker = getattr(selector, "selector_", selector)
    outcome = Outcome(X, y, getattr(ranker, "target_type", "auto"), sample_weight, groups)
    kept = selector.get_support(indices=True)
    ranks = getattr(selector, "ranking_", np.ones(len(selector.support_)))[kept]
    is_categorical = getattr(ranker, "is_categorical_", np.zeros(len(selector.support_), bool))
    return outcome, outcome.profiles(
        kept[np.argsort(ranks, kind="stable")].tolist(), is_categorical
    )
