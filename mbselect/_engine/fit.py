"""One fit, from the selector's arguments to its `Selection`. Read it in this order.

=================  ================================================================================
`fit`              selects once, and then has the selection audited
`selection`        joins what `findings` learns about each target into one support and ranking
`findings`         for one target: the search, and then each column's role, reason and rank
`steps`            encodes the table, binds the test to it, runs the search and decides
`plan`             the settings, and which search, score and decision rule they call for
`audit`            looks for leaks; only if it has suspects does it select again, without them
`stable`           with environments, calls `fit` until no selected column is unstable
=================  ================================================================================
"""

from collections.abc import Mapping
from functools import cache, partial

from .._data.reading.source import MemorySource, Source
from .._runtime.progress import release
from .audit import audited
from .plan import Settings
from .selection import Selection, choose_without


def fit(settings: Settings, sources: list[Source], aside: Mapping[int, str] = {}) -> Selection:
    """Select for each target's source. The columns in `aside` are left out, each for its reason."""
    if settings.leaks == "drop" and not isinstance(sources[0], MemorySource):
        raise ValueError(
            "leaks='drop' cannot be used with Dask input, since the audit reads rows. Fit on a "
            "sample in memory to find the leaks, and drop those columns."
        )
    select_excluding = cache(partial(choose_without, settings, sources, aside=aside))
    selection, warned = select_excluding(frozenset())
    if settings.explains or settings.leaks == "drop":
        selection, warned = audited(settings, sources, select_excluding)
    release(warned)
    return selection
