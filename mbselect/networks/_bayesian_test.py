"""Margaritis's Bayesian test of independence, by which IBMAP-HC scores graphs."""

import math

import numpy as np
from scipy.special import gammaln

from .._typing import Floats
from ..ci import CIResult, CITest
from ..ci._base import Abilities


def log_evidence(counts: Floats) -> Floats:
    """Return the log probability of a sequence with each last-axis tally, under a flat prior."""
    n_levels = counts.shape[-1]
    ways = gammaln(counts + 1).sum(axis=-1) - gammaln(counts.sum(axis=-1) + n_levels)
    evidence: Floats = ways + gammaln(n_levels)
    return evidence


class BayesianTest(CITest):
    """Margaritis's test, whose "p-value" is the posterior probability of independence.

    Independence must hold in every occupied stratum. The strata share a prior of one half evenly.
    """

    _abilities = Abilities(takes_weights=True)

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> CIResult:
        table = self.table_
        strata = np.unique(table.strata(given), return_inverse=True)[1]
        shape = strata.max() + 1, table.levels[x], table.levels[y]
        cells = np.ravel_multi_index((strata, table.codes(x), table.codes(y)), shape)
        counts = np.bincount(cells, table.weights, math.prod(shape)).reshape(shape).astype(float)
        log_factors = (
            log_evidence(counts.reshape(len(counts), -1))
            - log_evidence(counts.sum(axis=1))
            - log_evidence(counts.sum(axis=2))
        )
        log_prior_odds = math.log(math.expm1(math.log(2) / len(counts)))
        surprise = float(np.logaddexp(0, log_prior_odds + log_factors).sum())
        return CIResult(-surprise, surprise, n_rows=table.n_rows)
