"""Open a file of any supported format, which its first bytes tell."""

import gzip
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..._optional import require
from . import limits
from .cells import clean
from .delimited import read_delimited
from .hints import Hints
from .layout import Content, Grid

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old Excel file, or a workbook with a password",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh9": "compressed with bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF",
}


def read_content(path: Path, hints: Hints) -> Content:
    """Read a file's cells, unless it is too large."""
    limits.check_size(path.stat().st_size)
    with path.open("rb") as file:
        content = file.read(limits.MOST_BYTES + 1)  # a pipe has no size to check beforehand
    if content.startswith(b"\x1f\x8b"):
        with _reading("gzip"), gzip.open(io.BytesIO(content)) as unpacked:
            content = unpacked.read(limits.MOST_BYTES + 1)
    limits.check_size(len(content))
    for start, kind in _UNSUPPORTED.items():
        if content.startswith(start):
            raise ValueError(f"The file is {kind}. Save it as CSV, gzip, Parquet or plain xlsx.")
    if content.startswith(b"PK\x03\x04"):
        return Content(_read_workbook(io.BytesIO(content), hints.sheet))
    if content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1":
        return Content({}, _read_parquet(io.BytesIO(content)))
    return read_delimited(content, hints)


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
    parquet = require("pyarrow.parquet", "cli")
    with _reading("Parquet"):
        file = parquet.ParquetFile(content)
    about = file.metadata
    n_bytes = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    limits.check_size(n_bytes, about.num_rows * about.num_columns)
    with _reading("Parquet"):
        frame = file.read().to_pandas()
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def _read_workbook(content: io.BytesIO, wanted: str | None) -> dict[str, Grid]:
    openpyxl = require("openpyxl", "cli")
    with _reading("xlsx"), zipfile.ZipFile(content) as archive:
        parts = {part.filename: part.file_size for part in archive.infolist()}
    if "[Content_Types].xml" not in parts:
        raise ValueError(
            "The file is a zip archive but no xlsx workbook. Unpack it, or save as xlsx."
        )
    limits.check_size(sum(parts.values()))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(default style|extension is not supported)")
        with _reading("xlsx"):
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
        with closing(workbook):
            sheets = {sheet.title: sheet for sheet in workbook.worksheets}
            if wanted is not None and wanted not in sheets:
                raise ValueError(f"There is no sheet {wanted!r}. The sheets are {list(sheets)}.")
            return {name: _read_sheet(sheets[name]) for name in sheets if wanted in (None, name)}


def _read_sheet(sheet: Any) -> Grid:
    sheet.reset_dimensions()  # some programs record a wrong extent, which would cut the table
    with _reading("xlsx"):
        rows = {
            number: [clean(cell) for cell in row]
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
            if any(cell is not None for cell in row)
        }
    width = max(map(len, rows.values()), default=0)
    limits.check_size(n_cells=width * len(rows))
    return {number: row + [""] * (width - len(row)) for number, row in rows.items()}
