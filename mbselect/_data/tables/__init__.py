"""Typed and coded tables: their schema, and how they are stored and counted."""
