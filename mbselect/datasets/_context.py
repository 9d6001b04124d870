"""A table whose dependences hold in one context only."""

from typing import Any

import numpy as np
from scipy.special import expit, gammaln, softmax
from sklearn.utils import check_random_state

from .._checks import check_between, check_count
from .._typing import Ints


def make_context_specific(
    n_samples: int = 1000,
    n_features: int = 6,
    *,
    switch: int = 0,
    coupling: float = 1.0,
    switch_effect: float = 0.3,
    random_state: Any = None,
) -> Ints:
    """Draw binary columns that depend on each other only where a switch column is 0.

    The switch is a fair coin. Where it is 0, the other columns form a complete graph and each is
    1 in half of the rows. Where it is 1, they are independent. This is the structure that Edera,
    Strappa and Bromberg (2014) study; they do not publish their weights.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    n_features : int, default=6
        The number of columns, the switch included.
    switch : int, default=0
        The position of the switch. It moves the column, and changes nothing else.
    coupling : float, default=1.0
        The log odds ratio of any two other columns given the rest, where the switch is 0.
    switch_effect : float, default=0.3
        The log odds of a 1 in each other column, where the switch is 1.
    random_state : int, RandomState instance or None, default=None
        The seed.

    Returns
    -------
    ndarray of shape (n_samples, n_features)
        Zeros and ones.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect.datasets import make_context_specific
    >>> X = make_context_specific(20_000, random_state=0)
    >>> [f"{abs(np.corrcoef(X[X[:, 0] == w].T[1:3])[0, 1]):.1f}" for w in (0, 1)]
    ['0.5', '0.0']
    """
    check_count("n_samples", n_samples, 1)
    check_count("n_features", n_features, 3)
    check_count("switch", switch, 0)
    if switch >= n_features:
        raise ValueError(f"switch must be a position below n_features={n_features}, not {switch}.")
    check_between("coupling", coupling, -np.inf, np.inf)
    check_between("switch_effect", switch_effect, -np.inf, np.inf)
    random, width = check_random_state(random_state), n_features - 1

    # The columns are exchangeable, so an exact draw picks how many are 1, and then which.
    ones = np.arange(width + 1)
    log_ways = -gammaln(ones + 1) - gammaln(width - ones + 1)
    chances = softmax(log_ways - coupling * ones * (width - ones) / 2)
    is_on = random.randint(2, size=n_samples)
    n_ones = np.where(
        is_on,
        random.binomial(width, expit(switch_effect), n_samples),
        random.choice(ones, n_samples, p=chances),
    )
    others = random.random_sample((n_samples, width)).argsort(axis=1) < n_ones[:, None]
    table: Ints = np.insert(others.astype(np.int64), switch, is_on, axis=1)
    return table
