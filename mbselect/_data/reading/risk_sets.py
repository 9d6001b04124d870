"""Sums over the rows that are at risk at each event, and over the events that each row endures."""

import numpy as np
from scipy import sparse

from ..._typing import Bools, Floats, Ints


class RiskSets:
    """A row is at risk after its entry, up to and including its time.

    Rows and events lie along the last axis, from the latest time back. The rows that were there
    from the first event then make a prefix. The others are summed through a tree of periods, and
    never taken off a running total, where a high risk would leave no digits of a low one.

    Attributes
    ----------
    order, places : ndarray of int
        What takes the table's rows to that order, and back.
    at_events : ndarray of int
        The places of the rows with an event.
    """

    def __init__(self, event: Bools, time: Floats, entry: Floats | None) -> None:
        self.order = np.argsort(-time, kind="stable")
        self.places, self.at_events = self.order.argsort(), np.flatnonzero(event[self.order])
        back = -time[self.order]
        self._last_at_risk = back.searchsorted(back[self.at_events], "right") - 1
        self._first_endured = back[self.at_events].searchsorted(back)
        moments, self._firsts, self._moments = np.unique(back[self.at_events], True, True)

        self._late: _Periods | None = None
        if entry is not None:
            stops = moments.searchsorted(-entry[self.order])
            self._is_early = stops == len(moments)
            if not self._is_early.all():
                starts = np.where(self._is_early, stops, moments.searchsorted(back))
                self._late = _Periods(starts, stops, len(moments))

    def totals(self, values: Floats) -> Floats:
        """Sum over the rows that are at risk at each event."""
        early = values * self._is_early if self._late else values
        totals = early.cumsum(axis=-1).take(self._last_at_risk, axis=-1)
        if self._late:
            totals += self._late.by_moment(values).take(self._moments, axis=-1)
        return totals

    def endured(self, values: Floats) -> Floats:
        """Sum over the events at which each row is at risk."""
        sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        sums[..., -2::-1] = values[..., ::-1].cumsum(axis=-1)
        sums = sums.take(self._first_endured, axis=-1)
        if self._late:
            sums *= self._is_early
            sums += self._late.by_row(np.add.reduceat(values, self._firsts, axis=-1))
        return sums

    def over_ties(self, values: Floats) -> Floats:
        """Sum over the events that have the same time as each."""
        return np.add.reduceat(values, self._firsts, axis=-1).take(self._moments, axis=-1)


class _Periods:
    """Each row's run of moments, as the fewest nodes of a binary tree whose leaves they are.

    Node k has the children 2k and 2k + 1, and the leaves are the second half of the nodes.
    """

    def __init__(self, starts: Ints, stops: Ints, n_moments: int) -> None:
        low, high, leaves = starts + n_moments, stops + n_moments, np.arange(n_moments) + n_moments
        covering, above = [], []
        while leaves.any():
            # An end whose sibling is outside the run stands for itself; the rest pair up.
            covering += [low * ((low < high) & (low % 2 == 1))]
            covering += [(high - 1) * ((low < high) & (high % 2 == 1))]
            above += [leaves]
            low, high, leaves = (low + 1) // 2, high // 2, leaves // 2
        self._covering = _incidence(covering, 2 * n_moments)
        self._above = _incidence(above, 2 * n_moments)

    def by_moment(self, values: Floats) -> Floats:
        """Sum over the rows whose run holds each moment."""
        return _through(values, self._covering, self._above)

    def by_row(self, values: Floats) -> Floats:
        """Sum over the moments of each row's run."""
        return _through(values, self._above, self._covering)


def _incidence(nodes: list[Ints], n_nodes: int) -> sparse.csr_array:
    """Mark the nodes that each item has in any of some lists, where 0 stands for none."""
    items = [np.flatnonzero(own) for own in nodes]
    places = np.concatenate(items), np.concatenate([own[own > 0] for own in nodes])
    return sparse.csr_array((np.ones(len(places[0])), places), (len(nodes[0]), n_nodes))


def _through(values: Floats, source: sparse.csr_array, target: sparse.csr_array) -> Floats:
    """Add each source's values to its nodes, and collect each target's nodes."""
    sums: Floats = target @ (source.T @ values.reshape(-1, values.shape[-1]).T)
    return sums.T.reshape(*values.shape[:-1], len(sums))
