"""Convert a column of plain numbers with Arrow. Most cells of a large file are in such columns."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as arrow
from pyarrow import compute

from ..._data.reading.amounts import MOST_EXACT
from ..._data.reading.cells import GAP_MARKS
from ..._typing import Floats

_GAPS = sorted({form for mark in GAP_MARKS for form in (mark, mark.upper(), mark.title())})
# A mark stands between thousands only after one to three digits, and before exactly three.
_SHOWS_MARK = r"(^[+-]?(0\d*|\d{4,})?[.,])|[.,](\d{0,2}|\d{4,})([eE].*)?$"
_FIRST_CELLS = 50  # looked at before the rest, since they mostly settle a question


class Plain(NamedTuple):
    """A column's numbers, its decimal mark if it has one, and that again if no other would fit."""

    values: Floats
    mark: str | None
    shown_mark: str | None

    def holds_under(self, decimal: str | None, usual: str | None) -> bool:
        """Tell whether the mark is what the user, the column itself or else the file suggests."""
        assumed = decimal or self.shown_mark or ("point" if usual == "no comma" else usual)
        return self.mark in (None, assumed)


def read_plain_column(series: Any, flags: Namespace) -> Plain | None:
    """Return the numbers, or None if any cell needs a closer look."""
    text, mark, sign = arrow.array(series), "point", "."
    if flags.missing or (values := _cast(text)) is None:
        is_gap = compute.is_in(text, arrow.array([*_GAPS, *flags.missing], text.type))
        text = compute.if_else(is_gap, "nan", text)  # given null, older Arrows garble a slice
        if _some(text[:_FIRST_CELLS], ",") and not _some(text, r"\."):
            mark, sign = "comma", ","
        values = _cast(text if mark == "point" else compute.replace_substring(text, ",", "."))
    if values is None or np.isnan(values).all():
        return None
    if _some(text[:_FIRST_CELLS], _SHOWS_MARK):
        return Plain(values, mark, mark)
    if compute.any(compute.match_substring(text, sign)).as_py():
        return Plain(values, mark, mark if _some(text, _SHOWS_MARK) else None)
    is_padded = compute.and_(compute.starts_with(text, "0"), compute.not_equal(text, "0"))
    may_be_codes = compute.any(is_padded).as_py() or (np.abs(values) >= MOST_EXACT).any()
    return None if may_be_codes else Plain(values, None, None)


def _cast(text: Any) -> Any:
    try:
        text[:_FIRST_CELLS].cast(arrow.float64())
        return text.cast(arrow.float64()).to_numpy(zero_copy_only=False)
    except arrow.ArrowInvalid:
        return None


def _some(text: Any, pattern: str) -> bool:
    return bool(compute.any(compute.match_substring_regex(text, pattern)).as_py())
