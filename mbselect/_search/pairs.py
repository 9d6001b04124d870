"""The search for pure interactions: columns that tell nothing alone, but do as a pair."""

from .judge import Judge
from .nodes import Node, union, without
from .steps import Found, shrink


def add_pairs(judge: Judge, target: Node, found: Found) -> Found:
    """Test each column that is independent of the target by itself given each other column."""
    members = found.members
    columns = judge.outside(target)
    loud = judge.dependent(columns, target)
    silent = judge.outside(target, union(members, loud))
    among = len(silent) * (len(silent) - 1) // 2 + len(silent) * len(members)

    paired = []
    for partner in [*silent.tolist(), *members]:
        # Both ways round, since a test need not rank the two alike; the level allows for it.
        others = silent[silent != partner]
        if partners := judge.dependent(others, target, [partner], 2 * among):
            paired += [partner, *partners]
    added = judge.ranked(without(union(paired), *members), target)
    return Found(found.direct + shrink(judge, target, added, members), found.spouses)
