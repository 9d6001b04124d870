"""Judge a column beside its *stand-in*: what the other kept columns predict of it.

Whatever a model leaves of the target's shape, a noisy function of the true columns can pick up.
Its stand-in picks up the same with less noise, and so leaves it nothing.
"""

import numpy as np

from .._stats.power import is_decisive
from .._typing import Array, Floats
from .codes import DEEPEST, SCREENED, Curves
from .model import Model
from .offers import EVIDENCE_PER_ROW
from .proposals import Proposals
from .state import Verdict
from .surfaces import LARGE_GAIN, LEAST_DERIVED, MOST_ROWS_AT_ONCE, Surfaces, screen_of
from .terms import Factors, Term, product

_DOUBT = 4.0  # the factor by which rough scores may be off
_STAND_IN_DEPTH = 5  # enough for a threshold or a link


class StandIns:
    """Judges the kept columns of a model, which may lose some of them meanwhile."""

    def __init__(self, model: Model) -> None:
        self._model, self._kept, self._screen = model, model.kept, model.screen
        self._surfaces = Surfaces(model.columns, model.kept, LEAST_DERIVED)

    def judge(self, column: int) -> Verdict:
        """Test all of a column's terms, given the terms that it could be standing for."""
        model, terms = self._model, self._model.terms_with(column)
        trial, verdict = model.copy(), model.state.look(terms)
        gain = verdict.statistic - verdict.dof
        # A surface that could account for a large gain would be in the model already.
        if len(model.kept) > 1 and gain < LARGE_GAIN * model.state.family.n_rows:
            line, straight = [Term((column,), 1)], _line_alone(model, column).state
            self._add_surfaces(trial, column, straight.own_part(line), gain)
            if straight.look(line).statistic < verdict.statistic / 2:
                self._add_surfaces(trial, column, model.state.own_effect(terms), gain)
                trial.state.add(_stand_in_terms(trial, column))
            verdict = trial.state.look(terms)
        is_sure = is_decisive(verdict.statistic, verdict.dof) and not model.columns.groups
        return verdict if is_sure else trial.state.test(terms)

    def _add_surfaces(self, trial: Model, column: int, part: Floats, gain: float) -> None:
        """Add the joint terms that hold much of a part of the column, and may hold its gain."""
        state, codes = trial.state, trial.columns.codes
        screen = screen_of(part, state.family.weights, state.point.variances)
        room = min(MOST_ROWS_AT_ONCE, state.family.n_informative / EVIDENCE_PER_ROW)
        besides = {column, *self._kept}.difference(set(trial.kept) - {column})
        wanted: dict[Factors, int] = {}
        for factors, depth in self._surfaces.find(screen, room, besides).items():
            curves = [codes[other].curves(depth) for other in factors]
            share = min(screen.share(curves, depth), 1)
            # Of a shape that the column stands for, a screen of the target still sees this much.
            if self._screen.by_depth(curves)[0][-1] > gain * (1 - share) ** 2 / share / _DOUBT:
                wanted |= {factors: depth} | {(other,): DEEPEST for other in factors}
        trial.deepen(wanted.items())


def terms_of_sources(model: Model, column: int, proposals: Proposals) -> list[Term]:
    """Return the column's terms, with new columns that it largely follows from in its place.

    A derived column can hide its own sources, where those must stand out among very many.
    """
    state, codes = model.state, model.columns.codes
    left = _line_alone(model, column).state.own_part([Term((column,), 1)])
    screen, terms = screen_of(left, state.family.weights, state.point.variances), []
    for sources in proposals.sources(screen):
        curves = [codes[at].curves(SCREENED) for at in sources]
        if column not in sources and screen.share(curves, SCREENED) > LEAST_DERIVED:
            for factors in (own for own in model.terms if column in own):
                swapped = tuple(sorted({*factors, *sources} - {column}))
                terms += [Term(swapped, SCREENED if len(swapped) < 3 else 2)] * (
                    1 < len(swapped) < 4
                )
    return terms


def _line_alone(model: Model, column: int) -> Model:
    """Return the model without the column's curves and joint terms."""
    line = model.copy()
    if others := [term for term in model.terms_with(column) if term != Term((column,), 1)]:
        line.state.drop(others)
    return line


def _stand_in_terms(model: Model, column: int) -> dict[object, Array]:
    """Return the column's curves and joint terms, with its stand-in in its place."""
    codes, line = model.columns.codes, [Term((column,), 1)]
    values = model.state.rows(line)
    fitted = values - _line_alone(model, column).state.own_part(line)
    if fitted.var(axis=1).sum() < LEAST_DERIVED * values.var(axis=1).sum():
        return {}
    blocks: dict[object, Array] = {}
    if column in model.columns.design.shares:  # the chance of each level stands for it
        stand_in = Curves(fitted, np.ones(len(fitted), np.int64))
    else:
        stand_in = codes.code(fitted[0]).curves(DEEPEST)
        blocks["curves"] = stand_in.between(0, _STAND_IN_DEPTH).rows
    for factors, depth in model.depths().items():
        if column in factors and len(factors) > 1:
            others = [codes[at].curves(depth) for at in factors if at != column]
            blocks[factors] = product([stand_in.between(0, depth), *others]).rows[
                :MOST_ROWS_AT_ONCE
            ]
    return {name: rows for name, rows in blocks.items() if len(rows)}
