"""Merge a column's blankets, one for each distinct row, into a few rules."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._explain.explanation import printable
from .._typing import Bools, Floats
from ._conjunctions import FREE, Conjunctions, as_assignments, singles, unconditioned
from ._rows import Rows

_LEAST_SHARE = 0.05  # of the rows, for a rule to be worth reading


@dataclass(frozen=True)
class BlanketRule:
    """The columns that matter to a target in one context.

    Attributes
    ----------
    context : dict
        The rule covers the rows that have these values and that no earlier rule covers.
    blanket : tuple
        The columns in the blanket of at least half of those rows, less any that the rules fix.
    share : float
        The share of all rows that the rule covers.
    frequencies : dict
        For each column that the rules do not fix, the share of the covered rows whose blanket
        holds it. Columns in no such blanket are left out.

    Examples
    --------
    >>> from mbselect.networks import BlanketRule
    >>> print(BlanketRule({"plan": "basic"}, ("age",), 0.4, {"age": 1.0, "region": 0.1}))
    when plan=basic: age
    """

    context: dict[Hashable, Any]
    blanket: tuple[Hashable, ...]
    share: float
    frequencies: dict[Hashable, float]

    @property
    def condition(self) -> str:
        """The context in words."""
        terms = [
            f"{label} is missing" if value is None else f"{label}={value}"
            for label, value in self.context.items()
        ]
        if terms:
            return f"when {' and '.join(terms)}"
        return "otherwise" if self.share < 1 else "always"

    def __str__(self) -> str:
        return printable(f"{self.condition}: {', '.join(map(str, self.blanket)) or '(none)'}")


class BlanketRules(tuple[BlanketRule, ...]):
    """A target's rules, in order. The first whose context a row satisfies is the one that applies.

    Examples
    --------
    >>> from mbselect.networks import BlanketRule, BlanketRules
    >>> rules = BlanketRules([
    ...     BlanketRule({"plan": "basic"}, ("age", "region"), 0.4, {"age": 1.0, "region": 0.9}),
    ...     BlanketRule({}, ("age",), 0.6, {"age": 1.0}),
    ... ])
    >>> print(rules)
    when plan=basic: age, region; otherwise: age
    >>> rules.columns
    ['plan', 'age', 'region']
    """

    @property
    def columns(self) -> list[Hashable]:
        """Every column that a context or a blanket names: those to keep to predict the target."""
        return [*dict.fromkeys(label for rule in self for label in (*rule.context, *rule.blanket))]

    def __str__(self) -> str:
        return "; ".join(map(str, self))


class _Leaf(NamedTuple):
    context: Conjunctions  # the conditions that hold; those that fail are implied by the order
    covers: Bools


def blanket_rules(blankets: Bools, rows: Rows, target: int, max_rules: int) -> BlanketRules:
    """Grow a small tree that predicts each row's blanket, and read it as an ordered list."""
    leaves = _grow_tree(blankets, rows, target, max_rules)
    contexts = np.array([leaf.context for leaf in leaves])
    members = np.array([_frequencies(blankets, rows, leaf.covers) >= 0.5 for leaf in leaves])

    # A rule is idle if its rows would get the same blanket from the rules after it.
    satisfies = ((rows.codes[:, None] == contexts) | (contexts == FREE)).all(axis=2)
    kept = np.ones(len(leaves), bool)
    for index in reversed(range(len(leaves) - 1)):
        kept[index] = False
        differs = members[(satisfies & kept).argmax(axis=1)] != members[index]
        kept[index] = differs[leaves[index].covers][:, contexts[index] == FREE].any()

    applies, named = satisfies[:, kept].argmax(axis=1), (contexts[kept] != FREE).any(axis=0)
    rules = []
    for index, context in enumerate(as_assignments(contexts[kept], rows.labels, rows.categories)):
        covers = applies == index
        is_fixed = named & (np.ptp(rows.codes[covers], axis=0) == 0)
        shares = np.where(is_fixed, 0.0, _frequencies(blankets, rows, covers)).tolist()
        frequencies = {label: f for label, f in zip(rows.labels, shares, strict=True) if f}
        blanket = tuple(label for label, frequency in frequencies.items() if frequency >= 0.5)
        share = float(rows.counts[covers].sum() / rows.counts.sum())
        rules.append(BlanketRule(context, blanket, share, frequencies))
    return BlanketRules(rules)


def _frequencies(blankets: Bools, rows: Rows, covers: Bools) -> Floats:
    frequencies: Floats = np.average(blankets[covers], axis=0, weights=rows.counts[covers])
    return frequencies


def _grow_tree(blankets: Bools, rows: Rows, target: int, max_leaves: int) -> list[_Leaf]:
    """Split, best first, on the condition that most lowers the blankets' Gini impurity."""
    conditions = singles(rows.levels)
    conditions = conditions[conditions[:, target] == FREE]
    meets = rows.codes[:, conditions.argmax(axis=1)] == conditions.max(axis=1)
    shares = rows.counts / rows.counts.sum()

    def gains(leaf: _Leaf) -> Floats:
        inside, share = meets[leaf.covers], shares[leaf.covers]
        deviations = blankets[leaf.covers] - _frequencies(blankets, rows, leaf.covers)
        sums, yes, no = inside.T @ (deviations * share[:, None]), share @ inside, share @ ~inside
        allowed = np.minimum(yes, no) >= _LEAST_SHARE
        gain = (sums**2).sum(axis=1) * (yes + no) / np.where(allowed, yes * no, np.inf)
        # Of a binary column's two equal splits, name the side that has the larger blankets.
        favoured: Floats = gain * (1 + 1e-6 * np.sign(sums.sum(axis=1)))
        return favoured

    leaves = [_Leaf(unconditioned(1, len(rows.levels))[0], np.ones(len(shares), bool))]
    while len(leaves) < max_leaves:
        table = np.array([gains(leaf) for leaf in leaves])
        if table.max(initial=0) < 1e-12:
            break
        index, condition = divmod(int(table.argmax()), len(conditions))
        context, covers = leaves[index]
        leaves[index : index + 1] = [
            _Leaf(np.maximum(context, conditions[condition]), covers & meets[:, condition]),
            _Leaf(context, covers & ~meets[:, condition]),
        ]
    return leaves
