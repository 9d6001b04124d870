"""All that a selector learns about one target: the blanket, the reasons and the ranking."""

import math
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._data.coding.declared import type_of_target
from .._data.reading.source import Source
from .._data.tables.table import StoredTable
from .._decide.levels import Decision
from .._explain.leaks import exact_by_counts
from .._explain.stored import ROLES
from .._runtime.progress import announce, are_reasons_read, warn
from .._search.equivalents import find_equivalents
from .._search.evidence import Evidence
from .._search.judge import Judge
from .._search.memo import Memo
from .._search.nodes import Node, Nodes, union, without
from .._search.questions import Budget
from .._search.ranking import Tiers, rank
from .._search.reasons import complete_record, contributions, likeliest_children, part
from .._search.record import Record
from .._search.steps import Found
from .._stats.information import most_to_tell
from .._typing import Bools, Floats, Ints
from ..ci._base import abilities_of
from ..exceptions import BudgetWarning
from .bundles import Bundles, read_feature_groups
from .plan import Plan, make_plan
from .settings import Settings
from .steps import fitting, forced_columns, select_nodes

# A test sees only a part of a joint term. Where the model sees so many times as much, it speaks.
_UNDERSTATED = 1.5


@dataclass(frozen=True)
class Findings:
    """Columns go by position, and the arrays have an entry for each feature."""

    found: Found
    n_tests: int
    roles: Ints  # places in ROLES
    places: Ints  # in the ranking; a feature group has one
    scores: Floats
    probabilities: Floats | None
    is_categorical: Bools
    equivalents: dict[int, list[int]]
    evidence: dict[str, Any]  # plain arrays and text, which `explain` puts into words


