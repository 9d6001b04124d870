"""Type a file's columns: plain numbers by Arrow, and the rest as a frame's text is typed."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as arrow

from ..._data.reading.amounts import MOST_EXACT
from ..._data.reading.cells import MISSING_MARKS, narrow
from ..._data.reading.text import Doubt, TextColumn
from ..._typing import Floats
from ..terminal import note
from .plain import read_plain_column

_REFUSALS = {
    "decimal": "Pass --decimal point or --decimal comma.",
    "order": "Pass --dates day-first or --dates month-first, or --text {name!r}.",
    "conflict": "Write its values one way, or pass --text {name!r}.",
    "stray": "Mend it, or pass --missing {cell!r}, --skip-row, or --text {name!r} for categories.",
}
_TRUTHS = {"true": True, "false": False}
_NOTES = {
    "mixture": "If that is no value, pass --missing or --skip-row.",
    "unread": "If it holds measurements, write them as plain numbers or ISO dates.",
}


def read_columns(cells: Any, verbatim: set[str], separator: str | None, flags: Namespace) -> Any:
    """Return a typed frame. Columns that the file has typed keep their types."""
    columns = dict(cells.items())
    texts = [name for name in columns if columns[name].dtype.kind == "U" and name not in verbatim]
    with ThreadPoolExecutor(arrow.cpu_count()) as threads:
        found = threads.map(lambda name: read_plain_column(columns[name], flags), texts)
        plain = {name: column for name, column in zip(texts, found, strict=True) if column}
    others = {
        name: _Column(series, name in verbatim, flags)
        for name, series in columns.items()
        if name not in plain and (name in verbatim or _is_untyped(series.dtype, flags))
    }
    # Where a column fits both decimal marks, the other columns may show the file's.
    marks = {column.shown_mark for column in plain.values()}
    marks |= {column.text.decimal_mark() for name, column in others.items() if name not in verbatim}
    marks -= {None}
    # Where the point stands between thousands, files are separated by semicolons.
    usual = marks.pop() if len(marks) == 1 else None if separator == ";" else "no comma"
    typed = {}
    for name, series in columns.items():
        if name in plain and plain[name].holds_under(flags.decimal, usual):
            typed[name] = _narrowest(plain.pop(name).values)
        elif name in plain or name in others:
            typed[name] = (others.pop(name, None) or _Column(series, False, flags)).read(usual)
        else:
            typed[name] = series.array
    return pd.DataFrame(typed, cells.index, copy=False)


def _is_untyped(dtype: Any, flags: Namespace) -> bool:
    holds_text = dtype.kind in "OU" and dtype != "category"
    return bool(holds_text or (flags.missing and dtype.kind in "iufO"))


class _Column:
    """A column as its distinct cells, so that each is parsed once."""

    def __init__(self, series: Any, verbatim: bool, flags: Namespace) -> None:
        self._name = series.name
        self._rows = series.index
        self._verbatim = verbatim
        self._flags = flags
        try:
            self._codes, distinct = series.factorize()
        except (TypeError, NotImplementedError):
            note(f"Column {self._name!r} is set aside, since it holds lists.")
            self._codes, distinct = np.zeros(len(series), int), np.array(["a list"])
        self.text = TextColumn(distinct.tolist(), self._name, self._locate, flags.missing)
        self._texts = np.array(self.text.texts, object)
        marks = {"", *flags.missing}, () if verbatim else MISSING_MARKS
        is_word = (text not in marks[0] and text.lower() not in marks[1] for text in self._texts)
        self._is_word = np.fromiter(is_word, bool)

    def read(self, usual: str | None) -> Any:
        """Return an array of booleans, numbers, dates, times or categories."""
        if len(self._rows) and not self._is_word.any():
            note(
                f"Column {self._name!r} has no values. If it holds formulas, open the file in a "
                "spreadsheet and save it, which stores their results."
            )
        truths = [_TRUTHS.get(text.lower()) for text in self._texts]
        is_truth = np.array([own is not None for own in truths], bool)
        if not self._verbatim and is_truth.any() and (is_truth == self.text.is_value).all():
            values = pd.array(truths, "boolean")
        elif not self._verbatim and (measures := self._measure(usual)) is not None:
            values = pd.array(measures) if measures.dtype.kind in "Mm" else _narrowest(measures)
        else:
            values = pd.Categorical(pd.Series(self._texts).where(self._is_word))
            if not self._verbatim:
                self._note_spellings()
        return pd.api.extensions.take(values, self._codes, allow_fill=True)

    def _measure(self, usual: str | None) -> Any:
        try:
            return self.text.read(self._flags.decimal, self._flags.dates, usual)
        except Doubt as doubt:
            if remedy := _REFUSALS.get(doubt.problem):
                remedy = remedy.format(name=self._name, cell=doubt.cell)
                raise ValueError(f"{doubt}. {remedy}") from None
            note(f"{doubt}, so it is read as categories. {_NOTES[doubt.problem]}")
            return None

    def _locate(self, text: str) -> str:
        return f"{text!r} in row {self._rows[self._codes == self.text.texts.index(text)][0]}"

    def _note_spellings(self) -> None:
        # They are not merged, since Aa and aa may well be different things.
        spellings: dict[str, str] = {}
        for text in self._texts[self._is_word]:
            if (first := spellings.setdefault(narrow(text).casefold().rstrip("."), text)) != text:
                note(
                    f"Column {self._name!r} has both {self._locate(first)} and "
                    f"{self._locate(text)}, which are read as different categories. If they are "
                    "one, spell them alike."
                )
                break
        # NA may be North America. As the only mark, it is a category of its own all the same.
        marks = set(self._texts[~self._is_word]) | ({""} if (self._codes < 0).any() else set())
        if self._is_word.any() and len(marks) > 1 and "NA" in marks - {*self._flags.missing}:
            note(
                f"Column {self._name!r} has {self._locate('NA')}, which is read as missing like "
                f"its other gaps. If it is a category, pass --text {self._name!r}."
            )


def _narrowest(values: Floats) -> Any:
    """Hold whole numbers as integers, so that they are written back with no decimals."""
    if values[0] > np.floor(values[0]):  # which spares most columns the passes below
        return values
    is_missing = np.isnan(values)
    filled = np.where(is_missing, 0, values)
    if (filled != np.floor(filled)).any() or (np.abs(filled) >= MOST_EXACT).any():
        return values
    return pd.arrays.IntegerArray(filled.astype(np.int64), is_missing)
