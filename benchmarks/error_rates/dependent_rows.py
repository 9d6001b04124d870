"""The default test with groups and with censoring, beside statsmodels' tests, at alpha 0.05.

x and y each depend on a conditioning set of 0, 1 or 3 columns. Under the null that is all; for
power, y also gets a linear effect of x's own noise, sized so that power is neither 0 nor 1.

Groups have 20 rows each, or 5 if there are over 100; or log-normal sizes with about that mean. Half
of y's noise lies between groups, and every other column of the set is constant within them. x is:

between      constant within groups.
within       independent from row to row.
both         half of each.
series       autoregressive within each group, at 0.8, and so is y's noise.
categories   constant within groups, and cut into three levels; y is cut in two.

The peer is least squares with a cluster-robust variance and an F test. With censoring, there are
300 rows, and the censoring times depend on x under the null too. The kinds:

proportional  Exponential times, with proportional hazards.
tied          The same, rounded up to about eight distinct times.
accelerated   Log-normal times, so that the hazards are not proportional.
levels        Proportional, with x cut into three levels.
frailty       Proportional within 50 groups, which share a frailty and x; the peer is told them.

The peer is the Wald test in Cox's model, with Efron's rule for ties. The peers are slow, and get a
quarter of the repeats with groups and a tenth with censoring. Power means little where the
false-positive rate is high.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import chi2, norm

from mbselect._data.reading.source import open_targets
from mbselect._engine.plan import Settings
from mbselect._engine.steps import encoded
from mbselect._typing import Array, Floats, Ints
from mbselect.ci import MixedTest, Queries

from ..common import add_subset, make_parser, positive, with_progress
from ..report import markdown, write

ALPHA = 0.05
GROUPED = ("between", "within", "both", "series", "categories")
CENSORED = ("proportional", "tied", "accelerated", "levels", "frailty")
PAIRS = 10  # of x and y in one table, which share the set and the cost of encoding
_SIGNAL = 2.8  # standard errors, which gives an exact test a power of 80%


class Draw(NamedTuple):
    """Columns of x, each with a y under the null and one with an effect; and the set."""

    x: Floats
    null: Array
    affected: Array
    given: Floats
    groups: Ints | None


def draw_grouped(kind: str, n_groups: int, equal: bool, n_given: int, rng) -> Draw:
    """Draw rows in groups."""
    size = 20 if n_groups <= 100 else 5
    sizes = np.ceil(size * (np.ones(n_groups) if equal else rng.lognormal(-0.4, 0.8, n_groups)))
    groups = np.arange(n_groups).repeat(sizes.astype(int))

    def noise(share: float, width: int = PAIRS) -> Floats:
        between, within = rng.normal(size=(n_groups, width)), rng.normal(size=(len(groups), width))
        return share**0.5 * between[groups] + (1 - share) ** 0.5 * within

    given = np.where(np.arange(n_given) % 2, noise(0.5, n_given), noise(1, n_given))
    own, error = noise({"within": 0, "both": 0.5}.get(kind, 1)), noise(0.5)
    n_effective = len(groups) / (1 + (size - 1) * {"within": 0, "both": 0.25}.get(kind, 0.5))
    if kind == "series":
        own, error = (_series(groups, rng) for _ in range(2))
        n_effective = len(groups) / min(4, size / 1.7)
    acting = given[:, ::2] if kind in ("between", "categories") else given
    x = own + 0.7 * acting.sum(axis=1, keepdims=True) / math.sqrt(max(acting.shape[1], 1))
    y = error + 0.7 * given.sum(axis=1, keepdims=True) / math.sqrt(max(n_given, 1))
    affected = y + _SIGNAL / math.sqrt(n_effective) * own
    if kind == "categories":
        x, y, affected = _levels(x), 1.0 * (y > 0), 1.0 * (affected > 0)
    return Draw(x, y, affected, given, groups)


def _series(groups: Ints, rng) -> Floats:
    length = np.bincount(groups).max()
    shocks = rng.normal(size=(groups[-1] + 1, length, PAIRS))
    shocks[:, 1:] *= 0.6  # which keeps the variance at 1
    steps = np.arange(len(groups)) - groups.searchsorted(groups)
    return lfilter([1], [1, -0.8], shocks, axis=1)[groups, steps]


def _levels(values: Floats) -> Floats:
    return norm.ppf([1 / 3, 2 / 3]).searchsorted(values).astype(float)


def draw_censored(kind: str, censored: float, n_given: int, rng, n_rows: int = 300) -> Draw:
    """Draw survival times. All of x are tested against one null target; the first has an effect."""
    groups = np.arange(n_rows) % 50 if kind == "frailty" else None
    given, own = rng.normal(size=(n_rows, n_given)), rng.normal(size=(n_rows, 1))
    index = 0.7 * given.sum(axis=1) / math.sqrt(max(n_given, 1))
    n_events = n_rows * (1 - censored)
    if groups is None:
        x, effect = own + index[:, None], _SIGNAL / math.sqrt(n_events)
    else:
        own, index = own[groups], index + 0.7 * rng.normal(size=50)[groups]
        x, effect = own, _SIGNAL * math.sqrt(1 / n_events + 0.5 / 50)
    shocks = rng.lognormal(size=n_rows) if kind == "accelerated" else rng.exponential(size=n_rows)
    limits = rng.exponential(size=n_rows) * np.exp(0.7 * x[:, 0])

    def target(log_hazard: Floats) -> Array:
        times = shocks * np.exp(-log_hazard)
        ends = limits * np.quantile(times / limits, 1 - censored)
        seen = np.minimum(times, ends)
        if kind == "tied":
            step = np.quantile(seen, 0.9) / 8
            times, ends = np.ceil(times / step), np.ceil(ends / step)
        return np.rec.fromarrays([times <= ends, np.minimum(times, ends)], names="event,time")

    null, affected = target(index), target(index + effect * own[:, 0])
    return Draw(_levels(x) if kind == "levels" else x, null, affected, given, groups)


def our_p_values(draw: Draw) -> Floats:
    """Return a row of p-values under the null, and one with the effect."""
    width, n_given = draw.x.shape[1], draw.given.shape[1]
    x, given = np.arange(width), width + np.arange(n_given)
    if not draw.null.dtype.names:
        table = np.hstack([draw.x, draw.given, draw.null, draw.affected])
        test, first = MixedTest().fit(table, groups=draw.groups), width + n_given + x
        return np.exp(
            [test.compute_many(Queries.of(x, y, given))[:, 0] for y in (first, first + width)]
        )
    log_p = []
    for y in (draw.null, draw.affected):
        (source,) = open_targets(np.hstack([draw.x, draw.given]), y, "auto", None, draw.groups)
        with encoded(Settings(), source, source.target) as memo:
            log_p.append(memo.test.compute_many(Queries.of(x, source.target, given))[:, 0])
    return np.exp(log_p)


def peer_p_values(draw: Draw, as_levels: bool) -> Floats:
    """Return the same from statsmodels."""
    import statsmodels.api as sm

    def p_value(x: Floats, y: Array) -> float:
        tested = 1.0 * (x[:, None] == np.unique(x)[1:]) if as_levels else x[:, None]
        design, n_tested = np.hstack([tested, draw.given]), tested.shape[1]
        if y.dtype.names:
            has_ties = len(np.unique(y["time"])) < len(y)  # without, the rules agree
            model = sm.PHReg(y["time"], design, y["event"], ties="efron" if has_ties else "breslow")
            fit = model.fit(groups=draw.groups)
            slopes, spread = fit.params[:n_tested], fit.cov_params()[:n_tested, :n_tested]
            return chi2.sf(slopes @ np.linalg.solve(spread, slopes), n_tested)
        model = sm.OLS(y, sm.add_constant(design, prepend=False))
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": draw.groups}, use_t=True)
        return float(fit.f_test(np.eye(len(fit.params))[:n_tested]).pvalue)

    targets = [y[None] if y.dtype.names else y.T for y in (draw.null, draw.affected)]
    return np.array([list(map(p_value, draw.x.T, columns)) for columns in targets])


def run(kind: str, setting: tuple, repeats: int, seed: int, with_peer: bool = True) -> dict:
    """Measure one cell: (groups, equal sizes, given), or (share censored, given)."""
    rng = np.random.default_rng(
        [seed, (GROUPED + CENSORED).index(kind), *np.multiply(setting, 10).astype(int)]
    )
    make, per_table = (draw_grouped, PAIRS) if kind in GROUPED else (draw_censored, 1)
    ours, theirs = [], []
    for number in range(math.ceil(repeats / per_table)):
        draw = make(kind, *setting, rng)
        ours.append(our_p_values(draw))
        if with_peer and number % (4 if kind in GROUPED else 10) == 0:
            theirs.append(peer_p_values(draw, kind in ("categories", "levels")))
    rates = [
        100 * (np.hstack(p or [np.full((2, 1), np.nan)]) <= ALPHA).mean(1) for p in (ours, theirs)
    ]
    names = ("groups", "equal", "given") if kind in GROUPED else ("censored", "given")
    measures = "false positives", "power", "peer's false positives", "peer's power"
    figures = np.concatenate(rates)
    return {"data": kind} | dict(zip(names + measures, (*setting, *figures), strict=True))


def summarise(records: pd.DataFrame, by: str) -> str:
    """Lay out the highest false-positive rates and the mean power."""
    records = records.dropna(subset=by)
    worst = {
        name: "max" if "false" in name else "mean"
        for name in records
        if " " in name or name == "power"
    }
    return markdown(records.groupby(["data", by], sort=False).agg(worst), ".1f")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--data", GROUPED + CENSORED)
    parser.add_argument("--groups", type=positive, nargs="+", default=(20, 100, 500))
    parser.add_argument("--censored", type=float, nargs="+", default=(0.2, 0.5, 0.8))
    parser.add_argument("--given", type=int, nargs="+", default=(0, 3))
    parser.add_argument("--repeats", type=positive, default=1000, help="for each cell")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    grouped = list(product(options.groups, (True, False), options.given))
    censored = list(product(options.censored, options.given))
    cells = [
        (kind, at) for kind in options.data for at in (grouped if kind in GROUPED else censored)
    ]
    records = pd.DataFrame(
        run(*cell, options.repeats, options.seed) for cell in with_progress(cells)
    )
    title = "By {}: the highest false-positive rate and the mean power, %"
    sections = {
        title.format(by): summarise(records, by) for by in ("groups", "censored") if by in records
    }
    write(options.output, "dependent_rows", records, sections)


if __name__ == "__main__":
    main()
