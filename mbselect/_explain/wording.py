"""Put the evidence that a fit stored into rows of figures and words."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from .._stats.power import LOG_P_OF_A_HINT, largest_share
from .effects import Effect, Effects
from .leaks import Leak
from .phrases import effect_words, leak_words, size_of, without_words
from .spelling import joined, listed
from .stored import ROLES

_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine")
_LEAST_BITS = 0.00005  # less would be printed as 0
_WORTH_A_WORD = 0.1  # a lesser probability says no more than the column's test does
# Of the target's variance. A test that cannot rule out the first has not shown independence.
_SHARES_RULED_OUT = (0.03, 0.05, 0.1, 0.2, 0.3, 0.5)

Row = dict[str, Any]


class Wording:
    """The evidence about one target. It is stored by node, which is a column or a feature group.

    What earlier formats stored keeps its words: 0.1.0 had no levels and no contributions, and the
    second format gave bits in place of effects.
    With `is_plain`, a dropped column's reason has no p-value, and names no parameter.
    """

    def __init__(
        self, evidence: dict[str, Any], labels: list[Hashable], support: Any, is_plain: bool
    ) -> None:
        self._evidence, self._labels, self._support = evidence, labels, support
        self._is_plain = is_plain
        self.target, self._groups = evidence["target"], evidence["groups"]
        self._node_of = {at: node for node, (_, group) in self._groups.items() for at in group}
        self._is_early = evidence["effects"] is None
        self._effects, self._partners = Effects(*evidence["effects"] or ({}, {}))
        self._rivalry_of = {node: own for own in evidence["rivalries"] for node in own[0]}
        self._given = defaultdict(list)
        owners, members = evidence["given_owner"].tolist(), evidence["given_member"].tolist()
        for owner, member in sorted(zip(owners, members, strict=True)):
            self._given[owner].append(member)

    def role(self, column: int) -> str | None:
        """Return the column's role for this target."""
        role: str | None = ROLES[self._evidence["role"][self._node_of.get(column, column)]]
        return role

    def probability(self, column: int) -> float:
        """Return the chance that the column is in the blanket, or NaN if the search gave none."""
        probabilities = self._evidence["probability"]
        node = self._node_of.get(column, column)
        return math.nan if probabilities is None else float(probabilities[node])

    def row(self, column: int, verdict: str = "") -> Row:
        """Return the column's figures and its reason, in which a `verdict` overrules the search."""
        evidence, node = self._evidence, self._node_of.get(column, column)
        bits, partner, _ = evidence["added"].get(node, (evidence["net_effect"][node], None, True))
        reason = self._reason(node)
        if rivalry := self._rivalry_of.get(node):
            reason += f"; {self._one_of(node, *rivalry)}"
        if node in self._groups:
            reason = f"with the rest of its group, {self._groups[node][0]}: {reason}"
        reason = verdict or reason
        if words := self._effect_words(column):
            reason += f"; {'with the others held fixed, ' * (self._n_kept > 1)}{words}"
        if column in evidence["leaks"]:
            reason = self._leak_reason(column, reason)
        effect, most_bits = self._effect(column), evidence["most_bits"]
        given = [at for member in self._given[node] for at in self._columns(member)]
        return {
            "given": tuple(self._labels[at] for at in given),
            "p_value": math.exp(evidence["log_p"][node]),
            "effect_size": min(abs(float(evidence["effect_size"][node])), most_bits),
            "n_rows": float(evidence["n_rows"][node]),
            "reason": reason,
            "adds": float(min(max(bits, 0), most_bits)),
            "probability": self.probability(column),
            "partner": None if partner is None else self._labels[partner],
            "effect": size_of(effect, evidence["target_type"]) if effect else math.nan,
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
            return effect_words(effect, self.target, self._evidence["target_type"])
        return ""

    def _effect(self, column: int) -> Effect | None:
        is_measured = self._support[column] and column in self._effects
        return Effect(*self._effects[column]) if is_measured else None

    def _acts_with(self, column: int) -> list[int]:
        """Return the kept columns that share a clear joint term with a kept one."""
        nodes = self._evidence["acts_with"].get(self._node_of.get(column, column), ())
        others = {*self._partners.get(column, ()), *(at for x in nodes for at in self._columns(x))}
        return [at for at in sorted(others) if self._support[at] and self._support[column]]

    def _leak_reason(self, column: int, reason: str) -> str:
        evidence, words = self._evidence, leak_words(Leak(*self._evidence["leaks"][column]))
        if column in evidence["dropped_leaks"]:
            return f"set aside as a possible leak: it {words}"
        rest = evidence["without_leaks"]
        without = without_words(len(evidence["leaks"]), rest and [self._labels[x] for x in rest])
        return "; ".join(
            filter(None, [f"check this, it may be a leak: it {words}", without, reason])
        )

    def _reason(self, node: int) -> str:
        evidence, role = self._evidence, self.role(node)
        if role == "forced":
            return "kept because it is in always_include"
        if role == "undecided":
            link = "is related to" if evidence["cut"] is None else "may tell about"
            return (
                f"{link} {self.target}, and there are too few rows to tell whether it adds to the "
                "other selected columns"
            )
        if node in evidence["set_aside"]:
            return f"set aside: {evidence['set_aside'][node]}"
        if role is not None:
            return self._why_kept(node)
        original = evidence["stands_for"].get(node)
        if original is None or not self._support[original]:
            return self._why_dropped(node)
        if evidence["plan"] is None:
            return f"{self._why_dropped(node)}; it is equivalent to {self._names([original])}"
        return f"is equivalent to {self._names([original])}, which is kept in its place"

    def _why_dropped(self, node: int) -> str:
        evidence, target = self._evidence, self.target
        chance, log_p = self.probability(node), evidence["log_p"][node]
        is_hinted = chance >= _WORTH_A_WORD or (chance >= 0 and log_p < LOG_P_OF_A_HINT)
        if evidence["fdr"] and is_hinted and not evidence["negligible"][node]:
            reason = f"is in the blanket with probability {_as_chance(chance)}"
            return f"{reason}, which is too little at this false discovery rate"
        log_level = evidence["log_level"][node]
        if node in evidence["short_of_alpha"] and not log_level < log_p < LOG_P_OF_A_HINT:
            return f"may tell about {target}, but the evidence fell short"
        if not evidence["parted"][node]:
            related = f"is related to {target}, but only through the selected columns"
            return str(evidence["notes"].get(node, related))
        once = self._once(node)
        if evidence["lacked_power"][node]:
            return f"too little data to tell whether it says anything about {target}{once}"
        if evidence["negligible"][node] and log_p < LOG_P_OF_A_HINT:
            little = "next to nothing" if self._is_plain else "less than min_effect"
            return f"tells {little} about {target}{once}"
        if log_p <= log_level:
            reason = f"tells about {target}{once}, yet the search ruled it out by another test"
            return reason if self._is_plain else f"{reason}; always_include would keep it"
        if log_level < log_p < LOG_P_OF_A_HINT:
            reason = f"may tell about {target}{once}, but the evidence fell short"
            figures = f"p = {math.exp(log_p):.2g}, and {math.exp(log_level):.2g} was needed"
            return reason if self._is_plain else f"{reason}: {figures}"
        if not self._is_early and (doubt := self._doubt(node, once)):
            return doubt
        return (
            f"tells nothing more about {target}{once}"
            if once
            else f"appears independent of {target}"
        )

    def _doubt(self, node: int, once: str) -> str:
        """Say how large an effect a test has ruled out, if a fair one would have escaped it."""
        evidence = self._evidence
        (count, what), n_rows = evidence["n_independent"], evidence["n_rows"][node]
        effect, net = float(evidence["effect_size"][node]), float(evidence["net_effect"][node])
        share = largest_share(effect, net, n_rows, min(count, n_rows))
        if not share > _SHARES_RULED_OUT[0]:
            return ""
        doubt = f"too few {what} to tell whether it says anything about {self.target}{once}"
        bounds = [bound for bound in _SHARES_RULED_OUT if bound >= share]
        if not bounds:
            return doubt
        left = "what is left to explain" if once else "how it varies"
        return f"{doubt}; they rule out that it explains over {bounds[0]:.0%} of {left}"

    def _why_kept(self, node: int) -> str:
        evidence, target = self._evidence, self.target
        if node not in evidence["added"]:
            return self._why_not_ruled_out(node)
        bits, partner, tells_alone = evidence["added"][node]
        others = self._the_others()
        if (
            others
            and evidence["log_p"][node] > LOG_P_OF_A_HINT
            and node not in evidence["acts_with"]
        ):
            why = evidence["notes"].get(node, "was not ruled out by the search")
            if evidence["fdr"] or (node not in evidence["notes"] and self.probability(node) >= 0):
                why = f"is in the blanket with probability {_as_chance(self.probability(node))}"
            return f"{why}, though no single test shows that it adds to {others}"
        if not bits >= _LEAST_BITS:
            unknown = f", but the rows cannot show how much it adds to {others}"
            reason = f"tells about {target}{others and unknown}"
        elif not self._is_early:
            reason = f"tells about {target}" + (others and f" beyond {others}")
        else:
            amount = f"{bits:.2g} bits about {target}"
            reason = f"adds {amount} to {others}" if others else f"tells {amount}"
        partners = (at for column in self._columns(node) for at in self._acts_with(column))
        if together := sorted({self._node_of.get(at, at) for at in partners} - {node}):
            reason += f"; it acts together with {self._names(together)}"
        elif partner is not None and not tells_alone and self._support[partner]:
            reason += (
                f"; it tells nothing by itself, but does once {self._names([partner])} is known"
            )
        if evidence["fdr"]:
            return reason
        if node in evidence["notes"] and evidence["log_p"][node] > self._log_level_missed:
            reason += f"; it {evidence['notes'][node]}"
        return reason

    def _one_of(self, node: int, nodes: Sequence[int], chance: float) -> str:
        """Give the chance of a set. Under an fdr none of it may be kept, so then all are named."""
        named = [x for x in nodes if x != node and (self._evidence["fdr"] or self._support[x])]
        n_more = len(nodes) - 1 - len(named)
        names = [self._names([x]) for x in named]
        names += [f"{n_more} dropped column{'s' * (n_more > 1)}"] * bool(n_more)
        count = _COUNTS[len(nodes) - 2] if len(nodes) - 2 < len(_COUNTS) else len(nodes)
        return (
            f"it is much like {joined(names)}, and one of these {count} is in the blanket with "
            f"probability {_as_chance(chance)}"
        )

    @cached_property
    def _log_level_missed(self) -> float:
        """The strictest level of which a dropped node is said to fall short, or 0 if none is."""
        evidence = self._evidence
        log_p, levels = evidence["log_p"], evidence["log_level"]
        fell_short = evidence["parted"] & (levels < log_p) & (log_p < LOG_P_OF_A_HINT)
        return float(levels[fell_short].min(initial=0))

    def _why_not_ruled_out(self, node: int) -> str:
        evidence = self._evidence
        if node in evidence["notes"]:
            return str(evidence["notes"][node])
        word = "once" if self.role(node) == "spouse" else "even when"
        reason = f"tells about {self.target}{self._once(node, word)}"
        if evidence["stopped_early"]:
            return f"{reason}; the search stopped at max_tests before it could rule it out"
        if evidence["lacked_power"][node]:
            return f"{reason}; there is too little data to tell whether other columns explain that"
        return reason

    @cached_property
    def _n_by_role(self) -> Counter[str | None]:
        return Counter(ROLES[role] for role in self._evidence["role"].tolist())

    def _the_others(self) -> str:
        """Name what a member's contribution was measured beside."""
        n_members = len(self._evidence["added"])
        if n_members == 1 and not self._n_by_role["forced"]:
            return ""
        n_columns = sum(len(self._columns(node)) for node in self._evidence["added"])
        is_all = self._n_kept == n_columns + self._n_by_role["forced"]
        return "the other kept columns" if is_all else "the rest of the blanket"

    @cached_property
    def _n_kept(self) -> int:
        return int(self._support.sum())

    def _once(self, node: int, word: str = "once") -> str:
        """Say which columns were known in the node's test, those that account for most first."""
        if not (given := self._given[node]):
            return ""
        if self._evidence["plan"] and not all(self._support[member] for member in given):
            return f" {word} other columns are known"
        leading = [member for member in self._evidence["leading"].get(node, ()) if member in given]
        known = self._names([*leading, *(member for member in given if member not in leading)])
        return f" {word} {known} {'is' if len(given) == 1 else 'are'} known"

    def _columns(self, node: int) -> list[int]:
        return list(self._groups[node][1]) if node in self._groups else [node]

    def _names(self, nodes: Sequence[int]) -> str:
        groups = self._groups
        return listed([str(groups[x][0]) if x in groups else self._labels[x] for x in nodes])


def _as_chance(probability: float) -> str:
    """Write a probability, which is too rough ever to be 0 or 1."""
    if probability > 0.99:
        return "over 0.99"
    return "under 0.01" if probability < 0.01 else f"{probability:.2f}"
