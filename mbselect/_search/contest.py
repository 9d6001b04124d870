"""Let the likely nodes contest the places in the target's regression."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from .._data.tables.row_order import MOST_MODELLED_ROWS
from .._model.additive.design import MOST_DENSE_TERMS
from .._model.blocks import blocks_of
from .._model.model import Model
from .._model.posterior import Posterior, Prior, average_sets
from .._model.terms import ALIKE, Columns, Factors
from .._stats.ties import rounded
from .._typing import Ints
from ..ci._base import HAS_POWER, LOG_P
from .judge import Judge
from .nodes import Node, Spans, each_left_out, union, without
from .strength import nearest

LOG_P_OF_A_CHANCE = math.log(0.15)  # above it, a node's chance is well under its prior one
_MOST_CONTESTANTS = 128  # besides the members; the cost of their products grows as its square
_MOST_BLOCK_TERMS = 2 * MOST_DENSE_TERMS  # of a feature group; a move costs their cube
_NEAREST = 4  # relatives of each member that may take its place
_SURE_LOG_P = -25.0  # beyond it, a test and the regression may differ much without disagreeing
_LENIENCE = 1.0  # in log p, for what a test pays for looking at several kinds of relation
_EXACT = 1 - 1e-8  # the share of variance that makes a copy
_LEAST_NAMED = 0.05  # the least chance with which a node is named as one of a set


class Rivalry(NamedTuple):
    """Nodes that are much alike, the likeliest first, and the chance that one of them belongs."""

    nodes: tuple[Node, ...]
    chance: float


class Arena(NamedTuple):
    """The rows that a contest is held on, and what a search has learnt of the target's shape."""

    columns: Columns
    spans: Spans
    depths: Mapping[Factors, int]  # of the terms that the search's model has; empty without one
    partnered: Sequence[Node]  # the members that clearly act together with others


