"""Encode only the columns that survive a screen: of a large sparse matrix, or a wide dense one."""

from dataclasses import replace

import numpy as np

from ..._stats.contingency import summarise
from ..._stats.summary import Wanted
from ..._stats.tails import log_chi2_tail
from ..._stats.ties import rounded
from ..._typing import Floats, Ints
from ..reading.raw import Block, RawTable
from ..reading.source import MemorySource, Source
from ..tables.queries import Queries
from ..tables.schema import MOST_PLAIN_LEVELS
from ..tables.table import StoredTable
from .dense import encode_dense
from .kinds import Options
from .shortlist import FEWEST_SCREENED, screen_measurements

_LESS_RELATED = "a screen of the sparse matrix found others more related to the target"
_NO_SIGN = "a screen of all the columns found no sign that it adds to those that tell most"
SCREENED_OUT = _LESS_RELATED, _NO_SIGN
_FEWEST_SURVIVORS = 64  # room for any blanket that a search would score, with its relatives
_SURVIVING_CELLS = 2**24  # 128 MB
_LIKELY_CHILDREN = 8  # of the strongest columns, whose own relatives may be spouses


def may_be_screened(source: Source) -> bool:
    """Tell whether a source is so wide that some columns may not survive."""
    if not isinstance(source, MemorySource):
        return False
    if source.raw.sparse is not None:
        return source.n_features > _FEWEST_SURVIVORS
    return _has_many_floats(source.raw)


def _has_many_floats(raw: RawTable) -> bool:
    widths = (len(block.positions) for block in raw.blocks if block.values.dtype.kind == "f")
    return sum(widths) > FEWEST_SCREENED


def encode_shortlist(raw: RawTable, options: Options, weights: Floats | None) -> StoredTable:
    """Encode dense blocks, less any measurements that a screen finds no sign of mattering."""
    is_screened = options.screens_dense and _has_many_floats(raw)
    if not is_screened or (screened := screen_measurements(raw, options)) is None:
        return encode_dense(raw, options, weights)
    blocks = [(block, ~np.isin(block.positions, screened.columns)) for block in raw.blocks]
    left = [
        block if kept.all() else Block(block.positions[kept], block.values.T[kept].T, block.coded)
        for block, kept in blocks
        if kept.any()
    ]
    table = encode_dense(replace(raw, blocks=left), options, weights)
    table.schema.set_aside |= dict.fromkeys(screened.columns.tolist(), _NO_SIGN)
    table.screened = screened
    return table


def surviving_share(table: StoredTable) -> float:
    """Return the share of the columns that passed the screen, which is 1 if there was none."""
    n_screened = sum(reason in SCREENED_OUT for reason in table.schema.set_aside.values())
    return 1 - n_screened / max(n_screened + len(table.schema.usable()), 1)


def densify_survivors(table: StoredTable, raw: RawTable, options: Options) -> StoredTable:
    """Return a dense table of the columns that could matter, unless counting serves as well."""
    width, target = raw.sparse.shape[1], options.target
    columns = table.schema.usable()
    columns = survivors = columns[columns < width]
    room = max(_FEWEST_SURVIVORS, _SURVIVING_CELLS // raw.n_rows)
    if len(columns) > room:
        if target is None or target in table.schema.set_aside:
            return table
        others = columns[columns != target]
        log_p = _log_p(table, Queries.of(others, target))
        related = others[np.argsort(log_p, kind="stable")][:room]
        clear = related[: np.count_nonzero(log_p < -2 * np.log(len(others)))]
        if not table.is_continuous(target) and not any(
            _is_measured(raw, at) for at in (target, *clear)
        ):
            return table
        survivors = _survivors(table, others, target, log_p, clear[:_LIKELY_CHILDREN], room)
        survivors = np.intersect1d(columns, [*survivors, target, *options.protected])
    values = np.asarray(raw.sparse[:, survivors].todense(order="F"))
    block = Block(survivors, values.view(np.int8) if values.dtype == bool else values)
    dense = encode_shortlist(
        replace(raw, blocks=[block] * bool(len(survivors)) + raw.blocks), options, table.weights
    )
    screened = dict.fromkeys(np.setdiff1d(columns, survivors).tolist(), _LESS_RELATED)
    dense.schema.set_aside |= screened | {
        at: why for at, why in table.schema.set_aside.items() if at < width
    }
    dense.attach(raw)
    return dense


def _survivors(
    table: StoredTable, columns: Ints, target: int, log_p: Floats, strongest: Ints, room: int
) -> Ints:
    """Rank columns by their best tie: to the target, or given it to one of its strongest."""
    for child in strongest.tolist():
        rest = columns != child
        beside = _log_p(table, Queries.of(columns[rest], child, [target]))
        log_p[rest] = np.minimum(log_p[rest], beside + np.log(len(strongest)))
    return columns[np.argsort(log_p, kind="stable")[:room]]


def _log_p(table: StoredTable, queries: Queries) -> Floats:
    summary = summarise(table, queries, Wanted.G)
    return rounded(log_chi2_tail(summary.statistic, summary.dof))


def _is_measured(raw: RawTable, column: int) -> bool:
    return (
        column < raw.sparse.shape[1]
        and len(np.unique(raw.sparse[:, [column]].data)) > MOST_PLAIN_LEVELS
    )
