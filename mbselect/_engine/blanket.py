"""The result of a search."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Blanket:
    """A target's Markov blanket. Columns go by label, or by position in an array, in table order.

    Attributes
    ----------
    members : tuple
        Every column in the blanket.
    parents_children : tuple
        The members that no subset of the others separates from the target, and those that act on
        it together.
    spouses : tuple
        The other members, which matter only once another member is known.
    n_tests : int
        How many distinct tests of independence the search used.

    Examples
    --------
    >>> from mbselect import find_blanket
    >>> from mbselect.ci import DSeparationTest
    >>> oracle = DSeparationTest([(0, 1), (2, 1), (1, 3)])
    >>> find_blanket([[0, 0, 0, 0]], 0, ci_test=oracle)
    Blanket(members=(1, 2), parents_children=(1,), spouses=(2,), n_tests=...)
    """

    members: tuple[Hashable, ...]
    parents_children: tuple[Hashable, ...]
    spouses: tuple[Hashable, ...]
    n_tests: int
