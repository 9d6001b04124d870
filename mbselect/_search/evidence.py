"""What a search has learnt about a target. That of the default search serves any alpha or fdr."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._regression.basis import Block
from .._regression.inference import CredibleSet
from .._typing import Floats
from .regression import Regression
from .steps import Found


@dataclass
class Evidence:
    """The arrays have an entry for each column of the table.

    Attributes
    ----------
    found : Found
        What the search found, at its own level.
    log_adjusted_p : ndarray or None
        Each node's adjusted p-value, which is the least alpha that keeps it, as a logarithm. None
        if the search ran at the caller's level, and serves no other.
    probabilities : ndarray or None
    pooled_probabilities : ndarray or None
        Those that decide: a member has its near-copies' too, and a negligible node has none.
    regression : Regression or None
        The fit that speaks for the tests, if the table is one of numbers.
    open_fit : Regression or None
        One that any node could join, which tells what the others are worth to a model.
    """

    found: Found
    log_adjusted_p: Floats | None = None
    probabilities: Floats | None = None
    pooled_probabilities: Floats | None = None
    credible_sets: Sequence[CredibleSet] = ()
    interactions: Sequence[Block] = ()
    unsearched: Sequence[str] = ()
    regression: Regression | None = field(default=None, repr=False)
    unrestricted_fit: Regression | None = field(default=None, repr=False)
