"""DTSL: features from the paths of decision trees."""

import math
from collections.abc import Iterator

import numpy as np

from .._checks import check_between, check_choice
from .._data.tables.table import offsets_of
from .._typing import Ints
from ._base import NetworkLearner
from ._bayesian_test import log_evidence
from ._conjunctions import (
    FREE,
    Conjunctions,
    check_feature_count,
    condition_numbers,
    distinct,
    lengths,
    positive,
    singles,
    unconditioned,
)
from ._rows import Rows

# Whether inner nodes give features, the longest path kept, and whether false conditions go.
_CONVERSIONS = {
    "default": (False, math.inf, False),
    "prune": (True, math.inf, False),
    "prune-5": (True, 5, False),
    "prune-10": (True, 10, False),
    "nonzero": (False, math.inf, True),
    "prune-nonzero": (True, math.inf, True),
    "prune-5-nonzero": (True, 5, True),
    "prune-10-nonzero": (True, 10, True),
}


class DTSL(NetworkLearner):
    """Decision tree structure learning (Lowd and Davis 2010).

    A probabilistic tree predicts each column from the others, and its paths become features.

    Parameters
    ----------
    kappa : float, default=0.01
        Above 0 and at most 1. A split costs ``-log(kappa)`` for each parameter that it adds.
    conversion : str, default="prune-nonzero"
        "default" makes a feature of each leaf with each value of the tree's column. "prune" does
        so for inner nodes too; "prune-5" and "prune-10" keep only features up to that length.
        "nonzero", "prune-nonzero", "prune-5-nonzero" and "prune-10-nonzero" then drop every
        condition on a column's least value.
    l1_penalty, prior_std : float, default=0.0 and 1.0
        As in `MarkovNetwork`.

    Attributes
    ----------
    features_, weights_, categories_, n_features_in_, feature_names_in_
        As in `MarkovNetwork`.

    Examples
    --------
    >>> from mbselect.networks import DTSL
    >>> rows = [[0, 0, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1]] * 20
    >>> DTSL().fit(rows).features_
    [{2: 1}, {1: 1}, {0: 1}, {0: 1, 1: 1}]
    """

    def __init__(
        self,
        kappa: float = 0.01,
        *,
        conversion: str = "prune-nonzero",
        l1_penalty: float = 0.0,
        prior_std: float = 1.0,
    ) -> None:
        self.kappa = kappa
        self.conversion = conversion
        self.l1_penalty = l1_penalty
        self.prior_std = prior_std

    def _check_parameters(self) -> None:
        if self.kappa != 1:
            check_between("kappa", self.kappa, 0, 1)
        check_choice("conversion", self.conversion, _CONVERSIONS)

    def _find_features(self, rows: Rows) -> Conjunctions:
        has_inner_nodes, longest, is_positive = _CONVERSIONS[self.conversion]
        values, found = singles(rows.levels), []
        for target in range(len(rows.levels)):
            outcomes = values[values[:, target] != FREE]
            for path, is_leaf in _tree_nodes(rows, target, self.kappa):
                if is_leaf or has_inner_nodes:
                    found.append(np.maximum(path, outcomes))
        features = np.vstack(found)
        features = features[lengths(features) <= longest]
        features = distinct(positive(features) if is_positive else features, rows.levels)
        check_feature_count(len(features), "Lower kappa.")
        return features[lengths(features) > 0]


def _tree_nodes(rows: Rows, target: int, kappa: float) -> Iterator[tuple[Conjunctions, bool]]:
    """Grow a tree greedily; yield the path to each node, and whether the node is a leaf."""
    levels, starts = rows.levels, offsets_of(rows.levels)
    cells = condition_numbers(rows.codes, levels) * levels[target] + rows.codes[:, [target]]

    def grow(path: Conjunctions, held: Ints) -> Iterator[tuple[Conjunctions, bool]]:
        weights = rows.counts[held].repeat(len(levels))
        counts = np.bincount(cells[held].ravel(), weights, starts[-1] * levels[target])
        tallies = counts.astype(np.float64).reshape(-1, levels[target])  # one for each condition
        n_children = np.add.reduceat(tallies.any(axis=1), starts[:-1])
        gains = np.add.reduceat(log_evidence(tallies), starts[:-1])
        gains -= log_evidence(tallies[: levels[0]].sum(axis=0))
        gains += math.log(kappa) * (n_children - 1) * (levels[target] - 1)
        gains[target] = 0
        column = gains.argmax()
        yield path, (is_leaf := bool(gains[column] < 1e-9 or n_children[column] < 2))
        for level in () if is_leaf else np.unique(rows.codes[held, column]):
            child = path.copy()
            child[column] = level
            yield from grow(child, held[rows.codes[held, column] == level])

    return grow(unconditioned(1, len(levels))[0], np.arange(len(rows.codes)))
