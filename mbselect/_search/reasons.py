"""Tests that are run after a search, so that each dropped column has a plain reason."""

import numpy as np

from ..ci._base import HAS_POWER, LOG_P
from .judge import Judge
from .nodes import Node, without
from .record import Record
from .steps import Found, separator_among


def complete_record(judge: Judge, record: Record, found: Found) -> None:
    """Find a separating set for each column dropped on other grounds, and shorten long ones."""
    members = found.members
    for column in without(record.still_linked(), *members):
        separator_among(judge, column, record.target, members, among=1)
    if len(members) > 1:
        _blame_one_member(judge, record, without(record.parted_by(len(members)), *members), members)


def _blame_one_member(
    judge: Judge, record: Record, columns: list[Node], members: list[Node]
) -> None:
    """Where one member parts a column as the whole blanket did, record the best such."""
    sets, target = np.array(members)[:, None], record.target
    by_column = judge.results_of([(column, target, sets) for column in columns])
    for column, results in zip(columns, by_column, strict=True):
        log_p = np.where(results[:, HAS_POWER] > 0, results[:, LOG_P], -np.inf)
        if log_p.max() > judge.log_level(among=1):
            record.reopen(column)
            judge.separated(column, target, [members[log_p.argmax()]], among=1)
