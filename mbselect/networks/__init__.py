"""Learners of Markov networks on discrete tables, some of which find context-specific structure.

They follow the supplement to Edera, Strappa and Bromberg (2014). Where it is silent, we chose:

- **The test** is Pearson's chi-square over the rows that agree with the context, at 0.01. At 0.05,
  edges found by chance lengthen the features, even on 100,000 rows. In CSGS and CSPC a test without
  power counts as independence, so a rare context has few edges.
- **CSGS** grows and shrinks each node once, and the nodes of a row share one set of edges. The
  columns whose value most changes the dependence among the others come first.
- **CSPC** draws sets of every size from the neighbours of either end of an edge. Those are fixed
  when each size begins, so the order of the columns has no effect.
- **The features** of a row's graph are its maximal cliques, at that row's values, and every value
  of every column. Features of weight 0 stay in ``features_``.
- **GSMN** runs Grow-Shrink without a correction for multiple tests.
- **IBMAP-HC** uses Margaritis's Bayesian test with flat priors; another test's p-value becomes a
  posterior that is one half at ``alpha``. It starts from the empty graph, and takes the first
  change of one edge that raises the score, or else changes all the doubtful pairs together.
- **GSSL and DTSL** take a column's least value for false. GSSL generalises an earlier feature of
  three or more conditions, drawn uniformly. DTSL splits a node by all of a column's levels, and
  scores that by the marginal likelihood, less -log(kappa) for each added parameter.
- **Rules** are our addition: a decision tree that predicts each row's blanket, with at most
  ``max_rules`` leaves, each of 5% of the rows or more.

The supplement tunes ``prior_std`` over 0.1, 0.5 and 1, and ``l1_penalty`` over 1, 5 and 10; GSSL's
``n_generated`` from 500,000 to 5,000,000 and ``threshold`` over 1, 5 and 10; and DTSL's ``kappa``
from 1 to 0.0001, with each ``conversion``.
"""

from .._migrations import pickle_by_public_name as _pickle_by_public_name
from ._context_learners import CSGS, CSPC
from ._dtsl import DTSL
from ._graph_learners import GSMN, IBMAPHC
from ._gssl import GSSL
from ._network import MarkovNetwork
from ._rules import BlanketRule, BlanketRules

__all__ = [
    "CSGS",
    "CSPC",
    "DTSL",
    "GSMN",
    "GSSL",
    "IBMAPHC",
    "BlanketRule",
    "BlanketRules",
    "MarkovNetwork",
]

_pickle_by_public_name(__name__, __all__)
