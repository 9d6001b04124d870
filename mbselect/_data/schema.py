"""What is known about a table's columns once they are typed."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np

from .._typing import Bools, Ints
from .kinds import Coding

NO_HOLES = -1


@dataclass
class Schema:
    """Each column's label, type and levels."""

    labels: list[Hashable]
    levels: Ints
    continuous: Bools
    hole_code: Ints  # the level that stands for a missing value
    codings: dict[int, Coding] = field(default_factory=dict)  # for columns not coded in bulk
    set_aside: dict[int, str] = field(default_factory=dict)
    text: set[int] = field(default_factory=set)  # columns whose values have no order
    appended_target: bool = False  # whether the last column was passed by itself, as y

    @classmethod
    def blank(cls, labels: list[Hashable]) -> "Schema":
        """Start with every column as one level."""
        size = len(labels)
        return cls(labels, np.ones(size, np.int64), np.zeros(size, bool), np.full(size, NO_HOLES))

    def adopt(self, position: int, coding: Coding) -> None:
        """Record a column's coding."""
        self.codings[position] = coding
        self.levels[position] = coding.n_levels
        self.continuous[position] = coding.scale is not None
        self.hole_code[position] = coding.n_levels - 1 if coding.has_holes else NO_HOLES
        if coding.set_aside:
            self.set_aside[position] = coding.set_aside

    def usable(self, besides: Iterable[int] = ()) -> Ints:
        """Return the columns that are not set aside, less some."""
        is_usable = np.ones(len(self.labels), bool)
        is_usable[[*self.set_aside, *besides]] = False
        return is_usable.nonzero()[0]

    def position(self, label: Hashable) -> int:
        """Find a column by its label."""
        return find_label(self.labels, label)


def find_label(labels: list[Hashable], label: Hashable) -> int:
    """Return the position of `label`, or raise an error that suggests the nearest one."""
    try:
        return labels.index(label)
    except ValueError:
        from difflib import get_close_matches

        names = {str(known).lower(): known for known in labels}
        nearest = get_close_matches(str(label).lower(), names, n=1)
        hint = f"Did you mean {names[nearest[0]]!r}?" if nearest else f"The first are {labels[:5]}."
        raise ValueError(f"There is no column {label!r}. {hint}") from None
