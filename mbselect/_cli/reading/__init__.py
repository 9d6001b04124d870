"""Read a table as people really save it: file, then sheet of cells, then table, then types.

Whatever is skipped or guessed is noted, and what cannot be settled is refused.
"""

import math
from argparse import Namespace
from typing import Any

import numpy as np

from ..._data.reading.cells import MISSING_MARKS, as_text
from ..._data.reading.whole_columns import numbers_rows
from ..terminal import note
from .files import read_cells
from .layout import Sheet, find_name, name_rows


def read_file(flags: Namespace, sheet: Sheet | None = None) -> tuple[Any, Any]:
    """Return the features as a pandas frame, and the target as a series.

    `sheet` holds the file's cells if a command has read them already: a pipe is read once.
    """
    sheet = sheet or read_cells(flags)
    cells, separator, unnamed = sheet.cells, sheet.separator, sheet.unnamed
    del sheet  # its cells as they were written may be a second copy of the file
    from .columns import read_columns  # only now, since the demo runs without the extra

    names = cells.columns.tolist()
    target = find_name(names, flags.target)
    verbatim = {find_name(names, name) for name in flags.text}
    ignored = {find_name(names, name) for name in flags.ignore}
    if target in ignored:
        raise ValueError(f"--ignore names the target, {target!r}. Remove that flag.")
    cells = cells.drop(columns=list(ignored))
    written = cells[target]
    # Before typing, so that a row of units or a footnote does not pass for a value.
    if (unlabelled := _is_missing(written, flags, target in verbatim)).any():
        cells = cells[~unlabelled]
    table = read_columns(cells, verbatim, separator, flags)
    if table[target].hasnans:
        table = table[table[target].notna()]
    if table.empty:
        raise ValueError(f"No row has a value for the target, {target!r}.")
    if len(left_out := written.index.difference(table.index)):
        words = [cell for cell in written[left_out].unique() if isinstance(cell, str) and cell]
        remedy = f" If {words[0]!r} is a class, pass --text {target!r}." if words else ""
        note(f"Left out {name_rows(left_out)}, with no value for {target!r}.{remedy}")
    _check_last_row(table[target])
    X = table.drop(columns=target)
    for name in unnamed:
        if name in X and X[name].dtype.kind == "i" and numbers_rows(_floats(X[name])):
            note(f"Left out {name!r}, which is a row index. To use it, give it a name.")
            X = X.drop(columns=name)
    if not X.shape[1]:
        raise ValueError(f"The table has no column but the target, {target!r}.")
    return X, table[target]


def _is_missing(target: Any, flags: Namespace, verbatim: bool) -> Any:
    if target.dtype.kind not in "OU":
        return target.isna()
    text = target.map(as_text, na_action="ignore") if target.dtype == object else target
    text = text.astype("string[pyarrow]").fillna("").str.strip()
    return text.isin(["", *flags.missing]) | text.str.lower().isin(
        [] if verbatim else MISSING_MARKS
    )


def _floats(series: Any) -> Any:
    return series.to_numpy(np.float64, na_value=np.nan)


def _check_last_row(target: Any) -> None:
    """Refuse a row of totals that no word announced."""
    if target.dtype.kind in "if" and len(target) > 1:
        above, last = np.split(_floats(target), [-1])
        is_sum = last[0] > 2 * above.max() > 0 and math.isclose(last[0], above.sum(), rel_tol=1e-4)
        if is_sum and above.min() < above.max():
            number = target.index[-1]
            raise ValueError(
                f"Row {number} holds the sum of {target.name!r} over the rows above it. "
                f"Pass --skip-row {number}."
            )
