"""Fitting a blanket selector, whichever search it runs."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.metadata_routing import WARN
from sklearn.utils.validation import check_is_fitted

from .._confirmation import confirm
from .._explanation import Explanation, explain
from .._io.reading import frame_labels
from .._io.source import Source, open_targets
from .._io.targets import MULTI_OUTPUT, SURVIVAL
from .._selection import select
from .._settings import Settings
from .._typing import Bools
from .._wording import ROLES
from ..ci._base import CITest, abilities_of
from .base import TableSelector, column_labels

Selector = TypeVar("Selector", bound="BlanketSelector")


class BlanketSelector(TableSelector):
    """A selector that keeps the target's Markov blanket."""

    ci_test: Any

    def _algorithm(self) -> str:
        raise NotImplementedError

    def fit(
        self: Selector, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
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
            the ratios count; pass whole sampling weights divided by their sum.
        groups : array of shape (n_rows,), optional
            A label for each row, such as its patient. Rows with the same label are not taken
            for independent evidence.

        Returns
        -------
        self
        """
        settings, sources = self._open(X, y, sample_weight, groups)
        selection = select(settings, sources)

        self._remember_columns(X, sources[0].n_features)
        self.support_, self.equivalents_ = selection.support, selection.equivalents
        self.ranking_, self.scores_ = selection.ranking, selection.scores
        self.blanket_, self.n_tests_ = selection.blanket, selection.blanket.n_tests
        self.is_categorical_, self.target_type_ = selection.is_categorical, selection.target_type
        if selection.probabilities is not None:
            self.probabilities_ = selection.probabilities
        elif hasattr(self, "probabilities_"):  # from a fit with another search
            del self.probabilities_
        self._evidence = selection.evidence
        return self

    def explain(self) -> Explanation:
        """Say why each column was kept or dropped, from the record of the search.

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
        return explain_as(self, self.get_support())

    def confirm(self, X_new: Any, y_new: Any, *, groups: Any = None) -> Explanation:
        """Test the selection on rows that ``fit`` never saw.

        Each selected column is tested given the other selected ones, and each dropped column
        given them all. The selector is left as it is.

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
        return confirm(settings, sources, self.explain())

    def get_metadata_routing(self) -> Any:
        """Return the metadata that ``fit`` requests: by default groups, if the test takes them.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups", False) is None:
            test = self.ci_test
            takes = abilities_of(test).takes_groups if isinstance(test, CITest) else test == "auto"
            request.fit.add_request(param="groups", alias=takes or WARN)
        return request

    def _open(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Settings, list[Source]]:
        given = {
            at.name: getattr(self, at.name) for at in fields(Settings) if hasattr(self, at.name)
        }
        settings = Settings.among(given | {"algorithm": self._algorithm()})
        self._require_target(y)
        return settings, open_targets(X, y, settings.target_type, sample_weight, groups)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def explain_as(selector: BlanketSelector, support: Bools, is_plain: bool = False) -> Explanation:
    """Explain a fitted selector, as if it kept the columns of `support`."""
    ranking, scores = (getattr(selector, name, None) for name in ("ranking_", "scores_"))
    return explain(selector._evidence, column_labels(selector), support, ranking, scores, is_plain)


def cut_of(selector: BlanketSelector) -> float | None:
    """Return the probability from which a fitted selector keeps columns, if it goes by one."""
    evidence, roles = selector._evidence, selector._evidence["role"]
    is_member = np.isin(roles, [ROLES.index("direct"), ROLES.index("spouse")])
    if evidence["fdr"] and is_member.any():
        return float(selector.probabilities_[is_member].min())
    cut: float | None = evidence["cut"]
    return cut
