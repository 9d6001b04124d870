"""Open a file of any supported format, which its first bytes tell."""

import gzip
import io
import warnings
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..._data.reading.cells import tidy
from ..._runtime.optional import require
from ..terminal import note
from . import limits
from .delimited import read_delimited, to_utf8
from .layout import HEAD_ROWS, Sheet, as_key, as_table, find_header, name_rows, name_table


def read_cells(flags: Namespace) -> Sheet:
    """Read a file's table, with its columns named and not yet typed, unless it is too large."""
    require("pandas", "cli")
    limits.check_size(flags.file.stat().st_size)
    with flags.file.open("rb") as file:
        content = file.read(limits.MOST_BYTES + 1)  # a pipe has no size to check beforehand
    if content.startswith(b"\x1f\x8b"):
        with _reading("gzip"), gzip.open(io.BytesIO(content)) as unpacked:
            content = unpacked.read(limits.MOST_BYTES + 1)
    limits.check_size(len(content))
    if content.startswith(b"PK\x03\x04"):
        return as_table(_read_workbook(io.BytesIO(content), flags), flags)
    if content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1":
        frame = _read_parquet(io.BytesIO(content))
        frame = name_table(frame.set_axis(range(1, len(frame) + 1)), frame.columns.tolist())
        return Sheet(frame.drop(index=flags.skip_row, errors="ignore"), frame, [])
    content = to_utf8(content, flags.encoding)  # under one name, so that the original is freed
    return as_table(read_delimited(content, flags), flags)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Put into one sentence whatever a library raises on a damaged file."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(
            f"The file cannot be read as {kind} ({error}). Save it again, as plain {kind} or CSV."
        ) from error


def _read_parquet(content: io.BytesIO) -> Any:
    pandas, parquet = require("pandas", "cli"), require("pyarrow.parquet", "cli")
    with _reading("Parquet"):
        about = parquet.read_metadata(content)
    n_bytes = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    limits.check_size(n_bytes, about.num_rows * about.num_columns)
    with _reading("Parquet"):
        # Floats would round long integers with a null, and Spark's dates wrap in nanoseconds.
        options = {"dtype_backend": "numpy_nullable", "coerce_int96_timestamp_unit": "us"}
        frame = pandas.read_parquet(content, **options)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def _read_workbook(content: io.BytesIO, flags: Namespace) -> Sheet:
    with _reading("xlsx"), zipfile.ZipFile(content) as archive:
        n_bytes = sum(part.file_size for part in archive.infolist())
    limits.check_size(n_bytes)
    with _reading("xlsx"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(default style|extension is not supported)")
        sheets = require("openpyxl", "cli").load_workbook(content, data_only=True).worksheets
    sheet = _choose_sheet({own.title: own for own in sheets}, flags)
    limits.check_size(n_cells=sheet.max_row * sheet.max_column)
    rows = {at: list(row) for at, row in enumerate(sheet.iter_rows(values_only=True), 1)}
    start = find_header({at: row for at, row in rows.items() if at <= HEAD_ROWS}, flags)
    merged = [area.bounds for area in sheet.merged_cells.ranges if area.min_row > start]
    for left, top, _, bottom in merged:  # whoever sees the sheet reads the value in each row
        for number in range(top + 1, bottom + 1):
            rows[number][left - 1] = rows[top][left - 1]
    if wide := sorted({top for left, top, right, _ in merged if right > left}):
        note(f"In {name_rows(wide)}, a cell is merged across columns, and fills only the first.")
    frame, body = require("pandas", "cli").DataFrame, range(start + 1, len(rows) + 1)
    cells = frame([list(map(tidy, rows[at])) for at in body], body, dtype=object)
    return Sheet(cells, frame([rows[at] for at in body], body, dtype=object), rows[start])


def _choose_sheet(sheets: dict[str, Any], flags: Namespace) -> Any:
    if not sheets:
        raise ValueError("The workbook is empty, or Strict Open XML. Save it as plain xlsx or CSV.")
    if flags.sheet is not None:
        if flags.sheet not in sheets:
            raise ValueError(f"There is no sheet {flags.sheet!r}. The sheets are {list(sheets)}.")
        return sheets[flags.sheet]
    heads = {
        name: own.iter_rows(1, min(own.max_row, HEAD_ROWS), values_only=True)
        for name, own in sheets.items()
    }
    target = as_key(flags.target)
    found = [name for name in heads if any(target in map(as_key, row) for row in heads[name])]
    if len(found) > 1:
        raise ValueError(f"The sheets {found} all have the target. Choose one with --sheet.")
    if found and len(sheets) > 1:
        note(f"Read the sheet {found[0]!r}, the only one with the target.")
    return sheets[found[0]] if found else max(sheets.values(), key=lambda own: own.max_row)
