"""The settings of a fit, checked before any data is read, and the plan that follows from them.

`make_plan` chooses the search, the score that is on offer, and the decision rule. It goes by
what the test declares that it can do, and never by the test's type.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from sklearn.utils import check_random_state

from .._checks import as_python, check_between, check_choice, check_count, check_jobs, check_verbose
from .._decide.thresholds import Decision, by_alpha, by_fdr, for_prediction
from .._graphs import Score
from .._search import ALGORITHMS
from .._search.auto import auto
from .._search.evidence import Evidence
from .._search.nodes import Node, Nodes, Spans
from .._search.published import published
from .._search.questions import Budget, Memo, Questions
from .._search.record import Record
from .._search.tester import CITester, Rules
from ..ci._base import abilities_of, shortcuts_of
from ..ci._names import make_test
from .cache import FitCache

DEFAULT_ALPHA = 0.01  # the usual level in the literature on blankets


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The parameters of `MarkovBlanketSelector`, which describes them."""

    algorithm: str = "auto"
    alpha: float | str = "auto"
    ci_test: Any = "auto"
    max_conditioning_size: int | None = 3
    categorical_features: Any = "auto"
    missing: str = "level"
    correction: str | None = "bonferroni"
    max_tests: int = 1_000_000
    n_jobs: int | None = None
    verbose: int = 0
    symmetry: str = "and"
    target_type: str = "auto"
    always_include: Any = None
    min_features_to_select: int = 0
    max_features: int | None = None
    feature_groups: Mapping[Hashable, Any] | None = None
    min_effect: float | str = 0.0
    interactions: bool | str = False
    fdr: float | None = None
    random_state: Any = 0
    leaks: str = "warn"
    cache: FitCache | None = None
    explains: bool = True  # False spares the work on reasons and leaks, and changes no choice

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> "Settings":
        """Take the settings from among other named values, such as a function's arguments."""
        return cls(**{at.name: values[at.name] for at in fields(cls) if at.name in values})

    def __post_init__(self) -> None:
        vars(self).update({name: as_python(value) for name, value in vars(self).items()})
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        if not (isinstance(self.alpha, str) and self.alpha == "auto"):
            check_between("alpha", self.alpha, 0, 1)
        if self.fdr is not None:
            check_between("fdr", self.fdr, 0, 1)
            if self.alpha != "auto":
                raise ValueError(
                    f"alpha={self.alpha} and fdr={self.fdr} would both decide which columns to "
                    "keep. Leave alpha at its default, or pass fdr=None."
                )
        check_random_state(self.random_state)
        if not (isinstance(self.min_effect, str) and self.min_effect == "auto"):
            check_between("min_effect", self.min_effect, 0, math.inf, closed=True)
        make_test(self.ci_test)
        check_count("max_conditioning_size", self.max_conditioning_size, 0, optional=True)
        check_choice("leaks", self.leaks, ("warn", "drop"))
        check_choice("missing", self.missing, ("level", "omit"))
        check_choice("correction", self.correction, ("bonferroni", None))
        check_count("max_tests", self.max_tests, 1)
        check_jobs(self.n_jobs)
        check_verbose(self.verbose)
        check_choice("symmetry", self.symmetry, ("and", "or"))
        check_count("min_features_to_select", self.min_features_to_select, 0)
        check_count("max_features", self.max_features, 1, optional=True)
        if self.min_features_to_select > (self.max_features or math.inf):
            raise ValueError(
                f"min_features_to_select={self.min_features_to_select} is more than "
                f"max_features={self.max_features}. Lower the one, or raise the other."
            )
        if not isinstance(self.feature_groups, Mapping | None):
            raise TypeError(
                "feature_groups must map each group's name to its columns, as in "
                f"{{'colour': ['red', 'green']}}, not be a {type(self.feature_groups).__name__}."
            )
        check_choice("interactions", self.interactions, ("auto", False, True))
        if not isinstance(self.cache, FitCache | None):
            raise TypeError(f"cache must be a FitCache or None, not {self.cache!r}.")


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
    adds_undecided: bool  # whether the columns that are worth having are kept beside the blanket

    @property
    def search_key(self) -> Hashable:
        """All that the evidence depends on, besides the table and the test."""
        return self.rules, self.forced, tuple(self.spans.by_node.values())

    def search(self, tester: CITester, target: Node) -> Evidence:
        """Run the search."""
        if self.is_default:
            return auto(tester, target, self.score)
        return published(
            tester, target, ALGORITHMS[self.algorithm], self.adds_undecided, self.finds_joint
        )

    def decide(self, evidence: Evidence) -> Decision:
        """Choose the nodes to keep."""
        if self.fdr is not None:
            return by_fdr(evidence, self.fdr)
        if self.adds_undecided and (fit := evidence.unrestricted_fit):
            return for_prediction(evidence, self.alpha, fit.predictive_gains, fit.design.n_rows)
        return by_alpha(evidence, self.alpha)

    def at_callers_alpha(self) -> "Plan":
        """Return the plan by whose level the reasons are found."""
        return replace(self, rules=replace(self.rules, alpha=self.alpha))

    def tester(
        self,
        memo: Memo,
        budget: Budget,
        record: Record | None = None,
        report: Callable[[int], object] = int,
    ) -> CITester:
        """Return a tester that asks under this plan."""
        return CITester(
            Questions(memo, budget, self.forced, self.spans, report), self.rules, record
        )

    def describe(self, notes: Sequence[str]) -> str:
        """Name the steps that ran, and then, each after a semicolon, what was left unsearched."""
        return "; ".join([str(self), *notes])

    def __str__(self) -> str:
        parts = [f"search {self.algorithm}", f"{self.test_name} at alpha {self.alpha:g}"]
        parts += [f"effects from {self.rules.min_effect:.2g} bits"] * bool(self.rules.min_effect)
        parts += [f"{self.score.name} score"] if self.score else []
        parts += ["then columns that act together"] * self.finds_joint
        parts += ["then undecided columns"] * self.adds_undecided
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
    adds_undecided = settings.alpha == "auto" and settings.fdr is None and not is_printed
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
        adds_undecided=adds_undecided and shortcuts.subsets is not None,
    )


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int):
        return random_state
    return int(check_random_state(random_state).randint(2**31 - 1))
