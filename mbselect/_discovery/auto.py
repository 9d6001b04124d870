"""The default search."""

from .stmb import stmb as auto

__all__ = ["auto"]
