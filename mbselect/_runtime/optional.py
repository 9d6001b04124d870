"""Imports of the packages that come with an extra."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with mbselect's '{extra}' extra. "
            f'In a clone of mbselect, run: pip install ".[{extra}]"'
        ) from error
