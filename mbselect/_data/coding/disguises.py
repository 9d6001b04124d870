"""Find the columns that are not what their own values suggest, by how they relate to others.

Whole numbers may be labels, as postcodes are. An identifier may tell something by its absence.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from ..._typing import Array, Floats
from ..tables.quantiles import bin_starts
from ..tables.schema import MOST_PLAIN_LEVELS, Coding, Schema
from .association import FALSE_ALARMS, Association
from .kinds import EMPTY, MOST_LEVELS, Options, Tally

_PARTNER_BINS = 16  # they keep nearly all of a continuous partner's variance
_MOST_PAIRS = 500  # of a doubtful column with another, where there is no target to judge by
_ABSENCE_LEVEL = 0.01  # lenient, since the search goes on to test the column like any other
_MOST_ORDER = 0.5  # order explains nearly all for a measurement, and next to nothing for labels
_MOST_INNER_ORDER = 0.75  # laxer, since chance explains more of fewer levels

_ABSENCE = Coding(np.zeros(1), has_missing=True, only_absence=True)


class Coded(NamedTuple):
    """A column, and the coding under which to count it."""

    position: int
    coding: Coding


Pair = tuple[Coded, Coded]


class Rows(Protocol):
    """The rows behind a schema, in memory or on Dask."""

    def tally(self, position: int) -> Tally:
        """Tally a column."""

    def count(self, pairs: list[Pair]) -> Iterable[Floats]:
        """Count each pair's table, with whole weights as repeated rows."""

    def count_originals(self, pair: Pair) -> Floats | None:
        """Count a table again without the rows that are copies, if any can be told to be."""


def may_be_disguised(tally: Tally, coding: Coding) -> bool:
    """Tell from a column's own values whether `unmask` could change its coding."""
    values = tally.values
    if coding.set_aside:
        return tally.missing > 0 and coding.set_aside != EMPTY
    return bool(
        coding.is_continuous
        and MOST_PLAIN_LEVELS < len(values) <= MOST_LEVELS
        and tally.repeats()
        and not tally.has_infinity()
        and (values == np.floor(values)).all()
    )


def unmask(schema: Schema, suspects: dict[int, Tally], options: Options, rows: Rows) -> None:
    """Recode those of the `suspects` that prove to be labels, or to tell by their absence."""
    codings = {}
    for position, tally in suspects.items():
        if position == options.target:
            continue
        if position in schema.set_aside:
            if options.uses_absence:
                codings[position] = _ABSENCE
        elif (
            schema.continuous[position]
            and position not in options.categorical
            and options.finds_labels
        ):
            codings[position] = Coding(tally.values, has_missing=tally.missing > 0)
    if not codings:
        return
    partners = _partners(schema, options.target, len(codings), rows.tally)
    pairs = [
        (Coded(*suspect), partner)
        for suspect in codings.items()
        for partner in partners
        if partner.position != suspect[0]
    ]
    if not pairs:
        return

    votes, level = dict.fromkeys(codings, 0), FALSE_ALARMS / len(pairs)
    for pair, counts in zip(pairs, rows.count(pairs), strict=True):
        (position, coding), is_ordered = pair[0], bool(schema.continuous[pair[1].position])
        if coding.only_absence:
            votes[position] += Association(counts, is_ordered).chance() < _ABSENCE_LEVEL / len(
                partners
            )
            continue
        vote = _vote(counts, pair, is_ordered, level)
        # Copies of a row agree with each other, which would make labels of any rare values.
        if vote > 0 and (originals := rows.count_originals(pair)) is not None:
            vote = _vote(originals, pair, is_ordered, level)
        votes[position] += vote
    for position, coding in codings.items():
        if votes[position] > 0:
            schema.set_aside.pop(position, None)
            schema.adopt(position, coding)


def _partners(
    schema: Schema, target: int | None, n_suspects: int, tally_of: Callable[[int], Tally]
) -> list[Coded]:
    """Choose the columns to judge by: the target, or else all that are simple, if they are few."""
    if target is not None:
        positions = [] if target in schema.set_aside else [target]
    else:
        # A measurement of each category, such as a product's price, is arbitrary in the category.
        positions = [
            position
            for position in schema.usable().tolist()
            if schema.continuous[position] or schema.levels[position] <= MOST_PLAIN_LEVELS + 1
        ]
        if n_suspects * len(positions) > _MOST_PAIRS:
            return []
    return [Coded(at, _partner_coding(schema, at, tally_of)) for at in positions]


def _partner_coding(schema: Schema, position: int, tally_of: Callable[[int], Tally]) -> Coding:
    if not schema.continuous[position] and position in schema.codings:
        return schema.codings[position]
    tally = tally_of(position)
    starts = tally.values
    if schema.continuous[position]:
        starts = bin_starts(starts, tally.counts, _PARTNER_BINS)
    return Coding(starts, has_missing=tally.missing > 0)


def _vote(counts: Floats, pair: Pair, is_ordered: bool, level: float) -> int:
    """Return 1 if the partner shows labels, -1 if it shows a measurement, and otherwise 0."""
    values: Array = pair[0].coding.starts
    counts = counts[: len(values), : len(pair[1].coding.starts) if is_ordered else None]
    occurs = counts.any(axis=1)
    counts, values = counts[occurs], values[occurs]
    whole = Association(counts, is_ordered)
    if len(values) <= MOST_PLAIN_LEVELS or whole.chance() >= level:
        return 0
    if whole.share_of_order(whole.curve()) >= _MOST_ORDER:
        return -1
    # A measurement's ends may stand apart: a zero, a cap, or a code for "unknown".
    inner = Association(counts[1:-1], is_ordered)
    curve = inner.curve()
    return int(inner.chance(curve) < level and inner.share_of_order(curve) < _MOST_INNER_ORDER)
