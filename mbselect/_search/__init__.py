"""Searches for a Markov blanket. Each is a function of a `CITester` and a target.

A search asks whether a *node* is independent of the target given others, and reads no rows itself.
A node is a column, or a feature group. The files, from the bottom up:

=================  ================================================================================
`nodes`            sets of nodes, and the chain rule that tests a feature group
`questions`        the results of tests, each computed once and charged to the budget
`record`           which test decided each column's fate
`tester`           from p-values to verdicts, with Bonferroni's correction
`steps`            growing, shrinking and pruning, which the algorithms share
`neighbours`       searches for parents and children
`stmb`, `topology`, `grow_shrink`, `koller_sahami`, `jmi`
                   the published algorithms; `published` runs one
`regression`       the target's regression, as a search sees it
`graphs`           Bayesian model averaging over networks
`auto`             the default, which joins those two
`reasons`, `equivalents`, `ranking`
                   the tests that follow a search
=================  ================================================================================
"""

from collections.abc import Callable
from typing import TypeAlias

from .auto import stmb_grown
from .grow_shrink import fast_iamb, grow_shrink, iamb, inter_iamb, kiamb
from .koller_sahami import koller_sahami
from .nodes import Node
from .steps import Found as Found
from .stmb import stmb, stmb_as_printed
from .tester import CITester
from .topology import hiton_mb, ipcmb, mmmb, pcmb

Algorithm: TypeAlias = Callable[[CITester, Node], Found]

ALGORITHMS: dict[str, Algorithm] = {
    "auto": stmb_grown,  # with any test but the default, for which the plan calls `auto.auto`
    "stmb": stmb,
    "stmb-paper": stmb_as_printed,
    "ipcmb": ipcmb,
    "pcmb": pcmb,
    "hiton": hiton_mb,
    "mmmb": mmmb,
    "gs": grow_shrink,
    "iamb": iamb,
    "inter-iamb": inter_iamb,
    "fast-iamb": fast_iamb,
    "kiamb": kiamb,
    "ks": koller_sahami,
}
