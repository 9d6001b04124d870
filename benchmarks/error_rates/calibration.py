"""Each test's false-positive rate and power at alpha 0.05, by kind of data, rows and set size.

x and y each depend on every column of a conditioning set of 0, 1 or 3 columns, and have standard
normal noise of their own. Under the null that is all; for power, y also gets an effect of x's
noise with a standard deviation of 0.25. The kinds of data:

categorical   x, y and the set are cut into three equal levels, with codes in no order.
linear        Linear and Gaussian.
curved        The set acts through squares and tanh, and the effect is a U-shape.
mixed         x and every other column of the set are categories; y is continuous.
counts        x and the set are counts with a long tail, four in five of them 0; y is continuous.
heavy tails   Linear, with Student's t noise of 3 degrees of freedom.
uneven spread Linear, but the noise of both x and y grows with the size of the set's first column.

In the other kinds the set's columns interact, which the default test claims to allow for. Only the
set of 3 is run, and a column that has no part in the interaction acts linearly.

interaction   The product of two columns.
surface       A smooth surface of two columns that is no product: a wave in their distance from 0.
triple        The product of all three.
slopes        A category times a number: its three levels give the slopes -1, 0 and 1.
binary        The product of two columns, with y cut into two classes.

A rejection is a p-value of at most 0.05, whether or not the test reports that it had power. The
threshold test has no alpha, and rejects above 0.02 bits. EstimatorTest runs on 15 nearest
neighbours. It and PermutationTest are slow, and get a tenth of the repeats and at most 300 rows.
DSeparationTest reads a graph rather than data, and is left out.
Power means little where the false-positive rate is high.
"""

import math
from collections.abc import Sequence
from itertools import product, starmap

import numpy as np
import pandas as pd
from scipy.stats import norm, zscore
from sklearn.base import clone
from sklearn.neighbors import KNeighborsRegressor

from mbselect import ci
from mbselect._typing import Floats

from ..common import add_subset, make_parser, positive, with_progress
from ..report import markdown, spread, write

ALPHA, EFFECT = 0.05, 0.25
PAIRS = 10  # of x and y in one table, which share a conditioning set and the cost of encoding
KINDS = (  # a kind's place seeds its tables, so new ones go last
    "categorical",
    "linear",
    "curved",
    "mixed",
    "heavy tails",
    "uneven spread",
    "interaction",
    "counts",
    "surface",
    "triple",
    "slopes",
    "binary",
)
INTERACTING = ("interaction", "surface", "triple", "slopes", "binary")
TESTS = {
    "auto": ci.MixedTest(),
    "pooled": ci.PooledTest(),
    "g": ci.GTest(),
    "chi2": ci.ChiSquareTest(),
    "cmi": ci.CMIThresholdTest(),
    "regression": ci.RegressionTest(),
    "fisher-z": ci.FisherZTest(),
    "permutation": ci.PermutationTest(),
    "estimator": ci.EstimatorTest(KNeighborsRegressor(15)),
}
MOST_ROWS_IF_SLOW = 300
SLOW = ("permutation", "estimator")
CELL = ["data", "rows", "given"]
_NO_POWER = "With *, the test mostly reported too few rows, and a search would not act on it."


def draw(kind: str, n_rows: int, n_given: int, rng: np.random.Generator) -> Floats:
    """Draw PAIRS columns each of x, of y under the null and of y with an effect; then the set."""
    given = rng.normal(size=(n_rows, n_given))
    coded = {"categorical": slice(None), "mixed": slice(None, None, 2)}.get(kind, slice(0))
    given[:, coded] = _cut(given[:, coded], rng)
    if kind == "curved":
        acting = np.where(np.arange(n_given) % 2, np.tanh(2 * given), _u_shape(given))
    elif kind == "counts":
        given = _count(given)
        acting = 2 * np.log1p(given)
    elif kind in ("interaction", "binary"):
        acting = np.column_stack([given[:, 0] * given[:, 1], given[:, 2:]])
    elif kind == "surface":
        wave = np.cos(1.5 * np.hypot(given[:, 0], given[:, 1]))
        acting = np.column_stack([zscore(wave), given[:, 2:]])
    elif kind == "triple":
        acting = given.prod(axis=1, keepdims=True)
    elif kind == "slopes":
        given[:, 0] = _cut(given[:, 0], rng)
        slopes = rng.permutation(3)[given[:, 0].astype(int)] - 1
        acting = np.column_stack([zscore(slopes * given[:, 1]), given[:, 2:]])
    else:
        acting = given.copy()
        acting[:, coded] -= 1
        given[:, coded] = rng.permutation(3)[given[:, coded].astype(int)]
    shared = 0.7 * acting.sum(axis=1, keepdims=True) / math.sqrt(max(acting.shape[1], 1))

    shape = (2, n_rows, PAIRS)
    noise = rng.standard_t(3, shape) / 3**0.5 if kind == "heavy tails" else rng.normal(size=shape)
    if kind == "uneven spread" and n_given:
        noise *= (0.5 + np.abs(given[:, :1])) / 1.43  # which keeps the variance at 1
    x, y = shared + noise
    affected = y + EFFECT * (_u_shape(noise[0]) if kind == "curved" else noise[0])
    if kind in ("categorical", "mixed"):
        x = _cut(x, rng)
    if kind == "counts":
        x = _count((x - x.mean()) / x.std())
    if kind == "categorical":
        y, affected = _cut(y, rng), _cut(affected, rng)
    if kind == "binary":
        y, affected = y > 0, affected > 0
    return np.hstack([x, y, affected, given])


