"""Fitting a blanket selector, whichever search it runs."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.metadata_routing import WARN
from sklearn.utils.validation import check_is_fitted

from .._data.reading.frames import frame_labels
from .._data.reading.source import Source, open_targets
from .._data.reading.targets import MULTI_OUTPUT, SURVIVAL
from .._engine.confirmation import confirm
from .._engine.fit import fit
from .._engine.selection import Selection
from .._engine.settings import Settings
from .._engine.stable import choose_stable
from .._explain.effects import with_effects
from .._explain.explanation import Explanation, explain
from .._explain.result import ROLES, Result
from .._explain.seen_rows import remember_rows
from .._runtime.progress import holding_warnings
from ..ci._base import CITest, abilities_of
from ..ci._names import make_test
from .base import TableSelector, column_labels

Selector = TypeVar("Selector", bound="BlanketSelector")


class BlanketSelector(TableSelector):
    """A selector that keeps the target's Markov blanket."""

    ci_test: Any

    def _algorithm(self) -> str:
        raise NotImplementedError

    def fit(
        self: Selector,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        environments: Any = None,
    ) -> Selector:
        """Find the blanket of `y` among the columns of `X`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_features)
            The raw table: numbers, text, categories and dates, with or without missing values.
        y : array, series or data frame of shape (n_rows,) or (n_rows, n_targets)
            Classes, a continuous target, several of either, or survival records: a boolean event
            and a time, or with delayed entry a boolean event, an entry and an exit.
        sample_weight : array of shape (n_rows,), optional
            Whole numbers count as repeated rows. Any others are sampling weights, of which only
            the ratios count. Among measurements, the default test takes repeats for copies, which
            are no new evidence; elsewhere, pass whole sampling weights divided by their sum.
        groups : array of shape (n_rows,), optional
            A label for each row, such as its patient. Rows with the same label are not taken
            for independent evidence.
        environments : array of shape (n_rows,), optional
            A label for each row's site, market or span of time, of which there are at least three.
            Columns that would not hold in a new one are left out, with the role "unstable".

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, groups, environments)

    def _fit(
        self: Selector,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        environments: Any = None,
        explains: bool = True,
    ) -> Selector:
        settings, sources = self._open(X, y, sample_weight, groups, explains)
        if environments is None:
            selection = fit(settings, sources)
        else:
            selection = choose_stable(settings, sources, environments)

        self._remember_columns(X, sources[0].n_features)
        self.support_, self.equivalents_ = selection.support, selection.equivalents
        self.ranking_, self.scores_ = selection.ranking, selection.scores
        self.blanket_, self.n_tests_ = selection.blanket, selection.blanket.n_tests
        self.is_categorical_, self.target_type_ = selection.is_categorical, selection.target_type
        if selection.probabilities is not None:
            self.probabilities_ = selection.probabilities
        elif hasattr(self, "probabilities_"):  # from a fit with another search
            del self.probabilities_
        self._result = selection.result
        if explains and abilities_of(make_test(settings.ci_test)).reads_data:
            self._result = with_effects(self._result, sources, self.support_, self.is_categorical_)
            self._result.seen_rows = remember_rows(sources[0])
        return self

    def explain(self, input_features: Any = None) -> Explanation:
        """Say why each column was kept or dropped, from the record of the search.

        Parameters
        ----------
        input_features : array-like of str, optional
            The columns' names, as ``get_feature_names_out`` takes them. After a transformer that
            returns an array, pass that transformer's ``get_feature_names_out()``.

        Returns
        -------
        Explanation
            One row for each input column. Its p-values are not valid after selection; those of
            `confirm` are.

        Examples
        --------
        >>> import numpy as np
        >>> from mbselect import STMBSelector
        >>> cause, e, f = np.random.default_rng(0).normal(size=(3, 500))
        >>> selector = STMBSelector().fit(np.column_stack([cause, cause + e]), cause + f)
        >>> selector.explain()[1]["reason"]
        'tells nothing more about y once column 0 is known'
        """
        return explanation_of(self, input_features)

    def confirm(self, X_new: Any, y_new: Any, *, groups: Any = None) -> Explanation:
        """Test the selection on rows that ``fit`` never saw.

        Each member is tested given the rest of the blanket, and any other column given all the
        other selected ones. The selector is left as it is. It warns if it recognises the rows.

        Parameters
        ----------
        X_new, y_new : table and target
            With the columns seen in ``fit``, and rows that are independent of those.
        groups : array of shape (n_rows,), optional
            As in ``fit``. No group may have had rows there.

        Returns
        -------
        Explanation
            Its p-values are corrected for their number: the chance that any true null hypothesis
            has one below a level is at most that level. The reasons judge them at ``alpha``.

        Examples
        --------
        >>> import numpy as np
        >>> from mbselect import STMBSelector
        >>> cause, noise, e = np.random.default_rng(0).normal(size=(3, 1000))
        >>> X, y = np.column_stack([cause, noise]), cause + e
        >>> confirmation = STMBSelector().fit(X[:500], y[:500]).confirm(X[500:], y[500:])
        >>> [row["p_value"] < 0.01 for row in confirmation]
        [True, False]
        """
        check_is_fitted(self, "support_")
        settings, sources = self._open(X_new, y_new, None, groups)
        self._check_columns(frame_labels(X_new), sources[0].n_features)
        kind = SURVIVAL if sources[0].survival else MULTI_OUTPUT if len(sources) > 1 else None
        if kind != (self.target_type_ if self.target_type_ in (SURVIVAL, MULTI_OUTPUT) else None):
            raise ValueError(
                f"y_new is not of the kind that fit saw, which was {self.target_type_}. Pass the "
                "same target for the new rows."
            )
        return confirm(settings, sources, self.explain(), self._result.seen_rows)

    def get_metadata_routing(self) -> Any:
        """Return the metadata that ``fit`` requests: environments, and groups if the test can.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups", False) is None:
            test = self.ci_test
            takes = abilities_of(test).regresses if isinstance(test, CITest) else test == "auto"
            request.fit.add_request(param="groups", alias=takes or WARN)
        if request.fit.requests.get("environments", False) is None:
            request.fit.add_request(param="environments", alias=True)
        return request

    def _open(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, explains: bool = True
    ) -> tuple[Settings, list[Source]]:
        given = {
            at.name: getattr(self, at.name) for at in fields(Settings) if hasattr(self, at.name)
        }
        settings = Settings.among(given | {"algorithm": self._algorithm(), "explains": explains})
        self._require_target(y)
        return settings, open_targets(X, y, settings.target_type, sample_weight, groups)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def fit_to_choose(selector: Any, X: Any, y: Any, **params: Any) -> Any:
    """Fit a selector whose reasons no one will read. One with its own ``fit`` is left to it."""
    if type(selector).fit is BlanketSelector.fit:
        return selector._fit(X, y, explains=False, **params)
    return selector.fit(X, y, **params)


