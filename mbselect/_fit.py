"""One fit from start to finish: encode, plan, search, and gather the result."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._blanket import Blanket
from ._cache import borrow
from ._encoding import encode
from ._encoding.declared import check_target, declared_types, type_of_target
from ._encoding.identifiers import warn_of_set_aside
from ._encoding.screen import may_be_screened
from ._explanation import ROLES
from ._io.labels import positions_of
from ._io.source import Source
from ._plan import Plan, make_plan
from ._progress import announce, progress, warn
from ._search.budget import Budget
from ._search.equivalents import find_equivalents
from ._search.judge import Judge
from ._search.memo import Memo
from ._search.nodes import without
from ._search.pairs import add_pairs
from ._search.reasons import complete_record
from ._search.record import Record
from ._search.steps import Found
from ._search.undecided import find_undecided
from ._settings import Settings
from ._stats.leakage import determines
from ._typing import Bools
from ._workers import using_threads
from .ci._base import abilities_of, bind, options_for
from .ci._complete_rows import CompleteRows
from .ci._names import make_test
from .exceptions import BudgetWarning, EmptyBlanketWarning, LeakageWarning

Report = Callable[[int], object]


@dataclass(frozen=True)
class Selection:
    """What a selector keeps of a fit. The arrays have an entry for each feature."""

    blanket: Blanket
    support: Bools
    is_categorical: Bools
    target_type: str
    equivalents: dict[Hashable, tuple[Hashable, ...]]
    evidence: dict[str, Any]  # plain arrays and text, which `explain` puts into words


def select(settings: Settings, source: Source) -> Selection:
    """Find the blanket of a separate target, and give every column its role and its reason."""
    target, labels = source.target, source.labels
    assert target is not None
    forced, record = forced_columns(settings, source, target), Record(target, len(labels))
    with fitting(settings, source, target) as (memo, report):
        plan, table = make_plan(settings, memo, forced, target), memo.test.table_
        budget = Budget(plan.rules.max_tests)
        found, blanket = search(plan, memo, target, budget, record, report)
        stopped_early = budget.exhausted
        announce("finding a reason for each dropped column")
        complete_record(plan.judge(memo, budget, record), record, found)

        judge, set_aside = plan.judge(memo, budget), table.schema.set_aside
        by_role = {"direct": found.direct, "spouse": found.spouses, "forced": forced}
        if plan.keeps_undecided:
            announce("looking for undecided columns")
            by_role["undecided"] = find_undecided(judge, target, found.members, table.n_rows)
        least = min(settings.min_features_to_select, source.n_features)
        kept = [column for columns in by_role.values() for column in columns]
        by_role["padding"] = _padding(judge, target, found, kept, least, sorted(set_aside))
        selected = sorted(column for columns in by_role.values() for column in columns)
        equivalents = {}
        if abilities_of(memo.test).reads_data:
            announce("looking for equivalent columns")
            equivalents = find_equivalents(judge, target, found, selected)

    if budget.exhausted and not stopped_early:
        warn(
            f"The blanket is complete, but the budget of max_tests={settings.max_tests} ran out "
            "before all reasons and equivalents were found. Raise max_tests to have them.",
            BudgetWarning,
        )
    roles = np.zeros(len(labels), np.int8)
    for role, columns in by_role.items():
        roles[columns] = ROLES.index(role)
    return Selection(
        blanket=blanket,
        support=np.delete(roles, target) != ROLES.index(None),
        is_categorical=~np.delete(table.schema.continuous, target),
        target_type=type_of_target(table, target),
        equivalents={
            labels[kept]: tuple(labels[other] for other in equivalents.get(kept, ()))
            for kept in selected
        },
        evidence=record.evidence(found.members, plan.rules.min_effect)
        | {
            "role": roles,
            "target": labels[target],
            "set_aside": dict(set_aside),
            "stopped_early": stopped_early,
            "plan": str(plan),
        },
    )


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
    """Encode the data and bind the test to it, or borrow both from the cache."""
    test = make_test(settings.ci_test)
    declared = declared_types(source, settings.categorical_features, target, settings.target_type)
    options = options_for(test, declared, target)
    if may_be_screened(source) and target is not None:
        options = replace(options, protected=tuple(forced_columns(settings, source, target)))
    if settings.missing == "omit":
        options = replace(options, uses_absence=False)

    def build() -> Memo:
        table = encode(source, options)
        if target is not None and options.uses_values:
            check_target(table, target, settings.target_type)
        omits = settings.missing == "omit" and table.schema.has_missing.any()
        return Memo(bind(CompleteRows(test) if omits else test, table))

    choices = options, settings.missing, settings.target_type
    with (
        using_threads(settings.n_jobs),
        borrow(settings.cache, source, test, choices, build) as memo,
    ):
        if target is not None:
            warn_of_set_aside(source, memo.test.table_, target)
        yield memo


def search(
    plan: Plan, memo: Memo, target: int, budget: Budget, record: Record | None, report: Report
) -> tuple[Found, Blanket]:
    """Run a plan, and return the blanket by position and by label."""
    table = memo.test.table_
    announce(str(plan))
    judge = plan.judge(memo, budget, record, report)
    found = plan.search(judge, target)
    if plan.tries_pairs:
        announce("trying pairs of columns")
        found = add_pairs(judge, target, found)
    announce(f"{len(found.members)} columns kept after {judge.n_tests} tests")
    if judge.exhausted:
        warn_of_budget(plan)
    for column in determines(table, [*found.members, *plan.forced], target):
        warn(
            f"Column {table.labels[column]!r} determines the target by itself, which may be "
            "leakage. It is kept; drop it if it would not be known when predicting.",
            LeakageWarning,
        )
    return found, as_blanket(found, table.labels, judge.n_tests)


def forced_columns(settings: Settings, source: Source, target: int) -> list[int]:
    """Return the positions of the columns in `always_include`."""
    forced = positions_of(settings.always_include, source.features, "always_include")
    if target in forced:
        raise ValueError("always_include names the target itself. Remove it from the list.")
    return forced


def _padding(
    judge: Judge, target: int, found: Found, selected: list[int], least: int, set_aside: list[int]
) -> list[int]:
    """Return the strongest other columns that bring the selection to a size, and warn of them."""
    lacking = least - len(selected)
    if lacking <= 0:
        if not selected:
            message = "The blanket is empty: no column was shown to tell about the target."
            warn(message, EmptyBlanketWarning)
        return []
    warn(
        f"The blanket has {len(found.members) or 'no'} columns, so the strongest {lacking} of the "
        "others were added to reach min_features_to_select. Raise alpha, or use more rows.",
        EmptyBlanketWarning,
    )
    strongest = judge.ranked(judge.outside(target, selected), target, limit=lacking)
    return (strongest + without(set_aside, *selected))[:lacking]


def warn_of_budget(plan: Plan) -> None:
    """Say that a search stopped early, and what to change."""
    warn(
        f"The search stopped at its budget of max_tests={plan.rules.max_tests}, and kept the "
        "columns it had not ruled out. Lower max_conditioning_size or alpha, or raise max_tests.",
        BudgetWarning,
    )


def as_blanket(found: Found, labels: list[Hashable], n_tests: int) -> Blanket:
    """Name a blanket's columns."""
    members, direct, spouses = (
        tuple(labels[column] for column in sorted(group)) for group in (found.members, *found)
    )
    return Blanket(members, direct, spouses, n_tests)