def examine(settings: Settings, source: Source, n_targets: int) -> Findings:
    """Find the blanket of a separate target, and give every column its role, reason and place."""
    target = source.target
    assert target is not None
    groups = read_feature_groups(settings.feature_groups, source.features)
    forced = forced_columns(settings, source, target)
    with fitting(settings, source, target) as (memo, report):
        table = memo.test.table_
        bundles = Bundles(groups, table)
        forced = bundles.nodes(forced)
        plan = make_plan(settings, memo, forced, target, bundles.spans, n_targets)
        evidence, decision = select_nodes(plan, memo, source, target, report)
        budget = copy(evidence.budget)
        reasons = _find_reasons(plan, memo, budget, evidence, decision)
        found, equivalents = decision.found, reasons.equivalents
        spare = union(*equivalents.values())
        undecided, n_wanted = without(decision.undecided, *spare), settings.min_features_to_select

        announce("ranking the columns")
        n_lacking = n_wanted - len(bundles.columns([*forced, *found.members, *undecided]))
        in_line = (x for x in decision.next_in_line if x not in spare)
        padding = list(islice(in_line, max(n_lacking, 0)))
        tiers = Tiers(list(plan.forced), found.members, undecided, padding, spare)
        judge = replace(plan, forced=()).judge(memo, budget)
        ranking = rank(judge, target, tiers, evidence, n_wanted)
        most_bits = most_to_tell(table, target) if abilities_of(memo.test).reads_data else math.inf
        columns = plan.spans.columns([*plan.forced, *found.members])
        leaks = {} if table.in_memory else exact_by_counts(table, columns, target)
    if budget.exhausted and not evidence.stopped_early:
        warn(
            f"The blanket is complete, but the budget of max_tests={settings.max_tests} ran out "
            "before all reasons, equivalents and scores were found. Raise max_tests to have them.",
            BudgetWarning,
        )

    roles, scores = np.zeros(len(source.labels), np.int64), np.zeros(len(source.labels))
    by_role = {"direct": found.direct, "spouse": found.spouses, "forced": forced}
    for role, nodes in (by_role | {"undecided": undecided}).items():
        roles[nodes] = ROLES.index(role)
    for node, bits in ranking.scores.items():
        scores[node] = min(bits, max(most_bits - scores.sum(), 0))
    places = np.full(len(source.labels), len(source.labels)) + np.arange(len(source.labels))
    order = np.append(ranking.order, table.screened.columns).astype(np.int64)
    places[order] = np.arange(len(order))  # those set aside for other reasons come last
    is_measured = table.schema.continuous.copy()
    is_measured[table.screened.columns] = True
    features, probabilities, rivalries = bundles.node_of[:target], None, []
    if plan.score:
        probabilities = np.full(len(source.labels), np.nan)
    if plan.score and (chances := evidence.chances):
        probabilities = np.where(roles == ROLES.index("forced"), np.nan, chances.probabilities)
        rivalries = [tuple(rivalry) for rivalry in chances.rivalries]
    return Findings(
        found=Found(*map(bundles.columns, found)),
        n_tests=evidence.n_tests,
        roles=roles[features],
        places=places[features],
        scores=scores[features],
        probabilities=None if probabilities is None else probabilities[features],
        is_categorical=~is_measured[:target],
        equivalents={
            column: bundles.columns(others)
            for node, others in equivalents.items()
            for column in bundles.columns([node])
        },
        evidence=reasons.stored
        | {
            "most_bits": most_bits,
            "n_independent": _n_independent(table),
            "target_type": type_of_target(table, target),
            "leaks": {column: tuple(leak) for column, leak in leaks.items()},
            "without_leaks": None,
            "dropped_leaks": [],
            "effects": ({}, {}),
            "role": roles.astype(np.int8),
            "target": source.labels[target],
            "set_aside": dict(table.schema.set_aside),
            "stopped_early": evidence.stopped_early,
            "plan": plan.describe(evidence.joint),
            "groups": {x: (name, bundles.columns([x])) for x, name in bundles.names.items()},
            "probability": probabilities,
            "rivalries": rivalries,
            "fdr": plan.fdr,
            "cut": plan.cut,
            "short_of_alpha": [] if plan.fdr else without(evidence.found.members, *found.members),
        },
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


class _Reasons(NamedTuple):
    equivalents: dict[Node, list[Node]]
    stored: dict[str, Any]


def _find_reasons(
    plan: Plan, memo: Memo, budget: Budget, evidence: Evidence, decision: Decision
) -> _Reasons:
    """Run the tests that speak of the chosen nodes, at the caller's alpha."""
    record, plan = evidence.record.at_level(math.log(plan.alpha_ratio)), plan.at_callers_alpha()
    recorder, judge = plan.judge(memo, budget, record), plan.judge(memo, budget)
    target, found, joint = record.target, decision.found, evidence.joint
    leading, added, equivalents = {}, {}, {}
    if are_reasons_read():
        announce("finding a reason for each column")
        leading = complete_record(recorder, record, found, joint and plan.arena(memo, joint))
        added = contributions(judge, target, found)
    if abilities_of(memo.test).reads_data:
        announce("looking for equivalent columns")
        unforced = replace(plan, forced=()).judge(memo, budget)
        equivalents = _equivalents(judge, unforced, record, found, decision.undecided)
    stored = record.evidence(found.members, plan.rules.least_effects)
    for x, bits in joint.bits.items() if joint else ():
        if x in added and joint and not bits < _UNDERSTATED * added[x].bits:
            stored["log_p"][x], stored["effect_size"][x] = joint.log_p[x], bits
            added[x] = added[x]._replace(bits=bits)
    stored |= {
        "added": {node: tuple(contribution) for node, contribution in added.items()},
        "leading": leading,
        "acts_with": joint.partners if joint else {},
        "joint_terms": {x: depth for x, depth in joint.depths.items() if x[1:]} if joint else {},
        "stands_for": {other: x for x, others in equivalents.items() for other in others},
    }
    return _Reasons(equivalents, stored)


def _equivalents(
    judge: Judge, unforced: Judge, record: Record, found: Found, undecided: list[Node]
) -> dict[Node, list[Node]]:
    """Find each selected node's equivalents, and record that it is the reason for their drop."""
    target, members = record.target, [] if judge.exhausted else found.members
    children = likeliest_children(judge, target, found) if members else {}
    contexts: dict[Node, Nodes] = {x: (children[x],) if x in children else () for x in members}
    equivalents = find_equivalents(judge, target, contexts, undecided)
    for member, context in contexts.items():
        if others := equivalents.get(member):
            part(judge, record, np.array(others), [*context, member])
    if forced := list(judge.forced):  # beside themselves they tell nothing, so they are set free
        copies = find_equivalents(unforced, target, dict.fromkeys(forced, ()), undecided, members)
        equivalents |= {x: copies.get(x, []) for x in forced}
    spare = union(*equivalents.values())
    return {x: others for x, others in equivalents.items() if x not in spare}
