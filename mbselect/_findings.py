"""All that a selector learns about one target: the blanket, the reasons and the ranking."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._bundles import Bundles, read_feature_groups
from ._encoding.declared import type_of_target
from ._fit import fitting, forced_columns, search
from ._io.source import Source
from ._plan import make_plan
from ._progress import announce, warn
from ._search.budget import Budget
from ._search.equivalents import find_equivalents
from ._search.judge import Judge
from ._search.modelled import TargetModel
from ._search.nodes import Node, Nodes, union
from ._search.ranking import rank
from ._search.reasons import Contribution, complete_record, contributions
from ._search.record import Record
from ._search.steps import Found
from ._search.undecided import find_undecided
from ._settings import Settings
from ._typing import Bools, Floats, Ints
from ._wording import ROLES
from .ci._base import abilities_of
from .exceptions import BudgetWarning


@dataclass(frozen=True)
class Findings:
    """Columns go by position, and the arrays have an entry for each feature."""

    found: Found
    n_tests: int
    roles: Ints  # places in ROLES
    places: Ints  # in the ranking; a feature group has one
    scores: Floats
    is_categorical: Bools
    target_type: str
    equivalents: dict[int, list[int]]
    evidence: dict[str, Any]  # plain arrays and text, which `explain` puts into words


def examine(settings: Settings, source: Source, n_targets: int) -> Findings:
    """Find the blanket of a separate target, and give every column its role, reason and place."""
    target = source.target
    assert target is not None
    groups = read_feature_groups(settings.feature_groups, source.features)
    forced, record = forced_columns(settings, source, target), Record(target, len(source.labels))
    with fitting(settings, source, target) as (memo, report):
        table = memo.test.table_
        bundles = Bundles(groups, table.schema)
        forced = bundles.nodes(forced)
        plan = make_plan(settings, memo, forced, target, bundles.spans, n_targets)
        budget = Budget(plan.rules.max_tests)
        found, n_tests, model = search(plan, memo, source, target, budget, record, report)
        stopped_early = budget.exhausted

        announce("finding a reason for each column")
        recorder, judge = plan.judge(memo, budget, record), plan.judge(memo, budget)
        leading = complete_record(recorder, record, found, model)
        added, in_order = contributions(judge, target, found), dict[Node, float]()
        partners = model.partners_among([*found.members, *plan.forced]) if model else {}
        if model and partners:
            added, in_order = _with_joint_terms(model, added, partners)
        undecided = []
        if plan.keeps_undecided:
            announce("looking for undecided columns")
            undecided = find_undecided(judge, target, found.members, table.n_rows)
        unforced, equivalents = replace(plan, forced=()), {}
        if abilities_of(memo.test).reads_data:
            announce("looking for equivalent columns")
            judges = recorder, judge, unforced.judge(memo, budget)
            equivalents = _equivalents(*judges, target, added, undecided)

        announce("ranking the columns")
        ranking = rank(
            unforced.judge(memo, budget),
            target,
            list(plan.forced),
            found.members,
            in_order,
            undecided,
            union(*equivalents.values()),
            settings.min_features_to_select,
        )
    if budget.exhausted and not stopped_early:
        warn(
            f"The blanket is complete, but the budget of max_tests={settings.max_tests} ran out "
            "before all reasons, equivalents and scores were found. Raise max_tests to have them.",
            BudgetWarning,
        )

    roles, scores = np.zeros(len(source.labels), np.int64), np.zeros(len(source.labels))
    by_role = {"direct": found.direct, "spouse": found.spouses, "forced": forced}
    for role, nodes in (by_role | {"undecided": undecided}).items():
        roles[nodes] = ROLES.index(role)
    scores[list(ranking.scores)] = list(ranking.scores.values())
    places = np.full(len(source.labels), len(source.labels)) + np.arange(len(source.labels))
    places[ranking.order] = np.arange(len(ranking.order))  # those set aside come last
    features = bundles.node_of[:target]
    return Findings(
        found=Found(*map(bundles.columns, found)),
        n_tests=n_tests,
        roles=roles[features],
        places=places[features],
        scores=scores[features],
        is_categorical=~table.schema.continuous[:target],
        target_type=type_of_target(table, target),
        equivalents={
            column: bundles.columns(others)
            for node, others in equivalents.items()
            for column in bundles.columns([node])
        },
        evidence=record.evidence(found.members, plan.rules.least_effects)
        | {
            "role": roles.astype(np.int8),
            "target": source.labels[target],
            "set_aside": dict(table.schema.set_aside),
            "stopped_early": stopped_early,
            "plan": plan.describe(model),
            "added": {node: tuple(contribution) for node, contribution in added.items()},
            "leading": leading,
            "acts_with": partners,
            "stands_for": {other: x for x, others in equivalents.items() for other in others},
            "groups": {x: (name, bundles.columns([x])) for x, name in bundles.names.items()},
        },
    )


def _with_joint_terms(
    model: TargetModel, added: dict[Node, Contribution], partners: dict[Node, list[Node]]
) -> tuple[dict[Node, Contribution], dict[Node, float]]:
    """Have the model measure what members add together, and order them if it sees them whole."""
    to_all, in_order = model.contributions(list(added))
    joint = [x for x in added if x in partners and model.sees_levels_of([x])]
    added = added | {x: added[x]._replace(bits=to_all[x]) for x in joint}
    return added, in_order if model.sees_levels_of(list(added)) else {}


def _equivalents(
    recorder: Judge,
    judge: Judge,
    unforced: Judge,
    target: Node,
    added: dict[Node, Contribution],
    undecided: list[Node],
) -> dict[Node, list[Node]]:
    """Find each selected node's equivalents, and record that it is the reason for their drop."""
    contexts: dict[Node, Nodes] = {
        x: () if own.partner is None else (own.partner,) for x, own in added.items()
    }
    selected = [*added, *undecided]
    equivalents = find_equivalents(judge, target, contexts, selected)
    for member, context in contexts.items():
        if others := equivalents.get(member):
            recorder.part(np.array(others), target, [*context, member])
    if forced := list(judge.forced):  # beside themselves they tell nothing, so they are set free
        copies = find_equivalents(unforced, target, dict.fromkeys(forced, ()), forced + selected)
        equivalents |= {x: copies.get(x, []) for x in forced}
    return equivalents
