"""From what was found for each target to what a selector keeps."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.reading.source import MemorySource, Source
from .._data.reading.targets import MULTI_OUTPUT
from .._decide.paths import first_columns
from .._explain.adjusted import Kinds, kinds_of
from .._explain.result import ROLES, Result
from .._runtime.progress import Warned, holding_warnings, warn
from .._search.nodes import union, without
from .._search.steps import Found
from .._typing import Array, Bools, Floats, Ints
from ..exceptions import DataWarning, EmptyBlanketWarning
from .blanket import Blanket
from .feature_groups import read_feature_groups
from .findings import Findings, examine
from .plan import Settings
from .steps import as_blanket, forced_columns

# Of the ranking. A column with roles for several targets has the first of these.
_TIERS = {"forced": 0, "direct": 1, "spouse": 1, "undecided": 2}
_OTHERS, _SPARE, _LAST = 3, 4, 5


@dataclass(frozen=True)
class Selection:
    """What a selector keeps of a fit. The arrays have an entry for each feature."""

    blanket: Blanket
    support: Bools
    ranking: Ints
    scores: Floats
    probabilities: Floats | None
    is_categorical: Bools
    target_type: str
    equivalents: dict[Hashable, tuple[Hashable, ...]]
    result: Result

    @property
    def kinds(self) -> list[Kinds]:
        """What a model of each target starts from."""
        return kinds_of(self.result, self.is_categorical)


def choose_without(
    settings: Settings,
    sources: list[Source],
    columns: Collection[int],
    aside: Mapping[int, str] = {},
) -> tuple[Selection, list[Warned]]:
    """Select as if some columns were not there, and hold back the warnings."""
    reasons = {**dict.fromkeys(sorted(columns), "it may be a leak"), **aside}
    if reasons:
        labels = sources[0].features
        groups = {
            name: rest
            for name, group in read_feature_groups(settings.feature_groups, labels).items()
            if (rest := [labels[at] for at in group if at not in reasons])
        }
        settings = replace(settings, feature_groups=groups)
        sources = [own.without(reasons) for own in sources if isinstance(own, MemorySource)]
    with holding_warnings() as warned:
        return choose(settings, sources, sorted(reasons)), warned


def choose(settings: Settings, sources: list[Source], last: Sequence[int] = ()) -> Selection:
    """Keep the columns that any target needs, padded and cut to the sizes that were asked for.

    So the support is the forced columns, the blankets, the undecided columns and any padding.
    The `last` columns rank after all others, and are never padding.
    """
    labels, n_features = sources[0].features, sources[0].n_features
    n_forced = len(forced_columns(settings, sources[0], n_features))
    if n_forced > (settings.max_features or n_forced):
        raise ValueError(
            f"always_include names {n_forced} columns, more than max_features="
            f"{settings.max_features}. Raise that, or name fewer."
        )
    findings = [examine(settings, source, len(sources)) for source in sources]
    roles = np.zeros(n_features, np.int8)
    for role in reversed(_TIERS):
        roles[np.any([own.roles == ROLES.index(role) for own in findings], 0)] = ROLES.index(role)
    ranking = _joint_ranking(findings, roles, last)
    direct = union(*(own.found.direct for own in findings))
    found = Found(direct, without(union(*(own.found.spouses for own in findings)), *direct))

    least = min(settings.min_features_to_select, n_features - len(last))
    _pad(roles, ranking, least, len(found.members))
    support = _cut(roles != ROLES.index(None), ranking, settings.max_features)
    equivalents = {}
    for column in np.flatnonzero(support).tolist():
        # An equivalent must serve every target that needs the column.
        lists = [set(own.equivalents.get(column, ())) for own in findings if own.roles[column]]
        others = sorted(set.intersection(*lists)) if lists else []
        equivalents[labels[column]] = tuple(labels[at] for at in others if not support[at])
    weighed = [own.probabilities for own in findings if own.probabilities is not None]
    return Selection(
        blanket=as_blanket(found, labels, sum(own.n_tests for own in findings)),
        support=support,
        ranking=ranking,
        scores=np.sum([own.scores for own in findings], axis=0),
        probabilities=np.max(weighed, axis=0) if weighed else None,
        is_categorical=np.any([own.is_categorical for own in findings], axis=0),
        target_type=findings[0].result.target_type if len(findings) == 1 else MULTI_OUTPUT,
        equivalents=equivalents,
        result=Result(role=roles, targets=[own.result for own in findings]),
    )


def _joint_ranking(findings: list[Findings], roles: Array, last: Sequence[int]) -> Ints:
    """Let the targets take turns within each tier. The columns of a feature group share a place."""
    tiers = np.array([_TIERS.get(role or "", _OTHERS) for role in ROLES])[roles]
    is_spare = np.zeros(len(roles), bool)
    is_spare[[at for own in findings for others in own.equivalents.values() for at in others]] = (
        True
    )
    best = np.min([own.places for own in findings], axis=0)
    is_spare |= best > len(roles)  # it is set aside
    tiers[is_spare & (tiers == _OTHERS)] = _SPARE
    tiers[list(last)] = _LAST
    total = np.sum([own.scores for own in findings], axis=0)
    order = np.lexsort((findings[0].places, -total, best, tiers))
    is_first = np.diff(findings[0].places[order], prepend=-1) != 0
    ranking = np.empty(len(roles), np.int64)
    ranking[order] = 1 + np.maximum.accumulate(np.arange(len(order)) * is_first)
    return ranking


def _pad(roles: Array, ranking: Ints, least: int, n_members: int) -> None:
    """Give the next columns in the ranking the role of padding, until `least` have a role."""
    is_padding = (ranking <= least) & (roles == ROLES.index(None))
    if is_padding.any():
        roles[is_padding] = ROLES.index("padding")
        warn(
            f"The blanket has {n_members or 'no'} columns, so the strongest {is_padding.sum()} of "
            "the others were added to reach min_features_to_select. Raise alpha, or use more rows.",
            EmptyBlanketWarning,
        )
    elif not roles.any():
        message = "The blanket is empty: no column was shown to tell about the target."
        warn(message, EmptyBlanketWarning)


def _cut(support: Bools, ranking: Ints, most: int | None) -> Bools:
    """Keep the longest prefix of at most so many columns that splits no feature group."""
    if most is None or support.sum() <= most:
        return support
    kept = first_columns(ranking, most)
    if kept.sum() > most:
        warn(
            f"The first feature group has {kept.sum()} columns, more than max_features={most}. It "
            "is kept whole; raise max_features, or split the group.",
            DataWarning,
        )
    return kept
