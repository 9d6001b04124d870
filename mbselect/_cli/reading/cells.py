"""Single cells: tidy their text, and tell which stand for a missing value."""

import re
import unicodedata
from typing import Any

from .hints import Hints

_HOLES = {"?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", r"\n"}
_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
# These may be categories, so they are holes only among numbers or dates.
DASHES = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "none", "missing"}
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\ufeff\u200b\u200e\u200f]"
)  # colours, and marks of no width
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}


def clean(cell: Any) -> Any:
    """Remove differences in text that a reader cannot see. An empty cell becomes empty text."""
    if not isinstance(cell, str):
        return "" if cell is None else cell
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).strip()


def narrow(text: str) -> str:
    """Spell full-width letters and digits, and the typographic minus, in ASCII."""
    return text if text.isascii() else text.translate(_NARROW)


def is_hole(cell: Any, hints: Hints, verbatim: bool) -> bool:
    """Tell whether a cell stands for a missing value; if `verbatim`, only when told so."""
    if not isinstance(cell, str):
        return cell is None or (bool(hints.missing) and as_text(cell) in hints.missing)
    if not cell or cell in hints.missing:
        return True
    return not verbatim and (cell.lower() in _HOLES or cell.lower() in _SPREADSHEET_ERRORS)


def as_text(cell: Any) -> str:
    """Spell a typed cell as a text file would."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
