"""Tables whose rows are not independent, and tables with survival times."""

import numpy as np
import pandas as pd

from mbselect._regression.coding import Part
from mbselect._regression.families import Cox


def customers(seed, n_groups=100, size=20):
    """`a` alone matters; ten columns of noise are constant within each customer."""
    random = np.random.default_rng(seed)
    groups = np.arange(n_groups).repeat(size)
    noise = random.normal(size=(n_groups, 10))[groups]
    X = pd.DataFrame(noise).add_prefix("noise").assign(a=random.normal(size=len(groups)))
    y = X["a"] + random.normal(size=n_groups)[groups] + random.normal(size=len(groups))
    return X, y.rename("spend"), groups


def follow_up(log_hazard, log_limit, random):
    """Return (event, months) records; times are whole months, so many are tied."""
    lifetime, limit = random.exponential(size=(2, len(log_hazard))) * 24
    lifetime, limit = np.ceil(lifetime / np.exp(log_hazard)), np.ceil(limit * np.exp(log_limit))
    y = np.empty(len(lifetime), [("event", bool), ("months", float)])
    y["event"], y["months"] = lifetime <= limit, np.minimum(lifetime, limit)
    return y


def patients(seed, n_rows=1000):
    """x0 drives survival, and x1 only the censoring."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 8))).add_prefix("x")
    return X, follow_up(0.8 * X["x0"], X["x1"], random)


def records(*columns):
    return np.asarray(np.rec.fromarrays(columns, names="event,entry,exit"))


def cohort(seed, n_rows=600, effect=0.6):
    """The hazard rises with age and x0. The flag only follows the age at entry."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 4))).add_prefix("x")
    entry = random.uniform(40, 80, n_rows)
    rise = 300 * random.exponential(size=n_rows) / np.exp(effect * X["x0"])
    death, limit = np.log(np.exp(0.09 * entry) + rise) / 0.09, entry + random.uniform(0, 12, n_rows)
    flag = entry + random.normal(0, 3, n_rows) > 60
    return X.assign(flag=flag), records(death < limit, entry, np.minimum(death, limit))


def cox_at(survival, predictor):
    """Return the partial likelihood of unweighted rows at one predictor."""
    part = Part(None, np.ones(len(predictor)), True, None, survival)
    return Cox().at(part, predictor[None])
