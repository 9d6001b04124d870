"""A target, its terms and their fit."""

import math
from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np

from .._typing import Array
from .codes import SCREENED
from .families import Family
from .screens import Screen
from .state import State
from .surfaces import LEAST_SHAPE, Surfaces, room_for_surfaces
from .terms import Columns, Factors, Term


class Model:
    """Every column that has a term at all has its line and its first curves."""

    def __init__(self, columns: Columns, family: Family) -> None:
        self.columns, self.state = columns, State(family)
        self._sorted: tuple[object, dict[Factors, list[Term]]] = None, {}

    def copy(self) -> "Model":
        """Return a model that can be changed apart from this one."""
        model = copy(self)
        model.state = self.state.copy()
        return model

    @property
    def terms(self) -> dict[Factors, list[Term]]:
        """The terms of each column and of each combination, the shallowest first."""
        places, terms = self._sorted
        if places is not self.state.places:  # which every change replaces
            terms = {}
            for term in self.state.places:
                if isinstance(term, Term):
                    terms.setdefault(term.factors, []).append(term)
            self._sorted = self.state.places, terms
        return terms

    @property
    def kept(self) -> list[int]:
        """The columns that have a term."""
        return list(dict.fromkeys(column for factors in self.terms for column in factors))

    @property
    def joint(self) -> list[Factors]:
        """The combinations of columns that have a term."""
        return [factors for factors in self.terms if len(factors) > 1]

    @property
    def screen(self) -> Screen:
        """What the model leaves of the target."""
        state = self.state
        return Screen.of(state.residuals, state.point.variances, state.family.weights)

    def terms_with(self, *columns: int) -> tuple[Term, ...]:
        """Return the terms in which any of some columns has a part."""
        wanted, terms = set(columns), self.terms.items()
        return tuple(t for factors, own in terms if not wanted.isdisjoint(factors) for t in own)

    def depths(self) -> dict[Factors, int]:
        """Return how deep each column and each combination goes."""
        return {factors: own[-1].depth for factors, own in self.terms.items()}

    def least_depth(self, column: int) -> int:
        """Return how deep a column goes at the least. A surface is whole only with its margins."""
        joint = (term.depth for term in self.terms_with(column) if len(term.factors) > 1)
        return max([SCREENED, *joint])

    def deepen(self, wanted: Iterable[tuple[Factors, int]]) -> None:
        """Add what is lacking of some terms, down to their depths."""
        present, blocks = self.depths(), dict[Term, Array]()
        for factors, depth in wanted:
            blocks |= self.columns.blocks(factors, present.get(factors, 0), depth)
        self.state.add(blocks)

    def drop(self, columns: Sequence[int]) -> None:
        """Take out all of some columns' terms."""
        self.state.drop(self.terms_with(*columns))

    def bits(self, columns: Sequence[int]) -> float:
        """Return what some columns add to the others, net of chance."""
        verdict = self.state.look(self.terms_with(*columns))
        return max(verdict.statistic - verdict.dof, 0) / (
            2 * math.log(2) * self.state.family.n_rows
        )

    def fit_in_place_of(self, column: int, rival: int) -> float:
        """Return the log likelihood, by Akaike's criterion, of a rival in all a column's terms."""
        trial, depths = self.copy(), self.depths()
        trial.drop([column])
        trial.deepen(
            (tuple(sorted({*factors} - {column} | {rival})), depth)
            for factors, depth in depths.items()
            if column in factors
        )
        verdict = trial.state.look(trial.terms_with(rival))
        return verdict.statistic / 2 - verdict.dof

    def lacking_surfaces(self) -> dict[Factors, int]:
        """Return the best joint terms that the kept columns still need, with their depths."""
        room = room_for_surfaces(self.state.family.n_informative)
        return Surfaces(self.columns, self.kept, LEAST_SHAPE).find(self.screen, room)

    def include(self, columns: Sequence[int]) -> None:
        """Give some columns the curves that they must have, and fit."""
        self.columns.terms.prepare(np.array(columns, np.int64), self.columns.design.n_terms)
        self.deepen(((column,), self.least_depth(column)) for column in columns)
        self.state.settle()
