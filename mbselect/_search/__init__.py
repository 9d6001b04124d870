"""Searches for a blanket, as plain functions over a `Judge`."""

from collections.abc import Callable
from typing import TypeAlias

from .auto import auto_by_tests
from .grow_shrink import fast_iamb, grow_shrink, iamb, inter_iamb, kiamb
from .judge import Judge
from .koller_sahami import koller_sahami
from .nodes import Node
from .steps import Found as Found
from .stmb import stmb, stmb_as_printed
from .topology import hiton_mb, ipcmb, mmmb, pcmb

Algorithm: TypeAlias = Callable[[Judge, Node], Found]

ALGORITHMS: dict[str, Algorithm] = {
    "auto": auto_by_tests,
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
