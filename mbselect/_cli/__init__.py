"""The command line."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from .advice import as_flags
from .arguments import parse
from .terminal import say

_INTERRUPTED = 130  # as a shell reports a process that Ctrl-C ended


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a name's letters
    arguments = parse(argv)
    notes: list[str] = []

    def keep_note(message: object, *_: object, **__: object) -> None:
        if (text := as_flags(str(message))) not in notes:
            notes.append(text)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = keep_note
            warnings.simplefilter("always", UserWarning)
            warnings.simplefilter("ignore", DeprecationWarning)  # one library's word to another
            arguments.run(arguments, notes)
            sys.stdout.flush()
    except KeyboardInterrupt:
        say("error", "Interrupted.")
        return _INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        say("error", as_flags(_describe(error)))
        return 1
    for note in notes:
        say("note", note)
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns, or pass a Dask collection to a selector."
    if isinstance(error, ValueError | TypeError | ImportError | OSError):
        return str(error)
    return f"Unexpected {type(error).__name__}: {error}"
