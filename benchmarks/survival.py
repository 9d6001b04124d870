"""Selection with a survival target beside Cox's model with an L1 penalty, and what a fit costs.

There are 2,000 rows and 500 columns in blocks of ten, correlated at 0.5 from each to the next. Ten
columns, one in a block, set the log hazard, each with a weight of 0.2 to 0.5. Two others drive only
the censoring, which takes about 40% of the rows. Times are rounded up to whole months.

linear   Each of the ten acts by its value.
mixed    Four act by their value, three by a curve, and three are cut into four levels with an
         effect for each. The peer sees those as indicators.

The peer is scikit-survival's Coxnet, with its penalty chosen by concordance in five folds: once at
the best mean, and once at the strongest penalty within a standard error of that. F1 is of all that
a method keeps, including our undecided columns.

The cost is that of the default selector, in CPU seconds: on the log hazard plus noise, as
plain numbers; with censoring; and on plain numbers with 100 groups, where every other block, and
half of the target's noise, is constant within groups. This needs the extra ``benchmarks``.
"""

import time
import warnings
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector
from mbselect._typing import Array, Floats

from .common import add_subset, f1, make_parser, positive, with_progress
from .report import markdown, write
from .systems import CURVES

FAMILIES = ("linear", "mixed")
N_CAUSES, BLOCK, N_GROUPS = 10, 10, 100


class Cohort(NamedTuple):
    """A table, its (event, time) records, the true log hazard and the columns behind it."""

    X: pd.DataFrame
    y: Array
    log_hazard: Floats
    causes: set[str]


def make_cohort(family: str, n_rows: int, n_columns: int, seed: int, groups: Any = None) -> Cohort:
    """Draw a cohort. With `groups`, every other block is constant within them."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    shocks = rng.normal(size=(n_rows, n_columns // BLOCK, BLOCK))
    shocks[:, :, 1:] *= 0.75**0.5  # which keeps the variance at 1
    if groups is not None:
        shocks[:, ::2] = shocks[groups, ::2]
    X = pd.DataFrame(lfilter([1], [1, -0.5], shocks).reshape(n_rows, -1)).add_prefix("x")
    blocks = rng.permutation(n_columns // BLOCK)[: N_CAUSES + 2]
    *causes, early, late = X.columns[BLOCK * blocks + rng.integers(BLOCK, size=len(blocks))]
    log_hazard = np.zeros(n_rows)
    for number, name in enumerate(causes):
        effect = X[name].to_numpy()
        if family == "mixed" and number >= 7:
            X[name] = pd.qcut(effect, 4, labels=list("abcd"))
            effect = rng.normal(size=4)[X[name].cat.codes]
        elif family == "mixed" and number >= 4:
            effect = CURVES[rng.integers(len(CURVES))](effect)
        weight = rng.choice([-1, 1]) * rng.uniform(0.2, 0.5)
        log_hazard += weight * (effect - effect.mean()) / effect.std()
    lifetime = np.ceil(24 * rng.exponential(size=n_rows) / np.exp(log_hazard))
    limit = np.ceil(40 * rng.exponential(size=n_rows) * np.exp(0.6 * (X[late] - X[early])))
    y = np.rec.fromarrays([lifetime <= limit, np.minimum(lifetime, limit)], names="event,months")
    return Cohort(X, np.asarray(y), log_hazard, set(causes))


def lasso(cohort: Cohort) -> dict[str, set[str]]:
    """Return the columns that Cox's model keeps under each rule for its penalty."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.metrics import concordance_index_censored

    design, y = pd.get_dummies(cohort.X, prefix_sep=":", drop_first=True, dtype=float), cohort.y
    X = ((design - design.mean()) / design.std()).to_numpy()
    path = CoxnetSurvivalAnalysis(l1_ratio=1.0, n_alphas=25, alpha_min_ratio=0.04).fit(X, y)
    scores = []
    for train, test in KFold(5).split(X):
        model = CoxnetSurvivalAnalysis(l1_ratio=1.0, alphas=path.alphas_).fit(X[train], y[train])
        truth = y["event"][test], y["months"][test]
        scores.append([concordance_index_censored(*truth, r)[0] for r in (X[test] @ model.coef_).T])
    means = np.mean(scores, axis=0)
    best = int(means.argmax())
    sparse = int(np.argmax(means >= means[best] - np.std(scores, axis=0, ddof=1)[best] / 5**0.5))
    return {
        rule: {name.partition(":")[0] for name in design.columns[path.coef_[:, step] != 0]}
        for rule, step in (("L1, best", best), ("L1, one error", sparse))
    }


def timed_fit(X: Any, y: Any, **params: Any) -> tuple[set[str], float]:
    """Return what the default selector keeps, and the CPU seconds that it takes."""
    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # a plain fit of grouped rows warns
        kept = set(MarkovBlanketSelector().fit(X, y, **params).get_feature_names_out())
    return kept, time.process_time() - start


def run(family: str, seed: int, n_rows: int, n_columns: int) -> dict[str, Any]:
    """Score and time one cohort."""
    cohort, groups = make_cohort(family, n_rows, n_columns, seed), np.arange(n_rows) % N_GROUPS
    kept, censored = timed_fit(cohort.X, cohort.y)
    scores = {
        name: f1(own, cohort.causes) for name, own in ({"ours": kept} | lasso(cohort)).items()
    }
    noise = np.random.default_rng(seed).normal(size=(2, n_rows))
    _, plain = timed_fit(cohort.X, cohort.log_hazard + 1.4 * noise[0])
    clustered = make_cohort(family, n_rows, n_columns, seed, groups)
    y = clustered.log_hazard + noise[0] + noise[1, groups]
    _, grouped = timed_fit(clustered.X, y, groups=groups)
    costs = {"plain seconds": plain, "censored / plain": censored / plain}
    return {"family": family, "seed": seed} | scores | costs | {"grouped / plain": grouped / plain}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--families", FAMILIES)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10, 15))
    parser.add_argument("--rows", type=positive, default=2000)
    parser.add_argument("--columns", type=positive, default=500, help="at least 120")
    options = parser.parse_args(arguments)
    cells = list(product(options.families, options.seeds))
    with threadpool_limits(1):
        timed_fit(*make_cohort("mixed", 300, 120, 0)[:2])  # it compiles
        rows = [run(*cell, options.rows, options.columns) for cell in with_progress(cells)]
    records = pd.DataFrame(rows)
    means = records.drop(columns="seed").groupby("family", sort=False).mean()
    write(options.output, "survival", records, {"F1, and the cost of a fit": markdown(means)})


if __name__ == "__main__":
    main()
