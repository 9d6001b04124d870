"""Open a file of any supported format, which its first bytes tell."""

import datetime
import gzip
import io
import warnings
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from ..._data.reading.cells import tidy
from ..._runtime.optional import require
from ..terminal import note
from . import limits
from .decoding import to_utf8
from .delimited import read_delimited
from .layout import Sheet, find_table, name_table

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old Excel file, or a workbook with a password",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh9": "compressed with bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF",
}


def read_cells(flags: Namespace) -> Sheet:
    """Read a file's table, with its columns named and not yet typed, unless it is too large."""
    require("pandas", "cli")
    require("pyarrow", "cli")
    limits.check_size(flags.file.stat().st_size)
    with flags.file.open("rb") as file:
        content = file.read(limits.MOST_BYTES + 1)  # a pipe has no size to check beforehand
    if content.startswith(b"\x1f\x8b"):
        with _reading("gzip"), gzip.open(io.BytesIO(content)) as unpacked:
            content = unpacked.read(limits.MOST_BYTES + 1)
    limits.check_size(len(content))
    for start, kind in _UNSUPPORTED.items():
        if content.startswith(start):
            raise ValueError(f"The file is {kind}. Save it as CSV, gzip, Parquet or plain xlsx.")
    if content.startswith(b"PK\x03\x04"):
        return find_table(_read_workbook(io.BytesIO(content), flags.sheet), flags)
    if content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1":
        frame = _read_parquet(io.BytesIO(content))
        frame = name_table(frame.set_axis(range(1, len(frame) + 1)), frame.columns.tolist())
        return Sheet(frame.drop(index=flags.skip_row, errors="ignore"), frame)
    content = to_utf8(content, flags.encoding)  # under one name, so that the original is freed
    return find_table({"": read_delimited(content, flags)}, flags)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Put into one sentence whatever a library raises on a damaged file."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(
            f"The file cannot be read as {kind} ({error}). It may be damaged; save it again."
        ) from error


def _read_parquet(content: io.BytesIO) -> Any:
    pandas, arrow = require("pandas", "cli"), require("pyarrow", "cli")
    parquet = require("pyarrow.parquet", "cli")
    with _reading("Parquet"):
        # Spark's timestamps would wrap around in nanoseconds, which end in 2262.
        file = parquet.ParquetFile(content, coerce_int96_timestamp_unit="us")
    about = file.metadata
    n_bytes = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    limits.check_size(n_bytes, about.num_rows * about.num_columns)
    with _reading("Parquet"):
        # NumPy's integers cannot be missing, and floats would round the long ones.
        kinds = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
        exact = {arrow.type_for_alias(kind): pandas.api.types.pandas_dtype(kind) for kind in kinds}
        table = file.read()
        columns = list(map(_readable, table.column_names, table.columns))
        table = arrow.table(columns, table.column_names, metadata=table.schema.metadata)
        frame = table.to_pandas(types_mapper=exact.get)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def _readable(name: str, column: Any) -> Any:
    """Cast the types that pandas would refuse, or hand over as bytes."""
    arrow = require("pyarrow", "cli")
    if column.type == arrow.time64("ns"):
        cut = column.cast(arrow.time64("us"), safe=False)
        if not cut.cast(column.type).equals(column):
            note(f"The times in {name!r} are cut to whole microseconds.")
        return cut
    if column.type in (arrow.binary(), arrow.large_binary()):
        with suppress(arrow.ArrowInvalid):  # Hive and Impala store text so, but it may be no text
            return column.cast(arrow.large_string())
    return column


def _read_workbook(content: io.BytesIO, wanted: str | None) -> dict[str, Sheet]:
    openpyxl = require("openpyxl", "cli")
    with _reading("xlsx"), zipfile.ZipFile(content) as archive:
        parts = {part.filename: part.file_size for part in archive.infolist()}
    if "[Content_Types].xml" not in parts:
        raise ValueError(
            "The file is a zip archive but no xlsx workbook. Unpack it, or save as xlsx."
        )
    if "xl/workbook.bin" in parts:
        raise ValueError("The file is a binary workbook (xlsb). Save it as xlsx or CSV.")
    limits.check_size(sum(parts.values()))
    with _reading("xlsx"), zipfile.ZipFile(content) as archive:
        # openpyxl's lean, read-only mode does not tell which cells are merged.
        is_lean = not any(b"mergeCell " in archive.read(name) for name in parts)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(default style|extension is not supported)")
        with _reading("xlsx"):
            workbook = openpyxl.load_workbook(content, read_only=is_lean, data_only=True)
        with closing(workbook):
            sheets = {sheet.title: sheet for sheet in workbook.worksheets}
            if not sheets:
                raise ValueError(
                    "The workbook has no sheet that can be read, as when it is saved as Strict "
                    "Open XML. Save it as an ordinary Excel workbook (xlsx), or as CSV."
                )
            if wanted is not None and wanted not in sheets:
                raise ValueError(f"There is no sheet {wanted!r}. The sheets are {list(sheets)}.")
            return {
                name: _read_sheet(sheets[name], is_lean)
                for name in sheets
                if wanted in (None, name)
            }


def _read_sheet(sheet: Any, is_lean: bool) -> Sheet:
    if is_lean:
        sheet.reset_dimensions()  # some programs record a wrong extent, which would cut the table
    else:
        limits.check_size(n_cells=sheet.max_row * sheet.max_column)
    with _reading("xlsx"):
        numbered = enumerate(sheet.iter_rows(values_only=True), 1)
        rows = {at: list(row) for at, row in numbered if set(row) - {None}}
    width = max(map(len, rows.values()), default=0)
    limits.check_size(n_cells=width * len(rows))
    padded = [row + [None] * (width - len(row)) for row in rows.values()]
    for at in range(width):
        _mend_long_times(padded, at, sheet.parent.epoch)
    frame = require("pandas", "cli").DataFrame
    cells = frame([list(map(tidy, row)) for row in padded], list(rows), dtype=object)
    merged = [] if is_lean else sorted(area.bounds for area in sheet.merged_cells.ranges)
    return Sheet(cells, frame(padded, list(rows), dtype=object), merged=merged)


def _mend_long_times(rows: list[list[Any]], at: int, epoch: datetime.datetime) -> None:
    """Among times, openpyxl gives one of 24 hours or more as an early date."""
    if any(isinstance(row[at], datetime.time) for row in rows):
        to_days = require("openpyxl.utils.datetime", "cli").to_excel
        for row in rows:
            if isinstance(row[at], datetime.datetime) and (days := to_days(row[at], epoch)) < 366:
                row[at] = datetime.timedelta(seconds=round(days * 86_400, 3))
