"""LightGBM, as the model that scores a selection and as the peer that eliminates columns.

Answers are kept on disk under the output folder. They are known by the table's source, the split,
the settings and LightGBM's version, so delete its ``boosting`` folder after any other change here.
"""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

from ..data.mixed_tables import SOURCES, Source, load, make_split

SETTINGS = {
    "num_iterations": 400,
    "num_leaves": 15,
    "min_data_in_leaf": 10,
    "learning_rate": 0.1,
    "early_stopping_round": 20,
    "num_threads": 1,
    "force_col_wise": True,  # or else a timed trial picks the method, and answers vary
    "verbosity": -1,
}


class Elimination(NamedTuple):
    """Every column, the last to be dropped first, and the CPU seconds spent after each round."""

    order: list[str]
    seconds_by_size: dict[int, float]

    @property
    def seconds(self) -> float:
        return self.seconds_to(1)

    def seconds_to(self, size: int) -> float:
        """Return the time of the rounds that it takes to choose `size` columns."""
        return min(spent for left, spent in self.seconds_by_size.items() if left <= max(size, 1))


def skill(
    name: str,
    split: int,
    columns: Iterable[str] | None = None,
    seed: int = 0,
    output: Path | str = "results",
) -> float:
    """Score the named columns, or all, on a table's split. Splits are numbered from 0."""
    source = SOURCES[name]
    every = load(source)[0].columns
    chosen = set(every if columns is None else columns)
    if unknown := chosen.difference(every):
        raise KeyError(f"{name} has no columns {sorted(unknown)}")
    ordered = [column for column in every if column in chosen]
    cached = _memory(output).cache(_skill)
    return cached(source, split, seed, ordered, SETTINGS, lightgbm.__version__)


def elimination(
    name: str, split: int, seed: int = 0, output: Path | str = "results", retime: bool = False
) -> Elimination:
    """Order a table's columns on a split's training rows. `retime` replaces a kept answer."""
    cached = _memory(output).cache(_eliminate)
    arguments = (SOURCES[name], split, seed, SETTINGS, lightgbm.__version__)
    if retime:
        cached.call(*arguments)
    return Elimination(*cached(*arguments))


def _memory(output: Path | str) -> Memory:
    return Memory(Path(output, "boosting"), verbose=0)


def _skill(
    source: Source,
    split: int,
    seed: int,
    columns: list[str],
    settings: Mapping[str, Any],
    version: str,
) -> float:
    X_train, y_train, X_test, y_test = make_split(source, split, seed)
    if columns:
        model = _fit(encode(X_train[columns], X_train), y_train, settings)
        predicted = model.predict(encode(X_test[columns], X_train), num_threads=1)
    else:
        predicted = np.tile(_outcomes(y_train).mean(axis=0), (len(y_test), 1))
    # On the indicators of classes, this R² is the Brier skill score.
    return 100 * float(r2_score(_outcomes(y_test), predicted, multioutput="variance_weighted"))


def _eliminate(
    source: Source, split: int, seed: int, settings: Mapping[str, Any], version: str
) -> tuple[list[str], dict[int, float]]:
    X, y, _, _ = make_split(source, split, seed)
    order, seconds_by_size = eliminate(X, y, 1, settings)
    return order, seconds_by_size


def eliminate(
    X: pd.DataFrame, y: pd.Series, size: int, settings: Mapping[str, Any] = SETTINGS
) -> Elimination:
    """Drop columns until `size` are left, which lead the order. Nothing is kept on disk."""
    start = time.process_time()
    encoded = encode(X, X)
    left, dropped, seconds_by_size = list(range(X.shape[1])), [], {}
    while len(left) > size:
        gains = _fit(encoded.iloc[:, left], y, settings).feature_importance("gain")
        ranked = [left[at] for at in np.argsort(-gains, kind="stable")]
        n_left = max(len(left) - max(1, len(left) // 5), size)
        left, dropped = sorted(ranked[:n_left]), ranked[n_left:] + dropped
        seconds_by_size[n_left] = time.process_time() - start
    return Elimination(X.columns[left + dropped].tolist(), seconds_by_size)


def encode(X: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
    """Turn dates into days and text into the training rows' categories, under plain names."""
    encoded = {}
    for at, (name, column) in enumerate(X.items()):
        if pd.api.types.is_datetime64_any_dtype(column):
            values = (column - training[name].min()) / pd.Timedelta(days=1)
        elif pd.api.types.is_numeric_dtype(column):
            values = column.astype(float)
        else:
            levels = pd.Index(training[name].dropna().unique())
            values = pd.Categorical.from_codes(levels.get_indexer(column), range(len(levels)))
        encoded[f"x{at}"] = values
    return pd.DataFrame(encoded, index=X.index)


def _outcomes(y: pd.Series) -> np.ndarray:
    """Return what the model predicts: the number, or the indicators of the classes."""
    if y.dtype != "category":
        return y.to_numpy()[:, None]
    return pd.get_dummies(y, drop_first=len(y.cat.categories) == 2, dtype=float).to_numpy()


def _fit(X: pd.DataFrame, y: pd.Series, settings: Mapping[str, Any]) -> lightgbm.Booster:
    objective: dict[str, Any] = {"objective": "regression"}
    strata = None
    if y.dtype == "category":
        n_classes = len(y.cat.categories)
        many = {"objective": "multiclass", "num_class": n_classes}
        objective = {"objective": "binary"} if n_classes == 2 else many
        y = strata = y.cat.codes
    X_fit, X_stop, y_fit, y_stop = train_test_split(
        X, y, test_size=0.2, stratify=strata, random_state=0
    )
    fitting = lightgbm.Dataset(X_fit, y_fit)
    stopping = fitting.create_valid(X_stop, y_stop)
    return lightgbm.train({**settings, **objective}, fitting, valid_sets=[stopping])
