"""GSSL: features by random generalisation of the rows."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._checks import check_count
from ._base import NetworkLearner
from ._conjunctions import (
    Conjunctions,
    check_feature_count,
    distinct,
    keys_of,
    lengths,
    positive,
    singles,
    unconditioned,
)
from ._rows import Rows

_MOST_GENERATED = 10_000_000


class GSSL(NetworkLearner):
    """Generate features at random, and select among them (Van Haaren and Davis 2012).

    Each distinct row gives a positive feature: its conditions other than those on a column's
    least value. New features come from dropping conditions from earlier ones. Those that come up
    often enough are kept, and the L1 penalty chooses among them.

    Parameters
    ----------
    n_generated : int, default=500_000
        How many features to generate, repeats included; at most ten million.
    threshold : int, default=1
        A feature that comes up this often, or less, is discarded.
    l1_penalty, prior_std : float, default=1.0
        As in `MarkovNetwork`.
    random_state : int, RandomState instance or None, default=None
        The seed.

    Attributes
    ----------
    features_, weights_, categories_, n_features_in_, feature_names_in_
        As in `MarkovNetwork`. A feature that the L1 penalty rejects stays, with a weight of 0.

    Examples
    --------
    >>> from mbselect.datasets import make_context_specific
    >>> from mbselect.networks import GSSL
    >>> GSSL(1000, random_state=0).fit(make_context_specific(500, 3, random_state=0)).features_
    [{2: 1}, {1: 1}, {1: 1, 2: 1}, {0: 1}, {0: 1, 2: 1}, {0: 1, 1: 1}]
    """

    def __init__(
        self,
        n_generated: int = 500_000,
        *,
        threshold: int = 1,
        l1_penalty: float = 1.0,
        prior_std: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_generated = n_generated
        self.threshold = threshold
        self.l1_penalty = l1_penalty
        self.prior_std = prior_std
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_count("n_generated", self.n_generated, 0)
        check_count("threshold", self.threshold, 0)
        if self.n_generated > _MOST_GENERATED:
            raise ValueError(f"n_generated must be at most {_MOST_GENERATED:,}. Lower it.")

    def _find_features(self, rows: Rows) -> Conjunctions:
        from .._kernels.context import generalise

        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        seeds = positive(rows.codes)
        long, short = seeds[lengths(seeds) > 2], seeds[lengths(seeds) == 2]
        pool = np.vstack(
            [long, unconditioned(self.n_generated if len(long) else 0, seeds.shape[1])]
        )
        generalise(pool, len(long), random)
        pool = np.vstack([pool, short])
        _, first, times = np.unique(keys_of(pool, rows.levels), True, return_counts=True)
        # A pair has nothing to be generalised from where no row is longer, so pairs then stay.
        common = pool[first[times > (self.threshold if len(long) else 0)]]
        features = distinct(np.vstack([common, positive(singles(rows.levels))]), rows.levels)
        check_feature_count(len(features), "Raise threshold, or lower n_generated.")
        return features[lengths(features) > 0]
