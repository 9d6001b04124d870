"""Say in words which way a column acts."""

import math

import numpy as np
from scipy.special import chdtrc

from ..._profiles import MISSING, OTHER, Outcome, Profile, figure
from ..._typing import Floats

_CLEAR = 3.0  # standard errors, for a difference that was picked out among up to ten levels
_LEAST_TURN = 0.25  # of the whole range; a smaller dip leaves the direction as it is


def direction(outcome: Outcome, profile: Profile) -> str | None:
    """Describe the curve that varies most, or return None if none does beyond chance."""
    centres = np.average(profile.means, 1, profile.errors**-2, keepdims=True)
    variations = (((profile.means - centres) / profile.errors) ** 2).sum(axis=1)
    curve = int(variations.argmax())
    means, errors, levels = profile.means[curve], profile.errors[curve], profile.levels
    varies = len(levels) > 1 and chdtrc(len(levels) - 1, variations[curve]) < 0.05
    if not varies and not _has_trend(means[: profile.n_ordered], errors[: profile.n_ordered]):
        return None
    subject = f"the {outcome.noun} " + (f"of {outcome.curves[curve]} " if outcome.curves else "")

    def height(level: int) -> str:
        if outcome.is_share:
            return f"{means[level]:.{int(0 < means[level] < 0.095)}%}"
        # Enough digits to show the range, however far it lies from 0.
        digits = 1 - math.floor(math.log10(np.ptp(means)))
        return f"{means[level]:,.{max(digits, 0)}f}" if digits < 7 else figure(means[level])

    def at(level: int) -> str:
        if level < profile.n_ordered:
            return f"{height(level)} (at {levels[level]})"
        where = {MISSING: "where it is missing", OTHER: "for its rarer values"}
        return f"{height(level)} {where.get(levels[level], f'for {levels[level]}')}"

    # A rare level counts as extreme only by what its rows can vouch for.
    high, low = int((means - errors).argmax()), int((means + errors).argmin())
    if high == low:
        high, low = int(means.argmax()), int(means.argmin())
    if profile.n_ordered < 2 or max(high, low) >= profile.n_ordered:
        return f"{subject}is {at(high)}, but {at(low)}"
    n = profile.n_ordered
    if _turns(means[:n], errors[:n], high):
        return f"{subject}is highest in the middle: {at(0)}, {at(high)} and {at(n - 1)}"
    if _turns(-means[:n], errors[:n], low):
        return f"{subject}is lowest in the middle: {at(0)}, {at(low)} and {at(n - 1)}"
    first, last = sorted((low, high))
    first, last = (
        (0, n - 1)
        if (means[n - 1] - means[0]) * (high - low) > 0 and _spans(means, n)
        else (first, last)
    )
    return f"{subject}{'rises' if high > low else 'falls'} from {at(first)} to {at(last)}"


def _has_trend(means: Floats, errors: Floats) -> bool:
    if len(means) < 3:
        return False
    places, weights = np.arange(len(means)), errors**-2
    contrast = weights * (places - np.average(places, weights=weights))
    return bool(abs(contrast @ means) > 2 * np.linalg.norm(contrast * errors))


def _turns(means: Floats, errors: Floats, peak: int) -> bool:
    """Tell whether a peak stands clearly above both ends."""
    drops, doubts = means[peak] - means[[0, -1]], np.hypot(errors[peak], errors[[0, -1]])
    return bool((drops > np.maximum(_CLEAR * doubts, _LEAST_TURN * np.ptp(means))).all())


def _spans(means: Floats, n_ordered: int) -> bool:
    """Tell whether the two ends show most of the range."""
    return bool(
        abs(means[n_ordered - 1] - means[0]) > (1 - _LEAST_TURN) * np.ptp(means[:n_ordered])
    )
