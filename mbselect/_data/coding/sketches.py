"""Tallies of one column that stay small when those of many partitions are merged."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..reading.raw import RawTable
from .kinds import IDENTIFIER, Tally

_MOST_NUMBERS = 2048  # so a quantile is off by about one part in this many, for each merge level
_MOST_CATEGORIES = 20_000


@dataclass(frozen=True)
class Sketch:
    """A column's distinct numbers, thinned to quantiles when they are many, or its categories."""

    label: Hashable
    n_rows: int
    numeric: Tally
    text: Counter[Any] | None  # None once there are too many categories
    thinned: bool
    row_numbers: tuple[float, float] | None  # the range, while no partition repeats a whole number
    is_date: bool

    @classmethod
    def of(cls, raw: RawTable, position: int) -> "Sketch":
        """Sketch one partition's column."""
        column = raw.exact(position)
        tally = Tally.of(column, None)
        values, counts, missing, _ = tally
        text: Counter[Any] = Counter()
        if position in raw.categories:
            meanings = list(raw.categories[position])
            text.update(
                {meanings[int(code)]: count for code, count in zip(values, counts, strict=True)}
            )
            tally = Tally(values[:0], counts[:0], missing)
        are_numbers = len(tally.values) == raw.n_rows and (values == np.floor(values)).all()
        span = (float(values[0]), float(values[-1])) if are_numbers else None
        return cls(
            raw.labels[position], raw.n_rows, tally, text, False, span, position in raw.dates
        )._bounded()

    @property
    def is_text(self) -> bool:
        return self.text is None or bool(self.text)

    def merge(self, other: "Sketch") -> "Sketch":
        """Sketch the rows of both."""
        a, b = self.numeric, other.numeric
        values, counts, *_ = Tally.of(
            np.concatenate([a.values, b.values]), np.concatenate([a.counts, b.counts])
        )
        if len(values) and (self.is_text or other.is_text):
            raise TypeError(
                f"Column {self.label!r} holds numbers in some partitions and text in others. "
                "Convert it to one type with astype()."
            )
        text = None if self.text is None or other.text is None else self.text + other.text
        span = None
        if self.row_numbers and other.row_numbers:
            ends = self.row_numbers + other.row_numbers
            span = min(ends), max(ends)
        tally, thinned = Tally(values, counts, a.missing + b.missing), self.thinned or other.thinned
        n_rows, is_date = self.n_rows + other.n_rows, self.is_date or other.is_date
        return Sketch(self.label, n_rows, tally, text, thinned, span, is_date)._bounded()

    def _bounded(self) -> "Sketch":
        values, counts, missing, _ = self.numeric
        text = self.text if self.text is not None and len(self.text) <= _MOST_CATEGORIES else None
        thin = len(values) > _MOST_NUMBERS
        if thin:  # each run of values is stood for by its middle one; a heavy tie is its own run
            total = np.cumsum(counts)
            step = total[-1] / (_MOST_NUMBERS // 2)
            cuts = total.searchsorted(np.arange(1, _MOST_NUMBERS // 2) * step)
            heavy = np.flatnonzero(counts >= step)
            starts = np.unique([0, 1, len(values) - 1, *cuts, *heavy, *(heavy + 1)])
            starts = starts[starts < len(values)]
            counts = np.add.reduceat(counts, starts)
            values = values[total.searchsorted(np.cumsum(counts) - counts / 2)]
        tally = Tally(values, counts, missing)
        return replace(self, numeric=tally, text=text, thinned=self.thinned or thin)

    def vocabulary(self) -> dict[Any, int] | None:
        """Return a number for each category, if the column is text."""
        return (
            {category: code for code, category in enumerate(self.text or ())}
            if self.is_text
            else None
        )

    def tally(self) -> Tally:
        """Tally the numbers, or the categories by their numbers in the vocabulary."""
        if not self.text:
            return self.numeric
        counts = np.array(list(self.text.values()), np.float64)
        return Tally(np.arange(len(counts), dtype=np.float64), counts, self.numeric.missing)

    def problem(self, categorical: bool | None) -> str | None:
        """Say why the column cannot be used, where its tally no longer shows that."""
        if self.text is None:
            return f"it has over {_MOST_CATEGORIES} levels"
        if self.thinned and categorical:
            return f"it has over {_MOST_NUMBERS} levels"
        low, high = self.row_numbers or (0, -1)
        numbers_the_rows = self.thinned and high - low + 1 == self.n_rows
        return IDENTIFIER if numbers_the_rows and categorical is None else None
