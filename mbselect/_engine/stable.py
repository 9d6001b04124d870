"""The stable blanket (Pfister and others 2021): the columns whose use holds across environments.

Select; test each selected column for invariance, by `_regression.invariance`; set aside those that
fail; and select again, since others may take their place.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._data.coding import encode
from .._data.coding.kinds import Options
from .._data.reading.source import MemorySource, Source, read_environments
from .._data.tables.quantiles import mid_ranks
from .._data.tables.sampling import sample_rows
from .._explain.adjusted import Kinds
from .._explain.phrases import ONLY_THE_ENVIRONMENT, variation_words
from .._explain.result import ROLES, by_column
from .._regression.basis import Block
from .._regression.design import SAMPLED_ROWS, Design
from .._regression.families import Gaussian
from .._regression.invariance import Environments, Variation
from .._regression.selection import ModelSelection, Task
from .._runtime.progress import announce, holding_warnings, release
from .._search.nodes import without
from .._typing import Array, Bools, Floats, Ints
from ..ci._base import abilities_of
from ..ci._names import make_test
from .blanket import Blanket
from .fit import fit
from .plan import Settings
from .selection import Selection

_FEWEST_ENVIRONMENTS = 3  # two cannot show how far a third may lie
# An environment is compared with the others if it has so many rows, and this share of the median.
_FEWEST_ROWS, _LEAST_SHARE = 20, 0.1
_MOST_ROUNDS = 3  # searches; what fails after the last is left out, with none in its place
_NEXT_IN_LINE = 8  # dropped columns that are compared too, since one may take a member's place
_MOST_COMPARED = 512  # kept columns, the first; the work grows with their square
_DISJOINT = 0.97  # of the variance of ranks that environments with no overlap would explain


def choose_stable(settings: Settings, sources: list[Source], environments: Any) -> Selection:
    """Return a selection whose result says which columns are unstable, and how each varies."""
    readable, labels = _read(settings, sources, environments)
    unstable: dict[int, str] = {}
    varies = np.full(sources[0].n_features, np.nan)
    for _ in range(_MOST_ROUNDS):
        with holding_warnings() as warned:
            selection = fit(settings, sources, unstable)
        announce("comparing the environments")
        found, p_values = _examine(selection, readable, labels)
        varies[list(p_values)] = list(p_values.values())
        unstable |= found
        roles = selection.result.role[list(found)]
        if not (_are_members(roles) | (roles == ROLES.index("padding"))).any():
            break  # no other column would take their place
    release(warned)
    # A column that is kept only for a model's sake must have been compared.
    result, is_unstable = selection.result, np.isin(np.arange(len(varies)), list(unstable))
    is_left_out = is_unstable | (np.isnan(varies) & (result.role == ROLES.index("undecided")))
    for own_roles in (result.role, *(own.role[: len(varies)] for own in result.targets)):
        own_roles[is_left_out] = ROLES.index(None)
    result.varies, result.unstable = varies, by_column(unstable, len(varies))
    gone = {sources[0].labels[x] for x in np.flatnonzero(is_left_out)}
    return replace(
        selection,
        support=selection.support & ~is_left_out,
        blanket=_without(selection.blanket, gone),
        equivalents={x: own for x, own in selection.equivalents.items() if x not in gone},
    )


def _are_members(roles: Array) -> Bools:
    return np.isin(roles, [ROLES.index(role) for role in ("direct", "spouse", "forced")])


def _without(blanket: Blanket, labels: set[Any]) -> Blanket:
    lists = blanket.members, blanket.parents_children, blanket.spouses
    members, direct, spouses = (tuple(x for x in own if x not in labels) for own in lists)
    return Blanket(members, direct, spouses, blanket.n_tests)


def _read(
    settings: Settings, sources: list[Source], environments: Any
) -> tuple[list[MemorySource], Ints]:
    """Return the sources, and each row's environment, or -1 if that is too small to count."""
    readable = [source for source in sources if isinstance(source, MemorySource)]
    if not readable:
        raise ValueError(
            "environments cannot be used with Dask input, since each one's rows are compared. Call "
            "compute() on a sample that has them all."
        )
    if readable[0].survival:
        raise ValueError(
            "environments cannot be used with a survival target. Pass whether the event came by a "
            "fixed time, or leave environments out."
        )
    if not abilities_of(make_test(settings.ci_test)).reads_data:
        raise ValueError("environments need a ci_test that reads the rows. Use ci_test='auto'.")
    labels = readable[0].of_kept_rows(partial(read_environments, environments))
    sizes = np.bincount(labels)
    counts = sizes >= max(_FEWEST_ROWS, _LEAST_SHARE * np.median(sizes[sizes > 0]))
    if counts.sum() < _FEWEST_ENVIRONMENTS:
        raise ValueError(
            f"environments has {counts.sum()} of {_FEWEST_ROWS} rows or more that are not tiny "
            f"beside the others, and at least {_FEWEST_ENVIRONMENTS} are needed. Join small ones, "
            "cut large ones into spans of time, or leave environments out."
        )
    return readable, np.where(counts[labels], labels, -1)


