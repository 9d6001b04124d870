"""Choose among proposed terms, and how deep each is to go, from rough scores."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._stats.tails import log_chi2_tail
from .codes import DEEPEST, SCREENED
from .levels import Levels
from .model import Model
from .screens import Screen
from .surfaces import MOST_ROWS_AT_ONCE
from .terms import DEPTHS, Factors, Term

_DOUBT = 4.0  # in log p: how far a term's rough score may fall short of its bar
# Rows of a model. Its cost is their square, so beyond these only a new column gets joint terms.
_AMPLE_ROWS = 176
# Deepest surfaces that may bring new columns in one round, since rough scores can misorder them.
_RIVALS = 3
EVIDENCE_PER_ROW = 4  # informative rows of the table, for each that joint terms add to a model


class _Offer(NamedTuple):
    merit: float
    term: Term
    n_rows: float


class Offers:
    """Remembers what a model has been offered, so that nothing is tried twice in vain."""

    def __init__(self, model: Model, levels: Levels) -> None:
        self._model, self._levels = model, levels
        self._tried: set[object] = set()
        self._deep_enough: set[Factors] = set()

    def look_deeper(self) -> None:
        """Let the model's own terms be offered again, since it now leaves much less noise."""
        self._deep_enough.clear()

    def choose(self, screen: Screen, proposed: Iterable[Factors]) -> list[Term]:
        """Return the best terms that there is room for."""
        model, chosen = self._model, list[Term]()
        if 2 * len(model.state) > model.state.family.n_rows:  # half must be left to judge by
            return chosen
        kept, depths, (room, shape_room) = model.kept, model.depths(), self._rooms()

        def is_shape(factors: Factors) -> bool:
            return len(factors) > 1 and set(factors) <= set(kept)

        offers = [
            self._offer(screen, factors, depths.get(factors, 0), kept)
            for factors in dict.fromkeys(proposed)
            if factors not in self._deep_enough and (shape_room > 0 or not is_shape(factors))
        ]
        for merit, term, n_rows in sorted(offers, key=lambda offer: -offer.merit):
            is_new = not set(term.factors) <= set(kept)
            attempt = term, depths.get(term.factors), is_new and frozenset(kept)
            fits = n_rows <= (min(room, shape_room) if is_shape(term.factors) else room)
            if merit > -_DOUBT and fits and attempt not in self._tried:
                self._tried.add(attempt)
                chosen.append(term)
                room, shape_room = room - n_rows, shape_room - n_rows
            elif merit <= -_DOUBT and term.factors in depths:
                self._deep_enough.add(term.factors)
        return chosen

    def _rooms(self) -> tuple[float, float]:
        """Return how many rows a round may add: in all, and in joint terms among kept columns."""
        state, terms = self._model.state, self._model.terms
        most, spare = state.family.n_informative / EVIDENCE_PER_ROW, _AMPLE_ROWS - len(state)
        n_joint = sum(len(state.places[t]) for factors in self._model.joint for t in terms[factors])
        room = min(MOST_ROWS_AT_ONCE * (_RIVALS if spare > MOST_ROWS_AT_ONCE else 1), most)
        return room, min(MOST_ROWS_AT_ONCE, spare, most - n_joint)

    def _offer(self, screen: Screen, factors: Factors, present: int, kept: list[int]) -> _Offer:
        columns = self._model.columns
        if len(factors) > 1:
            deepest = DEEPEST if len(factors) == 2 else SCREENED if present else 2
            curves = [columns.codes[column].curves(deepest) for column in factors]
        elif present:
            curves = [columns.curves(factors, DEEPEST).between(present, DEEPEST)]
        else:  # its screen has allowed for the model, which a rough score cannot
            return _Offer(math.inf, Term(factors, SCREENED), 0)
        statistics, dof = screen.by_depth(curves, present)
        bar, n_rows = self._levels.to_enter(Term(factors, 1), kept), dof / len(screen.residuals)
        merits = bar.log_level - log_chi2_tail(statistics, dof)
        merits[(n_rows > MOST_ROWS_AT_ONCE) | (statistics - dof <= bar.least / 2)] = -np.inf
        best = merits.argmax()
        return _Offer(round(merits[best], 2), Term(factors, DEPTHS[best]), n_rows[best])
