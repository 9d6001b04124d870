"""What a fit tells its caller: warnings, and progress to the log or to a bar."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

logger = logging.getLogger("mbselect")


@contextmanager
def progress(
    description: str, unit: str, total: int | None, verbose: int
) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each amount of work done."""
    logger.info("%s: started", description)
    if verbose and find_spec("tqdm"):
        from tqdm.auto import tqdm

        with tqdm(desc=description, total=total, unit=f" {unit}") as bar:
            yield bar.update
    else:
        yield lambda _: None
    logger.info("%s: finished", description)


def warn(message: str, category: type[Warning]) -> None:
    """Warn, pointing at the first line outside this package, however deep the call."""
    frame, level = inspect.currentframe(), 1
    inside = __package__, "contextlib"  # which enters this package's context managers
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in inside:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
