"""Seeded tables. They use RandomState, since NumPy promises that its stream will never change."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

NAMES = ["ancestor", "parent", "site", "spouse", "noise", "child", "outcome"]
EDGES = [(0, 1), (1, 6), (2, 6), (6, 5), (3, 5)]
TARGET = 6
_SITES = np.array(["north", "south", "west"], object)
_WIDE_SHAPE = 8400, 1000  # just enough cells for 0.1.0 to keep a matrix sparse


class Sample(NamedTuple):
    X: Any
    y: Any
    weights: Any = None


def _thirds(values):
    return np.digitize(values, np.quantile(values, [1 / 3, 2 / 3]))


def _rating(values):
    return 1 + np.digitize(values, np.quantile(values, np.arange(1, 7) / 7))


def _clear_columns(kind, n_rows):
    """Draw `EDGES` with strong effects, so that any sound method finds the same blanket."""
    random = np.random.RandomState(3)
    ancestor, site, spouse, noise, e, f, g = random.normal(size=(7, n_rows))
    if kind == "continuous":
        parent = ancestor + e
        outcome = parent + site + f
        return np.column_stack(
            [ancestor, parent, site, spouse, noise, outcome + 2 * spouse + g, outcome]
        ).round(2)
    if kind == "ratings":
        ancestor, site, spouse, noise = map(_rating, (ancestor, site, spouse, noise))
        parent = _rating(ancestor + 2 * e)
        outcome = _rating(parent + site + 2 * f)
        child = _rating(outcome + spouse + g)
        return np.column_stack([ancestor, parent, site, spouse, noise, child, outcome])
    if kind == "categorical":
        ancestor, site, spouse, noise = map(_thirds, (ancestor, site, spouse, noise))
        parent = _thirds(ancestor + e)
        outcome = parent + site + f > 2
        child = _thirds(1.5 * outcome + spouse + g / 2)
        return np.column_stack([ancestor, parent, site, spouse, noise, child, outcome])
    parent, site, spouse = ancestor + e, _thirds(site), _thirds(spouse)
    outcome = parent + 1.5 * site + 1.5 * f > 1.5
    child = 2 * outcome + 2 * spouse + g
    return np.column_stack([ancestor, parent, site, spouse, noise, child, outcome]).round(2)


@cache
def clear_table(kind, n_rows):
    """Return a table whose last column has the blanket parent, site, spouse and child."""
    if kind in ("categorical", "continuous", "ratings"):
        return _clear_columns(kind, n_rows)
    if kind in ("grouped", "uneven"):
        return _clear_columns("continuous", n_rows)
    if kind == "many-levels":  # 42 sites
        frame = clear_table("frame", n_rows)
        return frame.assign(site=frame["site"] + (np.arange(n_rows) % 14).astype(str))
    if kind == "sparse":
        return sparse.csr_matrix(_clear_columns("categorical", n_rows))
    if kind == "wide-sparse":
        n_rows, n_columns = _WIDE_SHAPE
        empty = sparse.csr_matrix((n_rows, n_columns - len(NAMES)))
        numbers = _clear_columns("categorical", n_rows).astype(float)
        numbers[:, 4] *= 1 + np.arange(n_rows) % 50 / 8  # measurements, among the zeros
        return sparse.hstack([sparse.csr_matrix(numbers), empty], format="csr")
    numbers = _clear_columns("mixed", n_rows)
    if kind == "weighted":
        return numbers
    numbers[::23, 4] = numbers[5::41, 0] = np.nan
    sites = _SITES[numbers[:, 2].astype(int)]
    if kind == "frame":
        frame = pd.DataFrame(numbers, columns=NAMES).assign(site=sites)
        return frame.astype({"outcome": int, "spouse": int})
    assert kind == "mixed"
    cells = numbers.astype(object)
    cells[:, 2] = sites
    return cells


def clear_weights(kind, n_rows):
    if kind == "uneven":  # worth under a third as many equal rows
        return np.where(np.arange(n_rows) % 4, 0.1, 2.5)
    return 1 + (np.arange(n_rows) % 10 == 0) if kind == "weighted" else None


def clear_groups(kind, n_rows):
    return np.arange(n_rows) // 4 if kind in ("grouped", "grouped-survival") else None


def _with_other_target(kind, n_rows):
    """Give the continuous features a target that is other than their table's last column."""
    X, outcome, _ = clear_sample("continuous", n_rows)
    X = pd.DataFrame(X, columns=NAMES[:TARGET])
    e = np.random.RandomState(4).normal(size=n_rows).round(2)
    if kind == "two-targets":
        return Sample(X, pd.DataFrame({"outcome": outcome, "alarm": X["noise"] + e > 0}))
    if kind == "ranked":  # the order of the three is beyond doubt
        return Sample(X, 9 * X["site"] + 3 * X["spouse"] + X["noise"] + e)
    if kind == "few-rows":  # too few to rule out the parent's five echoes
        echoes = X.div(X.std()).div(2).add(X["parent"], axis=0).assign(parent=X["parent"])
        return Sample(echoes.round(2)[:80], (X["parent"] + e / 2)[:80])
    if kind == "product":
        return Sample(X, 3 * X["site"] * X["spouse"] + e)
    if kind == "near-copies":
        return Sample(X.assign(ancestor=(X["parent"] / 2.54).round(2)), outcome)
    if kind == "leak":
        return Sample(X.assign(noise=2 * outcome), outcome)
    time, end = np.exp(-outcome / 2).round(3), np.exp(1 + e).round(3)
    if kind == "entry-survival":
        records = np.empty(n_rows, [("event", bool), ("entry", float), ("exit", float)])
        records["event"], records["exit"] = time <= end, 1 + np.minimum(time, end)
        records["entry"] = np.arange(n_rows) % 2
        return Sample(X, records)
    records = np.empty(n_rows, [("event", bool), ("time", float)])
    records["event"], records["time"] = time <= end, np.minimum(time, end)
    return Sample(X, records)


