"""The audit for target leakage: suspect, select again without the suspects, and compare.

A selected column that gives the target almost without error is a suspect. It is named as a leak if
a model of the selection without all suspects does far worse. `_explain.leaks` has those two tests.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from .._data.coding.kinds import type_of_target
from .._data.reading.source import MemorySource, Source
from .._explain.adjusted import Kinds
from .._explain.leaks import Leak, beside_the_rest, exact_by_counts, suspects
from .._explain.phrases import leak_warning, without_words
from .._explain.result import NO_NODE, ROLES, Result, as_arrays, as_records
from .._runtime.progress import Warned, warn
from ..ci._base import CITest, abilities_of
from ..ci._names import make_test
from ..exceptions import LeakageWarning
from .plan import Settings
from .selection import Selection
from .steps import forced_columns

Leaks = list[dict[int, Leak]]  # for each target
Choose = Callable[[frozenset[int]], tuple[Selection, list[Warned]]]

_MOST_SCANNED = 1024  # columns from the top of the ranking, once one of them is suspected
_MOST_SEARCHES = 3  # without suspects; a further one shows only where many columns are as good
_MOST_WARNINGS = 8


def audited(
    settings: Settings, sources: list[Source], select_excluding: Choose
) -> tuple[Selection, list[Warned]]:
    """Return the final selection, whose result names the leaks, and the warnings that it held."""
    first, drops = select_excluding(frozenset())[0], settings.leaks == "drop"
    in_memory = [source for source in sources if isinstance(source, MemorySource)]
    if in_memory and abilities_of(make_test(settings.ci_test)).reads_data:
        leaks = _find_leaks(in_memory, select_excluding)
    else:
        leaks = [as_records(own.leaks, Leak) for own in first.result.targets]
    flagged = frozenset[int]().union(*leaks)
    dropped = flagged - {*forced_columns(settings, sources[0], sources[0].n_features)}
    selection, warned = select_excluding(dropped if drops else frozenset())
    rest = _needed(select_excluding(flagged)[0]) if flagged and in_memory else None
    result = selection.result
    result.without_leaks, result.dropped_leaks = rest, sorted(dropped) if drops else []
    for about, own in zip(result.targets, leaks, strict=True):
        about.leaks = as_arrays(own)
    for message in leak_warnings(result, sources[0].labels, selection.support):
        warn(message, LeakageWarning)
    return selection, warned


def leak_warnings(result: Result, labels: list[Hashable], support: Any) -> list[str]:
    """Name each suspected column, say why, and give the selection without them."""
    leaks = {x: leak for own in result.targets for x, leak in as_records(own.leaks, Leak).items()}
    rest, messages = result.without_leaks, []
    without = without_words(len(leaks), rest and [labels[column] for column in rest])
    for column in sorted(leaks, key=lambda x: (not support[x], leaks[x].misses)):
        advice = "It is not kept, but could take another's place."
        if column in result.dropped_leaks:
            advice = "It is set aside."
        elif ROLES[result.role[column]] == "forced":
            advice = "It is kept, as was asked."
        elif support[column]:
            advice = "It is kept" + (
                "." if rest is None else "; set leaks to 'drop' to leave it out."
            )
        messages.append(leak_warning(labels[column], leaks[column], without, advice))
    if len(messages) > _MOST_WARNINGS:
        n_more = len(messages) - _MOST_WARNINGS + 1
        messages[-n_more:] = [f"{n_more} more columns may be leaks. Their reasons say so."]
    return messages


def warn_if_determined(source: Source, test: CITest, target: int, columns: list[int]) -> None:
    """Do the least for a column of a network, where one that nearly follows another is common."""
    table = test.table_
    if not abilities_of(test).reads_data:
        return
    if isinstance(source, MemorySource):
        kinds = Kinds(~table.schema.continuous, type_of_target(table, target))
        leaks = suspects(source, target, columns, kinds)
    else:
        leaks = exact_by_counts(table, columns, target)
    for column, leak in leaks.items():
        if leak.is_exact:
            warn(leak_warning(table.labels[column], leak, "", "It is kept."), LeakageWarning)


def _find_leaks(sources: list[MemorySource], select_excluding: Choose) -> Leaks:
    """Audit the chosen columns. Only a leak hides another, so the rest wait for a suspect."""
    suspected: Leaks = [{} for _ in sources]
    aside, selection = frozenset[int](), select_excluding(frozenset())[0]
    for _ in range(_MOST_SEARCHES):
        if not any(_suspects(sources, selection, _needed(selection))):
            break
        new = _suspects(sources, selection, _likeliest(selection))
        suspected = [old | own for old, own in zip(suspected, new, strict=True)]
        aside = aside.union(*new)
        selection = select_excluding(aside)[0]
    rest = _needed(selection)
    return [
        own and beside_the_rest(source, own, rest, kinds)
        for source, own, kinds in zip(sources, suspected, selection.kinds, strict=True)
    ]


def _suspects(sources: list[MemorySource], selection: Selection, columns: Sequence[int]) -> Leaks:
    usable = [column for column in columns if not selection.result.targets[0].set_aside[column]]
    pairs = zip(sources, selection.kinds, strict=True)
    return [suspects(source, source.n_features, usable, kinds) for source, kinds in pairs]


def _needed(selection: Selection) -> list[int]:
    """Return the columns that are kept for their own sake, or cut only for their number."""
    roles, order = selection.result.role, np.argsort(selection.ranking, kind="stable")
    is_idle = np.isin(roles[order], [ROLES.index(None), ROLES.index("padding")])
    return [at for at in order[~is_idle].tolist() if not selection.result.targets[0].set_aside[at]]


def _likeliest(selection: Selection) -> list[int]:
    first = np.argsort(selection.ranking, kind="stable")[:_MOST_SCANNED].tolist()
    spare = np.flatnonzero(selection.result.targets[0].stands_for != NO_NODE).tolist()
    return sorted({*first, *_needed(selection), *spare})
