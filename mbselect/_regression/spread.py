"""Select the columns that drive a numeric target's spread, by the same rounds on another response.

The response is the square root of the absolute residual, as in a scale-location plot.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Floats
from .coding import Part
from .families import Gaussian
from .model import Model
from .penalty import LINE, entry_cost
from .selection import Selection


class _Spread(Gaussian):
    """Its baseline has the shapes in which a spread may follow the mean, as a count's does."""

    n_baseline = 4

    def __init__(self, mean: Model) -> None:
        super().__init__(partial(_sizes, mean))
        self._mean = mean

    def baseline(self, part: Part) -> Floats:
        mean = self._mean.predictor(part)[0]
        return np.array([np.ones(len(mean)), mean, np.abs(mean), np.tanh(2 * mean)])


def _sizes(mean: Model, part: Part) -> Floats:
    return np.sqrt(np.abs(mean.gradient(part)[:1] / part.weights))


def select_spread(mean: Selection) -> Selection | None:
    """Return the selection for the spread beside the mean's columns, if a screen shows any."""
    family, kept = _Spread(mean.model), mean.kept
    if mean.model.is_exact or not len(others := np.setdiff1d(mean.task.candidates, kept)):
        return None
    gains = mean.gains_against(Model.fit(mean.design, family))
    if gains[others].max() < LINE + entry_cost(0, mean.n_candidates):
        return None
    task = replace(mean.task, forced=kept, candidates=others, finds_pairs=False)
    return Selection(mean.design, family, task)
