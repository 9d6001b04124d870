"""Find blankets without an estimator."""

from collections.abc import Hashable
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from ._blanket import Blanket
from ._data.schema import find_label
from ._data.source import open_source
from ._discovery import ALGORITHMS, Found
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
        memo.test.table_._threads = 1
        rules, columns = settings.rules(memo, []), memo.test.table_._schema.usable().tolist()
        # A few large shares, since each one that goes to another process starts its memo afresh.
        n_shares = min(
            len(columns),
            4 * effective_n_jobs(n_jobs) if effective_n_jobs(n_jobs) > 1 else len(columns),
        )
        shares = [columns[start::n_shares] for start in range(n_shares)]
        outcomes: dict[int, tuple[Found, int, bool]] = {}
        with progress("Blankets", "columns", len(columns), verbose) as report:
            jobs = (delayed(_search_each)(algorithm, memo, rules, share) for share in shares)
            for part in Parallel(n_jobs, prefer="threads", return_as="generator")(jobs):
                outcomes |= part
                report(len(part))
    if any(exhausted for _, _, exhausted in outcomes.values()):
        warn_of_budget(settings)
    agreed = reconcile({column: found for column, (found, _, _) in outcomes.items()}, symmetry)
    return Blankets(
        (
            label,
            as_blanket(agreed[column], source.labels, outcomes[column][1])
            if column in agreed
            else Blanket((), (), (), 0),
        )
        for column, label in enumerate(source.labels)
    )


def _search_each(
    algorithm: str, memo: Memo, rules: Rules, targets: list[int]
) -> dict[int, tuple[Found, int, bool]]:
    outcomes = {}
    for target in targets:
        tests = Tests(memo, rules)
        outcomes[target] = ALGORITHMS[algorithm](tests, target), tests.n_tests, tests.exhausted
    return outcomes
