"""The learners of one graph for all contexts."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from .._checks import check_between
from .._typing import Bools
from ..ci import CITest
from ..ci._base import abilities_of, bind
from ..ci._names import make_test
from ._base import NetworkLearner
from ._bayesian_test import BayesianTest
from ._cliques import edges_of, maximal_cliques
from ._conjunctions import Conjunctions, check_feature_count, unconditioned
from ._graph_search import gsmn, ibmap_hc
from ._rows import Rows


class GraphLearner(NetworkLearner):
    """A learner whose features are every assignment of every maximal clique of one graph."""

    alpha: float
    ci_test: Any

    @abstractmethod
    def _search(self, test: CITest) -> tuple[Bools, int]:
        """Return the graph, and the number of tests computed."""

    def _make_test(self) -> CITest:
        return make_test(self.ci_test)

    def _check_parameters(self) -> None:
        check_between("alpha", self.alpha, 0, 1)
        self._make_test()

    def _find_features(self, rows: Rows) -> Conjunctions:
        test, n_columns = self._make_test(), len(rows.labels)
        if abilities_of(test).takes_weights:
            table = rows.counted_table()
        else:
            table = rows.table_where(unconditioned(1, n_columns))
        graph, self.n_tests_ = self._search(bind(test, table))
        self.edges_ = edges_of(graph, rows.labels)

        cliques = maximal_cliques(graph)
        sizes = [math.prod(rows.levels[clique].tolist()) for clique in cliques]
        check_feature_count(sum(sizes), "Lower alpha, or keep fewer columns or levels.")
        features = unconditioned(sum(sizes), n_columns)
        for clique, block in zip(cliques, np.split(features, np.cumsum(sizes)[:-1]), strict=True):
            block[:, clique] = np.indices(rows.levels[clique].tolist()).reshape(-1, len(block)).T
        return features


class GSMN(GraphLearner):
    """Grow-Shrink for Markov networks: an edge joins each column to each member of its blanket.

    Parameters
    ----------
    alpha : float, default=0.01
        The level of each test.
    ci_test : str or CITest, default="chi2"
        The test of independence.
    l1_penalty, prior_std : float, default=0.0 and 1.0
        As in `MarkovNetwork`.

    Attributes
    ----------
    edges_ : list of pairs
        The graph, over column labels.
    n_tests_ : int
        The number of distinct tests computed.
    features_, weights_, categories_, n_features_in_, feature_names_in_
        As in `MarkovNetwork`. The features are every assignment of every maximal clique.

    Examples
    --------
    >>> from mbselect.datasets import make_context_specific
    >>> from mbselect.networks import GSMN
    >>> model = GSMN().fit(make_context_specific(10_000, 3, random_state=0))
    >>> model.edges_, len(model.features_)
    ([(0, 1), (0, 2), (1, 2)], 8)
    """

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        ci_test: Any = "chi2",
        l1_penalty: float = 0.0,
        prior_std: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.ci_test = ci_test
        self.l1_penalty = l1_penalty
        self.prior_std = prior_std

    def _search(self, test: CITest) -> tuple[Bools, int]:
        return gsmn(test, self.alpha)


class IBMAPHC(GraphLearner):
    """Hill climbing towards the graph whose assertions of independence are most probable.

    A graph asserts, for each ordered pair, that the second column is or is not independent of the
    first given the rest of the first's blanket. Its score is the sum of their log posteriors.

    Parameters
    ----------
    alpha : float, default=0.5
        The test's value at which dependence and independence are equally likely. For the Bayesian
        test it is the prior probability of dependence; for any other, pass a level such as 0.01.
    ci_test : str or CITest, default="bayes"
        "bayes" is Margaritis's Bayesian test. Any other test's p-value stands in for its posterior.
    l1_penalty, prior_std : float, default=0.0 and 1.0
        As in `MarkovNetwork`.

    Attributes
    ----------
    edges_, n_tests_, features_, weights_, categories_, n_features_in_, feature_names_in_
        As in `GSMN`.

    Examples
    --------
    >>> from mbselect.datasets import make_context_specific
    >>> from mbselect.networks import IBMAPHC
    >>> IBMAPHC().fit(make_context_specific(10_000, 3, coupling=0, random_state=1)).edges_
    [(0, 1), (0, 2)]
    """

    def __init__(
        self,
        alpha: float = 0.5,
        *,
        ci_test: Any = "bayes",
        l1_penalty: float = 0.0,
        prior_std: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.ci_test = ci_test
        self.l1_penalty = l1_penalty
        self.prior_std = prior_std

    def _make_test(self) -> CITest:
        return BayesianTest() if self.ci_test == "bayes" else make_test(self.ci_test)

    def _search(self, test: CITest) -> tuple[Bools, int]:
        return ibmap_hc(test, self.alpha)
