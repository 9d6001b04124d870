"""The default search: tests find the neighbourhood, and scores settle who is in the blanket.

Scores weigh whole graphs against each other, which finds weak spouses and rejects stand-ins better
than tests taken one at a time. They are for categories under the default test. Any other test, or
a continuous column near the target, gets corrected STMB.
"""

from ..ci import MixedTest
from .averaging import Votes, average_graphs, parent_penalty
from .steps import Found, assign_roles, grow, shrink, union, without
from .stmb import stmb
from .tests import Node, Tests

_MOST_DEPENDENT = 48  # of the target's, strongest first
_MOST_NEAR = 8  # of each likely neighbour's
_MOST_ROUNDS = 3
_LIKELY_SHARE = 0.2


def auto(tests: Tests, target: Node) -> Found:
    """Average graphs over the target's neighbourhood, then add what tests still find missing."""
    if not can_score(tests, [target]):
        return _by_tests(tests, target)
    dependent = tests.dependent(tests.outside(target), target)
    region = [target, *dependent[:_MOST_DEPENDENT]]
    explored: list[Node] = []
    for _ in range(_MOST_ROUNDS):
        if not can_score(tests, region + dependent):
            return _by_tests(tests, target)
        votes = vote(tests, region)
        likely = without(votes.blanket(target, _LIKELY_SHARE).direct + dependent[:1], *explored)
        wider = union(region, *(_near(tests, target, x) for x in likely))
        if len(wider) == len(region):
            break
        region, explored = wider, explored + likely
    return settle(tests, target, votes)


def can_score(tests: Tests, columns: list[Node]) -> bool:
    """Tell whether scores may speak for these columns."""
    test = tests.memo.test
    is_plain = type(test) is MixedTest and not tests.rules.forced
    return is_plain and not any(map(test.table_.is_continuous, columns))


def vote(tests: Tests, region: list[Node]) -> Votes:
    """Average graphs over a region."""
    table = tests.memo.test.table_
    n_columns = len(table._schema.usable()) if tests.rules.correction else 0
    return average_graphs(table, region, parent_penalty(tests.rules.alpha, max(n_columns, 1)))


def settle(tests: Tests, target: Node, votes: Votes) -> Found:
    """Take the majority's blanket, and grow it while some column still depends on the target."""
    direct, spouses = votes.blanket(target)
    missed = _missed(tests, target, direct + spouses)
    for x in without(votes.joined[target], *missed) if tests.record else ():
        share = votes.share(target, x)
        how_often = f"{'' if share > 0.5 else 'only '}{share:.0%}"
        tests.note(
            [x],
            f"is in the blanket in {how_often} of the graphs that fit best",
        )
    # Among graphs that fit alike, one may draw an edge where the columns are plainly independent.
    linked = tests.dependent(direct + missed, target, among=1) or direct + missed
    return Found(linked, without(direct + missed + spouses, *linked))


def _by_tests(tests: Tests, target: Node) -> Found:
    """Run STMB, then add what its small sets hid: among many parents, each one is weak."""
    direct, spouses = stmb(tests, target)
    if tests.exhausted or not (missed := _missed(tests, target, direct + spouses)):
        return Found(direct, spouses)
    return assign_roles(tests, target, shrink(tests, target, direct + missed + spouses), spouses)


def _missed(tests: Tests, target: Node, members: list[Node]) -> list[Node]:
    return grow(tests, target, members, tests.dependent(tests.outside(target), target))


def _near(tests: Tests, target: Node, neighbour: Node) -> list[Node]:
    """Return columns that may be the neighbour's other parents, or explain it away."""
    outside = tests.outside(target, [neighbour])
    alone = tests.dependent(outside, neighbour)
    beside_target = tests.dependent(outside, neighbour, [target])
    opened = tests.dependent(outside, target, [neighbour])
    return union(*(found[:_MOST_NEAR] for found in (alone, beside_target, opened)))
