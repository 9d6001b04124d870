"""The steps that every kind of fit shares: encode, plan and search."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from .._data.coding import encode
from .._data.coding.declared import check_target, declared_types, warn_of_count
from .._data.coding.identifiers import warn_of_set_aside
from .._data.coding.kinds import Options
from .._data.coding.screen import may_be_screened
from .._data.reading.labels import positions_of
from .._data.reading.source import MemorySource, Source
from .._decide.levels import Decision
from .._explain.dependence import warn_of_dependent_rows
from .._runtime.progress import announce, are_reasons_read, progress, warn
from .._runtime.workers import using_threads
from .._search.evidence import Evidence
from .._search.memo import Memo
from .._search.nodes import union, without
from .._search.pairs import add_pairs
from .._search.probabilities import related, weigh
from .._search.questions import Budget
from .._search.record import Record
from .._search.shortfalls import measure_shortfalls
from .._search.steps import Found
from ..ci._base import bind, check_takes, options_for
from ..ci._complete_rows import CompleteRows
from ..ci._names import make_test
from ..exceptions import BudgetWarning
from .blanket import Blanket
from .bundles import read_feature_groups
from .cache import borrow
from .plan import Plan, rows_to_search
from .settings import Settings

Report = Callable[[int], object]

_SCREENING = ("auto", "stmb", "ipcmb")  # the other searches are there for comparison, as published


@contextmanager
def fitting(settings: Settings, source: Source, target: int) -> Iterator[tuple[Memo, Report]]:
    """Encode for one target's search, and show its progress."""
    with progress(
        f"Blanket of {source.labels[target]!r}", "tests", None, settings.verbose
    ) as report:
        announce("typing and coding the columns")
        screens = settings.algorithm in _SCREENING and settings.interactions is not True
        with encoded(settings, source, target, screens) as memo:
            height = rows_to_search(settings, memo, target) if screens else None
            yield memo.sample(height) if height else memo, report


@contextmanager
def encoded(
    settings: Settings, source: Source, target: int | None, screens: bool = False
) -> Iterator[Memo]:
    """Encode the data and bind the test to it, or borrow both from the cache.

    A large sparse matrix is always screened, and a wide dense table if the caller `screens`.
    """
    test = make_test(settings.ci_test)
    check_takes(test, source)
    declared = declared_types(source, settings.categorical_features, target, settings.target_type)
    options = options_for(test, declared, target)
    if may_be_screened(source) and target is not None:
        options = _with_screen(options, settings, source, target, screens)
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
            warn_of_count(memo.test.table_, target)
        yield memo


def _with_screen(
    options: Options, settings: Settings, source: Source, target: int, screens: bool
) -> Options:
    """Say which columns a screen must spare, and whether dense columns are to have one."""
    assert isinstance(source, MemorySource)
    spared = forced_columns(settings, source, target)
    counts_rows_alike = source.weights is None and source.groups is None  # as that screen does
    if screens := screens and options.reads_order and counts_rows_alike:
        spared += union(*read_feature_groups(settings.feature_groups, source.features).values())
    return replace(options, protected=tuple(spared), screens_dense=screens)


def select_nodes(
    plan: Plan, memo: Memo, source: Source, target: int, report: Report
) -> tuple[Evidence, Decision]:
    """Search, unless the cache has the evidence, and decide."""
    announce(str(plan))
    # Other searches are for one alpha alone, so only their tests are worth keeping.
    kept, key = memo.searches if plan.score else {}, (target, plan.search_key)
    if key not in kept:
        kept[key] = _search(plan, memo, target, report)
    evidence: Evidence = kept[key]
    decision = plan.decide(evidence)
    announce(f"{len(decision.found.members)} columns kept after {evidence.n_tests} tests")
    if evidence.stopped_early:
        warn_of_budget(plan)
    columns = plan.spans.columns([*plan.forced, *decision.found.members])
    if are_reasons_read():
        warn_of_dependent_rows(source, memo.whole, target, columns)
    return evidence, decision


def _search(plan: Plan, memo: Memo, target: int, report: Report) -> Evidence:
    table = memo.test.table_
    budget, record = Budget(plan.rules.max_tests), Record(target, len(table.labels))
    judge = plan.judge(memo, budget, record, report)
    model = plan.model(memo, judge, target)
    found, votes = plan.search(judge, target, model)
    if plan.interactions is True:
        announce("trying pairs of columns")
        found = add_pairs(judge, target, found)
    joint = model.summary(found.members) if model else None
    evidence = Evidence(found, judge.questions.n_asked, judge.exhausted, budget, record, joint)
    judge = plan.judge(memo, budget)
    outside = judge.outside(target, found.members)
    if plan.score is None:  # it needs chances only for the undecided, which many rows rule out
        may_doubt = plan.cut is not None and plan.cut < 0.5 and not judge.exhausted
        outside = related(judge, target, outside) if may_doubt else outside[:0]
    if judge.exhausted or not (plan.score or len(outside)):
        return evidence

    announce("weighing the columns")
    given = votes, plan.arena(memo, joint), table.screened, len(table.labels)
    chances = weigh(judge, target, found.members, outside, *given)
    if plan.score is None:
        return replace(evidence, chances=chances)
    shortfalls = measure_shortfalls(judge, target, found.members, chances, joint)
    spouses = found.spouses + without(votes.blanket(target, 0).spouses, *found.members)
    return replace(evidence, chances=chances, shortfalls=shortfalls, spouses=spouses)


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
        "columns it had not ruled out. Lower max_conditioning_size or alpha, or raise max_tests.",
        BudgetWarning,
    )


def as_blanket(found: Found, labels: list[Hashable], n_tests: int) -> Blanket:
    """Name a blanket's columns."""
    members, direct, spouses = (
        tuple(labels[column] for column in sorted(group)) for group in (found.members, *found)
    )
    return Blanket(members, direct, spouses, n_tests)
