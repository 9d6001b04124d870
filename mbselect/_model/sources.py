"""Find the few kept columns of which another is a noisy function."""

from collections.abc import Sequence

import numpy as np

from .._typing import Floats
from .families import Gaussian
from .model import Model
from .surfaces import LEAST_DERIVED, MOST_ROWS_AT_ONCE, Surfaces, screen_of
from .terms import Columns

MOST_NAMED = 3  # columns in one reason, which a reader can still take in
_MOST_TRACED = 32  # columns, which bounds the time that a wide table's reasons take
_LEAST_EXPLAINED = 0.3  # of a column's variance, for it to be called a function of others


def sources_of(
    columns: Columns, traced: Sequence[int], kept: Sequence[int]
) -> dict[int, list[int]]:
    """Return the sources of those `traced` columns that have two or three, and no others."""
    if len(kept) <= MOST_NAMED or not (traced := traced[:_MOST_TRACED]):
        return {}
    values = np.array([columns.curves((column,), 1).rows[0] for column in traced])
    model = Model(columns, Gaussian(values[:1], columns.weights, None))
    model.include(kept)
    left, surfaces = model.state.unexplained(values), Surfaces(columns, kept, 2 * LEAST_DERIVED)
    n_rows = model.state.family.n_rows
    own = model.state.owed(values, [model.terms_with(column) for column in kept])
    found = {}
    for column, residual, shares in zip(traced, left, own.T / n_rows, strict=True):
        screen = screen_of(residual[None], columns.weights)
        joint = surfaces.find(screen, MOST_ROWS_AT_ONCE)
        sources = {*np.array(kept)[shares > LEAST_DERIVED / 2].tolist(), *next(iter(joint), ())}
        is_explained = joint or _share(residual, columns.weights) < 1 - _LEAST_EXPLAINED
        if is_explained and 1 < len(sources) <= MOST_NAMED:
            found[column] = sorted(sources)
    return found


def _share(residual: Floats, weights: Floats) -> float:
    return float(np.average(residual**2, weights=weights))
