"""Generate targets whose columns act together, with their true blankets.

A formula reads standard normal columns, one to a row of ``x``. Its categories come first, and
arrive as the numbers of their levels. `HELD_OUT` was written down before the selector saw any of
it, so neither tune on those formulas nor change them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import zscore

from mbselect._typing import Floats

SURROUNDINGS = ("noise", "correlated", "derived")
N_DERIVED = 10
_NEIGHBOURS = 0.7  # their correlation
_PLANTED_PAIRS = 4
_MOST_LEVELS = 50  # of a planted category
_MOST_ALIKE = 0.8  # of a planted column's rows, that share one value
_LEAST_OWN = 0.2  # of its variance, that the other columns must leave


class Problem(NamedTuple):
    """Columns, their target and its true blanket."""

    X: pd.DataFrame
    y: pd.Series
    members: frozenset[str]


def _number(signal: Floats, rng: np.random.Generator) -> pd.Series:
    return pd.Series(rng.normal(zscore(signal), 0.5))


def _uneven_number(moments: Floats, rng: np.random.Generator) -> pd.Series:
    return pd.Series(rng.normal(*moments))


def _classes(log_odds: Floats, rng: np.random.Generator) -> pd.Series:
    """Draw classes, from the log odds of each but the first against the first."""
    scores = np.vstack([np.zeros(log_odds.shape[-1]), log_odds])
    return pd.Series((scores + rng.gumbel(size=scores.shape)).argmax(axis=0), dtype="category")


class Formula(NamedTuple):
    """How many columns matter, what they signal, and how the target is drawn from that."""

    size: int
    signal: Callable[[Floats], Floats]
    outcome: Callable[[Floats, np.random.Generator], pd.Series] = _number
    levels: tuple[int, ...] = ()  # of each category


def _uniform(x: Floats, low: float = 0, high: float = 1) -> Floats:
    return low + (high - low) * ndtr(x)


def _friedman(x: Floats) -> Floats:
    a, b, c, d, e = _uniform(x)
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def _ishigami(x: Floats) -> Floats:
    a, b, c = _uniform(x, -np.pi, np.pi)
    return (1 + c**4 / 10) * np.sin(a) + 7 * np.sin(b) ** 2


def _sphere(x: Floats) -> Floats:
    return np.square(x).sum(axis=0) - len(x)


def _switch(x: Floats) -> Floats:
    return np.where(x[6] >= 0, _sphere(x[2:6]), 2 * x[:2].prod(axis=0))


def _map(x: Floats) -> Floats:
    peaks = np.array([[-0.7, -0.5], [0.6, 0.7], [0.8, -0.9]])
    squared_distances = np.square(x[:2] - peaks[:, :, None]).sum(axis=1)
    return np.exp(-2.5 * squared_distances).sum(axis=0) + x[2] / 5


def _rules(x: Floats) -> Floats:
    a, b, c, d, e, f = x
    raised, lowered = (np.minimum(a, b) > 0) & (c < 0.5), (d > 0.3) & (e < 0)
    return f / 5 + raised - lowered


def _ratio(x: Floats) -> Floats:
    numerator, denominator = np.exp(x[:2] / 2)
    return np.tanh(numerator / denominator * (x[2] - x[3]))


def _spread(x: Floats) -> Floats:
    return np.array([x[0] + x[1] / 2, np.exp(0.4 * x[2])])


DEVELOPED_ON = {
    "friedman": Formula(5, _friedman),
    "ishigami": Formula(3, _ishigami),
    "product": Formula(2, lambda x: 2 * x.prod(axis=0), _classes),
    "sphere": Formula(4, _sphere, _classes),
    "switch": Formula(7, _switch, _classes),
    "parity": Formula(4, lambda x: 2 * np.sign(x[:3]).prod(axis=0) + 0.7 * x[3], _classes),
    "map": Formula(3, _map),
    "rules": Formula(6, _rules),
    "ratio": Formula(4, _ratio),
    "spread": Formula(3, _spread, _uneven_number),
}


def _borehole(x: Floats) -> Floats:
    """Return the borehole function's flow, in the limit where its three idle inputs drop out."""
    ranges = (0.05, 0.15), (990, 1110), (700, 820), (1120, 1680), (9855, 12045)
    radius, upper, lower, length, conductivity = map(_uniform, x, *np.transpose(ranges))
    return radius**2 * conductivity * (upper - lower) / length


