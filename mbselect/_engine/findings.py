"""All that a selector learns about one target: the blanket, the reasons and the ranking."""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from .._data.coding.declared import type_of_target
from .._data.reading.source import Source
from .._data.tables.table import StoredTable
from .._decide.levels import Decision
from .._explain.adjusted import as_interactions
from .._explain.dependence import warn_of_clocks
from .._explain.leaks import exact_by_counts
from .._explain.result import NO_NODE, ROLES, TargetResult, as_arrays, as_pairs, by_column
from .._runtime.progress import announce, warn
from .._search.equivalents import find_equivalents
from .._search.evidence import Evidence
from .._search.judge import Judge
from .._search.memo import Memo
from .._search.nodes import Node, Nodes, union, without
from .._search.questions import Budget
from .._search.ranking import Tiers, rank
from .._search.reasons import by_tests, complete_record, contributions, likeliest_children, part
from .._search.record import Record
from .._search.regression import Regression
from .._search.steps import Found
from .._stats.information import most_to_tell
from .._typing import Array, Bools, Floats, Ints
from ..ci._base import abilities_of
from ..exceptions import BudgetWarning
from .bundles import Bundles, read_feature_groups
from .plan import Plan, make_plan
from .settings import Settings
from .steps import Search, fitting, forced_columns, select_nodes

_IDLE_KEY = "it looks like an identifier, and whether it is missing adds nothing"
_WORTH_A_TEST = 0.1  # a node this likely gets the test given the whole blanket as its reason


@dataclass(frozen=True)
class Findings:
    """Columns go by position, and the arrays have an entry for each feature."""

    found: Found
    n_tests: int
    roles: Array  # places in ROLES
    places: Ints  # in the ranking; a feature group has one
    scores: Floats
    probabilities: Floats | None
    is_categorical: Bools
    equivalents: dict[int, list[int]]
    result: TargetResult


def examine(settings: Settings, source: Source, n_targets: int) -> Findings:
    """Find the blanket of a separate target, and give every column its role, reason and place."""
    target, width = source.n_features, len(source.labels)
    groups = read_feature_groups(settings.feature_groups, source.features)
    forced = forced_columns(settings, source, target)
    with fitting(settings, source, target) as (memo, report):
        table = memo.test.table_
        bundles = Bundles(groups, table)
        forced = bundles.nodes(forced)
        plan = make_plan(settings, memo, forced, target, bundles.spans, n_targets)
        search, decision = select_nodes(plan, memo, target, report)
        evidence, found, budget = search.evidence, decision.found, copy(search.budget)
        regression = evidence.regression
        if regression and not regression.covers(found.members):  # as after the graphs have spoken
            judge = plan.judge(memo, budget)
            regression = Regression(judge, target, found.members, False, evidence.interactions)
        equivalents, reasons = _find_reasons(
            plan, memo, budget, search, decision, regression, settings.explains
        )

        announce("ranking the columns")
        spare = union(*equivalents.values())
        undecided, n_wanted = without(decision.undecided, *spare), settings.min_features_to_select
        n_lacking = n_wanted - len(bundles.columns([*forced, *found.members, *undecided]))
        padding = list(
            islice((x for x in decision.next_in_line if x not in spare), max(n_lacking, 0))
        )
        tiers = Tiers(list(plan.forced), found.members, undecided, padding, spare)
        ranking = rank(
            replace(plan, forced=()).judge(memo, budget), target, tiers, regression, n_wanted
        )
        most_bits = most_to_tell(table, target) if abilities_of(memo.test).reads_data else math.inf
        columns = plan.spans.columns([*plan.forced, *found.members])
        if memo.is_series:
            warn_of_clocks(table, columns + plan.spans.columns(undecided))
        leaks = {} if table.in_memory else exact_by_counts(table, columns, target)
    if budget.exhausted and not search.budget.exhausted:
        warn(
            f"The blanket is complete, but the budget of max_tests={settings.max_tests} ran out "
            "before all reasons, equivalents and scores were found. Raise max_tests to have them.",
            BudgetWarning,
        )

    roles, scores = np.zeros(width, np.int8), np.zeros(width)
    by_role = {"direct": found.direct, "spouse": found.spouses, "forced": forced}
    for role, nodes in (by_role | {"undecided": undecided}).items():
        roles[nodes] = ROLES.index(role)
    for node, bits in ranking.scores.items():
        scores[node] = min(bits, max(most_bits - scores.sum(), 0))
    places = width + np.arange(width)  # those that are set aside come last
    places[ranking.order] = np.arange(len(ranking.order))
    probabilities = np.full(width, np.nan)
    if evidence.probabilities is not None:
        probabilities = np.where(roles == ROLES.index("forced"), np.nan, evidence.probabilities)
    absences = (at for at, own in table.schema.codings.items() if own.only_absence)
    idle = {at: _IDLE_KEY for at in absences if not roles[bundles.node_of[at]]}
    n_independent, unit = _n_independent(table)
    features = bundles.node_of[:target]
    result = TargetResult(
        target=source.labels[target],
        target_type=type_of_target(table, target),
        plan=plan.describe(evidence.unsearched),
        stopped_early=search.budget.exhausted,
        fdr=plan.fdr,
        most_bits=most_bits,
        n_independent=n_independent,
        independent_unit=unit,
        role=roles,
        node=bundles.node_of,
        probability=probabilities,
        set_aside=by_column(table.schema.set_aside | idle, width),
        group_name=by_column(bundles.names, width),
        leaks=as_arrays(leaks),
        **reasons,
        **_company(evidence, bundles, [*forced, *found.members], width),
    )
    return Findings(
        found=Found(*map(bundles.columns, found)),
        n_tests=search.n_tests,
        roles=roles[features],
        places=places[features],
        scores=scores[features],
        probabilities=probabilities[features] if plan.is_default else None,
        is_categorical=~table.schema.continuous[:target],
        equivalents={
            column: bundles.columns(others)
            for node, others in equivalents.items()
            for column in bundles.columns([node])
        },
        result=result,
    )


