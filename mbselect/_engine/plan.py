"""The one place that decides what a fit will run, from the settings and the test's abilities."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._data.coding.screen import surviving_share
from .._data.tables.row_order import WORTH_SAMPLING
from .._data.tables.table import StoredTable
from .._decide.levels import Decision, by_alpha, by_fdr, cut_for_prediction, for_prediction
from .._scores import Score
from .._scores.confirmed import PartialScore
from .._search import ALGORITHMS, Found
from .._search.auto import auto
from .._search.averaging import Votes
from .._search.contest import Arena
from .._search.evidence import Evidence
from .._search.judge import Judge, Rules
from .._search.memo import Memo
from .._search.modelled import JointTerms, TargetModel
from .._search.nodes import Node, Nodes, Spans, without
from .._search.questions import Budget, Questions
from .._search.record import Record
from .._stats.information import entropies
from .._typing import Floats, Ints
from ..ci._base import abilities_of, shortcuts_of
from ..ci._names import make_test
from .settings import Settings

DEFAULT_ALPHA = 0.01  # the usual level in the literature on blankets
# In bits: a column that explains 0.3% of what the others leave, which no held-out score would show.
_NEXT_TO_NOTHING = 0.002
_BEYOND_ANY_LEVEL = 25.0  # a chi-square of five standard errors
# On so many rows, an effect at that floor is nine standard errors, in a table of so many cells.
_ROWS_FOR_THE_FLOOR, _USUAL_CELLS = 2**15, 25


@dataclass(frozen=True)
class Plan:
    """The search, the test, the score and the closing steps of one fit.

    The default search always runs at the usual alpha, and the caller's is `alpha_ratio` times that.
    """

    algorithm: str
    test_name: str
    score: Score | None
    rules: Rules
    forced: Nodes  # the columns that join every conditioning set
    spans: Spans
    min_effect: float
    omits_missing: bool
    n_sampled: int | None  # rows, if the search sees only some
    lacks_rows: bool  # for the model that the search would otherwise fit
    interactions: bool | str
    alpha_ratio: float
    fdr: float | None  # for this target
    cut: float | None  # on the probabilities, above which columns are kept as undecided

    @property
    def search_key(self) -> Hashable:
        """All that the evidence depends on, besides the table and the test."""
        least = self.rules.least_effects
        rules = replace(self.rules, least_effects=None), None if least is None else least.tobytes()
        spans = tuple(tuple(self.spans.columns([node])) for node in self.spans.nodes())
        return rules, self.forced, spans, self.interactions

    def search(self, judge: Judge, target: Node, model: TargetModel | None) -> tuple[Found, Votes]:
        """Run the search; also return the votes of any graphs that it sampled."""
        if self.score is None:
            return ALGORITHMS[self.algorithm](judge, target), Votes()
        return auto(judge, target, self.score, model)

    def decide(self, evidence: Evidence) -> Decision:
        """Choose the nodes to keep."""
        if self.fdr is not None:
            return by_fdr(evidence, self.fdr)
        if self.cut is not None:
            return for_prediction(evidence, self.cut)
        return by_alpha(evidence, self.alpha_ratio)

    def at_callers_alpha(self) -> "Plan":
        """Return the plan by whose level the reasons are found."""
        rules = replace(self.rules, alpha=self.rules.alpha * self.alpha_ratio)
        return replace(self, rules=rules, alpha_ratio=1.0)

    def model(self, memo: Memo, judge: Judge, target: Node) -> TargetModel | None:
        """Return a model of the target, not yet fitted, if the search and the test have one."""
        columns = None if self.score is None else shortcuts_of(memo.test).columns()
        if columns is None or target not in judge.questions.nodes or not len(judge.outside(target)):
            return None
        is_misread = columns.table.schema.has_missing & self.omits_missing
        return TargetModel(columns, judge, target, self.spans, bool(self.interactions), is_misread)

    def judge(
        self,
        memo: Memo,
        budget: Budget,
        record: Record | None = None,
        report: Callable[[int], object] = int,
    ) -> Judge:
        """Return a judge that asks under this plan."""
        return Judge(Questions(memo, budget, self.forced, self.spans, report), self.rules, record)

    def arena(self, memo: Memo, joint: JointTerms | None) -> Arena | None:
        """Return what nodes contest their places on, if the test has a model and the rows."""
        if (columns := shortcuts_of(memo.test).columns()) is None:
            return None
        depths, partners = (joint.depths, joint.partners) if joint else ({}, {})
        return Arena(columns, self.spans, depths, without(partners, *self.forced))

    def describe(self, joint: JointTerms | None) -> str:
        """Name the steps that ran, and then, each after a semicolon, what was left unsearched."""
        notes = joint.unsearched if joint else []
        if self.lacks_rows and self.interactions == "auto":
            notes = ["pairs of columns were not searched, which takes a dense table in memory"]
        if (share := self.rules.surviving_share) < 1:
            notes = [f"a screen left {100 * share:.2g}% of the columns to be searched", *notes]
        if self.n_sampled:
            notes = [f"{self.n_sampled:,} of the rows sufficed for effects of that size", *notes]
        return "; ".join([str(self), *notes])

    def __str__(self) -> str:
        alpha = self.rules.alpha * self.alpha_ratio
        parts = [f"search {self.algorithm}", f"{self.test_name} at alpha {alpha:g}"]
        parts += [f"effects from {self.min_effect:.2g} bits"] * bool(self.min_effect)
        parts += [f"{self.score.name} score"] if self.score else []
        parts += ["then pairs"] * (self.interactions is True)
        parts += [] if self.cut is None else ["then undecided columns"]
        parts += [] if self.fdr is None else [f"then the likeliest columns at fdr {self.fdr:g}"]
        return ", ".join(parts)


def make_plan(
    settings: Settings,
    memo: Memo,
    forced: list[int],
    target: int | None,
    spans: Spans | None = None,
    n_targets: int = 1,
) -> Plan:
    """Choose what to run on the table behind `memo`."""
    table, is_printed = memo.test.table_, settings.algorithm == "stmb-paper"
    schema = table.schema
    if (
        settings.interactions is True
        and (n_pairs := len(schema.usable()) ** 2) > settings.max_tests
    ):
        raise ValueError(
            f"interactions=True needs about {n_pairs} tests, more than max_tests. "
            "Raise max_tests, or pass fewer columns."
        )
    if settings.interactions is True and table.survival:
        raise ValueError(
            "interactions=True cannot be used with a survival target, whose test is additive "
            "at first look. Use interactions='auto'."
        )
    is_for_prediction = _is_for_prediction(settings, memo)
    if not isinstance(min_effect := settings.min_effect, str):
        min_effect = float(min_effect)
    elif is_for_prediction and target is not None:
        min_effect = _least_useful_effect(table, target)
    else:
        min_effect = 0.0
    least_effects = np.full(len(schema.labels), min_effect)
    if min_effect and settings.min_effect == "auto":
        least_effects *= _room_to_tell(table, np.arange(len(schema.labels)))
    score = shortcuts_of(memo.test).score() if settings.algorithm == "auto" else None
    if settings.fdr is not None and score is None:
        raise ValueError(
            "fdr needs probabilities, which only the default search and test give. Pass "
            "algorithm='auto' and ci_test='auto', or use alpha in place of fdr."
        )
    asked = DEFAULT_ALPHA if isinstance(settings.alpha, str) else settings.alpha
    alpha = asked if score is None or target is None else DEFAULT_ALPHA
    alpha_ratio = asked / alpha
    if settings.correction:
        alpha /= n_targets
    rules = Rules(
        alpha=alpha,
        max_conditioning_size=settings.max_conditioning_size,
        correction=None if is_printed else settings.correction,
        max_tests=settings.max_tests,
        symmetry=settings.symmetry,
        least_effects=least_effects if min_effect else None,
        surviving_share=surviving_share(table),
        seed=_seed(settings.random_state),
    )
    conditions = tuple(column for column in forced if column not in schema.set_aside)
    return Plan(
        algorithm=settings.algorithm,
        test_name=type(make_test(settings.ci_test)).__name__,
        score=PartialScore(score, spans.nodes()) if score and spans else score,
        rules=rules,
        forced=conditions,
        spans=spans or Spans(),
        min_effect=min_effect,
        n_sampled=None if memo.whole is memo.test else table.n_stored,
        lacks_rows=score is not None and not (table.in_memory and table.has_values),
        omits_missing=settings.missing == "omit",
        interactions=settings.interactions,
        alpha_ratio=alpha_ratio,
        fdr=settings.fdr and settings.fdr / n_targets,
        cut=cut_for_prediction(table.n_rows) if is_for_prediction else None,
    )


def rows_to_search(settings: Settings, memo: Memo, target: int) -> int | None:
    """Return how many rows tell every effect from the default's floor, if the table has far more.

    Counting is so quick that only tables with measurements are worth it.
    """
    table = memo.test.table_
    if (
        table.n_stored < WORTH_SAMPLING * _ROWS_FOR_THE_FLOOR
        or not (_is_for_prediction(settings, memo) and settings.min_effect == "auto")
        or not (table.in_memory and table.has_values and table.schema.continuous.any())
        or not len(columns := table.schema.usable(besides=[target]))
        or table.weights is not None
        or table.survival
        or settings.missing == "omit"
    ):
        return None
    # Rarity lowers the floor, and many levels blur an effect.
    room = np.minimum(entropies(table, np.append(columns, target)), 1)
    blur = np.sqrt(np.maximum(table.levels[columns] * table.levels[target] / _USUAL_CELLS, 1))
    height = _ROWS_FOR_THE_FLOOR * (blur / room[:-1]).max() / room[-1]
    return round(height) if table.n_stored > WORTH_SAMPLING * height else None


def _is_for_prediction(settings: Settings, memo: Memo) -> bool:
    is_lenient = settings.alpha == "auto" and settings.fdr is None
    is_printed = settings.algorithm == "stmb-paper"
    return is_lenient and not is_printed and abilities_of(memo.test).regresses


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int):
        return random_state
    return int(check_random_state(random_state).randint(2**31 - 1))


def _least_useful_effect(table: StoredTable, target: int) -> float:
    """Return a floor on effects, or 0 where the rows are so few that significance is the higher."""
    if 2 * math.log(2) * table.n_rows * _NEXT_TO_NOTHING <= _BEYOND_ANY_LEVEL:
        return 0.0
    bits = _NEXT_TO_NOTHING * float(_room_to_tell(table, np.array([target]))[0])
    return bits if 2 * math.log(2) * table.n_rows * bits > _BEYOND_ANY_LEVEL else 0.0


def _room_to_tell(table: StoredTable, columns: Ints) -> Floats:
    """Return each column's entropy, up to one bit.

    A rare outcome has little to be told about, and a rare flag little to tell, however much it
    matters where it is set. So the floor shrinks with both.
    """
    room, is_discrete = np.ones(len(columns)), ~table.schema.continuous[columns]
    if is_discrete.any():
        room[is_discrete] = np.minimum(entropies(table, columns[is_discrete]), 1)
    return room
