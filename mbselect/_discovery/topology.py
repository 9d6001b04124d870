"""Searches that find the target's neighbours, then look for spouses among theirs."""

import numpy as np

from .neighbours import Search, get_pcd, hiton_pc, max_min_pc, neighbours, recognize_pc
from .steps import Found, Neighbours, separator_among, union, without
from .tests import Node, Tests


def ipcmb(tests: Tests, target: Node) -> Found:
    """Find the blanket by PC search, symmetry check and spouse search (Fu and Desmarais 2008)."""
    return _symmetric_blanket(tests, target, recognize_pc)


def pcmb(tests: Tests, target: Node) -> Found:
    """Do the same on the interleaved max-min search (Peña et al. 2007)."""
    return _symmetric_blanket(tests, target, get_pcd)


def hiton_mb(tests: Tests, target: Node) -> Found:
    """HITON-MB (Aliferis et al. 2003). With no symmetry check, it can keep a descendant."""
    return _add_spouses(tests, target, hiton_pc, neighbours(tests, hiton_pc, target))


def mmmb(tests: Tests, target: Node) -> Found:
    """MMMB (Tsamardinos et al. 2003). With no symmetry check, it can keep a descendant."""
    return _add_spouses(tests, target, max_min_pc, neighbours(tests, max_min_pc, target))


def _symmetric_blanket(tests: Tests, target: Node, search: Search) -> Found:
    own = neighbours(tests, search, target)
    if tests.rules.symmetry == "or":
        others = [x for x in own.separators if target in neighbours(tests, search, x).members]
        return _add_spouses(tests, target, search, Neighbours(own.members + others, own.separators))

    # A failed check's separating set is kept: the column may yet turn out to be a spouse.
    failed = {
        x: neighbours(tests, search, x).separators.get(target, ())
        for x in own.members
        if target not in neighbours(tests, search, x).members
    }
    mutual = Neighbours(without(own.members, *failed), own.separators | failed)
    found = _add_spouses(tests, target, search, mutual)
    # A column's near-copy makes its check fail too. So a column goes only if the blanket can stand
    # in for it, which under faithfulness it always can.
    for x in without(failed, *found.spouses):
        members = found.direct + found.spouses
        if separator_among(tests, x, target, members, len(own.members)) is None:
            found.direct.append(x)
    return found


def _add_spouses(tests: Tests, target: Node, search: Search, own: Neighbours) -> Found:
    """Add each neighbour's neighbours that it connects to the target."""
    theirs = {
        child: without(neighbours(tests, search, child).members, target, *own.members)
        for child in own.members
    }
    spouses, among = [], sum(map(len, theirs.values()))
    for child in own.members:
        candidates = np.array(sorted(theirs[child]), np.int64)
        spouses += tests.dependent(
            candidates, target, own.separators_with(candidates, child), among
        )
    return Found(list(own.members), union(spouses))
