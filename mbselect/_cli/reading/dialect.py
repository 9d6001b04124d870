"""How a text file separates and quotes its cells."""

import re
from collections import Counter

from .layout import HEAD_ROWS

QUOTED = r'"[^"]*(?:""[^"]*)*"'
_QUOTED_WITH_BACKSLASHES = r'"[^"]*(?:(?<=\\)"[^"]*)*"'
_SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas also stand inside numbers
_HEAD_BYTES = 2**20


def with_quotes_doubled(content: bytes, separator: str | None) -> bytes:
    r"""Rewrite R's \" as "", if that closes more quotations. A cell may also end in a backslash.

    Arrow's ``escape_char`` would drop every other backslash too, and R does not double those.
    """
    if rb"\"" not in content:
        return content
    inside = rf"[^{_SEPARATORS}{re.escape(separator or '')} \n]"
    usual, escaped = (
        re.compile(f"(?<!{inside}){quoted}(?!{inside})".encode())
        for quoted in (QUOTED, _QUOTED_WITH_BACKSLASHES)
    )
    if usual.sub(b"", content).count(b'"') <= escaped.sub(b"", content).count(b'"'):
        return content
    return escaped.sub(lambda cell: cell[0][:-1].replace(rb"\"", b'""') + b'"', content)


def first_lines(content: bytes) -> list[str]:
    """Return the first lines that are not blank, with any quoted text cut to one letter."""

    def shorten(quoted: re.Match[str]) -> str:
        return '""' if quoted[0] == '""' else '"a"'

    head = content[:_HEAD_BYTES].decode(errors="ignore")
    lines = re.sub(rf"(?<![^{_SEPARATORS} \n]){QUOTED}", shorten, head).split("\n")
    if len(content) > _HEAD_BYTES and len(lines) > 2:
        lines.pop()  # it was cut short
    return [line for line in lines if line.strip()][:HEAD_ROWS]


def usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """Return the number of cells that most lines have, other than one, and how many have it."""
    widths = Counter(line.count(separator) + 1 for line in lines if separator in line)
    return widths.most_common(1)[0] if widths else (1, 0)


def guess_separator(lines: list[str]) -> str:
    """Return the separator that cuts the most lines alike, or else a space."""
    if all(" " in line and not re.search(r"(?<!\d),|,(?!\d)", line) for line in lines):
        lines = [line.replace(",", "") for line in lines]  # all are inside numbers
    best = max(_SEPARATORS, key=lambda separator: usual_width(lines, separator)[1])
    return best if usual_width(lines, best)[1] else " "


def is_aligned(lines: list[str]) -> bool:
    """Tell whether spaces pad the columns, or each one separates, so that a cell can be empty."""
    if len(lines) < 2 or "" in (header := lines[0].split(" ")):
        return True
    rows = [line.split(" ") for line in lines[1:]]
    widths = set(map(len, rows))
    has_names = widths == {len(header) + 1} and all(
        row[0].startswith('"') or all(row[:-1]) for row in rows
    )
    return not (has_names or widths == {len(header)})


def shows_row_names(lines: list[str], separator: str) -> bool:
    """Tell whether R's quotes show that an empty last cell is one, and no trailing separator.

    R quotes a row's name and any text, even if it is empty, but no number.
    """
    rows = (line.split(separator) for line in lines[1:])
    return any(
        row[-1] == '""' or (row[0] == '"a"' and any(cell[-1:].isdecimal() for cell in row))
        for row in rows
    )
