"""What the user has said about a file."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Hints:
    """The flags of the same names. What is None is worked out from the file."""

    target: str
    encoding: str | None
    separator: str | None
    decimal: str | None
    dates: str | None
    sheet: str | None
    missing: Sequence[str]
    text: Sequence[str]
    ignore: Sequence[str]
    skip_row: Sequence[int]
