"""The one place that decides what a fit will run, from the settings and the test's abilities."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ._scores import Score
from ._search import ALGORITHMS, Algorithm
from ._search.auto import auto
from ._search.judge import Judge, Rules
from ._search.memo import Memo
from ._search.nodes import Nodes
from ._search.questions import Questions
from ._search.record import Record
from ._settings import Settings
from .ci._base import abilities_of, score_of
from .ci._names import make_test

DEFAULT_ALPHA = 0.01  # the usual level in the literature on blankets


@dataclass(frozen=True)
class Plan:
    """The search, the test, the score and the closing steps of one fit."""

    algorithm: str
    test_name: str
    score: Score | None
    rules: Rules
    forced: Nodes  # the columns that join every conditioning set
    tries_pairs: bool
    keeps_doubtful: bool

    @property
    def search(self) -> Algorithm:
        """The search, as a function of a judge and a target."""
        return ALGORITHMS[self.algorithm] if self.score is None else partial(auto, score=self.score)

    def judge(
        self, memo: Memo, record: Record | None = None, report: Callable[[int], object] = int
    ) -> Judge:
        """Return a judge with a budget of its own."""
        return Judge(Questions(memo, self.forced, report=report), self.rules, record)

    def __str__(self) -> str:
        parts = [f"search {self.algorithm}", f"{self.test_name} at alpha {self.rules.alpha:g}"]
        parts += [f"{self.score.name} score"] if self.score else []
        parts += ["then pairs"] * self.tries_pairs + ["then doubtful columns"] * self.keeps_doubtful
        return ", ".join(parts)


def make_plan(settings: Settings, memo: Memo, forced: list[int]) -> Plan:
    """Choose what to run on the table behind `memo`."""
    schema, is_printed = memo.test.table_.schema, settings.algorithm == "stmb-paper"
    if settings.interactions and (n_pairs := len(schema.usable()) ** 2) > settings.max_tests:
        raise ValueError(
            f"interactions=True needs about {n_pairs} tests, more than max_tests. "
            "Raise max_tests, or pass fewer columns."
        )
    rules = Rules(
        alpha=DEFAULT_ALPHA if isinstance(settings.alpha, str) else settings.alpha,
        max_conditioning_size=settings.max_conditioning_size,
        correction=None if is_printed else settings.correction,
        max_tests=settings.max_tests,
        symmetry=settings.symmetry,
    )
    conditions = tuple(column for column in forced if column not in schema.set_aside)
    is_for_prediction = settings.alpha == "auto" and not is_printed
    return Plan(
        algorithm=settings.algorithm,
        test_name=type(make_test(settings.ci_test)).__name__,
        score=score_of(memo.test) if settings.algorithm == "auto" and not conditions else None,
        rules=rules,
        forced=conditions,
        tries_pairs=settings.interactions,
        keeps_doubtful=is_for_prediction and abilities_of(memo.test).bounds_effects,
    )
