"""The one place that decides what a fit will run, from the settings and the test's abilities."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.utils import check_random_state

from .._decide.levels import Decision, by_alpha, by_fdr, for_prediction
from .._graphs import Score
from .._search import ALGORITHMS
from .._search.auto import auto
from .._search.evidence import Evidence
from .._search.judge import Judge, Rules
from .._search.memo import Memo
from .._search.nodes import Node, Nodes, Spans
from .._search.published import published
from .._search.questions import Budget, Questions
from .._search.record import Record
from ..ci._base import abilities_of, shortcuts_of
from ..ci._names import make_test
from .settings import Settings

DEFAULT_ALPHA = 0.01  # the usual level in the literature on blankets


@dataclass(frozen=True)
class Plan:
    """The search, the test, the score and the closing steps of one fit.

    The default search always runs at the usual level, which is in the `rules`, whatever `alpha` is.
    """

    algorithm: str
    test_name: str
    is_default: bool  # in both the search and the test
    score: Score | None
    rules: Rules
    forced: Nodes  # the columns that join every conditioning set
    spans: Spans
    finds_joint: bool
    alpha: float  # for this target
    fdr: float | None
    is_lenient: bool  # whether the columns that are worth having are kept beside the blanket

    @property
    def search_key(self) -> Hashable:
        """All that the evidence depends on, besides the table and the test."""
        return self.rules, self.forced, tuple(self.spans.by_node.values())

    def search(self, judge: Judge, target: Node) -> Evidence:
        """Run the search."""
        if self.is_default:
            return auto(judge, target, self.score)
        return published(
            judge, target, ALGORITHMS[self.algorithm], self.is_lenient, self.finds_joint
        )

    def decide(self, evidence: Evidence) -> Decision:
        """Choose the nodes to keep."""
        if self.fdr is not None:
            return by_fdr(evidence, self.fdr)
        if self.is_lenient and (fit := evidence.open_fit):
            return for_prediction(evidence, self.alpha, fit.worths, fit.design.n_rows)
        return by_alpha(evidence, self.alpha)

    def at_callers_alpha(self) -> "Plan":
        """Return the plan by whose level the reasons are found."""
        return replace(self, rules=replace(self.rules, alpha=self.alpha))

    def judge(
        self,
        memo: Memo,
        budget: Budget,
        record: Record | None = None,
        report: Callable[[int], object] = int,
    ) -> Judge:
        """Return a judge that asks under this plan."""
        return Judge(Questions(memo, budget, self.forced, self.spans, report), self.rules, record)

    def describe(self, notes: Sequence[str]) -> str:
        """Name the steps that ran, and then, each after a semicolon, what was left unsearched."""
        return "; ".join([str(self), *notes])

    def __str__(self) -> str:
        parts = [f"search {self.algorithm}", f"{self.test_name} at alpha {self.alpha:g}"]
        parts += [f"effects from {self.rules.min_effect:.2g} bits"] * bool(self.rules.min_effect)
        parts += [f"{self.score.name} score"] if self.score else []
        parts += ["then columns that act together"] * self.finds_joint
        parts += ["then undecided columns"] * self.is_lenient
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
    shortcuts = shortcuts_of(memo.test)
    is_default = settings.algorithm == "auto" and shortcuts.subsets is not None
    if settings.fdr is not None and not is_default:
        raise ValueError(
            "fdr needs probabilities, which only the default search and test give. Pass "
            "algorithm='auto' and ci_test='auto', or use alpha in place of fdr."
        )
    alpha = DEFAULT_ALPHA if isinstance(settings.alpha, str) else settings.alpha
    n_shares = n_targets if settings.correction else 1
    rules = Rules(
        alpha=(DEFAULT_ALPHA if is_default and target is not None else alpha) / n_shares,
        max_conditioning_size=settings.max_conditioning_size,
        correction=None if is_printed else settings.correction,
        max_tests=settings.max_tests,
        symmetry=settings.symmetry,
        min_effect=0.0 if isinstance(settings.min_effect, str) else float(settings.min_effect),
        finds_pairs=bool(settings.interactions),
        seed=_seed(settings.random_state),
    )
    is_lenient = settings.alpha == "auto" and settings.fdr is None and not is_printed
    return Plan(
        algorithm=settings.algorithm,
        test_name=type(make_test(settings.ci_test)).__name__,
        is_default=is_default,
        score=shortcuts.score() if is_default else None,
        rules=rules,
        forced=tuple(column for column in forced if column not in schema.set_aside),
        spans=spans or Spans(),
        finds_joint=settings.interactions is True
        and not is_default
        and abilities_of(memo.test).reads_data,
        alpha=alpha / n_shares,
        fdr=settings.fdr and settings.fdr / n_targets,
        is_lenient=is_lenient and shortcuts.subsets is not None,
    )


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int):
        return random_state
    return int(check_random_state(random_state).randint(2**31 - 1))