def _n_independent(table: StoredTable) -> tuple[float, str]:
    """Count what a test's power rests on, at the least, and name it."""
    counts = [(table.n_rows, "rows")]
    if table.groups is not None:
        counts.append((float(table.groups.max() + 1), "groups"))
    if table.survival:
        share = np.average(table.survival.event, weights=table.weights)
        counts.append((float(share * table.n_rows), "events"))
    return min(counts)


def _company(evidence: Evidence, bundles: Bundles, kept: list[Node], width: int) -> dict[str, Any]:
    """Return the fields that say how nodes act, and which may replace each other."""
    partners: dict[Node, list[Node]] = {}
    for nodes in (bundles.nodes(block.columns) for block in evidence.interactions):
        if set(nodes) <= set(kept):
            partners |= {x: union(partners.get(x, ()), without(nodes, x)) for x in nodes}
    firsts, chances = np.full(width, NO_NODE), np.full(width, np.nan)
    for rivals, probability in evidence.credible_sets:
        free = [x for x in rivals if firsts[x] == NO_NODE]
        if len(free) == len(rivals):
            firsts[free], chances[free] = rivals[0], probability
    factors: dict[int, list[str]] = {}
    for factor in (
        fit.mean.selection.factors if (fit := evidence.regression or evidence.open_fit) else ()
    ):
        factors.setdefault(factor.column, []).append(factor.name)
    return {
        "factors": factors,
        "acts_with": as_pairs(partners),
        "interactions": as_interactions(evidence.interactions),
        "credible_set": firsts,
        "credible_probability": chances,
    }


def _find_reasons(
    plan: Plan,
    memo: Memo,
    budget: Budget,
    search: Search,
    decision: Decision,
    regression: Regression | None,
    explains: bool,
) -> tuple[dict[Node, list[Node]], dict[str, Any]]:
    """Run the tests that speak of the chosen nodes; return their equivalents, and the figures."""
    record = search.record.at_level(math.log(plan.alpha / plan.rules.alpha))
    plan, evidence, width = plan.at_callers_alpha(), search.evidence, len(memo.test.table_.labels)
    recorder, judge = plan.judge(memo, budget, record), plan.judge(memo, budget)
    target, found = record.target, decision.found
    leading, added, equivalents = {}, {}, {}
    if explains:
        announce("finding a reason for each column")
        beside: Any = partial(by_tests, judge, target, found.members)
        doubted = []
        if regression and not judge.questions.omits_rows:
            beside = regression.results(found.members).__getitem__
            doubted = without(
                np.flatnonzero(regression.strongest("probabilities") > _WORTH_A_TEST).tolist(),
                *found.members,
            )
        leading = complete_record(recorder, record, found.members, beside, doubted)
        added = contributions(judge, target, found, beside)
    if abilities_of(memo.test).reads_data:
        announce("looking for equivalent columns")
        unforced = replace(plan, forced=()).judge(memo, budget)
        equivalents = _equivalents(judge, unforced, record, decision)

    stored = record.evidence(found.members, plan.rules.min_effect)
    # The default search goes by its own levels, and any other by the test that is recorded.
    is_short = (stored["log_p"] <= stored["log_level"]) & plan.is_default
    is_short[evidence.found.members] = True
    originals = {other: x for x, others in equivalents.items() for other in others}
    partners = {x: own.partner for x, own in added.items() if own.partner is not None}
    return equivalents, stored | {
        "note": by_column(stored["note"], width),
        "fell_short": is_short & ~stored["negligible"] & (plan.fdr is None),
        "is_measured": by_column(dict.fromkeys(added, True), width, False),
        "adds": by_column({x: own.bits for x, own in added.items()}, width, np.nan),
        "partner": by_column(partners, width, NO_NODE),
        "tells_alone": by_column({x: own.tells_alone for x, own in added.items()}, width, True),
        "leading": as_pairs(leading),
        "stands_for": by_column(originals, width, NO_NODE),
    }


def _equivalents(
    judge: Judge, unforced: Judge, record: Record, decision: Decision
) -> dict[Node, list[Node]]:
    """Find each selected node's equivalents, and record that it is the reason for their drop."""
    found, undecided = decision.found, decision.undecided
    target, members = record.target, [] if judge.exhausted else found.members
    children = likeliest_children(judge, target, found) if members else {}
    contexts: dict[Node, Nodes] = {x: (children[x],) if x in children else () for x in members}
    equivalents = find_equivalents(judge, target, contexts, undecided, decision.irreplaceable)
    for member, context in contexts.items():
        if others := equivalents.get(member):
            part(judge, record, np.array(others), [*context, member])
    if forced := list(judge.forced):  # beside themselves they tell nothing, so they are set free
        copies = find_equivalents(
            unforced,
            target,
            dict.fromkeys(forced, ()),
            undecided,
            [*members, *decision.irreplaceable],
        )
        equivalents |= {x: copies.get(x, []) for x in forced}
    spare = union(*equivalents.values())
    return {x: others for x, others in equivalents.items() if x not in spare}
