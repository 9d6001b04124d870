"""Read a discrete Bayesian network in the Bayesian Interchange Format, and sample it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mbselect._typing import Floats
from mbselect.datasets._discrete import forward_sample

_VARIABLE = re.compile(r"variable\s+(\S+)\s*\{[^{}]*\{([^}]*)\}")
_PROBABILITY = re.compile(r"probability\s*\(([^|)]*)\|?([^)]*)\)\s*\{([^}]*)\}")
_ROW = re.compile(r"(?:table|\(([^)]*)\))([^;]*);")


@dataclass(frozen=True)
class Network:
    """Nodes in their declared order. A table has an axis for each parent, and then the node's."""

    names: list[str]
    parents: list[list[int]]
    tables: list[Floats]

    @property
    def edges(self) -> list[tuple[str, str]]:
        """The (parent, child) pairs, by name."""
        families = zip(self.names, self.parents, strict=True)
        return [(self.names[parent], child) for child, own in families for parent in own]

    def sample(self, n_rows: int, seed: int) -> pd.DataFrame:
        """Draw rows, with each level coded by its place in the node's declaration."""
        rng = np.random.default_rng(seed)
        codes = forward_sample(self.parents, self.tables, n_rows, rng)
        return pd.DataFrame(codes, columns=self.names)


def parse_bif(text: str) -> Network:
    """Parse BIF as the bnlearn repository writes it, with a line for each state of the parents."""
    levels = {name: _items(listed) for name, listed in _VARIABLE.findall(text)}
    names, parents, tables = list(levels), {}, {}
    for head, given, body in _PROBABILITY.findall(text):
        node, own = head.strip(), _items(given)
        table = np.full([len(levels[name]) for name in [*own, node]], np.nan)
        for states, numbers in _ROW.findall(body):
            pairs = zip(own, _items(states), strict=True)
            table[tuple(levels[parent].index(state) for parent, state in pairs)] = _items(numbers)
        totals = table.sum(axis=-1, keepdims=True)
        if not np.allclose(totals, 1, atol=0.01):
            raise ValueError(f"The probabilities of {node} are incomplete, or do not sum to 1.")
        parents[node], tables[node] = [names.index(parent) for parent in own], table / totals
    if not names or set(tables) != set(names):
        raise ValueError("Expected BIF text with a probability block for each variable.")
    return Network(names, [parents[name] for name in names], [tables[name] for name in names])


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
