"""Make the blankets of all columns agree with each other."""

from .nodes import Node
from .steps import Found


def reconcile(blankets: dict[Node, Found], symmetry: str) -> dict[Node, Found]:
    """Join two columns if both their searches do, or with `symmetry` "or" if either does."""
    rule = all if symmetry == "and" else any
    members = {x: {*found.direct, *found.spouses} for x, found in blankets.items()}
    agreed = {x: Found([], []) for x in blankets}
    for a, b in sorted({(min(x, z), max(x, z)) for x in members for z in members[x]}):
        if rule((a in members[b], b in members[a])):
            is_direct = rule((a in blankets[b].direct, b in blankets[a].direct))
            for x, z in ((a, b), (b, a)):
                (agreed[x].direct if is_direct else agreed[x].spouses).append(z)
    return agreed
