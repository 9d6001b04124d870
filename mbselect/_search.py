"""One search from start to finish: check the settings, encode, search, and warn."""

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from ._blanket import Blanket
from ._cache import FitCache
from ._checks import check_between, check_choice, check_count, check_jobs
from ._data.leakage import determines
from ._data.source import Source, check_target, declared_types, positions_of
from ._discovery import ALGORITHMS, Found
from ._discovery.doubt import add_doubtful
from ._discovery.memo import Memo
from ._discovery.pairs import add_pairs
from ._discovery.record import Record
from ._discovery.tests import Rules, Tests
from ._progress import logger, progress
from ._workers import count_threads
from .ci import MixedTest
from .ci._complete_rows import CompleteRows
from .ci._names import make_test

DEFAULT_ALPHA = 0.01


@dataclass(frozen=True)
class Settings:
    """Everything that the caller can say about a search; see `find_blanket`."""

    algorithm: str
    alpha: float | str
    ci_test: Any
    max_conditioning_size: int | None
    categorical_features: Any
    missing: str
    correction: str | None
    max_tests: int
    n_jobs: int | None
    verbose: int
    symmetry: str = "and"
    target_type: str = "auto"
    always_include: Any = None
    interactions: bool = False
    cache: FitCache | None = None

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        if not (isinstance(self.alpha, str) and self.alpha == "auto"):
            check_between("alpha", self.alpha, 0, 1)
        make_test(self.ci_test)
        check_count("max_conditioning_size", self.max_conditioning_size, 0, optional=True)
        check_choice("missing", self.missing, ("level", "omit"))
        check_choice("correction", self.correction, ("bonferroni", None))
        check_count("max_tests", self.max_tests, 1)
        check_jobs(self.n_jobs)
        check_count(
            "verbose", int(self.verbose) if isinstance(self.verbose, bool) else self.verbose, 0
        )
        check_choice("symmetry", self.symmetry, ("and", "or"))
        check_choice("interactions", self.interactions, (False, True))
        if not isinstance(self.cache, FitCache | None):
            raise TypeError(f"cache must be a FitCache or None, not {self.cache!r}.")

    @contextmanager
    def bind(self, source: Source, target: int | None) -> Iterator[Memo]:
        """Encode the data and fit the test, or borrow both from the cache."""
        test = make_test(self.ci_test)
        options = test._options(
            declared_types(source, self.categorical_features, target, self.target_type), target
        )
        threads = count_threads(self.n_jobs)

        def build() -> Memo:
            table = source.encode(options, threads)
            if target is not None and options.uses_values:
                check_target(source, table, target, self.target_type)
            omits = self.missing == "omit" and (table._schema.hole_code >= 0).any()
            return Memo((CompleteRows(test) if omits else test)._bind(table))

        if self.cache is None or not hasattr(source, "raw"):
            yield build()
            return
        with self.cache._borrow(
            source, (test, options, self.missing, self.target_type), build
        ) as memo:
            memo.test.table_._threads = threads
            yield memo

    def gives_benefit_of_doubt(self, memo: Memo) -> bool:
        """Tell whether to keep what is not shown negligible: only defaults are generous."""
        test = memo.test.inner if isinstance(memo.test, CompleteRows) else memo.test
        return self.alpha == "auto" and self.algorithm != "stmb-paper" and type(test) is MixedTest

    def forced(self, source: Source, target: int) -> list[int]:
        """Return the positions of the columns in `always_include`."""
        forced = positions_of(
            self.always_include, source.labels[: source.n_features], "always_include"
        )
        if target in forced:
            raise ValueError("always_include names the target itself. Remove it from the list.")
        return forced

    def rules(self, memo: Memo, forced: list[int]) -> Rules:
        """Return the rules for searches on one table."""
        table = memo.test.table_
        return Rules(
            DEFAULT_ALPHA if isinstance(self.alpha, str) else self.alpha,
            self.max_conditioning_size,
            None if self.algorithm == "stmb-paper" else self.correction,
            self.max_tests,
            self.symmetry,
            tuple(column for column in forced if column not in table._schema.set_aside),
        )


def search(
    settings: Settings, memo: Memo, target: int, forced: list[int], record: Record | None
) -> tuple[Found, Tests]:
    """Find one target's blanket."""
    table = memo.test.table_
    if settings.interactions and (n_pairs := len(table._schema.usable()) ** 2) > settings.max_tests:
        raise ValueError(
            f"interactions=True needs about {n_pairs} tests, more than max_tests. "
            "Raise max_tests, or pass fewer columns."
        )
    with progress(
        f"Blanket of {table.labels[target]!r}", "tests", None, settings.verbose
    ) as report:
        tests = Tests(memo, settings.rules(memo, forced), record, report)
        found = ALGORITHMS[settings.algorithm](tests, target)
        if settings.interactions:
            found = add_pairs(tests, target, found)
        if settings.gives_benefit_of_doubt(memo):
            doubtful = add_doubtful(tests, target, found, table.n_rows)
            found = Found(found.direct + doubtful, found.spouses)
            tests.note(
                doubtful,
                "is related to the target, and there are too few rows to show that it adds "
                "nothing to the other selected columns",
            )
    logger.info("%d columns kept after %d tests", len(found.direct + found.spouses), tests.n_tests)
    if tests.exhausted:
        warn_of_budget(settings)
    for column in determines(table, found.direct + found.spouses + forced, target):
        warnings.warn(
            f"Column {table.labels[column]!r} determines the target by itself, which may be "
            "leakage. It is kept; drop it if it would not be known when predicting.",
            stacklevel=3,
        )
    return found, tests


def warn_of_budget(settings: Settings) -> None:
    """Say that a search stopped early, and what to change."""
    warnings.warn(
        f"The search stopped at its budget of max_tests={settings.max_tests}, and kept the "
        "columns it had not ruled out. Lower max_conditioning_size or alpha, or raise "
        "max_tests.",
        ConvergenceWarning,
        stacklevel=4,
    )


def as_blanket(found: Found, labels: list[Hashable], n_tests: int) -> Blanket:
    """Name a blanket's columns."""
    groups = (found.direct + found.spouses, found.direct, found.spouses)
    members, direct, spouses = (
        tuple(labels[column] for column in sorted(group)) for group in groups
    )
    return Blanket(members, direct, spouses, n_tests)
