"""Rough scores of many terms at once, by matrix products of codes' curves with residuals."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._data.reading.raw import ALL_ROWS
from .._data.tables.table import offsets_of
from .._typing import Array, Floats, Ints
from .codes import Codes, Curves
from .terms import DEPTHS, Factors, product

_UNRESOLVED = 2e-4  # of a variance: what rounding to codes adds to the difference of two lines
_TINY = 1e-20  # stands for a variance of 0, where the score is 0 too


class Stack:
    """The curves of several columns or products, end to end, in single precision."""

    def __init__(self, rows: Array, starts: Ints, squares: Array | None = None) -> None:
        self.rows, self.starts = rows, starts
        self.widths = np.diff(starts).astype(np.float32)
        self.is_even = bool((self.widths == self.widths[0]).all())
        self.squares = self.sums(rows * rows) / self.widths[:, None] if squares is None else squares

    @classmethod
    def of(
        cls, codes: Codes, terms: Iterable[Factors], depth: int, rows: Ints | slice = ALL_ROWS
    ) -> "Stack":
        """Stack some terms' curves."""
        return cls._of(product([codes[at].curves(depth, rows) for at in t]).rows for t in terms)

    @classmethod
    def _of(cls, curves: Iterable[Array]) -> "Stack":
        """Stack blocks, with a row of zeros for any that has no curves at its depth."""
        blocks = [rows if len(rows) else np.zeros((1, len(rows.T)), np.float32) for rows in curves]
        return cls(np.concatenate(blocks), offsets_of(np.array(list(map(len, blocks)))))

    def products(self, pairs: Iterable[tuple[int, int]]) -> "Stack":
        """Return the products of some pairs of these terms."""
        blocks = np.split(self.rows, self.starts[1:-1])
        return self._of(
            (blocks[a][:, None] * blocks[b]).reshape(-1, len(self.rows.T)) for a, b in pairs
        )

    @property
    def lines(self) -> Array:
        """Each term's first curve."""
        return self.rows[self.starts[:-1]]

    def part(self, start: int, stop: int) -> "Stack":
        """Return a view of some consecutive terms."""
        ends = self.starts[start : stop + 1]
        return Stack(self.rows[ends[0] : ends[-1]], ends - ends[0], self.squares[start:stop])

    def sums(self, values: Array) -> Array:
        """Add up the rows of `values` that belong to each term."""
        if self.is_even:
            by_term = values.reshape(len(self.widths), -1, *values.shape[1:])
            return values if len(self.rows) == len(self.widths) else by_term.sum(axis=1)
        sums: Array = self._summing @ values
        return sums

    @cached_property
    def _summing(self) -> sparse.csr_array:
        ones = np.ones(len(self.rows), np.float32)
        return sparse.csr_array((ones, np.arange(len(ones)), self.starts))


