"""Give a model of some fixed columns the curves and joint terms that the rows clearly show."""

import math
from collections.abc import Mapping

import numpy as np

from .._model.codes import DEEPEST
from .._model.model import Model
from .._model.terms import DEPTHS, Factors

_ROUNDS = 3  # of adding curves; the small ones show once the large ones are fitted
_JOINT_LEVEL = 0.01  # shared among all combinations of the kept columns


def add_curves(model: Model) -> None:
    """Deepen each column as far as its curves gain more than chance would."""
    price = by_chance(model.state.family.n_responses)
    curves = {at: model.columns.curves((at,), DEEPEST) for at in model.kept}
    for _ in range(_ROUNDS):
        depths, wanted = model.depths(), dict[Factors, int]()
        for at in curves:
            rows, own = curves[at].between(depths[at,], DEEPEST)
            if len(rows):
                gains = (model.state.score(rows[None])[1][0] - price).cumsum()
                if gains.max() > 0:
                    wanted[at,] = DEPTHS[np.searchsorted(DEPTHS, own[gains.argmax()])]
        if not deepen_if_room(model, wanted):
            break


def add_joint_terms(model: Model, known: Mapping[Factors, int]) -> None:
    """Try the search's joint terms and any others that show, and keep the clear ones."""
    before = model.state.copy()
    deepen_if_room(model, _with_margins(known))
    deepen_if_room(model, _with_margins(model.lacking_surfaces()))
    clear = {
        factors: model.terms[factors][-1].depth
        for factors in model.joint
        if model.state.test(model.terms[factors]).log_p
        < math.log(_JOINT_LEVEL / math.comb(len(model.kept), len(factors)))
    }
    if len(clear) < len(model.joint):
        model.state = before
        deepen_if_room(model, _with_margins(clear))


def deepen_if_room(model: Model, wanted: Mapping[Factors, int]) -> bool:
    """Fit with more terms, if half of the rows are then left; tell whether any came."""
    before = model.state.copy()
    model.deepen(wanted.items())
    if len(model.state) > model.state.family.n_rows / 2:
        model.state = before
    elif len(model.state) > len(before):
        model.state.settle()
    return len(model.state) > len(before)


def by_chance(dof: int) -> float:
    """Return about the chi-square that one useless term in twenty exceeds."""
    return dof + 3 * math.sqrt(dof)


def _with_margins(joint: Mapping[Factors, int]) -> dict[Factors, int]:
    """Add each column's own terms, without which a surface is not whole."""
    margins: dict[Factors, int] = {}
    for factors, depth in joint.items():
        margins |= {(at,): max(depth, margins.get((at,), 0)) for at in factors}
    return margins | dict(joint)
