"""The target's fitted model, as a search sees it: by nodes, and at the judge's levels."""

import math
from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._data.tables.row_order import MOST_MODELLED_ROWS, WORTH_SAMPLING
from .._model.additive.design import MOST_DENSE_TERMS
from .._model.levels import Levels
from .._model.model import Model
from .._model.stepwise import Stepwise
from .._model.terms import Columns, Factors
from .._runtime.progress import announce
from .._typing import Bools, Floats
from ..ci._base import LOG_P
from .judge import Judge
from .nodes import Node, Spans, each_left_out, union, without

# The model is chosen on so many rows, which show a joint term that holds 0.7% of what the other
# terms leave; and on more, up to a limit, where one class or the events are rare.
_INFORMATIVE_ROWS = 2**12


class JointTerms(NamedTuple):
    """What is kept of a fitted model, for the members of a blanket."""

    depths: dict[Factors, int]
    partners: dict[Node, list[Node]]  # of each node that clearly has joint terms
    log_p: dict[Node, float]  # of all such a member's terms
    bits: dict[Node, float]  # that it adds to the others, if the model sees all its levels
    in_order: dict[Node, float]  # what each member adds to those before it, if any has a partner
    unsearched: list[str]  # the joint effects that the table was too wide for


class TargetModel:
    """Nothing is fitted until `search` is called.

    A missing value is a level to the model, so it vouches for no column that `is_misread`.
    """

    def __init__(
        self,
        columns: Columns,
        judge: Judge,
        target: Node,
        spans: Spans,
        finds_pairs: bool,
        is_misread: Bools,
    ) -> None:
        self._judge, self._target, self._spans = judge, target, spans
        self._finds_pairs, self._is_misread = finds_pairs, is_misread
        self._columns, self._needed = columns, list[Node]()
        self._stepwise = self._start(rows_needed(columns, target), spans.columns(judge.forced))

    @property
    def _model(self) -> Model:
        return self._stepwise.model

    def search(self, start: Sequence[Node]) -> list[Node]:
        """Fit the model, starting from some nodes; return those that it needs."""
        announce("fitting a model of the target")
        self._stepwise.run(self._spans.columns(start))
        self._search_more_rows()
        self._needed = self._members
        return self._needed

    def search_beside(self, members: Sequence[Node], judged: Sequence[Node]) -> list[Node]:
        """Take some nodes for members; return those besides the `judged` that act with others."""
        self._stepwise.fixed.update(self._spans.columns(members))
        self._stepwise.proposals.close(self._spans.columns(without(judged, *members)))
        if self._columns.table.schema.continuous.any():
            self._stepwise.run()
        elif self._finds_pairs:  # the graphs have tried every category beside each member
            self._stepwise.run_for_pairs()
        self._search_more_rows()
        return without(
            self.partners_among([*self._members, *self._judge.forced]),
            *members,
            *self._judge.forced,
        )

    def _start(self, height: int, fixed: Collection[int]) -> Stepwise:
        judge, columns = self._judge, self._columns.sample(height)
        family = columns.family(self._target)
        nodes = [*judge.outside(self._target), *judge.forced]
        candidates, least = np.sort(self._spans.columns(nodes)), np.zeros(len(columns.table.labels))
        if judge.rules.least_effects is not None:
            least = 2 * math.log(2) * family.n_rows * judge.rules.least_effects
        n_candidates = round(len(candidates) / judge.rules.surviving_share)
        levels = Levels(judge.log_level, least, len(candidates), n_candidates, family.n_informative)
        return Stepwise(Model(columns, family), candidates, fixed, levels, self._finds_pairs)

    def _search_more_rows(self) -> None:
        """Where no effect is too small to count, look for weaker pairs on a larger sample."""
        first, height = self._stepwise, min(self._columns.table.n_stored, MOST_MODELLED_ROWS)
        has_floor = self._judge.rules.least_effects is not None
        if self._finds_pairs and not has_floor and height > 2 * len(first.model.columns.weights):
            second = self._start(height, first.fixed)
            second.proposals.is_open = first.proposals.is_open
            second.model.deepen(first.model.depths().items())
            if second.run_for_pairs():
                self._stepwise = second

    def vouches_for(self, members: Sequence[Node]) -> list[Node]:
        """Return the members that the model needs.

        Where it lacks some member or some levels, a first look beside those must agree.
        """
        judge, nodes = self._judge, [*members, *self._judge.forced]
        if self._is_misread[self._spans.columns([self._target, *nodes])].any():
            return []
        needed, is_narrow = [x for x in members if x in self._needed], self._sees_levels_of(nodes)
        if is_narrow and not without(self._spans.columns(nodes), *self._model.kept):
            return needed
        joint = self.partners_among(nodes) if is_narrow else {}
        if single := without(needed, *joint):
            looks = judge.questions.looks(single, self._target, each_left_out(members, single))
            return without(needed, *compress(single, looks[:, LOG_P] > judge.log_level(1)))
        return needed

    def _sees_levels_of(self, nodes: Sequence[Node]) -> bool:
        """Tell whether none of these has more levels than the model tells apart."""
        n_leading = self._columns.design.n_leading
        return bool((n_leading[self._spans.columns(nodes)] <= MOST_DENSE_TERMS).all())

    @property
    def _members(self) -> list[Node]:
        """The nodes that have a term, besides the forced ones."""
        return without(self._spans.nodes_of(self._model.kept), *self._judge.forced)

    def partners_among(self, members: Sequence[Node]) -> dict[Node, list[Node]]:
        """Return, for each of some nodes that has joint terms among them, the others in those."""
        partners: dict[Node, list[Node]] = {}
        for nodes in map(self._spans.nodes_of, self._clear_joint()):
            for x in nodes if len(nodes) > 1 and not without(nodes, *members) else ():
                partners[x] = union(partners.get(x, ()), without(nodes, x))
        return partners

    def _clear_joint(self) -> list[Factors]:
        """Return the joint terms that are evidence in themselves, and no mere precaution."""
        model, terms, n_kept = self._model, self._model.terms, len(self._model.kept)
        return [
            factors
            for factors in model.joint
            if model.state.look(terms[factors]).log_p
            < self._judge.log_level(n_kept ** len(factors))
        ]

    def joint_gains(self) -> Floats:
        """Return the log likelihood that each column's joint terms gain, by Akaike's criterion."""
        model, terms = self._model, self._model.terms
        gains = np.zeros(len(model.columns.table.labels))
        for column in union(*model.joint):
            own = [term for factors in model.joint if column in factors for term in terms[factors]]
            verdict = model.state.look(own)
            gains[column] = max(verdict.statistic / 2 - verdict.dof, 0)
        return (gains * self._columns.table.n_rows / model.state.family.n_rows).round(2)

    def summary(self, members: Sequence[Node]) -> JointTerms:
        """Measure what the members that have partners add, with the model fitted to the blanket."""
        partners, depths = (
            self.partners_among([*members, *self._judge.forced]),
            self._model.depths(),
        )
        if not partners or self._judge.exhausted:
            return JointTerms(depths, partners, {}, {}, {}, self._unsearched)
        model, spans = self._model.copy(), self._spans
        model.include(spans.columns(members))
        if others := without(model.kept, *spans.columns([*members, *self._judge.forced])):
            model.drop(others)
        joint = {x: spans.columns([x]) for x in members if x in partners}
        log_p = {x: model.state.look(model.terms_with(*own)).log_p for x, own in joint.items()}
        bits = {x: model.bits(own) for x, own in joint.items() if self._sees_levels_of([x])}
        in_order = self._in_order(model, members) if self._sees_levels_of(members) else {}
        return JointTerms(depths, partners, log_p, bits, in_order, self._unsearched)

    def _in_order(self, model: Model, members: Sequence[Node]) -> dict[Node, float]:
        """Take a model apart, and reverse that order; so partners come side by side."""
        spans, partners, in_order = self._spans, self.partners_among(members), dict[Node, float]()
        bits = {x: model.bits(spans.columns([x])) for x in members}
        while bits:
            # A drop lowers only its partners' bits, so the others' are lower bounds.
            weakest = min(reversed(bits), key=lambda x: round(bits[x], 6))
            bound, bits[weakest] = bits[weakest], model.bits(spans.columns([weakest]))
            if bits[weakest] <= bound:
                in_order = {weakest: bits.pop(weakest)} | in_order
                model.drop(spans.columns([weakest]))
                bits |= {x: 0.0 for x in partners.get(weakest, ()) if x in bits}
        return in_order

    @property
    def _unsearched(self) -> list[str]:
        """Say which joint effects the table was too wide for."""
        proposals, notes = self._stepwise.proposals, []
        if self._finds_pairs and proposals.n_paired < len(proposals.is_open):
            likeliest = f"among the {proposals.n_paired:,} likeliest"
            notes.append(f"pairs of columns were searched only where one was kept or {likeliest}")
        if self._finds_pairs and not proposals.has_triples:
            notes.append("triples of columns were searched only where two were kept")
        return notes


def rows_needed(columns: Columns, target: Node) -> int:
    """Return on how many rows to choose the model; all, if a sample would save little."""
    n_stored, height = columns.table.n_stored, _INFORMATIVE_ROWS
    if n_stored > height:
        family = columns.family(target)
        doublings = int(math.log2(family.n_rows / family.n_informative))
        height = min(height << doublings, MOST_MODELLED_ROWS)
    return height if n_stored > WORTH_SAMPLING * height else n_stored
