"""Let Ctrl-C end the command line quietly, from before its slow imports. Programs are left alone.

Python imports the package before it runs the command, so this is the package's first import.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

INTERRUPTED = 130  # as a shell reports a process that Ctrl-C ended


def _is_the_command() -> bool:
    program, *arguments = sys.argv or [""]
    if program == "-m":  # Python is still looking for the module, which stands before its arguments
        return sys.orig_argv[-1 - len(arguments) :][:1] in (["mbselect"], ["-mmbselect"])
    return Path(program).name in ("mbselect", "mbselect.exe")


def _exit_at_once(*_: object) -> None:
    # An exception would not do: imports and compilers turn it into others, or print and ignore it.
    os.write(2, b"mbselect: error: Interrupted.\n")
    os._exit(INTERRUPTED)


@contextmanager
def cleaning_up() -> Iterator[None]:
    """Have Ctrl-C raise `KeyboardInterrupt` as usual, while there is something to undo."""
    if signal.getsignal(signal.SIGINT) is not _exit_at_once:
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, _exit_at_once)


# A shell has a job in the background ignore the signal.
if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _exit_at_once)
