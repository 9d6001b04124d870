"""What all the selectors share: taking raw tables in, and handing columns back untouched."""

import warnings
from collections.abc import Hashable
from typing import Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import assert_all_finite, check_array, get_tags
from sklearn.utils.validation import check_is_fitted

from .._data.reading.frames import as_array, frame_labels, is_dask, is_pandas, take_columns
from .._data.reading.pairing import with_known_width
from .._explain.result import Result
from .._migrations import upgrade_selector
from .._typing import Array, Bools

Selector = TypeVar("Selector", bound="TableSelector")


class TableSelector(SelectorMixin, BaseEstimator):
    """A selector whose ``fit`` sets ``support_``."""

    support_: Bools
    _output: str | None = None  # as `set_output` chose it

    def set_output(self: Selector, *, transform: str | None = None) -> Selector:
        """Choose the container that ``transform`` returns.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            As for any transformer of scikit-learn. None leaves the choice as it is.

        Returns
        -------
        self
        """
        self._output = transform or self._output
        super().set_output(transform=transform)
        return self

    def __sklearn_clone__(self) -> Any:
        unfitted = super().__sklearn_clone__()
        return unfitted.set_output(transform=self._output) if self._output else unfitted

    def _require_target(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _remember_columns(self, X: Any, n_features: int) -> None:
        # scikit-learn keeps names only if all are text; any other labels are checked just as well.
        self._labels = frame_labels(X)
        self.n_features_in_ = n_features
        if self._labels is not None and all(isinstance(label, str) for label in self._labels):
            self.feature_names_in_ = np.array(self._labels, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_result": state["_result"].stored()} if "_result" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgrade_selector(type(self), state)
        if "_result" in state:
            state["_result"] = Result.opened(state["_result"])
        super().__setstate__(state)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "support_")
        return self.support_

    def transform(self, X: Any) -> Any:
        """Reduce `X` to the selected columns, with their values and dtypes untouched.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_features)
            A table with the columns seen in ``fit``, in the same order.

        Returns
        -------
        The same kind of table as `X`, or an array if ``fit`` saw one. A Dask collection stays lazy.
        """
        X = with_known_width(X)
        kept, labels = self.get_support(indices=True), frame_labels(X)
        if labels is None and not is_dask(X):
            X = X if sparse.issparse(X) else as_array(X)
            X = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
        self._check_columns(labels, X.shape[1] if labels is None else len(labels))
        if labels is None and not is_dask(X) and not get_tags(self).input_tags.allow_nan:
            assert_all_finite(X, input_name="X")  # as the estimator within would
        if labels is None or is_dask(X):
            return take_columns(X, kept)
        reduced = take_columns(X, kept) if is_pandas(X) else self._reduce_frame(X, kept)
        # Later steps of a Pipeline were fitted on an array if this one was.
        return as_array(reduced) if self._labels is None else reduced

    def _reduce_frame(self, X: Any, kept: Array) -> Any:
        if not len(kept):  # a polars frame without columns has no rows either
            return np.empty((len(X), 0))
        frame = take_columns(X, kept)
        # Left to scikit-learn, a conversion to pandas would give all columns one dtype.
        output = self._output or get_config()["transform_output"]
        return nw.from_native(frame).to_pandas() if output == "pandas" else frame

    def inverse_transform(self, X: Any) -> Any:
        """Put columns of zeros where ``transform`` removed columns.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_selected)
            The selected columns.

        Returns
        -------
        array or sparse matrix of shape (n_rows, n_features)
        """
        if sparse.issparse(X):
            return super().inverse_transform(X)
        support, values = self.get_support(), as_array(X)
        if values.ndim != 2 or values.shape[1] != support.sum():
            raise ValueError(
                f"X has shape {values.shape}, but {support.sum()} columns were selected."
            )
        restored: Array = np.zeros((len(values), len(support)), values.dtype)
        restored[:, support] = values
        return restored

    def _check_columns(self, labels: list[Hashable] | None, n_features: int) -> None:
        if labels is not None and self._labels is not None:
            if labels != self._labels and (mismatch := _describe_mismatch(labels, self._labels)):
                raise ValueError(mismatch)
        elif hasattr(self, "feature_names_in_"):
            warnings.warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with "
                "feature names. Its columns are taken by position.",
                stacklevel=4,
            )
        if n_features != self.n_features_in_:
            raise ValueError(
                f"X has {n_features} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def check_columns(selector: TableSelector, labels: list[Hashable] | None, n_features: int) -> None:
    """Raise unless these are the columns that a selector was fitted on."""
    selector._check_columns(labels, n_features)


def column_labels(selector: TableSelector, input_features: Any = None) -> list[Hashable]:
    """Return the names that are given, or else the labels seen in ``fit``, or else positions."""
    if input_features is not None:
        selector.get_feature_names_out(input_features)  # which checks them
        return list(np.asarray(input_features, object).tolist())
    return selector._labels or list(range(selector.n_features_in_))


def _describe_mismatch(labels: list[Hashable], expected: list[Hashable]) -> str:
    """Word the mismatch as scikit-learn's own estimators do, which callers may match on."""
    message = "The feature names should match those that were passed during fit.\n"
    # One-hot encoders make NaN labels, which equal nothing.
    labels, expected = (["NaN" if x != x else x for x in names] for names in (labels, expected))
    differences = {
        "Feature names unseen at fit time": set(labels) - set(expected),
        "Feature names seen at fit time, yet now missing": set(expected) - set(labels),
    }
    for heading, names in differences.items():
        if names:
            shown = sorted(map(str, names))[:5] + ["..."] * (len(names) > 5)
            message += f"{heading}:\n" + "".join(f"- {name}\n" for name in shown)
    if not any(differences.values()):
        message += "Feature names must be in the same order as they were in fit.\n"
        for found, wanted in zip(labels, expected, strict=False):
            if found != wanted:
                return f"{message}Found {found!r} where {wanted!r} was. Reorder the columns."
        return ""  # at most the number of columns is wrong
    return message
