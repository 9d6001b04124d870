"""What a search has learnt about a target. That of the default search serves any alpha or fdr."""

from collections.abc import Sequence
from dataclasses import dataclass

from .modelled import JointTerms
from .nodes import Node
from .probabilities import Chances
from .questions import Budget
from .record import Record
from .steps import Found


@dataclass(frozen=True)
class Evidence:
    """Plain data, so that a cache can keep it.

    Attributes
    ----------
    found : Found
        What the search found, at its own level.
    shortfalls : dict or None
        By how much that level's logarithm would have to rise for each node to be kept, the least
        first. None if the search ran at the caller's level, and serves no other.
    spouses : list
        The nodes that are to be called spouses, should they be kept.
    budget : Budget
        What the search has left of it.
    """

    found: Found
    n_tests: int
    stopped_early: bool
    budget: Budget
    record: Record
    joint: JointTerms | None
    chances: Chances | None = None
    shortfalls: dict[Node, float] | None = None
    spouses: Sequence[Node] = ()