def _phase(x: Floats) -> Floats:
    """Return Friedman's third function, a circuit's phase, without its idle capacitance."""
    reactance = _uniform(x[1], 40 * np.pi, 560 * np.pi) * _uniform(x[2])
    return np.arctan2(reactance, _uniform(x[0], 0, 100))


def _sobol(x: Floats) -> Floats:
    """Return Sobol's g-function: a product of V-shapes, each flatter than the last."""
    flatness = np.array([0, 0.5, 1, 2, 3])[:, None]
    return ((np.abs(_uniform(x, -2, 2)) + flatness) / (1 + flatness)).prod(axis=0)


def _arm(x: Floats) -> Floats:
    """Return the reach of a robot's arm, from three lengths and the two angles between them."""
    first, second, third = _uniform(x[:3])
    elbow, wrist = np.exp(1j * _uniform(x[3:], 0, 2 * np.pi))
    return np.abs(first + elbow * (second + wrist * third))


def _limiting(x: Floats) -> Floats:
    """Return growth by the law of the minimum: the scarcest of four nutrients sets it."""
    supplies = np.exp(x)
    return (supplies / (1 + supplies)).min(axis=0)


def _trip(x: Floats) -> Floats:
    """Return the time from one point of a map to another, at a speed that varies."""
    return np.hypot(*(x[:2] - x[2:4])) / np.exp(x[4] / 4)


def _obesity(x: Floats) -> Floats:
    """Return a risk that steps up at a body-mass index of 27, and then grows with age."""
    weight, height = 78 * np.exp(0.18 * x[0]), 1.7 + 0.1 * x[1]
    return np.where(weight / height**2 > 27, 1 + x[2], -2)


def _tariff(x: Floats) -> Floats:
    """Return a bill: each of four plans has its fee and its rate, and a discount applies to all."""
    fee, rate = np.array([[0, 3], [1, 2], [2.2, 1], [3.4, 0]])[x[0].astype(int)].T
    return (fee + rate * np.exp(x[1] / 2)) * _uniform(x[2], 0.7, 1)


def _matching(x: Floats) -> Floats:
    """Return the odds of a sale: each of five segments likes two of five offers, at a price."""
    return np.where((x[0] - x[1]) % 5 < 2, 1.2, -1.2) - x[2] / 2


def _choice(x: Floats) -> Floats:
    """Return the odds of three goods, each worth its quality over its price."""
    worth = 4 * _uniform(x[:3], 0.5, 1.5) / _uniform(x[3:], 0.5, 1.5)
    return worth[1:] - worth[0]


def _alarms(x: Floats) -> Floats:
    """Return a risk that is high when at least two of four readings are out of range."""
    alarms = np.array([x[0] > 0.5, x[1] < -0.5, np.abs(x[2]) > 1, np.abs(x[3]) > 1])
    return np.where(alarms.sum(axis=0) >= 2, 1.5, -2)


def _heating(x: Floats) -> Floats:
    """Return the energy of a house: off, or heating against the wind, or cooling against sun."""
    mode, outside, thermostat, wind, sun = x
    gap = thermostat / 2 - outside
    heating, cooling = np.maximum(gap, 0) * _uniform(wind, 0.5, 2), np.maximum(sun / 2 - gap, 0)
    return np.choose(mode.astype(int), [0, heating, cooling])


HELD_OUT = {
    "borehole": Formula(5, _borehole),
    "phase": Formula(3, _phase),
    "sobol": Formula(5, _sobol),
    "arm": Formula(5, _arm),
    "limiting": Formula(4, _limiting),
    "trip": Formula(5, _trip),
    "obesity": Formula(3, _obesity, _classes),
    "tariff": Formula(3, _tariff, levels=(4,)),
    "matching": Formula(3, _matching, _classes, levels=(5, 5)),
    "choice": Formula(6, _choice, _classes),
    "alarms": Formula(4, _alarms, _classes),
    "heating": Formula(5, _heating, levels=(3,)),
}
FORMULAS = DEVELOPED_ON | HELD_OUT
_DERIVATIONS = (np.multiply, np.add, np.maximum, lambda a, b: np.abs(a - b), lambda a, _: a)


