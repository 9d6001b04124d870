"""The steps that every kind of fit shares: encode, plan and search."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from .._data.coding import encode
from .._data.coding.identifiers import warn_of_set_aside
from .._data.coding.kinds import check_target, declared_types
from .._data.reading.labels import positions_of
from .._data.reading.source import Source
from .._decide.thresholds import Decision
from .._explain.dependence import examine_rows
from .._runtime.progress import announce, progress, warn
from .._runtime.workers import using_threads
from .._search.evidence import Evidence
from .._search.questions import Budget, Memo
from .._search.record import Record
from .._search.steps import Found
from ..ci._base import as_taken, bind, options_for
from ..ci._complete_rows import CompleteRows
from ..ci._names import make_test
from ..exceptions import BudgetWarning, DependentRowsWarning
from .blanket import Blanket
from .cache import borrow
from .plan import Plan, Settings

Report = Callable[[int], object]


class Search(NamedTuple):
    """A finished search, which a cache may keep."""

    evidence: Evidence
    record: Record
    n_tests: int
    budget: Budget  # what it has left


@contextmanager
def fitting(settings: Settings, source: Source, target: int) -> Iterator[tuple[Memo, Report]]:
    """Encode for one target's search, and show its progress."""
    with progress(
        f"Blanket of {source.labels[target]!r}", "tests", None, settings.verbose
    ) as report:
        announce("typing and coding the columns")
        with encoded(settings, source, target) as memo:
            yield memo, report


@contextmanager
def encoded(settings: Settings, source: Source, target: int | None) -> Iterator[Memo]:
    """Encode the data and bind the test to it, or borrow both from the cache.

    Rows that prove to be copies or a series become clusters, if the test can allow for those.
    """
    test = make_test(settings.ci_test)
    source = as_taken(test, source)
    declared = declared_types(source, settings.categorical_features, target, settings.target_type)
    options = options_for(test, declared, target)
    if settings.missing == "omit":
        options = replace(options, uses_absence=False)

    def build() -> Memo:
        table = encode(source, options)
        if target is not None and options.uses_values:
            check_target(table, target, settings.target_type)
        warning, is_series, blocks = examine_rows(source, table, test, target)
        if blocks is not None:
            series = copy(source)
            series.groups = blocks
            table = encode(series, options)
        omits = settings.missing == "omit" and table.schema.has_missing.any()
        return Memo(bind(CompleteRows(test) if omits else test, table), warning, is_series)

    choices = options, settings.missing, settings.target_type, source.n_copies
    with (
        using_threads(settings.n_jobs),
        borrow(settings.cache, source, test, choices, build) as memo,
    ):
        if target is not None:
            warn_of_set_aside(source, memo.test.table_, target)
        if memo.warning:
            warn(memo.warning, DependentRowsWarning)
        yield memo


def select_nodes(plan: Plan, memo: Memo, target: int, report: Report) -> tuple[Search, Decision]:
    """Search, unless the cache has the evidence, and decide."""
    announce(str(plan))
    # Other searches are for one alpha alone, so only their tests are worth keeping.
    kept, key = memo.searches if plan.is_default else {}, (target, plan.search_key)
    if key not in kept:
        budget, record = Budget(plan.rules.max_tests), Record(target, len(memo.test.table_.labels))
        tester = plan.tester(memo, budget, record, report)
        kept[key] = Search(plan.search(tester, target), record, tester.questions.n_asked, budget)
    search: Search = kept[key]
    decision = plan.decide(search.evidence)
    announce(f"{len(decision.found.members)} columns kept after {search.n_tests} tests")
    if search.budget.exhausted:
        warn_of_budget(plan)
    return search, decision


def forced_columns(settings: Settings, source: Source, target: int) -> list[int]:
    """Return the positions of the columns in `always_include`."""
    forced = positions_of(settings.always_include, source.features, "always_include")
    if target in forced:
        raise ValueError("always_include names the target itself. Remove it from the list.")
    return forced


def warn_of_budget(plan: Plan) -> None:
    """Say that a search stopped early, and what to change."""
    warn(
        f"The search stopped at its budget of max_tests={plan.rules.max_tests}, and kept the "
        "columns it had not ruled out. Raise max_tests or, with a published search, lower "
        "max_conditioning_size or alpha.",
        BudgetWarning,
    )


def as_blanket(found: Found, labels: list[Hashable], n_tests: int) -> Blanket:
    """Name a blanket's columns."""
    members, direct, spouses = (
        tuple(labels[column] for column in sorted(group)) for group in (found.members, *found)
    )
    return Blanket(members, direct, spouses, n_tests)
