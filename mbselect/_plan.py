"""The one place that decides what a fit will run, from the settings and the test's abilities."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ._encoding.screen import surviving_share
from ._scores import Score
from ._scores.confirmed import PartialScore
from ._search import ALGORITHMS, Algorithm
from ._search.auto import auto
from ._search.averaging import BRIEF, THOROUGH, Effort
from ._search.budget import Budget
from ._search.judge import Judge, Rules
from ._search.memo import Memo
from ._search.nodes import Nodes, Spans
from ._search.questions import Questions
from ._search.record import Record
from ._settings import Settings
from ._stats.information import entropy
from ._table.table import StoredTable
from .ci._base import abilities_of, score_of
from .ci._names import make_test

DEFAULT_ALPHA = 0.01  # the usual level in the literature on blankets
# In bits: a column that explains 0.3% of what the others leave, which no held-out score would show.
_NEXT_TO_NOTHING = 0.002
_BEYOND_ANY_LEVEL = 25.0  # a chi-square of five standard errors


@dataclass(frozen=True)
class Plan:
    """The search, the test, the score and the closing steps of one fit."""

    algorithm: str
    test_name: str
    score: Score | None
    effort: Effort  # of scoring by regression
    rules: Rules
    forced: Nodes  # the columns that join every conditioning set
    spans: Spans
    tries_pairs: bool
    keeps_undecided: bool

    @property
    def search(self) -> Algorithm:
        """The search, as a function of a judge and a target."""
        return (
            ALGORITHMS[self.algorithm]
            if self.score is None
            else partial(auto, score=self.score, effort=self.effort)
        )

    def judge(
        self,
        memo: Memo,
        budget: Budget,
        record: Record | None = None,
        report: Callable[[int], object] = int,
    ) -> Judge:
        """Return a judge that asks under this plan."""
        return Judge(Questions(memo, budget, self.forced, self.spans, report), self.rules, record)

    def __str__(self) -> str:
        parts = [f"search {self.algorithm}", f"{self.test_name} at alpha {self.rules.alpha:g}"]
        parts += [f"effects from {self.rules.min_effect:.2g} bits"] * bool(self.rules.min_effect)
        parts += [f"{self.score.name} score"] if self.score else []
        parts += ["then pairs"] * self.tries_pairs + [
            "then undecided columns"
        ] * self.keeps_undecided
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
    schema, is_printed = memo.test.table_.schema, settings.algorithm == "stmb-paper"
    if settings.interactions and (n_pairs := len(schema.usable()) ** 2) > settings.max_tests:
        raise ValueError(
            f"interactions=True needs about {n_pairs} tests, more than max_tests. "
            "Raise max_tests, or pass fewer columns."
        )
    if settings.interactions and memo.test.table_.survival:
        raise ValueError(
            "interactions=True cannot be used with a survival target, whose test is additive. "
            "Add the products that you suspect as columns."
        )
    is_for_prediction = settings.alpha == "auto" and not is_printed
    is_for_prediction &= abilities_of(memo.test).bounds_effects
    if not isinstance(min_effect := settings.min_effect, str):
        min_effect = float(min_effect)
    elif is_for_prediction and target is not None:
        min_effect = _least_useful_effect(memo.test.table_, target)
    else:
        min_effect = 0.0
    alpha = DEFAULT_ALPHA if isinstance(settings.alpha, str) else settings.alpha
    if settings.correction:  # the columns that a screen removed had their chance too
        alpha *= surviving_share(memo.test.table_) / n_targets
    rules = Rules(
        alpha=alpha,
        max_conditioning_size=settings.max_conditioning_size,
        correction=None if is_printed else settings.correction,
        max_tests=settings.max_tests,
        symmetry=settings.symmetry,
        min_effect=min_effect,
    )
    conditions = tuple(column for column in forced if column not in schema.set_aside)
    score = score_of(memo.test) if settings.algorithm == "auto" else None
    return Plan(
        algorithm=settings.algorithm,
        test_name=type(make_test(settings.ci_test)).__name__,
        score=PartialScore(score, spans.nodes()) if score and spans else score,
        effort=BRIEF if is_for_prediction else THOROUGH,
        rules=rules,
        forced=conditions,
        spans=spans or Spans(),
        tries_pairs=settings.interactions,
        keeps_undecided=is_for_prediction,
    )


def _least_useful_effect(table: StoredTable, target: int) -> float:
    """Return a floor on effects, or 0 where the rows are so few that significance is the higher."""
    if 2 * math.log(2) * table.n_rows * _NEXT_TO_NOTHING <= _BEYOND_ANY_LEVEL:
        return 0.0
    # A rare outcome has little to be told about, so the floor shrinks with its entropy.
    bits = _NEXT_TO_NOTHING * (
        1.0 if table.is_continuous(target) else min(entropy(table, target), 1)
    )
    return bits if 2 * math.log(2) * table.n_rows * bits > _BEYOND_ANY_LEVEL else 0.0
