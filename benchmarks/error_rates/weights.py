"""The default test under sampling weights, beside robust Wald tests, at alpha 0.05.

x and the target each follow a conditioning set of 0 or 2 columns, and for power the target also
follows x's own noise. The target is a number, a class that 30% of the rows have, or a survival time
with 14% events. The weights:

two          1 or 3.5, at random.
continuous   log-normal, at random.
by target    1 for the cases or the highest 30%, and 3.5 for the rest, of whom 1 in 3.5 were drawn.
by x         log-normal, and larger where x is far from its mean.

The peers are statsmodels' weighted least squares and logistic regression with a sandwich variance,
and lifelines' Cox model with robust=True. Power is measured on the same draws for both; the false
positives of ours are measured on five times as many.
"""

import warnings
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from mbselect._data.reading.source import open_targets
from mbselect._engine.plan import Settings
from mbselect._engine.steps import encoded
from mbselect._typing import Array, Floats
from mbselect.ci import Queries

from ..common import add_subset, make_parser, positive, with_progress
from ..report import markdown, write

ALPHA = 0.05
EFFECTS = {"numbers": 0.11, "classes": 0.25, "survival": 0.3}  # for a power of 60 to 90%
WEIGHTS = ("two", "continuous", "by target", "by x")
N_ROWS, _RATIO, _MORE_NULLS = 1000, 3.5, 5


def draw(
    target: str, weights: str, n_given: int, effect: float, rng
) -> tuple[Floats, Array, Floats]:
    """Return x beside the set, the target and the weights."""
    size = 4 * N_ROWS
    given, own = rng.normal(size=(size, n_given)), rng.normal(size=size)
    index = 0.4 * given.sum(axis=1) + effect * own
    X = np.column_stack([own + 0.4 * given.sum(axis=1), given])
    if target == "numbers":
        y = index + rng.normal(size=size)
        is_case = y > np.quantile(y, 0.7)
    elif target == "classes":
        y = is_case = rng.random(size) < expit(index - 0.9)
    else:
        times, limits = rng.exponential(size=size) / np.exp(index), rng.exponential(size=size)
        share = 0.045 if weights == "by target" else 0.14
        limits *= np.quantile(times / limits, share)
        is_case = times <= limits
        y = np.rec.fromarrays([is_case, np.minimum(times, limits)], names="event,time")
    by_row = {
        "two": np.where(rng.random(size) < 0.5, 1, _RATIO),
        "continuous": rng.lognormal(0, 0.7, size),
        "by target": np.where(is_case, 1, _RATIO),
        "by x": rng.lognormal(0, 0.3, size) * (0.5 + np.abs(X[:, 0])),
    }[weights]
    is_drawn = (rng.random(size) < 1 / by_row) | (weights != "by target")
    rows = np.flatnonzero(is_drawn)[:N_ROWS]
    return X[rows], y[rows], by_row[rows]


def our_p_value(X: Floats, y: Array, weights: Floats) -> float:
    """Test the first column given the others."""
    (source,) = open_targets(X, y, "auto", weights, None)
    with encoded(Settings(), source, source.target) as memo:
        query = Queries.of([0], source.target, np.arange(1, X.shape[1]))
        return float(np.exp(memo.test.compute_many(query)[0, 0]))


def peer_p_value(X: Floats, y: Array, weights: Floats) -> float:
    """Do the same with statsmodels or lifelines."""
    if y.dtype.names:
        from lifelines import CoxPHFitter

        table = pd.DataFrame(X).add_prefix("x").assign(event=y["event"], time=y["time"], w=weights)
        fit = CoxPHFitter().fit(table, "time", "event", weights_col="w", robust=True)
        return float(fit.summary.loc["x0", "p"])
    import statsmodels.api as sm

    design = sm.add_constant(X, prepend=False)
    if y.dtype != bool:
        return float(sm.WLS(y, design, weights).fit(cov_type="HC1").pvalues[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sm.tools.sm_exceptions.SpecificationWarning)
        model = sm.GLM(1.0 * y, design, sm.families.Binomial(), var_weights=weights)
        return float(model.fit(cov_type="HC0").pvalues[0])


def run(target: str, weights: str, n_given: int, repeats: int, seed: int) -> dict:
    """Measure one cell."""
    rng = np.random.default_rng(
        [seed, list(EFFECTS).index(target), WEIGHTS.index(weights), n_given]
    )
    nulls = (draw(target, weights, n_given, 0, rng) for _ in range(_MORE_NULLS * repeats))
    affected = [draw(target, weights, n_given, EFFECTS[target], rng) for _ in range(repeats)]
    rates = {
        name: 100 * np.mean([test(*rows) <= ALPHA for rows in draws])
        for name, test, draws in (
            ("false positives", our_p_value, nulls),
            ("power", our_p_value, affected),
            ("peer's power", peer_p_value, affected),
        )
    }
    return {"target": target, "weights": weights, "given": n_given} | rates


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--targets", EFFECTS)
    add_subset(parser, "--weights", WEIGHTS)
    parser.add_argument("--repeats", type=positive, default=100, help="for each cell's power")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    cells = list(product(options.targets, options.weights, (0, 2)))
    records = pd.DataFrame(
        run(*cell, options.repeats, options.seed) for cell in with_progress(cells)
    )
    means = records.drop(columns="given").groupby(["target", "weights"], sort=False).mean()
    write(options.output, "weights", records, {"Rejections at 0.05, %": markdown(means, ".1f")})


if __name__ == "__main__":
    main()