def ranker_of(selector: Any) -> Any:
    """Return the fitted selector within a cross-validated one, or else the selector itself."""
    return getattr(selector, "selector_", selector)


def result_of(selector: Any) -> Result:
    """Return what a blanket selector has stored, or the cross-validated one around it."""
    result: Result = getattr(selector, "_result", None) or selector.selector_._result
    return result


def explanation_of(
    selector: Any, input_features: Any = None, is_plain: bool = False
) -> Explanation:
    """Explain either of those."""
    support, ranker = selector.get_support(), ranker_of(selector)
    ranking, scores = (getattr(ranker, name, None) for name in ("ranking_", "scores_"))
    labels = column_labels(selector, input_features)
    return explain(result_of(selector), labels, support, ranking, scores, is_plain)


def selection_of(selector: BlanketSelector) -> Selection:
    """Return what a fitted selector has kept of its fit."""
    return Selection(
        blanket=selector.blanket_,
        support=selector.support_,
        ranking=selector.ranking_,
        scores=selector.scores_,
        probabilities=getattr(selector, "probabilities_", None),
        is_categorical=selector.is_categorical_,
        target_type=selector.target_type_,
        equivalents=selector.equivalents_,
        result=selector._result,
    )


def reopen(
    selector: BlanketSelector, X: Any, y: Any, params: Mapping[str, Any]
) -> tuple[Settings, list[Source]]:
    """Read again what a selector's ``fit`` was given, to choose columns without any words."""
    with holding_warnings():
        return selector._open(X, y, params.get("sample_weight"), params.get("groups"), False)


def cut_of(selector: BlanketSelector) -> float | None:
    """Return the probability from which a fitted selector keeps columns, if it goes by one."""
    result = result_of(selector)
    is_member = np.isin(result.role, [ROLES.index("direct"), ROLES.index("spouse")])
    if result.targets[0].fdr and is_member.any():
        return float(selector.probabilities_[is_member].min())
    return result.targets[0].cut
