"""The search for pure interactions: columns that tell nothing alone, but do as a pair."""

from .steps import Found, shrink, union, without
from .tests import Node, Tests


def add_pairs(tests: Tests, target: Node, found: Found) -> Found:
    """Test each column that is independent of the target by itself given each other column."""
    members = found.direct + found.spouses
    columns = tests.outside(target)
    loud = tests.dependent(columns, target)
    silent = tests.outside(target, union(members, loud))
    among = len(silent) * (len(silent) - 1) // 2 + len(silent) * len(members)

    paired = []
    for partner in [*silent.tolist(), *members]:
        # Both ways round, since a test need not rank the two alike; the level allows for it.
        others = silent[silent != partner]
        if partners := tests.dependent(others, target, [partner], 2 * among):
            paired += [partner, *partners]
    added = tests.ranked(without(union(paired), *members), target)
    return Found(found.direct + shrink(tests, target, added, members), found.spouses)
