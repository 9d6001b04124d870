"""Slow, plain answers to check the library against, and tables whose blankets are known."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

CLINIC_BLANKET = ("dose", "site", "marker", "batch")


def draw_clinic(n_rows, seed):
    """Draw age -> dose -> outcome <- site and outcome -> marker <- batch, with three bystanders."""
    random = np.random.default_rng(seed)
    age, shoe, e, f, g = random.normal(size=(5, n_rows))
    site, batch, ward = random.integers(0, 3, (3, n_rows))
    dose = age + e
    outcome = dose + 1.5 * np.array([-1, 1, 0])[site] + 1.5 * f > 0
    columns = {
        "age": 50 + 10 * age,
        "dose": dose,
        "shoe": shoe,
        "site": np.array(["north", "south", "west"])[site],
        "ward": ward,
        "marker": 2.0 * outcome + 2 * batch + g,
        "batch": batch,
        "insured": random.random(n_rows) < 0.5,
    }
    return pd.DataFrame(columns), pd.Series(outcome.astype(int), name="outcome")


def draw_codes(n_rows, n_columns, seed):
    """Draw three-level columns, of which 0 and 1 are parents of y, 2 its child and 3 a spouse."""
    random = np.random.default_rng(seed)
    X = random.integers(0, 3, (n_rows, n_columns))
    y = (X[:, 0] + X[:, 1] + random.normal(size=n_rows) > 2).astype(int)
    X[:, 2] = np.digitize(1.5 * y + X[:, 3] + 0.5 * random.normal(size=n_rows), [1.2, 2.3])
    return X, y


def stratum_tables(x, y, given, weights=None):
    """Yield the table of x and y in each occupied stratum, over all their values."""
    x, y = (np.unique(column, return_inverse=True)[1] for column in (x, y))
    tables = defaultdict(lambda: np.zeros((x.max() + 1, y.max() + 1)))
    for row, stratum in enumerate(map(tuple, np.asarray(given).tolist())):
        tables[stratum][x[row], y[row]] += 1 if weights is None else weights[row]
    yield from tables.values()


def scipy_statistic(data, x, y, given, power="log-likelihood", weights=None):
    """Return the statistic and the degrees of freedom, each summed over strata."""
    statistic = dof = 0
    for table in stratum_tables(data[:, x], data[:, y], data[:, list(given)], weights):
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        if min(table.shape) > 1:
            result = chi2_contingency(table, correction=False, lambda_=power)
            statistic, dof = statistic + result.statistic, dof + result.dof
    return statistic, dof


def draw_dag(seed):
    """Return a number of nodes, from 4 to 9, and edges that do not follow their order."""
    random = np.random.default_rng(seed)
    n_nodes, density = int(random.integers(4, 10)), random.uniform(0.2, 0.55)
    pairs = combinations(random.permutation(n_nodes).tolist(), 2)
    return n_nodes, [pair for pair in pairs if random.random() < density]


def true_blanket(edges, target):
    """Return the parents and children, and the other spouses, each sorted."""
    children = {child for parent, child in edges if parent == target}
    direct = children | {parent for parent, child in edges if child == target}
    spouses = {parent for parent, child in edges if child in children} - direct - {target}
    return tuple(sorted(direct)), tuple(sorted(spouses))
