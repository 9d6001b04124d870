"""Split what a column's levels explain into a smooth trend, and the trend's lack of fit.

It is the analysis of variance of other columns by those levels (Draper and Smith 1998, chapter 2).
Numbered classes leave most of it to the lack of fit, and a count or a score next to none.
"""

import numpy as np

from ..._typing import Array, Floats, Ints
from ..reading.raw import RawTable
from ..tables.quantiles import mid_ranks
from ..tables.sampling import sample_rows

SAMPLED_ROWS = 2**13  # which show a column that the levels explain a few hundredths of
_FEWEST_ROWS, _MOST_CELLS = 2**10, 2**22
_MOST_SPARSE = 512  # columns, the fullest
_FENCE = 3.0  # standard deviations, to which values are drawn in
_CLEAR = 5.0  # standard errors, which no column of noise reaches
_LEVELS_PER_CURVE = 5  # so that arbitrary effects put a fifth of their sum on the trend


def sampled_cells(raw: RawTable, rows: Ints) -> tuple[Ints, Floats]:
    """Return a sample of some rows, and their numbers or codes as (rows, columns)."""
    rows = rows[
        sample_rows(len(rows), np.clip(_MOST_CELLS // len(raw.labels), _FEWEST_ROWS, SAMPLED_ROWS))
    ]
    parts = [block.values[rows] for block in raw.blocks]
    if raw.sparse is not None:
        fullest = np.argsort(-np.diff(raw.sparse.indptr), kind="stable")[:_MOST_SPARSE]
        parts.append(raw.sparse[:, fullest][rows].toarray())
    return rows, np.hstack(parts, dtype=np.float64)


def standardised(cells: Floats) -> Floats:
    """Give each column a mean of 0 and a variance of 1, with its missing values at the mean."""
    is_present = np.isfinite(cells)
    cells = np.where(is_present, cells, 0)
    cells /= np.abs(cells).max(axis=0) + 1e-300  # lest the squares overflow
    for _ in range(2):
        cells -= is_present * (cells.sum(axis=0) / np.maximum(is_present.sum(axis=0), 1))
        deviations = np.sqrt(np.square(cells).mean(axis=0))
        cells = (cells / np.where(deviations > 1e-12, deviations, np.inf)).clip(-_FENCE, _FENCE)
    cells -= cells.mean(axis=0)
    return cells


def excess_lack_of_fit(values: Array, cells: Floats) -> float:
    """Return by how much the lack of fit exceeds the trend, over the columns that are related.

    `cells` are `standardised`. Both parts are chi-squares net of chance, so noise adds nothing.
    """
    order = values.argsort(kind="stable")
    _, starts, sizes = np.unique(values[order], return_index=True, return_counts=True)
    cells, roots = cells[order], np.sqrt(sizes)[:, None]
    effects = np.add.reduceat(cells, starts) / roots
    # A row's own square says nothing of its level, and a rare value would make it large.
    chance = np.add.reduceat(np.square(cells), starts) / roots**2
    n_curves = np.clip(len(sizes) // _LEVELS_PER_CURVE, 2, 8)
    ranks = mid_ranks(sizes)[:, None]
    curves = np.linalg.qr(roots * (2 * ranks - 1) ** np.arange(n_curves + 1))[0][:, 1:]
    total = (np.square(effects) - chance).sum(axis=0)
    trend = np.square(curves.T @ effects).sum(axis=0) - np.square(curves).sum(axis=1) @ chance
    errors = np.sqrt(2 * np.maximum(np.square(chance).sum(axis=0), len(sizes)))
    is_related = (total > _CLEAR * errors) | (trend > _CLEAR * np.sqrt(2 * n_curves) + _CLEAR**2)
    # A column that the levels determine, such as the one that has them, tells nothing of order.
    is_related &= np.square(effects).sum(axis=0) < (1 - 1e-9) * np.square(cells).sum(axis=0)
    return float((total - 2 * trend)[is_related].sum())