class Contest:
    """The members of a blanket, and the `outside` nodes that may join or replace them.

    Attributes
    ----------
    chances : dict
        The chance of each node that took part.
    rivalries : list of Rivalry
        The sets of nodes that share theirs.
    """

    def __init__(
        self, judge: Judge, target: Node, members: list[Node], outside: Ints, arena: Arena
    ) -> None:
        self._judge, self._target, self._members, self._spans = judge, target, members, arena.spans
        self._model = _fit(arena, target, arena.spans.columns([*judge.forced, *members]))
        self._partnered = arena.partnered
        outside = outside[self._model.columns.design.n_leading[outside] <= MOST_DENSE_TERMS]
        others = list(filter(self._is_narrow, _contestants(judge, target, members, outside)))
        self._single = without([*filter(self._is_narrow, members), *others], *arena.spans.nodes())
        self._closeness = self._model.columns.closeness(self._single)
        later = np.tril(self._closeness > _EXACT, -1).nonzero()[0]
        copies = without([self._single[at] for at in later], *members)
        self._others = without(others, *copies)
        self.chances, self.rivalries = dict.fromkeys(copies, 0.0), list[Rivalry]()

    def run(self, prior: Prior, random: np.random.RandomState) -> None:
        """Average the regression over all sets, and correct it by what the tests see otherwise."""
        log_p = {x: self._log_p_in_model(x) for x in self._members}
        self.chances |= {x: float(prior.chance(own)) for x, own in log_p.items()}
        seated = without(filter(self._is_narrow, self._members), *self._partnered)
        if nodes := seated + self._others:
            blocks = blocks_of(self._model, [self._spans.columns([x]) for x in nodes])
            start, rest = np.split(np.arange(len(nodes)), [len(seated)])
            log_p.update(zip(self._others, blocks.log_p(rest, start).tolist(), strict=True))
        surplus = self._surplus_of_tests(log_p)
        if nodes:
            # What the tests cannot confirm is owed to uneven spread, a bent link or a joint term.
            # It counts against a node, or in other sets the same fault would bring it in.
            refuted = [0 if x in seated else -surplus.get(x, 0) - _LENIENCE for x in nodes]
            posterior = average_sets(blocks, start, 2 * np.maximum(refuted, 0), prior, random)
            self.chances.update(zip(nodes, posterior.chances.tolist(), strict=True))
            self.rivalries += self._rivalries(nodes, posterior)
        for x, own in surplus.items():  # such as an effect on the spread
            odds = math.expm1(max(own, 0)) / prior.n_rivals
            self.chances[x] = (self.chances[x] + odds) / (1 + odds)
        for x in self._partnered:
            self._share_joint_terms(x)

    def rivals_of(self, node: Node) -> list[Node]:
        """Return the other nodes that are much like one, the closest first."""
        if node not in self._single:
            return []
        closeness = rounded(self._closeness[self._single.index(node)])
        closest = np.argsort(-closeness, kind="stable")[: np.count_nonzero(closeness > ALIKE)]
        return without([self._single[at] for at in closest], node)

    def _is_narrow(self, node: Node) -> bool:
        design, own = self._model.columns.design, self._spans.columns([node])
        n_leading, n_terms = design.n_leading[own].max(), design.n_tested[own].sum()
        return bool(n_leading <= MOST_DENSE_TERMS and n_terms <= _MOST_BLOCK_TERMS)

    def _log_p_in_model(self, member: Node) -> float:
        """Test a member given the others: its leading terms or all, whichever show more."""
        terms = self._model.terms_with(*self._spans.columns([member]))
        leading = [term for term in terms if term.depth == len(term.factors) == 1]
        looks = [self._model.state.look(unit) for unit in (leading, terms) if unit]
        return min((look.log_p for look in looks), default=0)

    def _surplus_of_tests(self, log_p: dict[Node, float]) -> dict[Node, float]:
        """Return by how much a test's log p-value is below the regression's, where that matters."""
        judge, target, members = self._judge, self._target, self._members
        log_level, results = judge.log_level(len(judge.questions.nodes)), []
        nodes = [x for x in members if log_p[x] > log_level]
        if nodes:
            results += [*judge.questions.results(nodes, target, each_left_out(members, nodes))]
        if others := self._others:
            seen = judge.questions.looks(others, target, bearable(judge, members))[:, LOG_P]
            seen = np.minimum(seen, [log_p[x] + _LENIENCE for x in others])
            others = [x for x, own in zip(others, seen, strict=True) if own < LOG_P_OF_A_CHANCE]
        if others:
            results += [*judge.questions.results(others, target, members)]
        return {
            x: log_p[x] - max(result[LOG_P], min(_SURE_LOG_P, log_p[x]))
            for x, result in zip(nodes + others, results, strict=True)
            if result[HAS_POWER]
        }

    def _rivalries(self, nodes: list[Node], posterior: Posterior) -> Iterator[Rivalry]:
        """Gather around each likely node those of its rivals that are drawn when it is not."""
        chances, draws = posterior
        likeliest = np.argsort(-rounded(chances), kind="stable")
        left = likeliest[chances[likeliest] >= _LEAST_NAMED].tolist()
        while left:
            together, is_drawn, rivals = left[:1], draws[:, left[0]], self.rivals_of(nodes[left[0]])
            for at in (at for at in left if nodes[at] in rivals):
                if 2 * (draws[:, at] & ~is_drawn).sum() > draws[:, at].sum():
                    together, is_drawn = [*together, at], is_drawn | draws[:, at]
            left = without(left, *together)
            # The chances are smoother than the draws, which say only how far they overlap.
            chance = chances[together].sum() * is_drawn.sum() / max(draws[:, together].sum(), 1)
            if len(together) > 1 and chance > 0.5:
                yield Rivalry(tuple(nodes[at] for at in together), min(float(chance), 1.0))

    def _share_joint_terms(self, member: Node) -> None:
        """Divide a member's chance among it and its rivals, by how each fits in all its terms."""
        if not (rivals := [x for x in self.rivals_of(member) if x in self._others][:_NEAREST]):
            return
        fits = np.array([self._model.fit_in_place_of(member, x) for x in (member, *rivals)])
        weights = np.exp(fits - fits.max())
        shares = self.chances.pop(member) * weights / weights.sum()
        by_share = sorted(zip((member, *rivals), shares.tolist(), strict=True), key=lambda p: -p[1])
        for x, share in by_share:
            self.chances[x] = 1 - (1 - self.chances.get(x, 0)) * (1 - share)
        if len(named := {x: share for x, share in by_share if share >= _LEAST_NAMED}) > 1:
            self.rivalries.append(Rivalry(tuple(named), sum(named.values())))


def _fit(arena: Arena, target: Node, kept: list[int]) -> Model:
    """Fit the kept columns with the terms that the search gave them, or else find some."""
    columns = arena.columns.sample(MOST_MODELLED_ROWS)
    model = Model(columns, columns.family(target))
    model.include(kept)
    depths = {own: depth for own, depth in arena.depths.items() if set(own) <= set(kept)}
    model.deepen((depths or model.lacking_surfaces()).items())
    model.state.settle()
    return model


def bearable(judge: Judge, members: list[Node]) -> list[Node]:
    """Return as many of the first members as a pass over all nodes can be conditioned on."""
    prefixes = (members[:size] for size in range(len(members), -1, -1))
    return next(filter(judge.questions.can_condition_on, prefixes))


def _contestants(judge: Judge, target: Node, members: list[Node], outside: Ints) -> list[Node]:
    """Return the nodes that may add to the members, or take the place of one."""
    if not len(outside):
        return []
    screens = [(outside, target, bearable(judge, members)), (outside, target, [])]
    screens += [(outside, x, [target]) for x in members]
    bounds = [(LOG_P_OF_A_CHANCE, _MOST_CONTESTANTS)] * 2 + [(_SURE_LOG_P, _NEAREST)] * len(members)
    lists, by_screen = [], judge.questions.looks_at(screens)
    for screen, looks, (level, most) in zip(screens, by_screen, bounds, strict=True):
        if len(related := outside[looks[:, LOG_P] < level]):
            lists += nearest(judge.questions, [(related, *screen[1:])], most)
    return [x for x in union(*zip_longest(*lists)) if x is not None][:_MOST_CONTESTANTS]
