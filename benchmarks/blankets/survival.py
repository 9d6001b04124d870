"""Survival targets: selection beside Cox's model with an L1 penalty, and delayed entry.

The part `selection`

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
half of the target's noise, is constant within groups.

The part `entry`

The default test of x given z at 0.05, beside lifelines' Wald test in Cox's model of both, which
sees every eighth study. Each of 400 subjects enters at an age from 40 to 80, and is followed for up
to 12 years; about 40% have an event. The hazard rises by 9% a year of age, and its log by 0.5 z.
x follows both z and the age at entry, so it seems to matter unless the risk sets are right. Its
weight in the log hazard is 0 for the false positives, and 0.2 for the power.

ages        One row for each subject.
tied        The same in whole years: entry is on a birthday, and so is censoring.
split       The rows of `ages`, cut every three years, with the subject as the group.
changing    Such rows, where x and z take new values in each.
recurrent   Those, where events recur, and a subject's frailty multiplies the hazard.

We spend 85% of the error rate on the linear part, and the rest on curves and products. So the
agreement is that of the linear part's statistic, as a normal deviate, with lifelines': their
correlation, and the median of their ratio where there is an effect. lifelines' fitter for
start-stop rows has no robust variance, and so its test does not hold for `recurrent`.

Both parts need the extra ``benchmarks``.
"""

import time
import warnings
from argparse import Namespace
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import chi2
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector
from mbselect._data.reading.source import open_targets
from mbselect._engine.plan import Settings
from mbselect._engine.steps import encoded
from mbselect._stats.significance import LINEAR_SHARE
from mbselect._typing import Array, Floats, Ints
from mbselect.ci import CIResult, Queries

from ..common import add_subset, f1, make_parser, positive, with_progress
from ..data.systems import CURVES
from ..report import markdown, write

FAMILIES = ("linear", "mixed")
N_CAUSES, BLOCK, N_GROUPS = 10, 10, 100
DESIGNS = ("ages", "tied", "split", "changing", "recurrent")
ALPHA, EFFECT, AGEING, N_SUBJECTS, YEARS_PER_ROW, MOST_ROWS = 0.05, 0.2, 0.09, 400, 3, 4
PEER_EVERY = 8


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
    """Return the default selector's blanket, and the CPU seconds that it takes."""
    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # a plain fit of grouped rows warns
        kept = set(MarkovBlanketSelector().fit(X, y, **params).blanket_.members)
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


class Study(NamedTuple):
    """The columns x and z, (event, entry, exit) records, and each row's subject."""

    X: Floats
    y: Array
    subjects: Ints


def make_study(design: str, effect: float, seed: int, n_subjects: int = N_SUBJECTS) -> Study:
    """Draw subjects on the scale of age. `ages` and `split` have the same ones for one seed."""
    rng = np.random.default_rng(seed)
    first, years = rng.uniform(40, 80, n_subjects), rng.uniform(0, 12, n_subjects)
    if design == "tied":
        first, years = np.floor(first), np.ceil(years)
    z, own = rng.normal(size=(2, MOST_ROWS, n_subjects))
    if design in ("changing", "recurrent"):  # half of the variance stays with the subject
        z, own = np.array([z, own]) * 0.5**0.5 + rng.normal(0, 0.5**0.5, (2, 1, n_subjects))
    else:
        z[1:], own[1:] = z[0], own[0]
    x = own + 0.5 * z + (first - 60) / 12
    frailty = rng.gamma(2, 0.5, n_subjects) if design == "recurrent" else 1
    rates = 0.05 * frailty * np.exp(0.5 * z + effect * x)

    rows, is_alive = [], np.ones(n_subjects, bool)
    for period in range(MOST_ROWS):
        start = first + YEARS_PER_ROW * period
        stop = first + np.minimum(YEARS_PER_ROW * (period + 1), years)
        while (is_in := is_alive & (start < stop)).any():
            rise = AGEING * rng.exponential(size=n_subjects) / rates[period]
            due = 60 + np.log(np.exp(AGEING * (start - 60)) + rise) / AGEING
            due = np.ceil(due) if design == "tied" else due
            event, end = is_in & (due <= stop), np.minimum(due, stop)
            cells = [np.arange(n_subjects), x[period], z[period], event, start, end]
            rows.append(np.column_stack(cells)[is_in])
            start, is_alive = end, is_alive & (~event | (design == "recurrent"))
    table = np.concatenate(rows)
    if design in ("ages", "tied"):  # each subject's last row, from the first one's entry
        table = table[::-1][np.unique(table[::-1, 0], return_index=True)[1]]
        table[:, 4] = first
    y = np.rec.fromarrays([table[:, 3] == 1, *table[:, 4:].T], names="event,entry,exit")
    return Study(table[:, 1:3], np.asarray(y), table[:, 0].astype(np.int64))


