"""How often a treatment effect's 95% interval covers the truth, by the choice of adjusting columns.

There are 1,000 rows of 20 standard normal columns. The log odds of treatment are 1.5 times the sum
of the first three. The outcome is the treatment, whose true effect is 1, plus the fourth column,
noise, and that sum times the confounding. Each interval is that of least squares on the treatment
and the chosen columns.

outcome   The outcome's blanket, with the treatment in `always_include`.
both      That, and the treatment's blanket.
true      The first four columns.

This needs the extra ``benchmarks``.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mbselect import MarkovBlanketSelector

from .common import make_parser, positive, with_progress
from .report import markdown, spread, write

N_ROWS, N_COLUMNS = 1000, 20


def run(confounding: float, seed: int) -> list[dict[str, Any]]:
    """Tell, for each choice of columns, whether one study's interval covers the true effect."""
    import statsmodels.api as sm

    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(N_ROWS, N_COLUMNS))).add_prefix("x")
    severity = X["x0"] + X["x1"] + X["x2"]
    treated = 1.0 * (1.5 * severity + rng.logistic(size=N_ROWS) > 0)
    y = treated + confounding * severity + X["x3"] + rng.normal(size=N_ROWS)
    table = X.assign(treated=treated)

    outcome = {*MarkovBlanketSelector(always_include=["treated"]).fit(table, y).blanket_.members}
    both = outcome | {*MarkovBlanketSelector().fit(X, treated).blanket_.members}
    records = []
    for choice, columns in {"outcome": outcome, "both": both, "true": X.columns[:4]}.items():
        fit = sm.OLS(y, sm.add_constant(table[["treated", *sorted(columns)]])).fit()
        low, high = fit.conf_int().loc["treated"]
        records.append({"choice": choice, "covered": 100.0 * (low < 1 < high)})
    return [{"confounding": confounding, "seed": seed} | record for record in records]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    parser.add_argument("--confounding", type=float, nargs="+", default=[0.1, 0.3])
    parser.add_argument("--repeats", type=positive, default=200)
    options = parser.parse_args(arguments)
    cells = list(product(options.confounding, range(options.repeats)))
    records = pd.DataFrame(record for cell in with_progress(cells) for record in run(*cell))
    table = markdown(spread(records, "confounding", "choice", "covered"), ".1f")
    write(options.output, "adjustment", records, {"Intervals that cover the effect, %": table})


if __name__ == "__main__":
    main()
