"""How the target varies with each kept column."""

import math
import textwrap
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice
from .._data.reading.frames import as_array, frame_labels, take_rows
from .._data.reading.source import read_environments
from .._explain.adjusted import kinds_of
from .._explain.profiles import Outcome, Profile
from .._explain.spelling import spell
from .._regression.basis import Block
from .._runtime.optional import require
from .._selectors.base import TableSelector, check_columns
from .._selectors.blanket import BlanketSelector, ranker_of, result_of
from .._typing import Ints
from ._style import AS_TEXT, BLUE, DARK, FONT_SIZE, GREEN, GREY, ORANGE, PINK, short, short_names

_COLOURS = (BLUE, ORANGE, GREEN, PINK, DARK, GREY, "#56b4e9", "#8c564b", "#9467bd", "#bcbd22")
_MOST_PANELS, _PANELS_ACROSS = 12, 3
_Z = 1.96  # for bars of 95%
_ADJUSTED = "with the other kept columns held fixed"
_UNADJUSTED = "along each column by itself, unadjusted"


class EffectDisplay:
    """The target's mean, a class's share or the relative hazard, along each kept column.

    By default these are fitted curves, with the other kept columns held fixed. They show
    associations, and their 95% bands ignore that the columns were selected on these rows. A column
    with a joint term has a curve for each of a few values of its partner.

    A measurement is shown at the medians of up to ten quantile bins, and a category at its ten
    commonest levels.

    Parameters
    ----------
    profiles : sequence of (label, levels, n_ordered, means, errors)
        For each column: its levels' names, how many of the first are in order, and arrays of shape
        (n_curves, n_levels) with means and standard errors. The first 12 are drawn.
    measure : str
        What the means are of.
    curves : sequence of str, optional
        The curves' names, where there are several.
    adjusted : bool, default=False
        Whether the means are with the other columns held fixed, which the title then says.
    joint : mapping from a column's place to (label, levels, 0, means, errors), optional
        Its partner, some values of that, and a curve of the column for each.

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

    adjusted = False  # as in the formats that lack these two
    joint: Mapping[int, Any] = MappingProxyType({})

    def __init__(
        self,
        profiles: Sequence[Any],
        measure: str,
        *,
        curves: Sequence[str] = (),
        adjusted: bool = False,
        joint: Mapping[int, Any] | None = None,
    ) -> None:
        self.profiles = [tuple(profile) for profile in profiles]
        self.measure = measure
        self.curves = list(curves)
        self.adjusted = adjusted
        self.joint = {place: tuple(profile) for place, profile in (joint or {}).items()}

    @classmethod
    def from_estimator(
        cls,
        selector: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        environments: Any = None,
        adjusted: bool = True,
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
            Weights enter the means, and groups widen the bands.
        environments : array of shape (n_rows,), optional
            Draw the plain means within each of the ten largest, and of several classes for the
            commonest. The columns that the selector found unstable come first.
        adjusted : bool, default=True
            With False, or if the rows are too few to fit all kept columns together, draw the plain
            means along each column by itself. A spouse may then look flat.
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
        check_choice("adjusted", adjusted, (False, True))
        check_is_fitted(selector, "support_")
        check_columns(selector, frame_labels(X), np.shape(X)[1])
        ranker, n_columns = ranker_of(selector), len(selector.support_)
        outcome = Outcome(X, y, getattr(ranker, "target_type", "auto"), sample_weight, groups)
        kept = selector.get_support(indices=True)
        ranks = getattr(selector, "ranking_", np.ones(n_columns))[kept]
        columns = kept[np.argsort(ranks, kind="stable")].tolist()
        is_categorical = getattr(ranker, "is_categorical_", np.zeros(n_columns, bool))
        is_searched = isinstance(ranker, BlanketSelector)
        if environments is not None:
            unstable = result_of(ranker).unstable if is_searched else None
            first = [] if unstable is None else np.flatnonzero(unstable).tolist()
            labels, names = _largest_environments(environments, np.shape(X)[0])
            profiles = []
            for x in [*first[: _MOST_PANELS // 2], *columns]:
                is_left_out = x in first
                own = outcome.by_environment(
                    x, is_categorical[x] and not is_left_out, labels, len(names)
                )
                profiles.append(own._replace(label=f"{own.label}{' (left out)' * is_left_out}"))
            measure = f"share of {outcome.curves[0]}" if outcome.curves else outcome.measure
            return cls(profiles, f"{measure}, in each environment", curves=names).plot(ax)
        known: Collection[Block] = ()
        if is_searched:
            is_categorical, _, known = kinds_of(result_of(ranker), is_categorical)[0]
        fitted = outcome.adjusted_profiles(columns, is_categorical, known) if adjusted else None
        profiles, joint = fitted or (outcome.profiles(columns, is_categorical), None)
        return cls(
            profiles, outcome.measure, curves=outcome.curves, adjusted=bool(fitted), joint=joint
        ).plot(ax)

    def plot(self, ax: Any = None) -> "EffectDisplay":
        """Draw in the place of `ax`, or on a new figure sized to fit, and return the display."""
        profiles = [Profile(*profile) for profile in self.profiles[:_MOST_PANELS]]
        across = min(max(len(profiles), 1), _PANELS_ACROSS)
        down = max(math.ceil(len(profiles) / across), 1)
        title = short(self.measure, 90)
        title = title[:1].upper() + title[1:]
        if len(profiles) < len(self.profiles):
            title += f" (first {len(profiles)} of {len(self.profiles)} columns)"
        title += f"\n{_ADJUSTED if self.adjusted else _UNADJUSTED}"
        if has_own_figure := ax is None:
            size = max(2.9 * across, 5.0), 0.7 + 2.3 * down
            ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[
                1
            ]
        self.ax_, self.figure_ = ax, ax.figure
        ax.set_axis_off()
        if (whole := ax.get_subplotspec()) is None:  # axes that were added by their corners
            left, bottom, right, top = ax.get_position().extents
            whole = ax.figure.add_gridspec(1, 1, left=left, bottom=bottom, right=right, top=top)[0]
        grid, panels = whole.subgridspec(down, across), list[Any]()
        for place, name in enumerate(short_names([profile.label for profile in profiles])):
            panels.append(ax.figure.add_subplot(grid[place], sharey=panels[0] if panels else None))
            self._draw(panels[-1], profiles[place], name, self.joint.get(place))
        self.axes_ = np.array(panels, object)
        if panels and self.adjusted:
            self._limit(panels[0], [*profiles, *(Profile(*own) for own in self.joint.values())])
        if has_own_figure:
            ax.figure.suptitle(title, fontsize=FONT_SIZE + 2, **AS_TEXT)
        elif panels:
            panels[0].set_ylabel(
                "\n".join(textwrap.fill(line, 30) for line in title.splitlines()),
                fontsize=FONT_SIZE,
                **AS_TEXT,
            )
        if self.curves and panels:
            _name_curves(panels[-1], self.curves)
        return self

    def _limit(self, ax: Any, profiles: list[Profile]) -> None:
        """Keep a wide band at a rare value from setting the scale of all panels."""
        means = np.concatenate([np.ravel(profile.means) for profile in profiles])
        if len(means := means[np.isfinite(means)]) and (room := np.ptp(means) / 3):
            bottom, top = ax.get_ylim()
            if self.measure.startswith("share"):
                bottom, top = max(bottom, -0.02), min(top, 1.02)
            ax.set_ylim(max(bottom, means.min() - room), min(top, means.max() + room))

    def _draw(self, ax: Any, profile: Profile, name: str, joint: Any) -> None:
        places, ordered = np.arange(len(profile.levels)), slice(profile.n_ordered)
        curves = Profile(*joint) if joint else profile
        for own, errors, colour in zip(curves.means, curves.errors, _COLOURS, strict=False):
            means, bars = np.asarray(own), _Z * np.array(errors)
            if self.adjusted:
                band = (means - bars)[ordered], (means + bars)[ordered]
                ax.fill_between(places[ordered], *band, color=colour, alpha=0.2, lw=0)
                bars[ordered] = 0
            ax.errorbar(places, means, bars, fmt="o", color=colour, ms=3.5, lw=1)
            ax.plot(places[ordered], means[ordered], color=colour, lw=1.2)
        if joint:
            _name_curves(ax, curves.levels, short(curves.label, 22))
        names = [short(level, 22) for level in profile.levels]
        is_crowded = len(names) * (1 + max(map(len, names))) > 34
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        ax.set_xticks(places, names, **slant, **AS_TEXT)
        ax.set_xlim(-0.5, len(names) - 0.5)
        ax.tick_params(labelsize=FONT_SIZE - 1)
        ax.set_title(name, fontsize=FONT_SIZE, loc="left", **AS_TEXT)
        ax.spines[["top", "right"]].set_visible(False)


def _largest_environments(environments: Any, n_rows: int) -> tuple[Ints, list[str]]:
    """Return each row's place among the environments to draw, or past them; and their names."""
    labels = read_environments(environments, n_rows)
    _, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    shown = np.sort(np.argsort(-sizes, kind="stable")[: len(_COLOURS)])
    places = np.full(len(sizes), len(shown))
    places[shown] = np.arange(len(shown))
    return places[labels], spell(as_array(take_rows(environments, firsts[shown])).ravel().tolist())


def _name_curves(ax: Any, names: Sequence[str], title: str = "") -> None:
    """Add a legend. Its words are set afterwards, or one that begins with _ would be left out."""
    style = {"fontsize": FONT_SIZE - 2, "framealpha": 0.6, "labelspacing": 0.2, "handlelength": 1}
    legend = ax.legend(ax.containers, [" "] * len(ax.containers), title=" " * bool(title), **style)
    legend.get_title().set(text=title, fontsize=FONT_SIZE - 2, **AS_TEXT)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=short(name, 18), **AS_TEXT)
