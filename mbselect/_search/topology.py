"""Searches that find the target's neighbours, then look for spouses among theirs."""

from collections.abc import Callable
from functools import cache

import numpy as np

from .judge import Judge
from .neighbours import Search, get_pcd, hiton_pc, max_min_pc, recognize_pc
from .nodes import Node, union, without
from .steps import Found, Neighbours, separator_among


def ipcmb(judge: Judge, target: Node) -> Found:
    """Find the blanket by PC search, symmetry check and spouse search (Fu and Desmarais 2008)."""
    return _symmetric_blanket(judge, target, recognize_pc)


def pcmb(judge: Judge, target: Node) -> Found:
    """Do the same on the interleaved max-min search (Peña et al. 2007)."""
    return _symmetric_blanket(judge, target, get_pcd)


def hiton_mb(judge: Judge, target: Node) -> Found:
    """HITON-MB (Aliferis et al. 2003). With no symmetry check, it can keep a descendant."""
    return _add_spouses(
        judge, target, _neighbours_of(judge, target, hiton_pc), hiton_pc(judge, target)
    )


def mmmb(judge: Judge, target: Node) -> Found:
    """MMMB (Tsamardinos et al. 2003). With no symmetry check, it can keep a descendant."""
    return _add_spouses(
        judge, target, _neighbours_of(judge, target, max_min_pc), max_min_pc(judge, target)
    )


def _neighbours_of(judge: Judge, target: Node, search: Search) -> Callable[[Node], Neighbours]:
    """Search each other node once. Past the budget, it is taken to confirm the target alone."""
    return cache(lambda node: Neighbours([target]) if judge.exhausted else search(judge, node))


def _symmetric_blanket(judge: Judge, target: Node, search: Search) -> Found:
    own, neighbours = search(judge, target), _neighbours_of(judge, target, search)
    if judge.rules.symmetry == "or":
        others = [x for x in own.separators if target in neighbours(x).members]
        return _add_spouses(
            judge, target, neighbours, Neighbours(own.members + others, own.separators)
        )

    # A failed check's separating set is kept: the column may yet turn out to be a spouse.
    failed = {
        x: neighbours(x).separators.get(target, ())
        for x in own.members
        if target not in neighbours(x).members
    }
    mutual = Neighbours(without(own.members, *failed), own.separators | failed)
    found = _add_spouses(judge, target, neighbours, mutual)
    # A column's near-copy makes its check fail too. So a column goes only if the blanket can stand
    # in for it, which under faithfulness it always can.
    for x in without(failed, *found.spouses):
        members = found.members
        if separator_among(judge, x, target, members, len(own.members)) is None:
            found.direct.append(x)
    return found


def _add_spouses(
    judge: Judge, target: Node, neighbours: Callable[[Node], Neighbours], own: Neighbours
) -> Found:
    """Add each neighbour's neighbours that it connects to the target."""
    theirs = {
        child: without(neighbours(child).members, target, *own.members) for child in own.members
    }
    spouses, among = [], sum(map(len, theirs.values()))
    for child in own.members:
        candidates = np.array(sorted(theirs[child]), np.int64)
        spouses += judge.dependent(
            candidates, target, own.separators_with(candidates, child), among
        )
    return Found(list(own.members), union(spouses))
