"""Fitting a blanket selector, whichever search it runs."""

import warnings
from collections.abc import Hashable
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._checks import check_count
from .._discovery import Found
from .._discovery.equivalents import find_equivalents
from .._discovery.reasons import complete_record
from .._discovery.record import Record
from .._discovery.steps import without
from .._discovery.tests import Tests, rounded
from .._explanation import ROLES, Explanation, explain
from .._search import Settings, as_blanket, search
from .._typing import Array
from ..ci._base import LOG_P
from .base import TableSelector

Selector = TypeVar("Selector", bound="BlanketSelector")


class BlanketSelector(TableSelector):
    """A selector that keeps the target's Markov blanket."""

    min_features_to_select: int

    def _algorithm(self) -> str:
        raise NotImplementedError

    def fit(self: Selector, X: Any, y: Any, sample_weight: Any = None) -> Selector:
        """Find the blanket of `y` among the columns of `X`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_features)
            The raw table: numbers, text, categories and dates, with or without missing values.
        y : array or series of shape (n_rows,)
            Classes or a continuous target.
        sample_weight : array of shape (n_rows,), optional
            Whole numbers count as repeated rows. Other weights are scaled to Kish's effective
            number of rows.

        Returns
        -------
        self
        """
        names = [field.name for field in fields(Settings) if hasattr(self, field.name)]
        given: dict[str, Any] = {name: getattr(self, name) for name in names}
        given["algorithm"] = self._algorithm()
        settings = Settings(**given)
        check_count("min_features_to_select", self.min_features_to_select, 0)
        source = self._open(X, y, sample_weight)
        target = source.n_features
        forced, record = settings.forced(source, target), Record(target, target + 1)

        with settings.bind(source, target) as memo:
            found, tests = search(settings, memo, target, forced, record)
            blanket, stopped_early = (
                as_blanket(found, source.labels, tests.n_tests),
                tests.exhausted,
            )
            complete_record(Tests(memo, tests.rules, record), record, found)
            tests = Tests(memo, tests.rules)  # what follows is no part of the search
            roles = self._assign_roles(tests, target, found, forced)
            evidence = record.evidence(
                np.isin(roles, [ROLES.index("direct"), ROLES.index("spouse")])
            )
            equivalents = _equivalents(tests, target, found, roles)
            schema = memo.test.table_._schema

        self._remember_columns(X, target)
        self.blanket_, self.n_tests_ = blanket, blanket.n_tests
        self.support_ = roles[:target] != ROLES.index(None)
        self.is_categorical_ = ~schema.continuous[:target]
        self.target_type_ = (
            "continuous"
            if schema.continuous[target]
            else "binary"
            if schema.levels[target] == 2
            else "multiclass"
        )
        labels = source.labels
        self.equivalents_: dict[Hashable, tuple[Hashable, ...]] = {
            labels[column]: tuple(labels[other] for other in others)
            for column, others in equivalents.items()
        }
        self._evidence = evidence | {
            "role": roles,
            "target": labels[target],
            "set_aside": dict(schema.set_aside),
            "notes": record.notes,
            "stopped_early": stopped_early,
        }
        return self

    def _assign_roles(self, tests: Tests, target: int, found: Found, forced: list[int]) -> Array:
        roles = np.zeros(target + 1, np.int8)
        for role, columns in (
            ("direct", found.direct),
            ("spouse", found.spouses),
            ("forced", forced),
        ):
            roles[columns] = ROLES.index(role)
        selected = np.flatnonzero(roles).tolist()
        lacking = min(self.min_features_to_select, target) - len(selected)
        if lacking > 0:
            set_aside = without(sorted(tests.memo.test.table_._schema.set_aside), *selected)
            strongest = tests.ranked(tests.outside(target, selected), target, limit=lacking)
            roles[(strongest + set_aside)[:lacking]] = ROLES.index("padding")
            warnings.warn(
                f"The blanket has {len(found.direct + found.spouses) or 'no'} columns, so the "
                f"strongest {lacking} of the others were added to reach min_features_to_select. "
                "Raise alpha, or use more rows.",
                stacklevel=3,
            )
        elif not selected:
            warnings.warn(
                "The blanket is empty: no column was shown to tell about the target.", stacklevel=3
            )
        return roles

    def explain(self) -> Explanation:
        """Say why each column was kept or dropped, from the record of the search.

        Returns
        -------
        Explanation
            One row for each input column. Its p-values are not valid after selection.

        Examples
        --------
        >>> import numpy as np
        >>> from mbselect import STMBSelector
        >>> cause, e, f = np.random.default_rng(0).normal(size=(3, 500))
        >>> selector = STMBSelector().fit(np.column_stack([cause, cause + e]), cause + f)
        >>> selector.explain()[1]["reason"]
        'tells nothing more about y once column 0 is known'
        """
        check_is_fitted(self, "support_")
        return explain(self._evidence, self._column_labels(), self.equivalents_)


def _equivalents(tests: Tests, target: int, found: Found, roles: Array) -> dict[int, list[int]]:
    selected = np.flatnonzero(roles).tolist()
    equivalents: dict[int, list[int]] = {column: [] for column in selected}
    for member in (found.direct + found.spouses) if tests.memo.test._uses_values else ():
        context: list[int] = []
        if member in found.spouses and found.direct:  # it tells nothing but beside its child
            sets = np.array(found.direct)[:, None]
            context = [
                found.direct[rounded(tests.results(member, target, sets)[:, LOG_P]).argmin()]
            ]
        equivalents[member] = find_equivalents(tests, target, member, tuple(context), selected)
    return equivalents