def make_problem(name: str, surrounding: str, n_rows: int, n_columns: int, seed: int) -> Problem:
    """Draw a formula's target among other columns. The members are v0, v1 and so on, shuffled."""
    size, signal, outcome, levels = FORMULAS[name]
    if n_columns < (fewest := size + N_DERIVED * (surrounding == "derived")):
        raise ValueError(f"{name} needs at least {fewest} columns here, not {n_columns}")
    rng = np.random.default_rng([seed, SURROUNDINGS.index(surrounding), *name.encode()])
    x = rng.normal(size=(n_columns, n_rows))
    if surrounding == "correlated":
        for at in range(1, n_columns):
            x[at] = _NEIGHBOURS * x[at - 1] + np.sqrt(1 - _NEIGHBOURS**2) * x[at]
        rng.shuffle(x)  # or the members would always be one another's neighbours
    for at, n_levels in enumerate(levels):
        x[at] = np.floor(_uniform(x[at], 0, n_levels))
    y = outcome(signal(x[:size]), rng)
    if surrounding == "derived":
        for at, derive in enumerate(_DERIVATIONS * (N_DERIVED // len(_DERIVATIONS)), size):
            sources = zscore(rng.choice(x[:size], 2, replace=False), axis=1)
            x[at] = rng.normal(zscore(derive(*sources)), 0.7)
    X = pd.DataFrame(x.T).add_prefix("v")
    for at, n_levels in enumerate(levels):  # as text, whose order tells nothing
        X[f"v{at}"] = rng.permutation([f"level {k}" for k in range(n_levels)])[x[at].astype(int)]
    return Problem(X.iloc[:, rng.permutation(n_columns)], y, frozenset(X.columns[:size]))


_PLANTED_FORMS = (
    lambda a, b: a + np.tanh(b),
    lambda a, b: a * (b + 0.3),
    np.maximum,
    lambda a, b: b * np.where(a > 0, 1, -0.3),
)


def plant(X: pd.DataFrame, seed: int) -> Problem:
    """Give a real table a target that is made from four pairs of its columns, or all there are."""
    rng = np.random.default_rng([seed, *X.shape])
    blocks = {name: _regressors(column) for name, column in X.items()}
    chosen: dict[str, Floats] = {}
    for name in X.columns[rng.permutation(X.shape[1])]:
        if not _can_be_planted(X[name]):
            continue
        scores = _scores(X[name], rng)
        # A column that the others nearly determine would leave more than one right answer.
        if _share_left(scores, [b for other, b in blocks.items() if other != name]) > _LEAST_OWN:
            chosen[name] = scores
        if len(chosen) == 2 * _PLANTED_PAIRS:
            break
    if len(chosen) < 2:
        raise ValueError("the table has no two columns that vary freely enough for a target")
    names, values = list(chosen), list(chosen.values())
    pairs = zip(_PLANTED_FORMS, values[::2], values[1::2], strict=False)
    effects = [zscore(form(a, b)) for form, a, b in pairs]
    y = pd.Series(rng.normal(zscore(sum(effects)), 0.7), X.index)
    return Problem(X, y, frozenset(names[: 2 * len(effects)]))


def _has_order(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column)


def _can_be_planted(column: pd.Series) -> bool:
    shares = column.value_counts(normalize=True, dropna=False)
    is_varied = shares.max() < _MOST_ALIKE and column.nunique() > 1
    return is_varied and (_has_order(column) or len(shares) < _MOST_LEVELS)


def _ranks(column: pd.Series) -> Floats:
    return column.rank(pct=True).fillna(0.5).to_numpy(float)


def _scores(column: pd.Series, rng: np.random.Generator) -> Floats:
    """Standardise a column's ranks. A category's levels are ranked at random."""
    if not _has_order(column):
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        column = pd.Series(rng.permutation(len(levels))[codes])
    return zscore(_ranks(column))


def _regressors(column: pd.Series) -> Floats:
    return _ranks(column) if _has_order(column) else pd.get_dummies(column).to_numpy(float)


def _share_left(scores: Floats, others: list[Floats]) -> float:
    """Return the variance that least squares leaves, adjusted for the number of terms."""
    design = np.column_stack([np.ones(len(scores)), *others])
    slopes, _, rank, _ = np.linalg.lstsq(design, scores, rcond=None)
    return float(np.square(scores - design @ slopes).sum() / max(len(scores) - rank, 1))
