"""Feature groups: columns that are tested, ranked, kept and explained as one."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from .._data.reading.labels import positions_of
from .._data.tables.table import StoredTable
from .._search.nodes import Node, Spans, union
from .._stats.ties import signatures
from .._typing import Ints


def read_feature_groups(
    feature_groups: Mapping[Hashable, Any] | None, features: list[Hashable]
) -> dict[Hashable, list[int]]:
    """Return each group's positions."""
    groups: dict[Hashable, list[int]] = {}
    owners: dict[int, Hashable] = {}
    for name, columns in (feature_groups or {}).items():
        groups[name] = positions_of(columns, features, f"feature_groups[{name!r}]")
        if not groups[name]:
            raise ValueError(f"feature_groups[{name!r}] has no columns. Remove it, or list some.")
        for column in groups[name]:
            if owners.setdefault(column, name) != name:
                raise ValueError(
                    f"Column {features[column]!r} is in the feature groups {owners[column]!r} and "
                    f"{name!r}. Put it in one, or join them."
                )
    return groups


class FeatureGroups:
    """Translates between columns and nodes. A column that is set aside still goes with its group.

    Attributes
    ----------
    node_of : ndarray of int
        Each column's node: itself, or the first that its group is tested by.
    names : dict
        The name of each node that is a group.
    spans : Spans
        The columns that each such node is tested by.
    """

    def __init__(self, groups: dict[Hashable, list[int]], table: StoredTable) -> None:
        self.node_of: Ints = np.arange(len(table.labels))
        self.names: dict[Node, Hashable] = {}
        self._columns: dict[Node, list[int]] = {}
        usable = _in_order(list(groups.values()), table)
        for (name, columns), tested in zip(groups.items(), usable, strict=True):
            self.node_of[columns] = node = (tested or columns)[0]
            self.names[node], self._columns[node] = name, columns
        self.spans = Spans(filter(None, usable))

    def nodes(self, columns: Iterable[int]) -> list[Node]:
        """Return the nodes that hold some columns, each once."""
        return list(dict.fromkeys(self.node_of[list(columns)].tolist()))

    def columns(self, nodes: Iterable[Node]) -> list[int]:
        """Return all the columns of some nodes."""
        return [column for node in nodes for column in self._columns.get(node, (node,))]


def _in_order(groups: list[list[int]], table: StoredTable) -> list[list[int]]:
    """Sort each group's usable columns by their content, since each is tested given the earlier."""
    usable = [[at for at in group if at not in table.schema.set_aside] for group in groups]
    if not (columns := union(*(group for group in usable if len(group) > 1))):
        return usable
    keys = np.zeros(len(table.labels))
    keys[columns] = signatures(table, np.array(columns))
    return [sorted(group, key=lambda at: (-keys[at], at)) for group in usable]