def our_test(study: Study) -> tuple[float, float]:
    """Return the p-value of x given z, and the linear part's deviate if that is the loudest."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The survival times have many ties")
        (source,) = open_targets(study.X, study.y, "auto", None, study.subjects)
    with encoded(Settings(), source, source.target) as memo:
        result = CIResult(*memo.test.compute_many(Queries.of(0, source.target, [1]))[0])
    is_linear = np.isclose(result.p_value * LINEAR_SHARE, chi2.sf(result.statistic, 1), atol=0)
    return result.p_value, result.statistic**0.5 if is_linear else np.nan


def lifelines_test(study: Study) -> tuple[float, float]:
    """Return the same from lifelines."""
    from lifelines import CoxTimeVaryingFitter

    table = pd.DataFrame(study.y).assign(x=study.X[:, 0], z=study.X[:, 1])
    fit = CoxTimeVaryingFitter().fit(table, "event", "entry", "exit")
    return fit.summary["p"]["x"], abs(fit.summary["z"]["x"])


def run_entry(design: str, repeats: int) -> dict[str, Any]:
    """Measure one design."""
    ours, theirs = [], []
    for effect in (0, EFFECT):
        studies = [make_study(design, effect, seed) for seed in range(repeats)]
        ours.append(list(map(our_test, studies)))
        theirs.append(list(map(lifelines_test, studies[::PEER_EVERY])))
    (our_p, our_z), (their_p, their_z) = np.moveaxis(ours, 2, 0), np.moveaxis(theirs, 2, 0)
    rates = np.concatenate([100 * (p <= ALPHA).mean(axis=1) for p in (our_p, their_p)])
    names, shared = (
        ("false positives", "power", "lifelines' false positives", "its power"),
        our_z[:, ::PEER_EVERY],
    )
    return {"design": design, **dict(zip(names, rates, strict=True))} | {
        "ours on those": 100 * (our_p[1, ::PEER_EVERY] <= ALPHA).mean(),
        "correlation": pd.Series(shared.ravel()).corr(pd.Series(their_z.ravel())),
        "ratio": np.nanmedian(shared[1] / their_z[1]),
    }


def _report_selection(options: Namespace) -> None:
    cells = list(product(options.families, options.seeds))
    timed_fit(*make_cohort("mixed", 300, 120, 0)[:2])  # it compiles
    rows = [run(*cell, options.rows, options.columns) for cell in with_progress(cells)]
    records = pd.DataFrame(rows)
    means = records.drop(columns="seed").groupby("family", sort=False).mean()
    write(options.output, "survival", records, {"F1, and the cost of a fit": markdown(means)})


def _report_entry(options: Namespace) -> None:
    records = pd.DataFrame(run_entry(d, options.repeats) for d in with_progress(options.designs))
    formats = dict.fromkeys(records, ".1f") | {"correlation": ".3f", "ratio": ".3f"}
    table = markdown(records.set_index("design"), formats)
    write(options.output, "survival-entry", records, {"Delayed entry, beside lifelines": table})


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parts = {"selection": _report_selection, "entry": _report_entry}
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", parts)
    add_subset(parser, "--families", FAMILIES)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10, 15))
    parser.add_argument("--rows", type=positive, default=2000)
    parser.add_argument("--columns", type=positive, default=500, help="at least 120")
    add_subset(parser, "--designs", DESIGNS)
    parser.add_argument("--repeats", type=positive, default=800, help="of each design and effect")
    options = parser.parse_args(arguments)
    with threadpool_limits(1):
        for part in options.parts:
            parts[part](options)


if __name__ == "__main__":
    main()
