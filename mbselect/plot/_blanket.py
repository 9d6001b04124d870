"""The blanket as a graph around the target."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .._explain.explanation import Explanation
from .._selectors.blanket import BlanketSelector, ranker_of
from .._selectors.cross_validated import MarkovBlanketSelectorCV
from .._typing import Floats
from ._style import (
    AS_TEXT,
    BLUE,
    DARK,
    FONT_SIZE,
    GREEN,
    GREY,
    ORANGE,
    axes,
    inches,
    short,
    short_names,
)

_ROLES = {  # the colour, the marker, the line to the target, and the words in the legend
    "direct": (BLUE, "o", "-", "direct"),
    "spouse": (ORANGE, "D", "--", "spouse, joined to the column that it works with"),
    "forced": (GREEN, "s", "", "always included"),
    "undecided": (GREY, "o", ":", "undecided: may help a model"),
    "padding": (GREY, "X", "", "padding"),
}
_MOST_NODES = 60


class BlanketDisplay:
    """The selected columns, around the target.

    A solid line joins a direct member to the target, and a dashed line a spouse to its likeliest
    child. Marks and lines grow with ``scores_``. Lines have no direction: they are not causes.

    Parameters
    ----------
    explanation : Explanation
        From a selector's ``explain()``. At most 60 columns are drawn, the strongest first.
    equivalents : mapping, optional
        A selector's ``equivalents_``, which are named under the columns they can stand in for.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by `plot`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mbselect import STMBSelector
    >>> from mbselect.plot import BlanketDisplay
    >>> display = BlanketDisplay.from_estimator(STMBSelector().fit(*load_wine(return_X_y=True)))
    >>> len(display.explanation)
    13
    """

    def __init__(
        self,
        explanation: Explanation,
        *,
        equivalents: Mapping[Hashable, Sequence[Hashable]] | None = None,
    ) -> None:
        self.explanation = explanation
        self.equivalents = equivalents

    @classmethod
    def from_estimator(cls, selector: Any, *, ax: Any = None) -> "BlanketDisplay":
        """Draw a fitted blanket selector, on `ax` or on a new figure."""
        if not isinstance(selector, BlanketSelector | MarkovBlanketSelectorCV):
            raise TypeError(
                f"{type(selector).__name__} has no blanket to draw. Pass a fitted blanket "
                "selector, such as MarkovBlanketSelector; from a Pipeline, pass that step."
            )
        explanation = selector.explain()
        ranker = ranker_of(selector)
        return cls(explanation, equivalents=ranker.equivalents_).plot(ax)

    def plot(self, ax: Any = None) -> "BlanketDisplay":
        """Draw on `ax`, or on a new figure that is sized to fit, and return the display."""
        selected = [row for row in self.explanation if row["selected"]]
        rows = _with_spouses_beside(sorted(selected, key=lambda row: -_strength(row))[:_MOST_NODES])
        captions = self._captions([row["feature"] for row in rows])
        lines = [line for caption in captions for line in caption.splitlines()]
        row_inches = 0.36 if len(lines) > len(rows) else 0.26
        height = 1.2 + row_inches * max(6, len(rows) / 2)
        self.ax_ = ax = axes(ax, max(6.0, 4 + 2 * inches(lines)), height)
        self.figure_ = ax.figure

        places, strongest = _places(len(rows)), max(map(_strength, rows), default=0) or 1
        sizes = np.sqrt([_strength(row) / strongest for row in rows])
        place_of = {row["feature"]: place for row, place in zip(rows, places, strict=True)}
        for row, place, caption, size in zip(rows, places, captions, sizes, strict=True):
            colour, _, line, _ = _ROLES[row["role"]]
            if line:
                path = _link(place, place_of.get(row["partner"]))
                ax.plot(*path.T, line, color=colour, lw=0.8 + 3.2 * size)
            _name(ax, place[0], place[1], caption)
        for role, (colour, marker, _, words) in _ROLES.items():
            if chosen := [at for at, row in enumerate(rows) if row["role"] == role]:
                areas = 20 + 160 * sizes[chosen]
                ax.scatter(*places[chosen].T, areas, colour, marker=marker, label=words, zorder=3)

        box = {"boxstyle": "round,pad=0.5", "facecolor": DARK, "edgecolor": "none"}
        target = textwrap.fill(short(self.explanation.target), 19)
        ax.text(0, 0, target, color="white", ha="center", va="center", bbox=box, **AS_TEXT)
        cut = f"; the {len(rows)} strongest are shown" if len(rows) < len(selected) else ""
        title = f"{len(selected)} of {len(self.explanation)} columns selected{cut}"
        ax.set_title(title, fontsize=FONT_SIZE + 1)
        ax.set(xlim=(-1.08, 1.08), ylim=(-1.08, 1.08))
        ax.set_axis_off()
        if rows:
            below = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
            legend = ax.legend(ncols=2, frameon=False, fontsize=FONT_SIZE, **below)
            for handle in legend.legend_handles:
                handle.set_sizes([50])
        return self

    def _captions(self, features: list[Hashable]) -> list[str]:
        equivalents = [(self.equivalents or {}).get(feature, ()) for feature in features]
        labels = [*features, *(others[0] for others in equivalents if others)]
        names = dict(zip(labels, short_names(labels), strict=True))
        captions = []
        for feature, others in zip(features, equivalents, strict=True):
            more = f" and {len(others) - 1} more" if len(others) > 1 else ""
            captions.append(names[feature] + (f"\n(or {names[others[0]]}{more})" if others else ""))
        return captions


def _strength(row: dict[str, Any]) -> float:
    bits = row["score" if row["rank"] else "effect_size"]  # format 1 has no ranking
    return max(0.0, float(np.nan_to_num(bits, posinf=1.0)))


def _with_spouses_beside(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Sort by role, but put each spouse straight after its child."""
    rows = sorted(rows, key=lambda row: list(_ROLES).index(row["role"]))
    places = {row["feature"]: place for place, row in enumerate(rows)}
    return sorted(rows, key=lambda row: places.get(row["partner"], places[row["feature"]]))


def _link(start: Floats, child: Floats | None) -> Floats:
    """Return a line to the target or, bowed towards it and so clear of the names, to a child."""
    if child is None:
        return np.array([start, (0, 0)])
    middle, along = (start + child) / 2, np.linspace(0, 1, 24)[:, None]
    bow = middle * (1 - min(0.15 + 0.5 * float(np.abs(start - child)[1]), 0.6))
    if start[0] * child[0] < 0:  # round the target, not through it
        bow = np.array([0, np.copysign(1.1, middle[1])])
    curve: Floats = (1 - along) ** 2 * start + 2 * along * (1 - along) * bow + along**2 * child
    return curve


def _places(n_nodes: int) -> Floats:
    """Go clockwise round two arcs, in even vertical steps so that no two names overlap."""
    places = []
    for side, count in ((1, (n_nodes + 1) // 2), (-1, n_nodes // 2)):
        heights = side * (1 - (2 * np.arange(count) + 1) / max(1, count))
        places.append(np.column_stack([side * (1 - 0.4 * heights**2), heights]))
    return np.vstack(places)


def _name(ax: Any, x: float, y: float, caption: str) -> None:
    offset, align = (10, "left") if x > 0 else (-10, "right")
    position = {"textcoords": "offset points", "ha": align, "va": "center"}
    ax.annotate(caption, (x, y), (offset, 0), fontsize=FONT_SIZE, **position, **AS_TEXT)
