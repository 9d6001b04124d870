"""Find blankets without an estimator."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from .._data.reading.labels import find_label
from .._data.reading.source import open_source
from .._runtime.progress import tracked
from .._runtime.workers import n_workers
from .._search import ALGORITHMS, Algorithm, Found
from .._search.auto import complete_blanket
from .._search.graphs import graphs_of
from .._search.questions import Budget, Memo
from .audit import warn_if_determined
from .blanket import Blanket, Blankets
from .plan import DEFAULT_ALPHA, Plan, Settings, make_plan
from .steps import as_blanket, encoded, fitting, forced_columns, select_nodes, warn_of_budget


def find_blanket(
    data: Any,
    target: Hashable,
    *,
    algorithm: str = "auto",
    alpha: float = 0.01,
    fdr: float | None = None,
    ci_test: Any = "auto",
    max_conditioning_size: int | None = 3,
    categorical_features: Any = "auto",
    target_type: str = "auto",
    always_include: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    missing: str = "level",
    correction: str | None = "bonferroni",
    symmetry: str = "and",
    interactions: bool | str = "auto",
    max_tests: int = 1_000_000,
    random_state: Any = 0,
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
    fdr : float, optional
        As in `MarkovBlanketSelector`. It takes the place of `alpha`, which must be left as it is.
    always_include : list of columns, optional
        Columns to condition on in every test. They are not listed in the blanket.
    sample_weight : array of shape (n_rows,), optional
        Whole numbers count as repeated rows.
    groups : array of shape (n_rows,), optional
        A label for each row; rows with the same one are not independent evidence.
    missing, correction, symmetry, interactions, max_tests, random_state, n_jobs, verbose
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
    is_default = fdr is not None and isinstance(alpha, float) and alpha == DEFAULT_ALPHA
    settings = Settings.among(locals() | {"alpha": "auto" if is_default else alpha})
    if not isinstance(target, Hashable):
        raise TypeError("target must name a column of data. For a separate y, use a selector.")
    source = open_source(data, None, sample_weight, groups)
    position = find_label(source.labels, target)
    forced = forced_columns(settings, source, position)
    with fitting(settings, source, position) as (memo, report):
        plan = make_plan(settings, memo, forced, position)
        search, decision = select_nodes(plan, memo, position, report)
        warn_if_determined(source, memo.test, position, [*plan.forced, *decision.found.members])
    return as_blanket(decision.found, source.labels, search.n_tests)


def find_all_blankets(
    data: Any,
    *,
    algorithm: str = "auto",
    alpha: float = 0.01,
    ci_test: Any = "auto",
    max_conditioning_size: int | None = 3,
    categorical_features: Any = "auto",
    sample_weight: Any = None,
    groups: Any = None,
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
    groups, missing, correction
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
    settings = Settings.among(locals())
    source = open_source(data, None, sample_weight, groups)
    with encoded(settings, source, None) as memo:
        plan = make_plan(settings, memo, [], None)
        search_one, tester = ALGORITHMS[algorithm], plan.tester(memo, Budget(plan.rules.max_tests))
        columns = tester.questions.nodes.tolist()
        if plan.score and columns:
            # One set of graphs speaks for all columns; what a test adds to either end then stands.
            score = plan.score.suited_to(columns)
            graphs = graphs_of(tester, score, columns)
            search_one, symmetry = partial(complete_blanket, score=score, graphs=graphs), "or"
        outcomes = _search_all(search_one, plan, memo, columns, settings)

    if any(outcome.exhausted for outcome in outcomes.values()):
        warn_of_budget(plan)
    agreed = reconcile({column: outcome.found for column, outcome in outcomes.items()}, symmetry)
    blankets = Blankets.fromkeys(source.labels, Blanket((), (), (), 0))
    for column, found in agreed.items():
        blankets[source.labels[column]] = as_blanket(found, source.labels, outcomes[column].n_tests)
    return Blankets(blankets)


def reconcile(blankets: dict[int, Found], symmetry: str) -> dict[int, Found]:
    """Join two columns if both their searches do, or with `symmetry` "or" if either does."""
    rule = all if symmetry == "and" else any
    members = {x: {*found.direct, *found.spouses} for x, found in blankets.items()}
    agreed = {x: Found([], []) for x in blankets}
    for a, b in sorted({(min(x, z), max(x, z)) for x in members for z in members[x]}):
        if rule((a in members[b], b in members[a])):
            is_direct = rule((a in blankets[b].direct, b in blankets[a].direct))
            for x, z in ((a, b), (b, a)):
                (agreed[x].direct if is_direct else agreed[x].spouses).append(z)
    return agreed


class _Outcome(NamedTuple):
    found: Found
    n_tests: int
    exhausted: bool


def _search_all(
    search_one: Algorithm, plan: Plan, memo: Memo, columns: list[int], settings: Settings
) -> dict[int, _Outcome]:
    workers = n_workers(settings.n_jobs)
    # A few large shares, since each one that goes to another process starts its memo afresh.
    n_shares = min(len(columns), 4 * workers) if workers > 1 else len(columns)
    shares = (columns[start::n_shares] for start in range(n_shares))
    jobs = (delayed(_search_each)(search_one, plan, memo, share) for share in shares)
    # Copy on write, since a test fills its buffers, and joblib maps large arrays read-only.
    parallel = Parallel(workers, prefer="threads", mmap_mode="c")
    parts = parallel(tracked(jobs, "Blankets", "searches", n_shares, settings.verbose))
    return {column: outcome for part in parts for column, outcome in part.items()}


def _search_each(
    search_one: Algorithm, plan: Plan, memo: Memo, targets: list[int]
) -> dict[int, _Outcome]:
    outcomes = {}
    for target in targets:
        tester = plan.tester(memo, Budget(plan.rules.max_tests))
        outcomes[target] = _Outcome(
            search_one(tester, target), tester.questions.n_asked, tester.exhausted
        )
    return outcomes
