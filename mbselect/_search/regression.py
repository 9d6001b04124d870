"""The target's regression as a search sees it: by nodes, and with results like a test's.

A continuous target has a second regression, of the size of its residuals, since a column that
changes only the spread is in the blanket too. A node has the stronger of its two results.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from .._data.tables.queries import Queries
from .._data.tables.sampling import sample_rows
from .._kernels.records import CONTINUOUS, CURVES
from .._regression.basis import Block
from .._regression.design import SAMPLED_ROWS, Design
from .._regression.families import family_of
from .._regression.inference import Inference
from .._regression.penalty import CURVE_COST
from .._regression.predictive_gain import PredictiveGains, predictive_gains
from .._regression.selection import ModelSelection, Task, select_spread
from .._regression.subsets import Y_CURVES
from .._runtime.progress import announce
from .._stats.significance import LINEAR_SHARE, bonferroni_divisor, has_power, log_chi2_tail
from .._typing import Floats
from ..ci._base import HAS_POWER, LOG_P, STATISTIC, as_batch
from ..ci._regression import strongest_part
from .nodes import Node, each_left_out, without
from .tester import CITester

# Of what a model's interactions explain. On generated formulas, columns that pass for children on
# the strength of further interactions gain up to this much.
_MISSED = 0.2


class Regression:
    """The target's regression on the `held` nodes and, if it `admits` any, on those that it finds.

    Attributes
    ----------
    mean : Inference
    spread : Inference or None
        For the size of a number's residuals, if any other column drives that.
    """

    def __init__(
        self,
        tester: CITester,
        target: Node,
        held: Sequence[Node] = (),
        admits: bool = True,
        start: Iterable[Block] = (),
        design: Design | None = None,
        finds_pairs: bool = False,
    ) -> None:
        announce("fitting a regression of the target")
        spans = tester.questions.spans
        self.design = design = design or _whole_design(tester)
        forced, held = spans.columns(tester.forced), spans.columns(held)
        candidates = np.array(spans.columns(tester.outside(target).tolist()), np.int64)
        task = Task(
            forced, held, candidates, spans.by_node, finds_pairs or tester.rules.finds_pairs, admits
        )
        selection = ModelSelection(design, family_of(design, target), task, start)
        self.mean, self.spread = Inference(selection), None
        is_number = design.basis.kinds[target] == CONTINUOUS and not design.table.survival
        if is_number and admits and not held and (spread := select_spread(selection)):
            self.spread = Inference(spread)
        self.n_tests = selection.n_screened

    @cached_property
    def interactions(self) -> list[Block]:
        """The blocks of several columns that are evidence in themselves."""
        return self.mean.interactions()

    @cached_property
    def predictive_gains(self) -> PredictiveGains:
        """What each node is expected to be worth to a model."""
        return predictive_gains(self.mean)

    def joint_nodes(self, tester: CITester) -> list[Node]:
        """Return the nodes of those blocks."""
        columns = (x for block in self.interactions for x in block.columns)
        return without(tester.questions.spans.nodes_of(columns), *tester.forced)

    def strongest(self, field: str) -> Floats:
        """Return the greater of the mean's and the spread's values of one of their arrays."""
        values: Floats = getattr(self.mean, field)
        return np.maximum(values, getattr(self.spread, field)) if self.spread else values.copy()

    def beyond_graphs(self) -> float:
        """Return the log posterior that a network's children could take from what it cannot hold.

        That is all of a spread, and the part of the interactions that the model has missed.
        """
        joint = self.mean.posterior_loss(lambda own: len(own.columns) == 1 and own.level <= CURVES)
        spread = self.spread.posterior_loss(lambda _: False) if self.spread else 0.0
        return max(_MISSED * joint + spread, 0.0)

    def covers(self, members: Sequence[Node]) -> bool:
        """Tell whether the matrices have terms for all these nodes."""
        return self.mean.covers(without(members, *(self.spread.path if self.spread else ())))

    def results(self, members: Sequence[Node]) -> Floats:
        """Test every column given the members besides it."""
        results = self._results(self.mean, members)
        if self.spread:
            own = self._results(self.spread, members)
            at = [x for x in self.spread.path if own[x, LOG_P] < results[x, LOG_P]]
            results[at] = own[at]
        return results

    def _results(self, inference: Inference, members: Sequence[Node]) -> Floats:
        values, dof, scales, is_line = inference.given(members)
        gram, n_rows = inference.selection.working_set.gram, self.design.n_rows
        log_p = (
            log_chi2_tail(values / scales, dof) - np.log(LINEAR_SHARE) + CURVE_COST / 2 * ~is_line
        )
        enough = has_power(n_rows, dof, n_regressors=len(gram.model.factors), log_p=log_p)
        enough &= has_power(gram.n_clusters, 1, log_p=log_p)
        results = as_batch(log_p.clip(max=0), values, dof, enough, n_rows)
        results[:, STATISTIC] /= scales
        return results


def sampled_design(tester: CITester, n_rows: int = SAMPLED_ROWS) -> Design:
    """Return the design on which a regression only advises the tests of a table of counts."""
    table = tester.questions.table
    rows = sample_rows(table.n_stored, n_rows)
    if len(rows) == table.n_stored and table.in_memory:
        return _whole_design(tester)
    return Design(table.take(rows))


def _whole_design(tester: CITester) -> Design:
    subsets = tester.questions.subsets
    return subsets().design if subsets else Design(tester.questions.table)


def verify(tester: CITester, target: Node, members: list[Node]) -> tuple[list[Node], Regression]:
    """Drop each member that only the additive tests speak for; return the rest, and their fit.

    Such a column is derived from members that act together, or follows the noise's spread.
    """
    regression = Regression(tester, target, members, admits=False)
    while members and not tester.questions.omits_rows:
        if (x := _first_misled(tester, target, members, regression)) is None:
            break
        members, gone = without(members, x), set(tester.questions.spans.columns([x]))
        start = [own for own in regression.mean.selection.model.blocks if gone.isdisjoint(own[0])]
        regression = Regression(tester, target, members, False, start)
    return members, regression


def _first_misled(
    tester: CITester, target: Node, members: list[Node], regression: Regression
) -> Node | None:
    among, on_rows = bonferroni_divisor(len(members)), regression.results(members)[members]
    additive = tester.questions.additive(members, target, each_left_out(members))
    is_misled = tester.rejects(additive, among) & ~tester.rejects(on_rows, among)
    doubted = np.flatnonzero(is_misled & (on_rows[:, HAS_POWER] > 0))
    assert tester.questions.subsets
    for at in doubted[np.argsort(-on_rows[doubted, LOG_P], kind="stable")].tolist():
        x: Node = members[at]
        others = without(members, x)
        parts = tester.questions.subsets().parts(Queries.of(x, target, others))
        plain, strongest = strongest_part(parts, regression.design.n_rows)
        # The whole test may see more: a curve of the target, or whatever a subclass adds.
        may_see_more = strongest[0] >= Y_CURVES or not tester.rejects(plain, among)[0]
        if not (may_see_more and tester.dependent([x], target, others, among)):
            return x
    return None
