"""Find blankets without an estimator."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs

from ._blanket import Blanket
from ._data.schema import find_label
from ._data.source import open_source
from ._discovery import ALGORITHMS, Algorithm, Found
from ._discovery.auto import can_score, settle, vote
from ._discovery.memo import Memo
from ._discovery.reconcile import reconcile
from ._discovery.tests import Rules, Tests
from ._graphs import Blankets
from ._progress import progress
from ._search import Settings, as_blanket, search, warn_of_budget


def find_blanket(
    data: Any,
    target: Hashable,
    *,
    algorithm: str = "auto",
    alpha: float = 0.01,
    ci_test: Any = "auto",
    max_conditioning_size: int | None = 3,
    categorical_features: Any = "auto",
    target_type: str = "auto",
    always_include: Any = None,
    sample_weight: Any = None,
    missing: str = "level",
    correction: str | None = "bonferroni",
    symmetry: str = "and",
    interactions: bool = False,
    max_tests: int = 1_000_000,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Blanket:
    """Find the smallest set of columns given which all the others tell nothing about a target.

    Parameters
    ----------
    data : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_columns)
        The table, with the target among its columns.
    target : label
        The target's label, or its position in an array.
    algorithm, alpha, ci_test, max_conditioning_size, categorical_features, target_type
        As in `MarkovBlanketSelector`.
    always_include : list of columns, optional
        Columns to condition on in every test. They are not listed in the blanket.
    sample_weight : array of shape (n_rows,), optional
        Whole numbers count as repeated rows.
    missing, correction, symmetry, interactions, max_tests, n_jobs, verbose
        As in `MarkovBlanketSelector`.

    Returns
    -------
    Blanket
        It may be empty.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect import find_blanket
    >>> parent, spouse, noise, e, f = np.random.default_rng(0).normal(size=(5, 500))
    >>> target = parent + e
    >>> child = target + spouse + f
    >>> blanket = find_blanket(np.column_stack([target, parent, child, spouse, noise]), 0)
    >>> blanket.parents_children, blanket.spouses
    ((1, 2), (3,))
    """
    settings = Settings(
        algorithm, alpha, ci_test, max_conditioning_size, categorical_features, missing, correction,
        max_tests, n_jobs, verbose, symmetry, target_type, always_include, interactions,
    )  # fmt: skip
    if not isinstance(target, Hashable):
        raise TypeError("target must name a column of data. For a separate y, use a selector.")
    source = open_source(data, None, sample_weight)
    position = find_label(source.labels, target)
    forced = settings.forced(source, position)
    with settings.bind(source, position) as memo:
        found, tests = search(settings, memo, position, forced, None)
    return as_blanket(found, source.labels, tests.n_tests)


def find_all_blankets(
    data: Any,
    *,
    algorithm: str = "auto",
    alpha: float = 0.01,
    ci_test: Any = "auto",
    max_conditioning_size: int | None = 3,
    categorical_features: Any = "auto",
    sample_weight: Any = None,
    missing: str = "level",
    correction: str | None = "bonferroni",
    symmetry: str = "and",
    max_tests: int = 1_000_000,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Blankets:
    """Find every column's blanket, from one encoding and shared tests, and make them agree.

    Parameters
    ----------
    data : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_columns)
        The table.
    algorithm, alpha, ci_test, max_conditioning_size, categorical_features, sample_weight
        As in `find_blanket`.
    missing, correction
        As in `find_blanket`.
    symmetry : {"and", "or"}, default="and"
        Whether two columns are in each other's blankets when both searches say so, or either.
        It has no effect where "auto" scores one set of graphs for a wholly categorical table.
    max_tests : int, default=1_000_000
        The budget of each column's search.
    n_jobs : int, optional
        How many columns to search at once, through joblib.
    verbose : int, default=0
        Show a progress bar, if tqdm is installed.

    Returns
    -------
    mapping from label to Blanket
        A dictionary with two more methods, ``moral_graph()`` and ``skeleton()``, which return
        networkx graphs. A column that is set aside has an empty blanket.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect import find_all_blankets
    >>> a, b, e = np.random.default_rng(0).normal(size=(3, 500))
    >>> blankets = find_all_blankets(np.column_stack([a, b, a + b + e]))
    >>> blankets[0].members, blankets[0].spouses
    ((1, 2), (1,))
    """
    settings = Settings(
        algorithm, alpha, ci_test, max_conditioning_size, categorical_features, missing, correction,
        max_tests, n_jobs, verbose, symmetry,
    )  # fmt: skip
    source = open_source(data, None, sample_weight)
    with settings.bind(source, None) as memo:
        rules, columns = settings.rules(memo, []), memo.test.table_._schema.usable().tolist()
        search_one, tests = ALGORITHMS[algorithm], Tests(memo, rules)
        if algorithm == "auto" and columns and can_score(tests, columns):
            # One set of graphs speaks for all columns; what a test adds to either end then stands.
            search_one, symmetry = partial(settle, votes=vote(tests, columns)), "or"
        outcomes = _search_all(search_one, memo, rules, columns, settings)

    if any(outcome.exhausted for outcome in outcomes.values()):
        warn_of_budget(settings)
    agreed = reconcile({column: outcome.found for column, outcome in outcomes.items()}, symmetry)
    blankets = Blankets.fromkeys(source.labels, Blanket((), (), (), 0))
    for column, found in agreed.items():
        blankets[source.labels[column]] = as_blanket(found, source.labels, outcomes[column].n_tests)
    return Blankets(blankets)


class _Outcome(NamedTuple):
    found: Found
    n_tests: int
    exhausted: bool


def _search_all(
    search_one: Algorithm, memo: Memo, rules: Rules, columns: list[int], settings: Settings
) -> dict[int, _Outcome]:
    memo.test.table_._threads = 1  # the columns are shared out instead
    n_workers = effective_n_jobs(settings.n_jobs)
    # A few large shares, since each one that goes to another process starts its memo afresh.
    n_shares = min(len(columns), 4 * n_workers) if n_workers > 1 else len(columns)
    jobs = (
        delayed(_search_each)(search_one, memo, rules, columns[start::n_shares])
        for start in range(n_shares)
    )
    outcomes: dict[int, _Outcome] = {}
    with progress("Blankets", "columns", len(columns), settings.verbose) as report:
        for part in Parallel(settings.n_jobs, prefer="threads", return_as="generator")(jobs):
            outcomes |= part
            report(len(part))
    return outcomes


def _search_each(
    search_one: Algorithm, memo: Memo, rules: Rules, targets: list[int]
) -> dict[int, _Outcome]:
    outcomes = {}
    for target in targets:
        tests = Tests(memo, rules)
        outcomes[target] = _Outcome(search_one(tests, target), tests.n_tests, tests.exhausted)
    return outcomes
