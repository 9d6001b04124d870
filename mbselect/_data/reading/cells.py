"""Single cells: tidy their text, and tell which stand for a missing value."""

import re
import unicodedata
from typing import Any

# In lower case. The first are what Python writes when a missing value is turned into text.
PYTHON_MARKS = {"", "nan", "nat", "<na>"}
MISSING_MARKS = PYTHON_MARKS | {"?", "na", "n/a", "n.a.", "null", r"\n"}
MISSING_MARKS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
# These may be categories, so they are missing values only among numbers or dates.
GAP_MARKS = MISSING_MARKS | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "none", "missing"}

# A terminal's colours, marks of no width, and the NUL that pads a fixed one.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\0\xad\u200b\u200e\u200f\u2060\ufeff]")
_OTHER_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f\u205f]")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_NARROW |= {0x2212: ord("-"), 0x2019: ord("'"), 0x3000: ord(" ")}


def tidy(cell: Any) -> Any:
    """Remove differences in text that a reader cannot see. None becomes empty text."""
    if isinstance(cell, bytes):  # as Hive stores text
        cell = cell.decode(errors="backslashreplace")
    if not isinstance(cell, str):
        return "" if cell is None else cell
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", _OTHER_SPACE.sub(" ", _INVISIBLE.sub("", cell))).strip()


def narrow(text: str) -> str:
    """Spell full-width letters and digits, and the typographic minus and apostrophe, in ASCII."""
    return text if text.isascii() else text.translate(_NARROW)


def as_text(cell: Any) -> str:
    """Spell a typed cell as a text file would."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
