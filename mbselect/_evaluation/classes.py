"""Let a model that was fitted on numbered classes answer a scorer in the caller's own labels."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from .._data.reading.frames import as_array
from .._typing import Array, Floats, Ints


def class_labels(y: Any, classes: Ints) -> Array:
    """Return what the caller's `y` calls each of the numbered classes."""
    labels = as_array(y).ravel()[np.unique(classes, return_index=True)[1]]
    if labels.dtype == object:  # scikit-learn's metrics take objects only if they are text
        labels = np.array(labels.tolist())
    return labels.astype(str) if labels.dtype == object else labels


def score_in_labels(scorer: Any, model: Any, X: Floats, classes: Ints, labels: Array) -> float:
    """Show a scorer the labels or, if it can only take numbers, their places in sorted order."""
    try:
        return float(scorer(Labelled(model, labels), X, labels[classes]))
    except ValueError:
        # Programs rely on "f1" and the like for labels of text, which scikit-learn refuses.
        with suppress(ValueError):
            score, (first, second) = float(scorer(model, X, classes)), labels[:2].tolist()
            warnings.warn(
                f"The scorer refuses these labels, so it sees them numbered in order: {first!r} as "
                f"0, {second!r} as 1. To name the positive class, pass a scoring such as "
                f"make_scorer(f1_score, pos_label={second!r}).",
                stacklevel=2,
            )
            return score
        raise


class Labelled(ClassifierMixin, BaseEstimator):
    """A fitted classifier, with a label for each of its class numbers."""

    def __init__(self, model: Any, labels: Array) -> None:
        self.model, self.labels = model, labels

    @property
    def classes_(self) -> Array:
        """The labels of the classes that the model has seen."""
        seen: Array = self.labels[self.model.classes_]
        return seen

    def predict(self, X: Floats) -> Array:
        predicted: Array = self.labels[self.model.predict(X)]
        return predicted

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        return getattr(self.model, name)  # probabilities and the like name no class
