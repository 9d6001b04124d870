"""The learners of context-specific structure."""

from abc import abstractmethod
from collections.abc import Collection, Hashable, Sequence
from typing import Any

from .._checks import check_between, check_count
from .._data.reading.labels import find_label
from .._typing import Bools
from ..ci._names import make_test
from ._base import NetworkLearner
from ._canonical import clique_features, csgs, cspc, merge_contexts, switches_first
from ._cliques import edges_of
from ._conjunctions import Conjunctions, as_assignments
from ._context_tests import ContextTests
from ._rows import Rows
from ._rules import blanket_rules


class ContextLearner(NetworkLearner):
    """A learner of one graph for each distinct row."""

    alpha: float
    ci_test: Any
    max_rules: int

    _most_distinct_rows = 20_000

    @abstractmethod
    def _search(self, tests: ContextTests) -> tuple[Bools, list[int]]:
        """Return the graphs, and the order in which columns enter the contexts of ``graphs_``."""

    def _check_parameters(self) -> None:
        check_between("alpha", self.alpha, 0, 1)
        check_count("max_rules", self.max_rules, 1)
        make_test(self.ci_test)

    def _find_features(self, rows: Rows) -> Conjunctions:
        tests = ContextTests(rows, make_test(self.ci_test), self.alpha)
        graphs, order = self._search(tests)
        features = clique_features(graphs, rows)
        contexts, examples = merge_contexts(graphs, rows, order)
        named = as_assignments(contexts, rows.labels, rows.categories)
        self.graphs_ = [
            (context, edges_of(graphs[row], rows.labels))
            for context, row in zip(named, examples, strict=True)
        ]
        self.rules_ = {
            label: blanket_rules(graphs[:, target], rows, target, self.max_rules)
            for target, label in enumerate(rows.labels)
        }
        self.n_tests_ = tests.n_tests
        return features


class CSGS(ContextLearner):
    """Context-specific Grow-Shrink (Edera, Strappa and Bromberg 2014).

    For each distinct row it grows and then shrinks every column's blanket, testing only on the
    rows that agree with that row on the current blanket. It takes up to 32 columns and 20,000
    distinct rows.

    Parameters
    ----------
    alpha : float, default=0.01
        An edge needs a p-value at or below this, from a test that has power.
    ci_test : str or CITest, default="chi2"
        The test. "chi2", "g" and "pooled" answer for many contexts at once. Any other is fitted
        to the rows of each context in turn, which is far slower.
    order : list of column labels, optional
        The columns to visit first. The rest follow, led by those whose value most changes the
        dependence among the others.
    max_rules : int, default=4
        The most rules for one column in ``rules_``.
    l1_penalty : float, default=0.0
        What each unit of absolute weight costs, against the total pseudo-log-likelihood.
    prior_std : float, default=1.0
        The standard deviation of each weight's Gaussian prior.

    Attributes
    ----------
    rules_ : dict of BlanketRules
        Each column's blanket, by context.
    graphs_ : list of (dict, list of pairs)
        Contexts, each with the edges that its rows share. Every training row satisfies just one.
    order_ : list
        The columns, as they were visited.
    n_tests_ : int
        The number of distinct tests computed.
    features_, weights_, categories_, n_features_in_, feature_names_in_
        As in `MarkovNetwork`. The features are each graph's maximal cliques at its row's values,
        and every value of every column.

    Examples
    --------
    >>> from mbselect.datasets import make_context_specific
    >>> from mbselect.networks import CSGS
    >>> X = make_context_specific(50_000, 4, switch=3, random_state=0)
    >>> print(CSGS().fit(X).rules_[0])
    when 3=0: 1, 2; otherwise: (none)
    """

    _most_columns = 32

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        ci_test: Any = "chi2",
        order: Sequence[Hashable] | None = None,
        max_rules: int = 4,
        l1_penalty: float = 0.0,
        prior_std: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.ci_test = ci_test
        self.order = order
        self.max_rules = max_rules
        self.l1_penalty = l1_penalty
        self.prior_std = prior_std

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.order is not None and (
            isinstance(self.order, str) or not isinstance(self.order, Collection)
        ):
            raise ValueError(f"order must be a list of column labels or None, not {self.order!r}.")

    def _search(self, tests: ContextTests) -> tuple[Bools, list[int]]:
        labels = tests.rows.labels
        chosen = [] if self.order is None else [find_label(labels, label) for label in self.order]
        order = [*dict.fromkeys(chosen + switches_first(tests))]
        self.order_ = [labels[node] for node in order]
        return csgs(tests, order), order


class CSPC(ContextLearner):
    """Context-specific PC: the model of `CSGS`, found by removing edges from complete graphs.

    An edge goes when its ends are independent given the row's values in some subset of either
    end's neighbours. The subsets are many, so it takes up to 12 columns and 20,000 distinct rows.

    Parameters
    ----------
    alpha, ci_test, max_rules, l1_penalty, prior_std
        As in `CSGS`.

    Attributes
    ----------
    rules_, graphs_, n_tests_, features_, weights_, categories_, n_features_in_, feature_names_in_
        As in `CSGS`.

    Examples
    --------
    >>> from mbselect.datasets import make_context_specific
    >>> from mbselect.networks import CSPC
    >>> CSPC().fit(make_context_specific(50_000, 3, random_state=0)).graphs_
    [({0: 0}, [(0, 1), (0, 2), (1, 2)]), ({0: 1}, [(0, 1), (0, 2)])]
    """

    _most_columns = 12

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        ci_test: Any = "chi2",
        max_rules: int = 4,
        l1_penalty: float = 0.0,
        prior_std: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.ci_test = ci_test
        self.max_rules = max_rules
        self.l1_penalty = l1_penalty
        self.prior_std = prior_std

    def _search(self, tests: ContextTests) -> tuple[Bools, list[int]]:
        return cspc(tests), switches_first(tests)