def _cut(values: Floats, rng: np.random.Generator) -> Floats:
    return rng.permutation(3)[norm.ppf([1 / 3, 2 / 3]).searchsorted(values)]


def _count(values: Floats) -> Floats:
    return np.floor(np.exp(1.3 * values - 1.1))


def _u_shape(values: Floats) -> Floats:
    return (values**2 - 1) / 2**0.5


def run(test: str, kind: str, n_rows: int, n_given: int, repeats: int, seed: int) -> dict:
    """Measure one test in one cell. Every test sees the same tables."""
    rng = np.random.default_rng([seed, KINDS.index(kind), n_rows, n_given])
    x, results = np.arange(PAIRS), []
    given = tuple(range(3 * PAIRS, 3 * PAIRS + n_given))
    for _ in range(math.ceil(repeats / PAIRS)):
        fitted = clone(TESTS[test]).fit(draw(kind, n_rows, n_given, rng))
        batches = (fitted.compute_many(ci.Queries.of(x, x + k * PAIRS, given)) for k in (1, 2))
        for null, real in zip(*(starmap(ci.CIResult, batch) for batch in batches), strict=True):
            results.append((null.p_value <= ALPHA, real.p_value <= ALPHA, null.has_power))
    rates = zip(("false_positives", "power", "has_power"), 100 * np.mean(results, 0), strict=True)
    cell = {"test": test, "data": kind, "rows": n_rows, "given": n_given, "repeats": len(results)}
    return cell | dict(rates)


def sections(records: pd.DataFrame) -> dict[str, str]:
    """Lay out the summaries by kind of data, and then every cell."""
    null, power = (spread(records, CELL, "test", v) for v in ("false_positives", "power"))
    repeats = records.groupby("test", sort=False)["repeats"].first()
    chance = {n: 100 * math.sqrt(ALPHA * (1 - ALPHA) / n) for n in repeats.unique()}
    note = " ".join(
        f"With {n} repeats, a true 5% has a standard error of {e:.1f}." for n, e in chance.items()
    )
    worst = markdown(spread(records, "data", "test", "false_positives", "max"), ".1f")
    marks = spread(records, CELL, "test", "has_power").map(lambda share: "*" * (share < 50))
    trusted = records.assign(rate=records["false_positives"].where(records["has_power"] >= 50))
    cells = null.map("{:.1f} / ".format) + power.map("{:.0f}".format) + marks
    cells = cells.where(null.notna(), "")
    return {
        "Highest false-positive rate in any cell, %": f"{worst}\n\n{note}",
        "The same, in the cells where the test reports power": markdown(
            spread(trusted, "data", "test", "rate", "max"), ".1f"
        ),
        "Mean power, %": markdown(spread(records, "data", "test", "power"), ".0f"),
        "False-positive rate / power, %": f"{markdown(cells)}\n\n{_NO_POWER}",
    }


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--tests", TESTS)
    add_subset(parser, "--data", KINDS)
    parser.add_argument("--rows", type=positive, nargs="+", default=(50, 300, 2000))
    parser.add_argument("--repeats", type=positive, default=2000, help="for each cell")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    repeats = {test: options.repeats / (10 if test in SLOW else 1) for test in options.tests}
    cells = [
        (kind, n_rows, n_given)
        for kind, n_rows, n_given in product(options.data, options.rows, (0, 1, 3))
        if kind not in INTERACTING or n_given > 1
    ]
    records = pd.DataFrame(
        run(test, *cell, math.ceil(repeats[test]), options.seed)
        for cell in with_progress(cells)
        for test in options.tests
        if test not in SLOW or cell[1] <= MOST_ROWS_IF_SLOW
    )
    write(options.output, "calibration", records, sections(records))


if __name__ == "__main__":
    main()
