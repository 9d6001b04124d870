"""Plant many weak effects among correlated columns, so that false discoveries can be counted.

The true columns are drawn at random. Each acts through its standardised value, or a real column
through its rank, with a random sign and a weight between a half and one. A category's levels get
normal effects. The sum is scaled to a variance of `signal`, against noise of variance 1.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import zscore

from mbselect._typing import Floats

from .mixed_tables import SOURCES, load

Generator = np.random.Generator

_BENDS = (np.abs, np.tanh, lambda x: np.sin(2 * x), lambda x: np.maximum(x, 0))
_MOST_ALIKE = 0.9  # of a real column's rows, that share one value
_GROUP_SIZE = 8


class Study(NamedTuple):
    """A table, its target, its true columns, and what else ``fit`` is to be told."""

    X: pd.DataFrame
    y: Any
    members: frozenset[str]
    metadata: dict[str, Any]


def _chain(rng: Generator, n_rows: int, n_columns: int, neighbours: float = 0.5) -> Floats:
    apart = np.abs(np.subtract.outer(np.arange(n_columns), np.arange(n_columns)))
    return rng.normal(size=(n_rows, n_columns)) @ np.linalg.cholesky(neighbours**apart).T


def _blocks(rng: Generator, n_rows: int, n_columns: int) -> Floats:
    """Blocks of ten columns, which have a correlation of 0.7."""
    shared = rng.normal(size=(n_rows, n_columns // 10)).repeat(10, axis=1)
    return rng.normal(np.sqrt(0.7) * shared, np.sqrt(0.3))


def _factors(rng: Generator, n_rows: int, n_columns: int) -> Floats:
    """Five factors hold two thirds of the variance."""
    return rng.normal(rng.normal(size=(n_rows, 5)) @ rng.normal(0, np.sqrt(0.4), (5, n_columns)))


def _genotypes(rng: Generator, n_rows: int, n_columns: int) -> Floats:
    """Count an allele on two strands, along which neighbours are linked."""
    frequencies = rng.uniform(0.15, 0.5, n_columns)
    return sum(1.0 * (ndtr(_chain(rng, n_rows, n_columns, 0.8)) < frequencies) for _ in range(2))


def _clustered(rng: Generator, n_rows: int, n_columns: int) -> Floats:
    """Every other column is constant within each group of rows."""
    values = _chain(rng, n_rows, n_columns)
    values[:, ::2] = values[::_GROUP_SIZE, ::2].repeat(_GROUP_SIZE, axis=0)
    return values


def _real(name: str, only_numbers: bool = True) -> pd.DataFrame:
    table = load(SOURCES[name])[0]
    table = table.select_dtypes("number") if only_numbers else table
    commonest = table.apply(lambda column: column.value_counts(normalize=True).max())
    table = table.loc[:, commonest < _MOST_ALIKE]
    return table.loc[:, ~table.rank().T.duplicated()]


def _number(signal: Floats, rng: Generator) -> tuple[Any, dict[str, Any]]:
    return rng.normal(signal), {}


def _uneven_number(signal: Floats, rng: Generator) -> tuple[Any, dict[str, Any]]:
    """Noise with heavy tails, whose spread grows with the signal."""
    noise = rng.standard_t(5, len(signal)) * np.exp(0.3 * zscore(signal))
    return signal + zscore(noise), {}


def _two_classes(signal: Floats, rng: Generator) -> tuple[Any, dict[str, Any]]:
    return rng.logistic(signal) > 0, {}


def _three_classes(signal: Floats, rng: Generator) -> tuple[Any, dict[str, Any]]:
    return np.array(["b", "c", "a"])[np.digitize(rng.logistic(signal), [-1, 1])], {}


def _survival(signal: Floats, rng: Generator) -> tuple[Any, dict[str, Any]]:
    """Take the signal for the log hazard, and censor about 40% of the rows."""
    death, leaving = rng.exponential(np.exp(-signal)), rng.exponential(1.7, len(signal))
    return np.rec.fromarrays([death < leaving, np.minimum(death, leaving)], names="event,time"), {}


def _grouped_number(signal: Floats, rng: Generator) -> tuple[Any, dict[str, Any]]:
    """Half of the noise is shared within each group."""
    groups = np.arange(len(signal)) // _GROUP_SIZE
    noise = rng.normal(rng.normal(size=groups[-1] + 1)[groups])
    return signal + noise / np.sqrt(2), {"groups": groups}


def _weighted_number(signal: Floats, rng: Generator) -> tuple[Any, dict[str, Any]]:
    return rng.normal(signal), {"sample_weight": rng.lognormal(0, 0.5, len(signal))}


class Design(NamedTuple):
    """Where the columns come from, how many matter and how much, and how the target is drawn."""

    columns: Callable[[Generator], Any]
    size: int
    signal: float
    outcome: Callable[[Floats, Generator], tuple[Any, dict[str, Any]]] = _number
    is_curved: bool = False
    n_products: int = 0  # pairs of the true columns, which act only through their product


# Numbers with a plain target, which the peers take too.
SHARED = {
    "chain": Design(lambda rng: _chain(rng, 500, 200), 20, 1.0),
    "chain, wide": Design(lambda rng: _chain(rng, 300, 2000), 10, 2.0),
    "blocks, classes": Design(lambda rng: _blocks(rng, 1000, 200), 15, 4.0, _two_classes),
    "blocks, curved": Design(lambda rng: _blocks(rng, 600, 300), 12, 1.5, is_curved=True),
    "proteins": Design(lambda _: _real("alzheimer"), 10, 1.5),
    "cells, curved": Design(lambda _: _real("cells"), 12, 3.0, _two_classes, is_curved=True),
    "factors, uneven": Design(lambda rng: _factors(rng, 600, 150), 15, 2.0, _uneven_number),
    "genotypes": Design(lambda rng: _genotypes(rng, 1500, 300), 15, 0.3),
    "products": Design(lambda rng: _chain(rng, 1000, 100), 14, 0.8, n_products=2),
    "few effects": Design(lambda rng: _blocks(rng, 400, 100), 3, 0.2),
}
OURS_ALONE = {
    "houses": Design(lambda _: _real("ames", only_numbers=False).iloc[:1000], 10, 1.0),
    "three classes": Design(lambda rng: _chain(rng, 800, 150), 12, 2.0, _three_classes),
    "survival": Design(lambda rng: _chain(rng, 600, 200), 12, 0.8, _survival),
    "groups": Design(lambda rng: _clustered(rng, 1200, 100), 12, 0.8, _grouped_number),
    "weights": Design(lambda rng: _chain(rng, 700, 200), 15, 0.8, _weighted_number),
}
DESIGNS = SHARED | OURS_ALONE


def make_study(name: str, seed: int) -> Study:
    """Draw one study of a design."""
    design = DESIGNS[name]
    rng = np.random.default_rng([seed, list(DESIGNS).index(name)])
    columns = design.columns(rng)
    X = pd.DataFrame(columns).rename(columns=str).sample(frac=1, axis=1, random_state=rng)
    true = X.sample(design.size, axis=1, random_state=rng)
    effects = [_effect(true[label], isinstance(columns, pd.DataFrame), rng) for label in true]
    if design.is_curved:
        effects = [_BENDS[at % len(_BENDS)](effect) for at, effect in enumerate(effects)]
    for _ in range(design.n_products):
        effects.insert(0, effects.pop() * effects.pop())
    weights = rng.uniform(0.5, 1, len(effects)) * rng.choice([-1, 1], len(effects))
    signal = np.sqrt(design.signal) * zscore(weights @ zscore(effects, axis=1))
    y, metadata = design.outcome(signal, rng)
    return Study(X, y, frozenset(true), metadata)


def _effect(column: pd.Series, is_real: bool, rng: Generator) -> Floats:
    if not pd.api.types.is_numeric_dtype(column):
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        return zscore(rng.normal(size=len(levels))[codes])
    return zscore((column.rank() if is_real else column).to_numpy(float))