def clear_sample(kind, n_rows=2000):
    """Split `clear_table` into features and a target."""
    others = "two-targets", "ranked", "few-rows", "product", "near-copies", "leak"
    if kind.endswith("survival") or kind in others:
        return _with_other_target(kind, n_rows)
    table = clear_table(kind, n_rows)
    if isinstance(table, pd.DataFrame):
        return Sample(table.drop(columns="outcome"), table["outcome"])
    if sparse.issparse(table):
        features = np.delete(np.arange(table.shape[1]), TARGET)
        return Sample(table[:, features], table[:, [TARGET]].toarray().ravel())
    return Sample(table[:, :TARGET], table[:, TARGET], clear_weights(kind, n_rows))


@cache
def switched_table(as_frame):
    """Return binary columns, of which 1 and 2 agree only where column 0 is 1."""
    random = np.random.RandomState(0)
    switch, left, right, noise = random.randint(2, size=(4, 2000))
    copies = (switch == 1) & (random.random_sample(2000) < 0.8)
    table = np.column_stack([switch, left, np.where(copies, left, right), noise])
    if not as_frame:
        return table
    frame = pd.DataFrame(table, columns=["plan", "left", "right", "noise"])
    return frame.assign(plan=np.where(switch, "full", "basic"), noise=np.where(noise, 1, np.nan))


def random_network(kind, n_rows, n_columns, seed):
    """Draw a random graph with weak and strong effects, on which a changed statistic shows.

    The target is the column with most neighbours.
    """
    random = np.random.RandomState(seed)
    edges = np.triu(random.random_sample((n_columns, n_columns)) < 3 / n_columns, 1)
    effects = edges * random.uniform(0.2, 1.2, edges.shape) * random.choice([-1, 1], edges.shape)
    share = {"categorical": 1, "sparse": 1, "wide-sparse": 1, "continuous": 0, "curved": 0}
    is_categorical = random.random_sample(n_columns) < share.get(kind, 0.5)
    table = np.zeros((n_rows, n_columns))
    for column in range(n_columns):
        inputs = np.abs(table) if kind == "curved" and column % 2 else table
        values = (inputs * effects[:, column]).sum(axis=1) + random.normal(size=n_rows)
        table[:, column] = _thirds(values) if is_categorical[column] else values.round(3)
    target = (edges | edges.T).sum(axis=0).argmax()
    X, y = np.delete(table, target, axis=1), table[:, target]

    if kind == "missing":
        X[:, ::2][random.random_sample(X[:, ::2].shape) < 0.05] = np.nan
    if kind in ("mixed", "missing"):
        X = pd.DataFrame(X).add_prefix("x")
        for name in X.columns[np.delete(is_categorical, target)]:
            X[name] = X[name].map(dict(enumerate(_SITES)))
    if kind == "sparse":
        X = sparse.csr_matrix(X)
    if kind == "wide-sparse":
        empty = sparse.csr_matrix((n_rows, _WIDE_SHAPE[0] * _WIDE_SHAPE[1] // n_rows))
        X = sparse.hstack([sparse.csr_matrix(X), empty], format="csr")
    weights = {"counted": random.randint(4, size=n_rows), "weighted": random.gamma(3, size=n_rows)}
    return Sample(X, y, weights.get(kind))
