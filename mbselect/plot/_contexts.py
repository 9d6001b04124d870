"""A picture of which columns matter to a target in each context."""

from collections.abc import Hashable, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data.reading.labels import find_label
from .._explain.explanation import printable
from .._runtime.optional import require
from ._style import AS_TEXT, FONT_SIZE, ORANGE, axes, inches, short

if TYPE_CHECKING:
    from ..networks import BlanketRule


class ContextDisplay:
    """A grid with a row for each rule and a column for each of the table's columns that matters.

    A cell gives the share of the rule's rows in which the column is in the target's blanket. It
    is outlined where the rule lists the column, and says "fixed" where the rule sets its value.
    A column whose value follows from the failure of earlier rules is left blank.

    Parameters
    ----------
    rules : BlanketRules
        One entry of the ``rules_`` of `mbselect.networks.CSGS` or `mbselect.networks.CSPC`.
    target : label
        The column that the rules describe.

    Attributes
    ----------
    ax_, figure_, im_
        The axes, the figure and the image, after `plot`.

    Examples
    --------
    >>> from mbselect.datasets import make_context_specific
    >>> from mbselect.networks import CSGS
    >>> from mbselect.plot import ContextDisplay
    >>> model = CSGS().fit(make_context_specific(20_000, 4, random_state=0))
    >>> ContextDisplay.from_estimator(model, target=1).ax_.get_title()
    'Blanket of column 1, by context'
    """

    def __init__(self, rules: Sequence["BlanketRule"], *, target: Hashable) -> None:
        self.rules = rules
        self.target = target

    @classmethod
    def from_estimator(
        cls, estimator: Any, target: Hashable, *, ax: Any = None
    ) -> "ContextDisplay":
        """Draw the rules of a fitted learner.

        Parameters
        ----------
        estimator : CSGS or CSPC
            The fitted learner.
        target : label
            One of the columns that it was fitted on.
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        ContextDisplay
        """
        check_is_fitted(estimator)
        if not hasattr(estimator, "rules_"):
            raise TypeError(f"{type(estimator).__name__} learns no contexts. Pass CSGS or CSPC.")
        find_label(list(estimator.rules_), target)
        return cls(estimator.rules_[target], target=target).plot(ax=ax)

    def plot(self, ax: Any = None) -> "ContextDisplay":
        """Draw the grid.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        self
        """
        outline, rules = require("matplotlib.patches", "plot").Rectangle, self.rules
        named = [label for rule in rules for label in rule.context]
        listed = [label for rule in rules for label in rule.blanket]
        others = [label for rule in rules for label in rule.frequencies]
        columns = [*dict.fromkeys(named + listed + others)]
        names = [short(label) for label in columns]
        conditions = [
            f"{fill(printable(rule.condition), 32, max_lines=4)}\n({rule.share:.0%} of rows)"
            for rule in rules
        ]
        width, height = 3 + 0.6 * max(len(columns), 6), 1 + 0.7 * len(rules) + 0.6 * inches(names)
        ax = axes(ax, width, height)

        shares = np.zeros((len(rules), max(len(columns), 1)))
        for row, rule in enumerate(rules):
            for place, label in enumerate(columns):
                shares[row, place] = share = rule.frequencies.get(label, 0.0)
                text = "fixed" if label in rule.context else f"{share:.0%}" if share else ""
                colour = "white" if share > 0.6 else "black"
                ax.text(place, row, text, ha="center", va="center", color=colour, size=FONT_SIZE)
                if label in rule.blanket:
                    corner = place - 0.45, row - 0.45
                    ax.add_patch(outline(corner, 0.9, 0.9, fill=False, lw=2, ec=ORANGE))
        self.im_ = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")

        style = {"fontsize": FONT_SIZE, **AS_TEXT}
        ax.set_xticks(range(len(columns)), names, rotation=35, ha="right", **style)
        ax.set_yticks(range(len(rules)), conditions, **style)
        ax.set_xlabel("Share of the rule's rows whose blanket holds the column", **style)
        title = f"Blanket of {short(self.target)}, by context"
        ax.set_title(title, fontsize=FONT_SIZE + 1, **AS_TEXT)
        self.ax_, self.figure_ = ax, ax.figure
        return self
