"""Tables as a model reads them."""

import numpy as np
import pandas as pd

from mbselect._model.additive.bases import Terms
from mbselect._model.additive.design import Design
from mbselect._model.terms import Columns
from mbselect.ci import MixedTest


def columns_of(data, weights=None):
    table = MixedTest().fit(pd.DataFrame(data), sample_weight=weights).table_
    return Columns(Terms(Design(table), table))


def draw_mixed(n_rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "normal": rng.normal(size=n_rows),
            "skewed": rng.lognormal(0, 1.5, n_rows),
            "gaps": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "rating": rng.integers(1, 6, n_rows),
            "flag": rng.random(n_rows) < 0.3,
            "text": rng.choice(list("abcd"), n_rows, p=[0.1, 0.4, 0.2, 0.3]),
        }
    )
