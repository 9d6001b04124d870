"""What the terminal, the JSON output and the report all say of a selector, with costs or not."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._explain.spelling import figure
from .._selectors.blanket import ranker_of, result_of
from .._typing import Bools


def cost_words(selector: Any) -> str:
    """Say what the chosen columns cost, if the selector has costs."""
    if (cost := result_of(selector).cost) is None:
        return ""
    every = figure(selector.cv_results_["cost"][-1], 6)
    cheapest = "It is the cheapest set that was found to predict well enough"
    return f"The choice costs {figure(cost, 6)}, and all columns {every}. {cheapest}."


def not_dropped(selector: Any) -> Bools:
    """Mark the columns that were not set aside as leaks."""
    return ~np.isin(np.arange(selector.n_features_in_), result_of(selector).dropped_leaks)


def equivalents_of(selector: Any) -> dict[Hashable, list[Hashable]]:
    """Return, for each chosen column, the dropped ones that tell the same."""
    kept = selector.get_feature_names_out().tolist()
    equivalents = ranker_of(selector).equivalents_
    return {name: [x for x in equivalents.get(name, ()) if x not in kept] for name in kept}
