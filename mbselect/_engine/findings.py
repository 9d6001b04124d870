"""All that a selector learns about one target.

`examine` runs the search and the decision, and then the tests that give each column its reason,
its equivalents and its rank. It returns plain arrays, which hold nothing of the table.
"""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from .._data.coding.kinds import type_of_target
from .._data.reading.source import Source
from .._data.tables.table import StoredTable
from .._decide.thresholds import Decision
from .._explain.adjusted import as_interactions
from .._explain.dependence import warn_of_clocks
from .._explain.leaks import exact_by_counts
from .._explain.result import NO_NODE, ROLES, TargetResult, as_arrays, as_pairs, by_column
from .._runtime.progress import announce, warn
from .._search.equivalents import find_equivalents
from .._search.evidence import Evidence
from .._search.nodes import Node, Nodes, union, without
from .._search.questions import Budget, Memo
from .._search.ranking import Tiers, rank
from .._search.reasons import by_tests, complete_record, contributions, likeliest_children, part
from .._search.regression import Regression
from .._search.steps import Found
from .._stats.information import most_to_tell
from .._typing import Array, Bools, Floats, Ints
from ..ci._base import abilities_of
from ..exceptions import BudgetWarning
from .feature_groups import FeatureGroups, read_feature_groups
from .plan import Plan, Settings, make_plan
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
        grouping = FeatureGroups(groups, table)
        forced = grouping.nodes(forced)
        plan = make_plan(settings, memo, forced, target, grouping.spans, n_targets)
        search, decision = select_nodes(plan, memo, target, report)
        evidence, found, budget = search.evidence, decision.found, copy(search.budget)
        regression = evidence.regression
        if regression and not regression.covers(found.members):  # as after the graphs have spoken
            tester = plan.tester(memo, budget)
            refitted = Regression(tester, target, found.members, False, evidence.interactions)
            refitted.spread, regression = regression.spread, refitted
        # An equivalent is not kept as undecided, so these tests come before any that only explain.
        equivalents, contexts = _equivalents(
            plan.at_callers_alpha(), memo, budget, target, decision
        )
        reasons = _find_reasons(
            plan, memo, budget, search, found, regression, equivalents, contexts, settings.explains
        )

        announce("ranking the columns")
        spare = union(*equivalents.values())
        undecided, n_wanted = without(decision.undecided, *spare), settings.min_features_to_select
        n_lacking = n_wanted - len(grouping.columns([*forced, *found.members, *undecided]))
        padding = list(
            islice((x for x in decision.next_in_line if x not in spare), max(n_lacking, 0))
        )
        tiers = Tiers(list(plan.forced), found.members, undecided, padding, spare)
        ranking = rank(
            replace(plan, forced=()).tester(memo, budget), target, tiers, regression, n_wanted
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
    idle = {at: _IDLE_KEY for at in absences if not roles[grouping.node_of[at]]}
    n_independent, unit = _n_independent(table)
    features = grouping.node_of[:target]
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
        node=grouping.node_of,
        probability=probabilities,
        set_aside=by_column(table.schema.set_aside | idle, width),
        group_name=by_column(grouping.names, width),
        leaks=as_arrays(leaks),
        **reasons,
        **_relations(evidence, grouping, [*forced, *found.members], width),
    )
    return Findings(
        found=Found(*map(grouping.columns, found)),
        n_tests=search.n_tests,
        roles=roles[features],
        places=places[features],
        scores=scores[features],
        probabilities=probabilities[features] if plan.is_default else None,
        is_categorical=~table.schema.continuous[:target],
        equivalents={
            column: grouping.columns(others)
            for node, others in equivalents.items()
            for column in grouping.columns([node])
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


def _relations(
    evidence: Evidence, grouping: FeatureGroups, kept: list[Node], width: int
) -> dict[str, Any]:
    """Return the fields that say how nodes act, and which may replace each other."""
    partners: dict[Node, list[Node]] = {}
    for nodes in (grouping.nodes(block.columns) for block in evidence.interactions):
        if set(nodes) <= set(kept):
            partners |= {x: union(partners.get(x, ()), without(nodes, x)) for x in nodes}
    firsts, probabilities = np.full(width, NO_NODE), np.full(width, np.nan)
    for alike, probability in evidence.credible_sets:
        free = [x for x in alike if firsts[x] == NO_NODE]
        if len(free) == len(alike):
            firsts[free], probabilities[free] = alike[0], probability
    factors: dict[int, list[str]] = {}
    for factor in (
        fit.mean.selection.factors
        if (fit := evidence.regression or evidence.unrestricted_fit)
        else ()
    ):
        factors.setdefault(factor.column, []).append(factor.name)
    return {
        "factors": factors,
        "acts_with": as_pairs(partners),
        "interactions": as_interactions(evidence.interactions),
        "credible_set": firsts,
        "credible_probability": probabilities,
    }


def _find_reasons(
    plan: Plan,
    memo: Memo,
    budget: Budget,
    search: Search,
    found: Found,
    regression: Regression | None,
    equivalents: dict[Node, list[Node]],
    contexts: dict[Node, Nodes],
    explains: bool,
) -> dict[str, Any]:
    """Run the tests that speak of the chosen nodes, and return each column's figures."""
    record = search.record.at_level(math.log(plan.alpha / plan.rules.alpha))
    plan, evidence, width = plan.at_callers_alpha(), search.evidence, len(memo.test.table_.labels)
    recorder, tester = plan.tester(memo, budget, record), plan.tester(memo, budget)
    target, leading, added = record.target, {}, {}
    if explains:
        announce("finding a reason for each column")
        beside: Any = partial(by_tests, tester, target, found.members)
        doubted = []
        if regression and not tester.questions.omits_rows:
            beside = regression.results(found.members).__getitem__
            doubted = without(
                np.flatnonzero(regression.strongest("probabilities") > _WORTH_A_TEST).tolist(),
                *found.members,
            )
        leading = complete_record(recorder, record, found.members, beside, doubted)
        added = contributions(tester, target, found, beside)
        for member, context in contexts.items():
            if others := equivalents.get(member):
                part(tester, record, np.array(others), [*context, member])
    stored = record.evidence(found.members, plan.rules.min_effect)
    # The default search goes by its own levels, and any other by the test that is recorded.
    is_short = (stored["log_p"] <= stored["log_level"]) & plan.is_default
    is_short[evidence.found.members] = True
    originals = {other: x for x, others in equivalents.items() for other in others}
    partners = {x: own.partner for x, own in added.items() if own.partner is not None}
    return stored | {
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
    plan: Plan, memo: Memo, budget: Budget, target: Node, decision: Decision
) -> tuple[dict[Node, list[Node]], dict[Node, Nodes]]:
    """Return each selected node's equivalents, and the child beside which a spouse was compared."""
    if not abilities_of(memo.test).reads_data:
        return {}, {}
    announce("looking for equivalent columns")
    tester, found, undecided = plan.tester(memo, budget), decision.found, decision.undecided
    members = [] if tester.exhausted else found.members
    children = likeliest_children(tester, target, found) if members else {}
    contexts: dict[Node, Nodes] = {x: (children[x],) if x in children else () for x in members}
    equivalents = find_equivalents(tester, target, contexts, undecided, decision.irreplaceable)
    if forced := list(tester.forced):  # beside themselves they tell nothing, so they are set free
        copies = find_equivalents(
            replace(plan, forced=()).tester(memo, budget),
            target,
            dict.fromkeys(forced, ()),
            undecided,
            [*members, *decision.irreplaceable],
        )
        equivalents |= {x: copies.get(x, []) for x in forced}
    spare = union(*equivalents.values())
    return {x: others for x, others in equivalents.items() if x not in spare}, contexts
