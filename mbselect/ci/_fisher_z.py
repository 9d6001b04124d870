"""Fisher's z-test of partial correlation."""

import numpy as np

from .._data.tables.queries import Queries
from .._data.tables.schema import NONE_MISSING
from .._data.tables.table import StoredTable
from .._regression.design import Design
from .._regression.subsets import LEADING, Subsets
from .._stats.significance import has_power, log_chi2_tail
from .._typing import Floats
from ._base import EFFECT_SIZE, BatchedTest, as_batch


class FisherZTest(BatchedTest):
    """Test that the partial correlation of x and y is zero. The statistic is the absolute z.

    It is the most powerful test for linear, Gaussian data, and sees nothing that is not linear.
    Columns must be numbers, or have two levels, and have no missing values.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect.ci import FisherZTest
    >>> z, e, f = np.random.default_rng(0).normal(size=(3, 300))
    >>> test = FisherZTest().fit(np.column_stack([z + e, z + f, z]))
    >>> test.test(0, 1).p_value < 0.001, test.test(0, 1, given=[2]).p_value < 0.001
    (True, False)
    """

    _derived = ("_subsets",)

    def prepare(self, table: StoredTable) -> None:
        schema = table.schema
        for column in schema.usable().tolist():
            name = f"column {table.labels[column]!r}"
            if schema.missing_code[column] != NONE_MISSING:
                raise ValueError(
                    f"Fisher's z cannot use {name}, which has missing values. "
                    "Use missing='omit' or ci_test='auto'."
                )
            if column in schema.text and schema.levels[column] > 2:
                raise ValueError(
                    f"Fisher's z cannot use {name}, which holds categories. "
                    "Use ci_test='regression' or 'auto'."
                )
        self._subsets = Subsets(Design(table, is_linear=True))

    def compute_many(self, queries: Queries) -> Floats:
        runs = self._subsets.form(np.column_stack([queries.given, queries.x]), LEADING)
        left = self._subsets.unexplained(
            queries.y, self._subsets.lengths[LEADING, queries.y], runs, 2
        )
        squared = -np.expm1(np.diff(left["leading_log"])[:, 0]).clip(-1 + 1e-12, 0)
        residual_dof = self.table_.n_rows - 1 - left["regressors"][:, 0]
        z = np.arctanh(np.sqrt(squared)) * np.sqrt(np.maximum(residual_dof - 2, 0))
        one, enough = np.ones(len(z)), has_power(residual_dof, 1)
        results = as_batch(log_chi2_tail(z * z, one), z, one, enough, self.table_.n_rows)
        results[:, EFFECT_SIZE] = -np.log2(1 - squared) / 2
        return results
