"""Put the evidence that a fit stored into rows of figures and words."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._stats.significance import LOG_P_OF_A_HINT, largest_share
from .._typing import Ints
from .effects import Effect
from .leaks import Leak
from .phrases import effect_words, leak_words, size_of, without_words
from .result import NO_NODE, ROLES, Result, TargetResult, as_records
from .spelling import joined, listed

_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine")
_TOO_WEAK = "but the evidence is too weak to select it"
_LEAST_BITS = 0.00005  # less would be printed as 0
_WORTH_A_WORD = 0.1  # a lesser probability says no more than the column's test does
# Of the target's variance. A test that cannot rule out the first has not shown independence.
_SHARES_RULED_OUT = (0.03, 0.05, 0.1, 0.2, 0.3, 0.5)

Row = dict[str, Any]


class Wording:
    """The evidence about one target. It is stored by node, which is a column or a feature group.

    With `is_plain`, a dropped column's reason names no parameter.
    """

    def __init__(
        self, whole: Result, own: TargetResult, labels: list[Hashable], support: Any, is_plain: bool
    ) -> None:
        self._whole, self._own, self._labels, self._support = whole, own, labels, support
        self._is_plain, self.target = is_plain, own.target
        self._effects, self._leaks = as_records(own.effects, Effect), as_records(own.leaks, Leak)
        self._given, self._leading, self._partners = map(
            _lists, (np.unique(own.given, axis=0), own.leading, own.acts_with)
        )
        self._spans = _lists(np.column_stack([own.node, np.arange(len(own.node))]))

    def role(self, column: int) -> str | None:
        """Return the column's role for this target."""
        role: str | None = ROLES[self._own.role[self._own.node[column]]]
        return role

    def probability(self, column: int) -> float:
        """Return the column's inclusion probability, or NaN if the search gave none."""
        return float(self._own.probability[self._own.node[column]])

    def row(self, column: int, verdict: str = "") -> Row:
        """Return the column's figures and its reason, in which a `verdict` overrules the search."""
        own, node = self._own, int(self._own.node[column])
        reason = self._reason(node)
        if column in own.factors and self._support[column]:
            reason += f"; it acts by {joined(own.factors[column])}"
        if own.credible_set[node] != NO_NODE:
            reason += f"; {self._one_of(node)}"
        if own.group_name[node] is not None:
            reason = f"with the rest of its group, {own.group_name[node]}: {reason}"
        reason = verdict or reason
        if words := self._effect_words(column):
            reason += f"; {'with the others held fixed, ' * (self._n_kept > 1)}{words}"
        if column in self._leaks:
            reason = self._leak_reason(column, reason)
        effect = self._effect(column)
        bits = (own.adds if own.is_measured[node] else own.net_effect)[node]
        given = [at for member in self._given[node] for at in self._spans[member]]
        return {
            "given": tuple(self._labels[at] for at in given),
            "p_value": math.exp(own.log_p[node]),
            "effect_size": min(abs(float(own.effect_size[node])), own.most_bits),
            "n_rows": float(own.n_rows[node]),
            "reason": reason,
            "adds": float(min(max(bits, 0), own.most_bits)),
            "probability": self.probability(column),
            "partner": None if own.partner[node] == NO_NODE else self._labels[own.partner[node]],
            "effect": size_of(effect, own.target_type) if effect else math.nan,
            "acts_with": tuple(self._labels[at] for at in self._acts_with(column)),
        }

    def direction(self, column: int) -> str:
        """Say how a kept column acts, to a reader who wants no more than that."""
        words = self._effect_words(column) or "its effect cannot be told apart from the others'"
        if partners := [self._labels[at] for at in self._acts_with(column)]:
            words += f", on average; how much depends on {listed(partners)}"
        return words

    def _effect_words(self, column: int) -> str:
        """Say which way a kept column acts, and how far; nothing if that was not measured."""
        if effect := self._effect(column):
            return effect_words(effect, self.target, self._own.target_type)
        return ""

    def _effect(self, column: int) -> Effect | None:
        return self._effects.get(column) if self._support[column] else None

    def _acts_with(self, column: int) -> list[int]:
        """Return the kept columns that share a clear interaction with a kept one."""
        others = {at for x in self._partners[self._own.node[column]] for at in self._spans[x]}
        others.update(self._effects[column].partners if column in self._effects else ())
        return [at for at in sorted(others) if self._support[at] and self._support[column]]

    def _leak_reason(self, column: int, reason: str) -> str:
        words, rest = leak_words(self._leaks[column]), self._whole.without_leaks
        if column in self._whole.dropped_leaks:
            return f"set aside as a possible leak: it {words}"
        without = without_words(len(self._leaks), rest and [self._labels[x] for x in rest])
        return "; ".join(
            filter(None, [f"check this, it may be a leak: it {words}", without, reason])
        )

    def _reason(self, node: int) -> str:
        evidence, role = self._own, self.role(node)
        if role == "forced":
            return "kept because it is in always_include"
        if role == "undecided" and evidence.cut is not None:  # it was kept for its probability
            return (
                f"may tell about {self.target}, and there are too few rows to tell whether it "
                "adds to the other selected columns"
            )
        if role == "undecided":
            return (
                f"is not shown to add to the blanket of {self.target}, but is kept since a model "
                "is likely to gain from it"
            )
        if evidence.set_aside[node]:
            return f"set aside: {evidence.set_aside[node]}"
        if role is not None:
            return self._why_kept(node)
        original = evidence.stands_for[node]
        if original == NO_NODE or not self._support[original]:
            return self._why_dropped(node)
        return f"is equivalent to {self._names([original])}, which is kept in its place"

    def _why_dropped(self, node: int) -> str:
        evidence, target = self._own, self.target
        probability, log_p = self.probability(node), evidence.log_p[node]
        is_hinted = probability >= _WORTH_A_WORD or (probability >= 0 and log_p < LOG_P_OF_A_HINT)
        if evidence.fdr and is_hinted and not evidence.negligible[node]:
            reason = f"is in the blanket with probability {_as_probability(probability)}"
            return f"{reason}, which is too little at this false discovery rate"
        log_level = evidence.log_level[node]
        if evidence.fell_short[node] and not log_level < log_p < LOG_P_OF_A_HINT:
            return f"may tell about {target}, {_TOO_WEAK}"
        if not evidence.parted[node]:
            related = f"is related to {target}, but only through the selected columns"
            return str(evidence.note[node] or related)
        once = self._once(node)
        if evidence.lacked_power[node]:
            return f"too little data to tell whether it says anything about {target}{once}"
        if evidence.negligible[node] and log_p < LOG_P_OF_A_HINT:
            little = "next to nothing" if self._is_plain else "less than min_effect"
            return f"tells {little} about {target}{once}"
        if log_p <= log_level:
            reason = f"tells about {target}{once}, yet the search ruled it out by another test"
            return reason if self._is_plain else f"{reason}; always_include would keep it"
        if log_level < log_p < LOG_P_OF_A_HINT:
            return f"may tell about {target}{once}, {_TOO_WEAK}"
        if doubt := self._doubt(node, once):
            return doubt
        return (
            f"tells nothing more about {target}{once}"
            if once
            else f"appears independent of {target}"
        )

    def _doubt(self, node: int, once: str) -> str:
        """Say how large an effect a test has ruled out, if a fair one would have escaped it."""
        evidence = self._own
        count = evidence.n_independent
        what = evidence.independent_unit
        n_rows = evidence.n_rows[node]
        effect, net = float(evidence.effect_size[node]), float(evidence.net_effect[node])
        share = largest_share(effect, net, n_rows, min(count, n_rows))
        if not share > _SHARES_RULED_OUT[0]:
            return ""
        doubt = f"shows no link to {self.target}{once}, but there are too few {what} to be sure"
        bounds = [bound for bound in _SHARES_RULED_OUT if bound >= share]
        if not bounds:
            return doubt
        variance = "the remaining variance" if once else "the variance"
        return f"{doubt}: it could explain up to {bounds[0]:.0%} of {variance}"

    def _why_kept(self, node: int) -> str:
        evidence, target = self._own, self.target
        if not evidence.is_measured[node]:
            return self._why_not_ruled_out(node)
        bits, partner, note = evidence.adds[node], evidence.partner[node], evidence.note[node]
        others = self._the_others()
        if others and evidence.log_p[node] > LOG_P_OF_A_HINT and not self._partners[node]:
            why = note or "was not ruled out by the search"
            if evidence.fdr or (not note and self.probability(node) >= 0):
                why = (
                    f"is in the blanket with probability {_as_probability(self.probability(node))}"
                )
            return f"{why}, though no single test shows that it adds to {others}"
        if not bits >= _LEAST_BITS:
            unknown = f", but the rows cannot show how much it adds to {others}"
            reason = f"tells about {target}{others and unknown}"
        else:
            reason = f"tells about {target}" + (others and f" beyond {others}")
        partners = (at for column in self._spans[node] for at in self._acts_with(column))
        if together := sorted({evidence.node[at] for at in partners} - {node}):
            reason += f"; it acts together with {self._names(together)}"
        elif partner != NO_NODE and not evidence.tells_alone[node] and self._support[partner]:
            reason += (
                f"; it tells nothing by itself, but does once {self._names([partner])} is known"
            )
        if evidence.fdr:
            return reason
        if note and evidence.log_p[node] > self._log_level_missed:
            reason += f"; it {note}"
        return reason

    def _one_of(self, node: int) -> str:
        """Name the rest of a credible set, and give its probability."""
        nodes = np.flatnonzero(self._own.credible_set == self._own.credible_set[node])
        count = _COUNTS[len(nodes) - 2] if len(nodes) - 2 < len(_COUNTS) else len(nodes)
        probability = _as_probability(self._own.credible_probability[node])
        return (
            f"it is much like {self._names(nodes[nodes != node].tolist())}, and one of these "
            f"{count} is in the blanket with probability {probability}"
        )

    @cached_property
    def _log_level_missed(self) -> float:
        """The strictest level of which a dropped node is said to fall short, or 0 if none is."""
        evidence = self._own
        log_p, levels = evidence.log_p, evidence.log_level
        fell_short = evidence.parted & (levels < log_p) & (log_p < LOG_P_OF_A_HINT)
        return float(levels[fell_short].min(initial=0))

    def _why_not_ruled_out(self, node: int) -> str:
        evidence = self._own
        if evidence.note[node]:
            return str(evidence.note[node])
        word = "once" if self.role(node) == "spouse" else "even when"
        reason = f"tells about {self.target}{self._once(node, word)}"
        if evidence.stopped_early:
            return f"{reason}; the search stopped at max_tests before it could rule it out"
        if evidence.lacked_power[node]:
            return f"{reason}; there is too little data to tell whether other columns explain that"
        return reason

    @cached_property
    def _n_by_role(self) -> Counter[str | None]:
        return Counter(ROLES[role] for role in self._own.role.tolist())

    def _the_others(self) -> str:
        """Name what a member's contribution was measured beside."""
        members = np.flatnonzero(self._own.is_measured).tolist()
        if len(members) == 1 and not self._n_by_role["forced"]:
            return ""
        n_columns = sum(len(self._spans[node]) for node in members)
        is_all = self._n_kept == n_columns + self._n_by_role["forced"]
        return "the other kept columns" if is_all else "the rest of the blanket"

    @cached_property
    def _n_kept(self) -> int:
        return int(self._support.sum())

    def _once(self, node: int, word: str = "once") -> str:
        """Say which columns were known in the node's test, those that account for most first."""
        if not (given := self._given[node]):
            return ""
        if not all(self._support[member] for member in given):
            return f" {word} other columns are known"
        leading = [member for member in self._leading[node] if member in given]
        known = self._names([*leading, *(member for member in given if member not in leading)])
        return f" {word} {known} {'is' if len(given) == 1 else 'are'} known"

    def _names(self, nodes: Sequence[int]) -> str:
        names = self._own.group_name
        return listed([self._labels[x] if names[x] is None else str(names[x]) for x in nodes])


def _lists(pairs: Ints) -> dict[int, list[int]]:
    lists = defaultdict(list)
    for key, entry in pairs.tolist():
        lists[key].append(entry)
    return lists


def _as_probability(probability: float) -> str:
    """Write a probability, which is too rough ever to be 0 or 1."""
    if probability > 0.99:
        return "over 0.99"
    return "under 0.01" if probability < 0.01 else f"{probability:.2f}"
