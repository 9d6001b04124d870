"""Networks of additive equations around a continuous target."""

from collections.abc import Callable

import numpy as np

from .._checks import check_choice, check_count
from .._typing import Floats
from ._sample import NetworkSample

_N_PARENTS = _N_CHILDREN = 3  # of the target
_WEIGHTS = (0.5, 1.0)  # the range of an effect's standard deviation; the noise's is 1
_CURVES: tuple[Callable[[Floats], Floats], ...] = (
    np.abs,
    np.square,
    lambda values: np.tanh(2 * values),
    lambda values: np.sin(2 * values),
)
# Extra rows that set the scales, so that the returned rows are independent of one another.
_PILOT_ROWS = 2000


def make_regression_network(
    n_samples: int = 2000,
    n_features: int = 100,
    *,
    kind: str = "linear",
    random_state: int | np.random.Generator | None = None,
) -> NetworkSample:
    """Draw a table from a random network, with a continuous target as its last column.

    The target has three parents and three children. Every other column has one or two parents
    besides it, drawn from the columns before it in a hidden order, so many columns outside the
    blanket depend on the target too. A column is the sum of its parents' effects, each with a
    standard deviation from 0.5 to 1, and of standard normal noise.

    Parameters
    ----------
    n_samples : int, default=2000
        The number of rows. It does not change the network.
    n_features : int, default=100
        The number of columns besides the target; at least 6.
    kind : {"linear", "nonlinear", "mixed"}, default="linear"
        With "nonlinear", each effect is an absolute value, a square, a tanh or a sine. With
        "mixed", half of the effects are, and about half of the features are categories of 2 to 5
        levels, whose codes are in no meaningful order.
    random_state : int or numpy.random.Generator, optional
        Seeds the graph, its equations and the rows.

    Returns
    -------
    NetworkSample

    Examples
    --------
    >>> from mbselect.datasets import make_regression_network
    >>> sample = make_regression_network(500, 20, kind="mixed", random_state=0)
    >>> X, y = sample.data[:, :-1], sample.data[:, -1]
    >>> X.shape, len(sample.blanket(-1).parents_children)
    ((500, 20), 6)
    """
    check_count("n_samples", n_samples, 1)
    check_count("n_features", n_features, _N_PARENTS + _N_CHILDREN)
    check_choice("kind", kind, ("linear", "nonlinear", "mixed"))
    rng = np.random.default_rng(random_state)
    noise = np.random.default_rng(rng.integers(2**63))
    parents, target = _draw_graph(n_features, rng), n_features
    curved_share = {"linear": 0.0, "nonlinear": 1.0, "mixed": 0.5}[kind]

    data = noise.normal(size=(_PILOT_ROWS + n_samples, n_features + 1))
    n_levels: dict[int, int] = {}
    for node, own in parents.items():
        for parent in own:
            if parent in n_levels:
                effect = rng.permutation(n_levels[parent])[data[:, parent].astype(int)]
            elif rng.random() < curved_share:
                effect = _CURVES[rng.integers(len(_CURVES))](data[:, parent])
            else:
                effect = data[:, parent]
            data[:, node] += rng.choice([-1, 1]) * rng.uniform(*_WEIGHTS) * _standardise(effect)
        data[:, node] = _standardise(data[:, node])
        if kind == "mixed" and node != target and rng.random() < 0.5:
            n_levels[node] = levels = int(rng.integers(2, 6))
            cuts = np.quantile(data[:_PILOT_ROWS, node], np.arange(1, levels) / levels)
            data[:, node] = rng.permutation(levels)[cuts.searchsorted(data[:, node])]
    edges = sorted((parent, child) for child, own in parents.items() for parent in own)
    return NetworkSample(data[_PILOT_ROWS:], tuple(edges))


def _draw_graph(n_features: int, rng: np.random.Generator) -> dict[int, list[int]]:
    """Return each node's parents, with the nodes in causal order and the target in the middle."""
    order, middle = rng.permutation(n_features), n_features // 2
    children = rng.choice(order[middle:], _N_CHILDREN, replace=False).tolist()
    parents = {}
    for place, node in enumerate(order.tolist()):
        if place == middle:
            parents[n_features] = rng.choice(order[:middle], _N_PARENTS, replace=False).tolist()
        n_drawn = min(place, int(rng.integers(1, 3)))
        drawn = rng.choice(order[:place], n_drawn, replace=False).tolist()
        parents[node] = [*drawn, n_features] if node in children else drawn
    return parents


def _standardise(values: Floats) -> Floats:
    pilot = values[:_PILOT_ROWS]
    return (values - float(pilot.mean())) / float(pilot.std())
