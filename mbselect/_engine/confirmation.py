"""Valid inference after selection, by sample splitting.

The selection is fixed before the new rows are seen, so their p-values are ordinary ones. Half of
the error rate goes to the selected columns and half to the dropped, and within each half the
p-values are adjusted by Holm's (1979) step-down method.
"""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data.reading.source import Source
from .._data.tables.queries import Queries
from .._explain.explanation import Explanation
from .._explain.seen_rows import share_seen
from .._explain.spelling import listed
from .._explain.wording import Row
from .._regression.inference import ALIKE
from .._runtime.progress import warn
from .._search.nodes import pad, without
from .._search.questions import Budget
from .._stats.information import most_to_tell
from .._typing import Floats, Ints
from ..ci._base import (
    EFFECT_SIZE,
    HAS_POWER,
    LOG_P,
    N_ROWS,
    CIResult,
    CITest,
    abilities_of,
    net_effects,
    shortcuts_of,
)
from ..exceptions import DependentRowsWarning
from .feature_groups import FeatureGroups, read_feature_groups
from .plan import DEFAULT_ALPHA, Settings, make_plan
from .steps import encoded

_CORE = ("direct", "spouse", "forced")


class _Tests(NamedTuple):
    """For each feature: its result, which is NaN if it is set aside; its node; its near-copies."""

    results: Floats
    nodes: Ints
    alike: dict[int, list[int]]


def confirm(
    settings: Settings, sources: list[Source], fitted: Explanation, seen_rows: Any
) -> Explanation:
    """Test each member given the blanket, and any other column given the whole selection."""
    if share := share_seen(sources[0], seen_rows):
        warn(
            f"{'All' if share == 1 else f'About {share:.0%}'} of the rows that the selector was "
            "fitted on are among these, so the p-values are too small. Pass only rows that had no "
            "part in the selection.",
            DependentRowsWarning,
        )
    rows = list(fitted)
    core = [column for column, row in enumerate(rows) if row["role"] in _CORE]
    is_selected = np.array([row["selected"] for row in rows])
    selected = np.flatnonzero(is_selected).tolist()
    settings = replace(settings, cache=None)
    by_target = [_test_all(settings, source, selected, core) for source in sources]
    results, (_, nodes, alike) = np.array([own.results for own in by_target]), by_target[0]
    closest = np.nan_to_num(results[:, :, LOG_P], nan=1).argmin(axis=0)
    results = results[closest, np.arange(len(rows))]

    # Half of the error rate goes to each side, lest many dropped columns drown the selected.
    n_families = len(sources) * len(set(is_selected.tolist()))
    p_values = np.empty(len(rows))
    for side in (is_selected, ~is_selected):
        _, firsts, owners = np.unique(nodes[side], return_index=True, return_inverse=True)
        p_values[side] = holm(n_families * np.exp(results[side, LOG_P][firsts]))[owners]

    alpha = DEFAULT_ALPHA if isinstance(settings.alpha, str) else settings.alpha
    for column, (row, bits) in enumerate(zip(rows, net_effects(results).tolist(), strict=True)):
        given = (at for at in (core if column in core else selected) if nodes[at] != nodes[column])
        row |= {
            "given": tuple(rows[at]["feature"] for at in given),
            "p_value": float(p_values[column]),
            "effect_size": float(results[column, EFFECT_SIZE]),
            "n_rows": float(results[column, N_ROWS]),
            "adds": max(bits, 0.0),
        }
        target = sources[closest[column]].labels[-1]
        others = "the other selected columns" if row["selected"] else "the selected columns"
        others = "the rest of the blanket" if column in core and core != selected else others
        reason = _verdict(row, target, others, bool(results[column, HAS_POWER]), alpha)
        if copies := [rows[at]["feature"] for at in alike.get(column, ())]:
            reason += f"; it is much like {listed(copies)}, so report them together"
        row["reason"] = reason
    plan = f"each column given the selected ones, on new rows, with Holm's correction at {alpha:g}"
    return Explanation(fitted.target, rows, plan=plan)


def holm(p_values: Floats) -> Floats:
    """Adjust p-values so that the chance of any false rejection is at most the level (Holm 1979).

    A NaN stands for a test that could not be run. It stays, and still counts among their number.
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _test_all(settings: Settings, source: Source, selected: list[int], core: list[int]) -> _Tests:
    target = source.n_features
    groups = read_feature_groups(settings.feature_groups, source.features)
    results = np.full((len(source.labels), len(CIResult._fields)), np.nan)
    with encoded(settings, source, target) as memo:
        table = memo.test.table_
        grouping = FeatureGroups(groups, table)
        plan = make_plan(replace(settings, interactions=False), memo, [], target, grouping.spans)
        tester = plan.tester(memo, Budget(settings.max_tests))
        kept = without(grouping.nodes(selected), *table.schema.set_aside)
        members = without(grouping.nodes(core), *table.schema.set_aside)
        if kept:
            sets = [without(members if x in members else kept, x) for x in kept]
            results[kept] = tester.questions.results(kept, target, pad(sets))
        if len(dropped := tester.outside(target, kept)):
            results[dropped] = tester.questions.results(dropped, target, kept)
        alike = _near_copies(memo.test, without(kept, *grouping.spans.nodes()))
        if abilities_of(memo.test).reads_data:
            results[:, EFFECT_SIZE] = results[:, EFFECT_SIZE].clip(max=most_to_tell(table, target))
    return _Tests(results[grouping.node_of[:target]], grouping.node_of[:target], alike)


def _near_copies(test: CITest, kept: list[int]) -> dict[int, list[int]]:
    if not (subsets := shortcuts_of(test).subsets) or not kept:
        return {}
    x, y = np.array(kept)[np.array(np.nonzero(~np.eye(len(kept), dtype=bool)))]
    is_alike = subsets().unshared(Queries.of(x, y)) < 1 - ALIKE if len(x) else x > 0
    return {own: y[is_alike & (x == own)].tolist() for own in kept}


def _verdict(row: Row, target: Hashable, others: str, has_power: bool, alpha: float) -> str:
    if math.isnan(row["p_value"]):
        return "not tested, since it is set aside on the new rows"
    if row["p_value"] <= alpha:
        verdict = "confirmed" if row["selected"] else "missed"
        return f"{verdict}: on the new rows it adds information about {target} to {others}"
    if not has_power:
        return f"too few new rows to tell whether it adds to {others}"
    shown = f"the new rows do not show, at the level {alpha:g}, that it adds to {others}"
    return f"not confirmed: {shown}" if row["selected"] else shown
