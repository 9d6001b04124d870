"""Messages and tables for a terminal."""

import sys
import warnings
from collections.abc import Sequence

from .._explain.explanation import printable
from ..exceptions import DataWarning


def say(kind: str, message: str) -> None:
    """Write one line to standard error."""
    print(f"mbselect: {kind}: {printable(' '.join(message.splitlines()))}", file=sys.stderr)


def note(message: str) -> None:
    """Tell what was skipped, guessed or changed. The notes are shown when a command ends."""
    warnings.warn(message, DataWarning, stacklevel=2)


def print_table(rows: Sequence[Sequence[str]], n_left: int = 1) -> None:
    """Print rows in columns, the first `n_left` aligned to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{'<' if at < n_left else '>'}{widths[at]}}" for at, cell in enumerate(row))
        print("  ".join(cells).rstrip(), flush=True)


def verbosity() -> int:
    """Ask for progress bars only where a person is watching."""
    return int(sys.stderr.isatty())
