"""The custom test of docs/custom-tests.md, as 0.1.0 printed it. It must run without changes."""

import numpy as np
from scipy import stats

from mbselect.ci import CIResult, CITest


class SpearmanTest(CITest):
    def __init__(self, min_rows=20):
        self.min_rows = min_rows

    def prepare(self, table):
        self.ranks_ = stats.rankdata([table.values(c) for c in range(len(table.labels))], axis=1).T

    def compute(self, x, y, given):
        pair = self.ranks_[:, [x, y]]
        design = np.column_stack([np.ones(len(pair)), self.ranks_[:, list(given)]])
        residuals = pair - design @ np.linalg.lstsq(design, pair, rcond=None)[0]
        spare = len(pair) - len(given) - 3
        if spare < self.min_rows or residuals.std(axis=0).min() < 1e-6:
            return CIResult(log_p=0.0, has_power=spare >= self.min_rows)
        r = min(abs(np.corrcoef(residuals.T)[0, 1]), 1 - 1e-12)
        z = np.arctanh(r) * np.sqrt(spare)
        return CIResult(log_p=np.log(2) + stats.norm.logsf(z), statistic=z, n_rows=len(pair))
