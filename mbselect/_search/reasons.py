"""Tests that are run after a search, so that each dropped column has a plain reason."""

import numpy as np

from .._stats.ties import rounded
from ..ci._base import HAS_POWER, LOG_P
from .judge import Judge
from .nodes import Node, without
from .record import Record
from .steps import Found, separator_among


def complete_record(judge: Judge, record: Record, found: Found) -> None:
    """Find a separating set for each column dropped on other grounds, and shorten long ones."""
    members, target = found.members, record.target
    unexplained = without(record.still_linked() + record.parted_by(max(2, len(members))), *members)
    if members and not judge.exhausted:
        _blame_one_member(judge, record, unexplained, members)
    for column in without(record.still_linked(), *members):
        separator_among(judge, column, target, members, among=1)


def _blame_one_member(
    judge: Judge, record: Record, columns: list[Node], members: list[Node]
) -> None:
    """Where one member is enough to part a column from the target, record the best such."""
    if not columns:
        return
    looks = np.array(judge.looks_at([(columns, record.target, [member]) for member in members]))
    log_p = np.where(looks[..., HAS_POWER] > 0, rounded(looks[..., LOG_P]), -np.inf)
    blamed = np.where(log_p.max(axis=0) > judge.log_level(among=1), log_p.argmax(axis=0), -1)
    for at in np.unique(blamed[blamed >= 0]).tolist():
        judge.part(np.array(columns)[blamed == at], record.target, [members[at]])
