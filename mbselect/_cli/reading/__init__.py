"""Read a table as people really save it: file, then grid of cells, then table, then types.

Whatever is skipped or guessed is reported as a warning, and what cannot be settled is refused.
"""

import math
import warnings
from argparse import Namespace
from dataclasses import fields
from typing import Any

from ..._optional import require
from .cells import is_hole
from .columns import read_columns
from .files import read_content
from .hints import Hints
from .layout import find_name, find_table, name_rows


def read_file(arguments: Namespace) -> tuple[Any, Any]:
    """Return the features as a pandas frame, and the target as a series."""
    pandas = require("pandas", "cli")
    hints = Hints(**{field.name: getattr(arguments, field.name) for field in fields(Hints)})
    content = read_content(arguments.file, hints)
    cells = find_table(content, hints)
    names = cells.columns.tolist()
    target = find_name(names, hints.target)
    verbatim = {find_name(names, name) for name in hints.text}
    ignored = {find_name(names, name) for name in hints.ignore}
    if target in ignored:
        raise ValueError(f"--ignore names the target, {target!r}. Remove that flag.")
    cells = cells.drop(columns=list(ignored))
    if cells.shape[1] < 2:
        raise ValueError(f"The table has no column but the target, {target!r}.")

    # Before typing, so that a row of units or a footnote does not pass for a value.
    holes = [cell for cell in cells[target].unique() if is_hole(cell, hints, target in verbatim)]
    unlabelled = cells[target].isin(holes) | cells[target].isna()
    table = pandas.DataFrame(read_columns(cells[~unlabelled], verbatim, content.separator, hints))
    table = table[table[target].notna()]
    if table.empty:
        raise ValueError(f"No row has a value for the target, {target!r}.")
    if len(left_out := cells.index.difference(table.index)):
        written = [
            cell for cell in cells[target][left_out].unique() if isinstance(cell, str) and cell
        ]
        remedy = f" If {written[0]!r} is a class, pass --text {target!r}." if written else ""
        warnings.warn(
            f"Left out {name_rows(left_out)}, with no value for {target!r}.{remedy}", stacklevel=1
        )
    _check_last_row(table[target])
    return table.drop(columns=target), table[target]


def _check_last_row(target: Any) -> None:
    """Refuse a row of totals that no word announced."""
    if target.dtype.kind in "if":
        *above, last = target.tolist()
        if (
            len(set(above)) > 1
            and last > 2 * max(above) > 0
            and math.isclose(last, sum(above), rel_tol=1e-4)
        ):
            number = target.index[-1]
            raise ValueError(
                f"Row {number} holds the sum of {target.name!r} over the rows above it. "
                f"Pass --skip-row {number}."
            )
