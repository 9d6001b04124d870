"""A Markov network over features that the caller chooses."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from .._data.reading.labels import find_label
from ._base import NetworkLearner
from ._conjunctions import Conjunctions, check_feature_count, singles, unconditioned
from ._rows import Rows


class MarkovNetwork(NetworkLearner):
    """Learn the weights of given features, by pseudo-likelihood.

    A row's probability is proportional to the exponential of the summed weights of the features
    that it satisfies. Every other learner weighs its features in the same way, and has the same
    attributes.

    Parameters
    ----------
    features : sequence of mappings, optional
        Each maps column labels to values, with None for a missing value. By default there is one
        for each value of each column, which makes the columns independent.
    l1_penalty : float, default=0.0
        What each unit of absolute weight costs, against the total pseudo-log-likelihood.
    prior_std : float, default=1.0
        The standard deviation of each weight's Gaussian prior; ``numpy.inf`` removes the prior.

    Attributes
    ----------
    features_ : list of dict
        The features, as mappings from column label to value.
    weights_ : ndarray of shape (n_weights,)
        Their weights, which the L1 penalty may have set to 0.
    categories_ : dict
        Each column's values, sorted.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Examples
    --------
    >>> from mbselect.networks import MarkovNetwork
    >>> rows = [["dry", "walk"], ["dry", "bus"], ["rain", "walk"]] * 100 + [["rain", "bus"]] * 400
    >>> MarkovNetwork([{0: "rain", 1: "bus"}]).fit(rows).weights_.round(1)  # log 4
    array([1.4])
    """

    def __init__(
        self,
        features: Sequence[Mapping[Hashable, Any]] | None = None,
        *,
        l1_penalty: float = 0.0,
        prior_std: float = 1.0,
    ) -> None:
        self.features = features
        self.l1_penalty = l1_penalty
        self.prior_std = prior_std

    def _check_parameters(self) -> None:
        if self.features is None:
            return
        if not isinstance(self.features, Sequence) or not all(
            isinstance(feature, Mapping) and feature for feature in self.features
        ):
            raise ValueError(
                "features must be a list of mappings from column to value, none of them empty, "
                "such as [{'a': 0, 'w': 1}]."
            )
        check_feature_count(len(self.features), "Pass fewer.")

    def _find_features(self, rows: Rows) -> Conjunctions:
        if self.features is None:
            return singles(rows.levels)
        conjunctions = unconditioned(len(self.features), len(rows.labels))
        for conjunction, feature in zip(conjunctions, self.features, strict=True):
            for label, value in feature.items():
                position = find_label(rows.labels, label)
                if value not in (values := rows.categories[position]):
                    raise ValueError(
                        f"The feature {dict(feature)} needs a value that column {label!r} does "
                        f"not have. Drop the feature, or use one of {values}."
                    )
                conjunction[position] = values.index(value)
        return conjunctions
