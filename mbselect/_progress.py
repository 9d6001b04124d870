"""What a fit tells its caller: warnings, and progress to the log or to a bar."""

import inspect
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any

logger = logging.getLogger("mbselect")
_shown: ContextVar[tuple[str, Any, int] | None] = ContextVar("shown", default=None)


@contextmanager
def progress(
    description: str, unit: str, total: int | None, verbose: int
) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each amount of work done."""
    logger.info("%s: started", description)
    with ExitStack() as stack:
        bar = None
        if verbose and find_spec("tqdm"):
            from tqdm.auto import tqdm

            bar = stack.enter_context(tqdm(desc=description, total=total, unit=f" {unit}"))
        if total is None:  # work of unknown length is shown step by step
            stack.callback(_shown.reset, _shown.set((description, bar, verbose)))
        yield (lambda _: None) if bar is None else bar.update
    logger.info("%s: finished", description)


def announce(step: str) -> None:
    """Say what a single fit is doing now: in the log, and with `verbose` on standard error."""
    if (shown := _shown.get()) is not None:
        description, bar, verbose = shown
        logger.info("%s: %s", description, step)
        if bar is not None:
            bar.set_postfix_str(step)
        elif verbose:
            print(f"{description}: {step}", file=sys.stderr)


def warn(message: str, category: type[Warning]) -> None:
    """Warn, pointing at the first line outside this package, however deep the call."""
    frame, level = inspect.currentframe(), 1
    inside = __package__, "contextlib"  # which enters this package's context managers
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in inside:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
