"""Divide-and-conquer searches: the target's neighbours first, then spouses among theirs.

A neighbour's neighbour x is a spouse if it depends on the target given its separator and that
neighbour, which is then their common child. IPCMB and PCMB also require each neighbour's own search
to find the target. That symmetry check removes the descendants, and makes them sound.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from .neighbours import Search, get_pcd, hiton_pc, max_min_pc, recognize_pc
from .nodes import Node, union, without
from .steps import Found, Neighbours, separator_among
from .tester import CITester


def ipcmb(tester: CITester, target: Node) -> Found:
    """Find the blanket by PC search, symmetry check and spouse search (Fu and Desmarais 2008)."""
    return _symmetric_blanket(tester, target, recognize_pc)


def pcmb(tester: CITester, target: Node) -> Found:
    """Do the same on the interleaved max-min search (Peña et al. 2007)."""
    return _symmetric_blanket(tester, target, get_pcd)


def hiton_mb(tester: CITester, target: Node) -> Found:
    """HITON-MB (Aliferis et al. 2003). With no symmetry check, it can keep a descendant."""
    return _add_spouses(
        tester, target, _neighbours_of(tester, target, hiton_pc), hiton_pc(tester, target)
    )


def mmmb(tester: CITester, target: Node) -> Found:
    """MMMB (Tsamardinos et al. 2003). With no symmetry check, it can keep a descendant."""
    return _add_spouses(
        tester, target, _neighbours_of(tester, target, max_min_pc), max_min_pc(tester, target)
    )


def _neighbours_of(tester: CITester, target: Node, search: Search) -> Callable[[Node], Neighbours]:
    """Search each other node once. Past the budget, it is taken to confirm the target alone."""
    return cache(lambda node: Neighbours([target]) if tester.exhausted else search(tester, node))


def _symmetric_blanket(tester: CITester, target: Node, search: Search) -> Found:
    own, neighbours = search(tester, target), _neighbours_of(tester, target, search)
    if tester.rules.symmetry == "or":
        others = [x for x in own.separators if target in neighbours(x).members]
        return _add_spouses(
            tester, target, neighbours, Neighbours(own.members + others, own.separators)
        )

    # A failed check's separating set is kept: the column may yet turn out to be a spouse.
    failed = {
        x: neighbours(x).separators.get(target, ())
        for x in own.members
        if target not in neighbours(x).members
    }
    mutual = Neighbours(without(own.members, *failed), own.separators | failed)
    found = _add_spouses(tester, target, neighbours, mutual)
    # A column's near-copy makes its check fail too. So a column goes only if the blanket can stand
    # in for it, which under faithfulness it always can.
    for x in without(failed, *found.spouses):
        members = found.members
        if separator_among(tester, x, target, members, len(own.members)) is None:
            found.direct.append(x)
    return found


def _add_spouses(
    tester: CITester, target: Node, neighbours: Callable[[Node], Neighbours], own: Neighbours
) -> Found:
    """Add each neighbour's neighbours that it connects to the target."""
    theirs = {
        child: without(neighbours(child).members, target, *own.members) for child in own.members
    }
    spouses, among = [], sum(map(len, theirs.values()))
    for child in own.members:
        candidates = np.array(sorted(theirs[child]), np.int64)
        spouses += tester.dependent(
            candidates, target, own.separators_with(candidates, child), among
        )
    return Found(list(own.members), union(spouses))