class Screen(NamedTuple):
    """Standardised residuals, and their variance in each row. Its scores are normal deviates."""

    residuals: Array
    noise: Array
    variances: Floats  # by the family's law alone

    @classmethod
    def of(cls, residuals: Floats, variances: Floats, weights: Floats) -> "Screen":
        """Take the noise half by the family's law and half as seen, so that no outlier scores."""
        seen = (residuals**2).mean(axis=0) / np.maximum(weights, 1)
        return cls(
            residuals.astype(np.float32), ((variances + seen) / 2).astype(np.float32), variances
        )

    def on(self, rows: Ints | slice) -> "Screen":
        """Return the screen of some rows."""
        return Screen(self.residuals[:, rows], self.noise[rows], self.variances[rows])

    def tempered(self, design_effect: float) -> "Screen":
        """Allow for rows that count as fewer, since they come in groups."""
        return self._replace(noise=self.noise * np.float32(design_effect))

    def singles(self, stack: Stack, held: Floats | float) -> Array:
        """Score each column by its line or its curves, given the share `held` of its line."""
        squares, firsts = ((stack.rows @ self.residuals.T) ** 2).sum(axis=1), stack.starts[:-1]
        variances = np.maximum(stack.squares @ self.noise, _TINY)
        line = squares[firsts] / (variances * np.maximum(1 - held, _UNRESOLVED))
        whole = line + (stack.sums(squares) - squares[firsts]) / variances
        size = np.float32(len(self.residuals))
        return np.maximum(deviates(line, size), deviates(whole, stack.widths * size))

    def pairs(self, left: Stack, right: Stack) -> Array:
        """Score the product of each term on the left with each on the right."""
        squares = self._squares(left.rows, right.rows)
        variances = np.maximum((left.squares * self.noise) @ right.squares.T, _TINY)
        statistics = right.sums(left.sums(squares).T).T / variances
        widths = (own.widths[:1] if own.is_even else own.widths for own in (left, right))
        return deviates(statistics, np.outer(*widths) * len(self.residuals))

    def differences(self, left: Stack, right: Stack) -> Array:
        """Score each two lines by the lesser of what either adds to the other."""
        first, second = left.lines, right.lines
        sizes = [np.sqrt(np.maximum(rows**2 @ self.noise, _TINY)) for rows in (first, second)]
        alike = (first * self.noise) @ second.T / np.outer(*sizes)
        u = (self.residuals @ first.T / sizes[0])[:, :, None]
        v = (self.residuals @ second.T / sizes[1])[:, None]
        added = np.minimum(((u - alike * v) ** 2).sum(axis=0), ((v - alike * u) ** 2).sum(axis=0))
        statistics = added / np.maximum(1 - alike * alike, _UNRESOLVED)
        return deviates(statistics, np.float32(len(self.residuals)))

    def triples(self, stack: Stack) -> Iterator[tuple[float, tuple[int, int, int]]]:
        """Yield, for each column, the best product with two later ones, and the places of all."""
        n_columns = len(stack.widths)
        for first in range(n_columns - 2):
            own, rest = stack.part(first, first + 1), stack.part(first + 1, n_columns)
            residuals = (self.residuals[:, None] * own.rows).reshape(-1, len(self.noise))
            scores = Screen(residuals, self.noise * own.squares[0], self.variances).pairs(
                rest, rest
            )
            np.fill_diagonal(scores, -np.inf)
            second, third = divmod(int(scores.argmax()), len(scores))
            yield float(scores[second, third]), (first, first + 1 + second, first + 1 + third)

    def by_depth(self, factors: Sequence[Curves], shallow: int = 0) -> tuple[Floats, Floats]:
        """Return one term's chi-square at each of the `DEPTHS`, beyond `shallow`, and its dof."""
        ones = Curves(np.ones((1, len(self.noise)), np.float32), np.ones(1, np.int64))
        first, second = factors[0], product(factors[1:] or [ones])
        variances = np.maximum((first.rows**2 * self.noise) @ (second.rows**2).T, _TINY)
        statistics = (self._squares(first.rows, second.rows) / variances).ravel()
        depths = np.maximum.outer(first.depths, second.depths).ravel()
        is_within = ((depths > shallow) & (depths <= np.array(DEPTHS)[:, None])).astype(np.float64)
        return is_within @ statistics, is_within.sum(axis=1) * len(self.residuals)

    def share(self, factors: Sequence[Curves], depth: int) -> float:
        """Return the share of the residuals' variance that a term holds, net of chance."""
        plain = self._replace(noise=self.variances.astype(np.float32))
        statistics, dof = plain.by_depth([curves.between(0, depth) for curves in factors])
        return float(statistics[-1] - dof[-1]) / float(self.variances.sum())

    def _squares(self, left: Array, right: Array) -> Array:
        scores = ((left * residual) @ right.T for residual in self.residuals)
        squares: Array = reduce(np.add, (np.square(own, out=own) for own in scores))
        return squares


def deviates(statistics: Array, dof: Array | np.float32) -> Array:
    """Return Wilson and Hilferty's normal deviates of chi-squares."""
    spread = 2 / (9 * dof)
    scores: Array = (np.cbrt(statistics / dof) + (spread - 1)) / np.sqrt(spread)
    return scores


def strongest(scores: Array, least: float, count: int) -> list[tuple[int, ...]]:
    """Return the places of the highest scores above `least`, the highest first."""
    at = np.flatnonzero(scores > least)
    # Rounded, so that of exact copies the first comes first.
    at = at[np.argsort(-scores.ravel()[at].round(3), kind="stable")[:count]]
    return list(zip(*(axis.tolist() for axis in np.unravel_index(at, scores.shape)), strict=True))
