"""Read what each column costs from a second table."""

import math
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from .reading.files import read_cells
from .reading.layout import find_name

_HEADING = "cost"
_LAYOUT = f"It must have the columns' names first, and a column headed {_HEADING!r}."


def read_costs(
    flags: Namespace, candidates: Sequence[str], others: Sequence[str]
) -> dict[str, Any]:
    """Return the candidates' costs. The file may also list the `others`, such as the target."""
    own: dict[str, Any] = {"file": flags.costs, "target": _HEADING, "separator": None}
    own |= {"sheet": None, "skip_row": []}
    try:
        costs = _read(Namespace(**vars(flags) | own), [*candidates, *others])
    except ValueError as error:
        raise ValueError(f"In {flags.costs.name}: {error}") from None
    return {name: cost for name, cost in costs.items() if name in candidates}


def _read(flags: Namespace, names: Sequence[str]) -> dict[str, Any]:
    from .reading.columns import read_columns  # only now, since the demo runs without the extra

    try:
        sheet = read_cells(flags)
    except ValueError as error:
        raise ValueError(f"{error} {_LAYOUT}") from None
    heading = find_name(sheet.cells.columns.tolist(), _HEADING)
    labelled = [name for name, own in sheet.cells.items() if name != heading and any(own != "")]
    # A frame's index is saved with no heading, and may hold the names or only number the rows.
    named = [name for name in labelled if name not in sheet.unnamed] or labelled
    if not named:
        raise ValueError(f"There are only costs. {_LAYOUT}")
    table = read_columns(sheet.cells[[named[0], heading]], {named[0]}, sheet.separator, flags)
    costs: dict[str, Any] = {}
    for row, written, cost in table.itertuples():
        if not isinstance(written, str):
            raise ValueError(f"Row {row} has no name. Write the column's, or remove the row.")
        if (name := find_name(names, written)) in costs:
            raise ValueError(f"Row {row} names {name!r} again. Give it one cost.")
        costs[name] = _number(cost)
    return costs


def _number(cell: Any) -> Any:
    """Read a number in a column that a stray word has left as text; the selector names the word."""
    try:
        return float(cell)
    except (TypeError, ValueError):
        return cell if isinstance(cell, str) else math.nan
