"""Warn of survival times so coarse that it is unclear who was at risk at an event."""

import numpy as np

from ..._runtime.progress import warn
from ..._typing import Bools, Floats, Ints
from ...exceptions import DataWarning
from .targets import Survival

_MOST_BIAS = 1.0  # standard errors, which make a test at 0.01 reject about six times as often


def warn_of_ties(survival: Survival, weights: Floats | None, groups: Ints | None) -> None:
    """Warn if rounding could make a column that only follows censoring or entry seem to matter."""
    weights = np.ones(len(survival.time)) if weights is None else weights
    if _rounding_bias(survival, weights, groups) > _MOST_BIAS:
        edges, groups_too = "censoring", ""
        if survival.entry is not None:
            edges, groups_too = "censoring or entry", ", and groups if a subject has several rows"
        n_times = len(np.unique(survival.time[survival.event]))
        warn(
            f"The survival times have many ties: the events fall on only {n_times} times. A row "
            f"counts as at risk for the whole step of its {edges}. If it was so for only part of "
            f"it, a column that only predicts {edges} may be selected. Pass finer times if these "
            f"were rounded{groups_too}.",
            DataWarning,
        )


def _rounding_bias(survival: Survival, weights: Floats, groups: Ints | None) -> float:
    """Return the events that half a step at each end of follow-up holds, in standard errors.

    No rule for ties can mend that, since the same records arise where whole steps are observed.
    """
    (event, time, entry), risk_sets = survival, survival.risk_sets()
    moments, firsts = np.unique(time[risk_sets.order[risk_sets.at_events]], return_index=True)
    at_risk = risk_sets.totals(weights[risk_sets.order])[firsts]

    def total(times: Floats, rows: Bools) -> Floats:
        steps = moments.searchsorted(times[rows])
        return np.bincount(steps, weights[rows], len(moments) + 1)[:-1].astype(np.float64)

    goes_on, resumes = _joints(survival, groups)
    events = total(time, event)
    censored = total(time, ~event & ~goes_on & np.isin(time, moments))
    partly = _partly_there(censored, at_risk - events)
    if entry is not None:
        endures = moments.searchsorted(entry, "right") < moments.searchsorted(time, "right")
        partly += _partly_there(total(np.nextafter(entry, np.inf), endures & ~resumes), at_risk)
    hazards = np.maximum(events - 1, 0) / at_risk  # a single event is no sign of rounding
    return float(partly @ hazards / 2 / np.sqrt(events.sum()))


def _partly_there(counts: Floats, among: Floats) -> Floats:
    """Where all rows come or go at once, a study starts or ends: count only the usual share."""
    is_all = np.isclose(counts, among)
    usual = counts[~is_all].sum() / max(among[~is_all].sum(), 1e-300)
    return np.where(is_all, usual * among, counts)


def _joints(survival: Survival, groups: Ints | None) -> tuple[Bools, Bools]:
    """Tell which rows end where another of their group begins, and which begin where one ends."""
    if groups is None or survival.entry is None:
        return np.zeros_like(survival.event), np.zeros_like(survival.event)
    ends, beginnings = groups + 1j * survival.time, groups + 1j * survival.entry
    return np.isin(ends, beginnings), np.isin(beginnings, ends)
