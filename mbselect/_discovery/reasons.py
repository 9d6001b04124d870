"""Tests that are run after a search, so that each dropped column has a plain reason."""

import numpy as np

from ..ci import Queries
from ..ci._base import HAS_POWER, LOG_P
from .record import Record
from .steps import Found, separator_among, without
from .tests import Node, Tests


def complete_record(tests: Tests, record: Record, found: Found) -> None:
    """Find a separating set for each column dropped on other grounds, and shorten long ones."""
    members = found.direct + found.spouses
    for column in without(record.still_linked(), *members):
        separator_among(tests, column, record.target, members, among=1)
    if len(members) > 1:
        _blame_one_member(tests, record, without(record.parted_by(len(members)), *members), members)


def _blame_one_member(
    tests: Tests, record: Record, columns: list[Node], members: list[Node]
) -> None:
    """Where one member parts a column as the whole blanket did, record the best such."""
    sets, target = np.array(members)[:, None], record.target
    tests.expect(Queries.of(column, target, sets) for column in columns)
    for column in columns:
        results = tests.results(column, target, sets)
        log_p = np.where(results[:, HAS_POWER] > 0, results[:, LOG_P], -np.inf)
        if log_p.max() > tests.log_level(among=1):
            record.reopen(column)
            tests.separated(column, target, [members[log_p.argmax()]], among=1)
