"""A picture of which columns matter to a target in each context."""

from collections.abc import Hashable, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data.schema import find_label
from .._optional import require

if TYPE_CHECKING:
    from ..networks import BlanketRule


class ContextDisplay:
    """A grid with a row for each rule and a column for each of the table's columns that matters.

    A cell gives the share of the rule's rows in which the column is in the target's blanket. It
    is outlined where the rule lists the column, and says "fixed" where the rule sets its value.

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
    'Blanket of 1, by context'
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
        pyplot, rules = require("matplotlib.pyplot", "plot"), self.rules
        named = [label for rule in rules for label in rule.context]
        listed = [label for rule in rules for label in rule.blanket]
        others = [label for rule in rules for label in rule.frequencies]
        columns = [*dict.fromkeys(named + listed + others)]
        shares = np.zeros((len(rules), max(len(columns), 1)))
        if ax is None:
            size = max(6.0, 4.0 + 0.65 * len(columns)), 2.0 + 0.7 * len(rules)
            _, ax = pyplot.subplots(figsize=size, layout="constrained")

        for row, rule in enumerate(rules):
            for place, label in enumerate(columns):
                shares[row, place] = share = rule.frequencies.get(label, 0.0)
                text = "fixed" if label in rule.context else f"{share:.0%}" if share else ""
                colour = "white" if share > 0.6 else "black"
                ax.text(place, row, text, ha="center", va="center", color=colour)
                if label in rule.blanket:
                    corner = place - 0.45, row - 0.45
                    ax.add_patch(pyplot.Rectangle(corner, 0.9, 0.9, fill=False, lw=2, ec="orange"))
        self.im_ = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")

        # Labels are the user's text, in which a dollar sign must not start a formula.
        names = [str(label) for label in columns]
        ax.set_xticks(range(len(columns)), names, rotation=35, ha="right", parse_math=False)
        conditions = [f"{fill(rule.condition, 36)}\n({rule.share:.0%} of rows)" for rule in rules]
        ax.set_yticks(range(len(rules)), conditions, parse_math=False)
        ax.set_title(f"Blanket of {self.target}, by context", parse_math=False)
        ax.set_xlabel("Share of the rule's rows whose blanket holds the column")
        self.ax_, self.figure_ = ax, ax.figure
        return self