def _examine(
    selection: Selection, sources: list[MemorySource], labels: Ints
) -> tuple[dict[int, str], dict[int, float]]:
    """Return the reason against each kept column that fails, and the p-values of those tested."""
    roles, source = selection.result.role, sources[0]
    rows = np.flatnonzero(labels >= 0)
    rows = rows[sample_rows(len(rows), SAMPLED_ROWS)]
    order = np.argsort(selection.ranking, kind="stable")
    is_usable = ~np.isin(order, selection.result.targets[0].unused)
    count = min(np.count_nonzero(roles) + _NEXT_IN_LINE, _MOST_COMPARED)
    kept = order[is_usable][np.argsort(roles[order[is_usable]] == 0, kind="stable")][
        :count
    ].tolist()
    forced = [x for x in kept if ROLES[roles[x]] == "forced"]
    found = {
        x: ONLY_THE_ENVIRONMENT
        for x in kept
        if x not in forced
        and _tells_the_environment(
            source.raw.numbers(x, rows), labels[rows], x in source.raw.categories
        )
    }
    kept, p_values = [x for x in kept if x not in found], dict[int, float]()
    for source, kinds, about in zip(
        sources, selection.kinds, selection.result.targets, strict=True
    ):
        is_member = _are_members(about.role[about.node])
        for x, (variation, fails) in _compare(source, kinds, kept, is_member, rows, labels).items():
            p_values[x] = min(p_values.get(x, 1.0), float(np.exp(variation.log_p)))
            if fails and x not in forced:
                has_sign = x not in source.raw.categories and about.target_type == "continuous"
                found[x] = variation_words(variation, about.target, has_sign)
    return found, p_values


def _compare(
    source: MemorySource, kinds: Kinds, kept: list[int], is_member: Bools, rows: Ints, labels: Ints
) -> dict[int, tuple[Variation, bool]]:
    """Choose terms for the kept columns, and tell how each varies and whether it is unstable."""
    part, kinds = source.part(kept, rows), kinds.among(kept)
    declared = dict(enumerate([*kinds.is_categorical.tolist(), kinds.target_type != "continuous"]))
    table = encode(part, Options(declared, part.target))
    design = Design(table)
    basis, coded = design.basis, design.coder.code(table)
    usable = np.flatnonzero(basis.n_terms[:-1]).tolist()
    if not usable or not basis.n_terms[-1]:
        return {}
    responses = basis.starts[-2] + np.arange(basis.n_leading[-1])
    family = Gaussian(partial(basis.evaluate, factors=responses), len(responses))
    members = [at for at in usable if is_member[kept[at]]]
    start = [block for block in kinds.blocks if {*block.columns} <= {*members}]
    fitted, others = ModelSelection(design, family, Task(members), start), without(usable, *members)
    lines = {own: basis.factors(own) for own in (Block((at,), 0) for at in others)}
    blocks, gram = {**fitted.model.blocks, **lines}, fitted.working_set.gram
    needs = np.zeros((1 + len(blocks), len(kept)), bool)
    for row, block in zip(needs[1:], blocks, strict=True):
        row[list(block.columns)] = True
    environments = Environments(
        fitted.model.terms(coded, np.concatenate([*blocks.values()])),
        basis.evaluate(coded, responses),
        needs.repeat([1, *map(len, blocks.values())], axis=0),
        labels[rows],
        coded.weights,
        1.0 if design.is_simple else max(float(np.median(gram.design_effects)), 1.0),
    )
    variations, unstable = environments.unstable_columns(members, others)
    return {kept[at]: (own, at in unstable) for at, own in variations.items()}


def _tells_the_environment(values: Floats, labels: Ints, is_text: bool) -> bool:
    """Tell whether the environments share next to none of a column's values, or of its range."""
    is_present = ~np.isnan(values)
    _, codes, counts = np.unique(values[is_present], return_inverse=True, return_counts=True)
    _, labels, sizes = np.unique(labels[is_present], return_inverse=True, return_counts=True)
    if len(counts) < 2 or len(sizes) < 2:
        return False
    if is_text:  # each level lies in one environment, or each environment has one level
        shared = np.zeros((len(counts), len(sizes)))
        np.add.at(shared, (codes, labels), 1)
        missed = (1 - shared.max(axis).sum() / len(codes) for axis in (1, 0))
        by_chance = (1 - own.max() / len(codes) for own in (sizes, counts))
        return any(
            own < (1 - _DISJOINT) * most for own, most in zip(missed, by_chance, strict=True)
        )
    ranks = _standard_ranks(codes, counts)
    explained = np.bincount(labels, ranks) ** 2 @ (1 / sizes) / len(ranks)
    return bool(explained > _DISJOINT * (1 - ((sizes / len(ranks)) ** 3).sum()))


def _standard_ranks(codes: Ints, counts: Ints) -> Floats:
    ranks = mid_ranks(counts)[codes]
    standard: Floats = (ranks - ranks.mean()) / (ranks.std() or 1)
    return standard
