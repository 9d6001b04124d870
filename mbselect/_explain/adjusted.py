"""Average adjusted predictions, also called predictive margins, from a model of the kept columns.

The target is fitted in its own units: by least squares, or by logistic or Cox regression. Every row
is then given one value in one column, and the fitted outcomes are averaged. Standard errors come
from the delta method, with the greater of the model's variance and the sandwich's.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._data.coding import encode
from .._data.coding.kinds import Options
from .._data.reading.source import MemorySource
from .._data.tables.sampling import informative_rows
from .._regression.basis import MANY_LEVELS, MOST_FACTORS, NUMBER_WIDTHS, Block
from .._regression.coding import LEVELS
from .._regression.design import Design
from .._regression.families import Binomial, Cox, Family, Gaussian
from .._regression.model import Gram
from .._regression.selection import ModelSelection, Task
from .._typing import Bools, Floats, Ints
from .result import NO_NODE, Result
from .spelling import spell

_INFORMATIVE_ROWS = 2**13  # which give an effect to 1.5% of the unexplained deviation
_MOST_TERMS = 512  # a fit with more takes longer than the search, and no one reads so many effects
_UNKNOWABLE = 1e5  # a variance of so many times one row's: the other columns determine this one


class Kinds(NamedTuple):
    """What a fit has found out that the model starts from. Columns go by their position."""

    is_categorical: Bools
    target_type: str
    blocks: Collection[Block] = ()

    def among(self, columns: Sequence[int]) -> "Kinds":
        """Return the same for a table of these columns alone."""
        blocks = _renumbered(self.blocks, {column: at for at, column in enumerate(columns)})
        return Kinds(self.is_categorical[list(columns)], self.target_type, blocks)


def kinds_of(result: Result, is_categorical: Bools) -> list[Kinds]:
    """Return what a model of each target starts from."""
    kinds = []
    for own in result.targets:
        blocks = [
            Block(tuple(x for x in columns if x != NO_NODE), level)
            for *columns, width in own.interactions.tolist()
            for level in range(NUMBER_WIDTHS.searchsorted(width) + 1)
        ]
        labels = [x for x, names in own.factors.items() if LEVELS in names]
        is_label = np.isin(np.arange(len(is_categorical)), labels)
        kinds.append(Kinds(is_categorical | is_label, own.target_type, blocks))
    return kinds


def as_interactions(blocks: Iterable[Block]) -> Ints:
    """Return blocks of several columns as a result stores them."""
    padding = (NO_NODE,) * MOST_FACTORS
    rows = [
        (*(columns + padding)[:MOST_FACTORS], NUMBER_WIDTHS[max(level, 0)])
        for columns, level in blocks
    ]
    return np.array(rows, np.int64).reshape(-1, MOST_FACTORS + 1)


class Estimates(NamedTuple):
    """The mean outcome if all rows had each of some values in one column.

    For survival it is the log hazard, less that of the average row.
    """

    means: Floats  # (outcomes, values)
    covariances: Floats  # (3, values, values): by the model, by the sandwich, and a lower bound
    deviations: Floats  # of each outcome, by which its errors are multiplied
    least_unknowable: float  # variance

    def errors(self, contrasts: Floats) -> Floats:
        """Return the standard errors of sums of the means; NaN where the rows cannot give one."""
        variances = (contrasts @ self.covariances * contrasts).sum(axis=-1).max(axis=0)
        variances[variances > self.least_unknowable] = np.nan
        errors: Floats = self.deviations[:, None] * np.sqrt(variances.clip(0))
        return errors


class AdjustedModel:
    """Each column has a line or indicators, and the curves and interactions that the rows show.

    Attributes
    ----------
    columns : list of int
        The kept columns that have a term. There are none if the rows are too few for them all.
    rows : ndarray of int
        The source's rows that were fitted. The methods count rows among these.
    classes : list of str
        The classes whose probabilities are the outcomes. Of two, it is the later in sorted order.
    """

    def __init__(
        self, source: MemorySource, kept: Sequence[int], kinds: Kinds, keeps_blocks: bool = False
    ) -> None:
        """Choose the terms, starting from the blocks of `kinds`, or else keeping them."""
        self.rows, self.classes = rows_to_fit(source), list[str]()
        self._place = {column: place for place, column in enumerate(kept)}
        part, kinds = source.part(kept, self.rows), kinds.among(kept)
        table = encode(part, Options(dict(enumerate(kinds.is_categorical.tolist())), part.target))
        self._design = design = Design(table)
        self._part = design.coder.code(table)
        self.weights: Floats = self._part.weights
        self._centres, self._units = np.zeros(1), np.ones(1)
        family = self._family(part, kinds.target_type)

        usable = np.flatnonzero(design.basis.n_terms[:-1]).tolist()
        n_terms = design.basis.n_leading[usable].sum()
        if family is None or n_terms > min(table.n_rows / 2, _MOST_TERMS):
            family, usable = family or Gaussian(lambda rows: np.zeros((1, len(rows)))), []
        self.columns = [kept[at] for at in usable]
        start = [block for block in kinds.blocks if {*block.columns} <= {*usable}]
        # The parts of a long or a grouped table are in another order than its outcomes.
        design.keep_together(self._part)
        task = Task(forced=usable, fixed=start if keeps_blocks else ())
        self._model = ModelSelection(design, family, task, start).model.refit(design)

    @property
    def blocks(self) -> list[Block]:
        """The model's, by the columns' positions in the source."""
        return _renumbered(self._model.blocks, dict(enumerate(self._place)))

    @property
    def predictor(self) -> Floats:
        """The linear predictor, with a row for each outcome."""
        return self._centres[:, None] + self._units[:, None] * self._model.predictor(self._part)

    def values(self, column: int) -> Floats:
        """Return a column's numbers or codes, with NaN where it has none or only a sentinel."""
        at = self._place[column]
        return np.where(
            self._design.coder.is_flagged(self._part, at), np.nan, self._design.table.values(at)
        )

    def partners(self, column: int) -> list[int]:
        """Return the columns with which one has an interaction."""
        joined = {x for block in self.blocks if column in block.columns for x in block.columns}
        return sorted(joined - {column})

    def at(self, column: int, rows: Ints, others: Mapping[int, int] = {}) -> Estimates:
        """Give every row the value that each of some rows has in a column, and average the fit.

        The `others` are columns that have the value of one row throughout.
        """
        model, terms, shares = self._model, self._terms, self.weights / self.weights.sum()
        slopes, covariances, deviations = self._fit
        places = {self._place[x] for x in (column, *others)}
        is_moved = [bool(places & {*block.columns}) for block in model.blocks]
        moved = np.flatnonzero(np.repeat(is_moved, list(map(len, model.blocks.values()))))
        rest = slopes @ terms - slopes[:, 1 + moved] @ terms[1 + moved]
        means, gradients = np.empty((len(slopes), len(rows))), np.empty((len(rows), len(terms)))
        for at, row in enumerate(rows.tolist()):
            cells = {self._place[x]: own for x, own in {column: row, **others}.items()}
            pinned = model.basis.evaluate(self._part.with_cells_of(cells), model.factors[moved])
            outcomes, weights = rest + slopes[:, 1 + moved] @ pinned, shares
            if isinstance(model.family, Binomial):
                outcomes = expit(outcomes)
                weights = shares * outcomes[0] * (1 - outcomes[0])
            means[:, at], gradients[at] = outcomes @ shares, terms @ weights
            gradients[at, 1 + moved] = pinned @ weights
        if isinstance(model.family, Cox):
            means, gradients = means - slopes @ terms @ shares, gradients - terms @ shares
        means = self._centres[:, None] + self._units[:, None] * means
        unknowable = _UNKNOWABLE / self._design.n_rows
        return Estimates(means, gradients @ covariances @ gradients.T, deviations, unknowable)

    def losses(self, item_of: Ints) -> Callable[[Set[int]], float]:
        """Return minus the chi-square of any items' terms, beyond chance, in the quadratic form."""
        matrix = Gram(self._design, self._model).matrix
        needs = [{int(item_of[x]) for x in block.columns} for block in self.blocks]
        dof = np.diff(matrix.bounds) * self._model.family.n_responses
        by_chance = dof + 3 * np.sqrt(dof)  # which one useless block in twenty exceeds

        def loss(items: Set[int]) -> float:
            matrix.switch(np.array([True, *(own <= items for own in needs)]))
            return float(by_chance @ matrix.is_on + matrix.left * matrix.dof / matrix.total)

        return loss

    def _family(self, part: MemorySource, target_type: str) -> Family | None:
        """Return None where a sample lacks a very rare class, or any event."""
        if part.survival:
            return Cox() if part.survival.event.any() else None
        y, shares = part.raw.numbers(part.n_features), self.weights / self.weights.sum()
        outcomes = y[None]
        if target_type != "continuous":
            _, firsts, codes = np.unique(y, return_index=True, return_inverse=True)
            names, order = classes_in_order(part, firsts)
            by_size = order[np.argsort(-np.bincount(codes, shares)[order], kind="stable")]
            shown = order[-1:] if len(order) <= 2 else by_size[:MANY_LEVELS]
            self.classes, outcomes = [names[at] for at in shown], 1.0 * (codes == shown[:, None])
        if not np.ptp(y) > 0:
            return None
        if len(self.classes) == 1:
            return Binomial(lambda _: outcomes)
        scale = np.abs(outcomes).max()  # lest the squares overflow
        centres = outcomes / scale @ shares
        centred = outcomes / scale - centres[:, None]
        deviations = np.maximum(np.sqrt(centred**2 @ shares), 1e-300)
        self._centres, self._units = scale * centres, scale * deviations
        centred /= deviations[:, None]
        return Gaussian(lambda _: centred, len(centred))

    @cached_property
    def _terms(self) -> Floats:
        return self._model.terms(self._part)

    @cached_property
    def _fit(self) -> tuple[Floats, Floats, Floats]:
        """The slopes, the covariances of them for unit noise, and each outcome's deviation.

        An average over the rows reaches combinations of values that no row has, where an
        interaction is unknown. So its slopes get a normal prior, as wide as what it adds.
        """
        model, terms = self._model, self._terms
        gram = Gram(self._design, model, {})
        matrix, information = gram.matrix, gram.information
        matrix.climb(matrix.is_on, 0)
        dof = gram.live_dof(matrix)
        shares = dof / np.maximum(-matrix.gains - dof, 1)
        shares *= [False, *(len(block.columns) > 1 for block in model.blocks)]
        precisions = (1e-9 + shares.repeat(np.diff(matrix.bounds))) * information.diagonal().mean()
        inverse = np.linalg.inv(information + np.diag(precisions))
        deviations = np.linalg.norm(np.linalg.inv(model.whitener), axis=1) * self._units
        # The ridge of a likelihood would hide that some terms determine each other.
        plain = 1e3 * terms * self.weights @ terms.T
        plain += 1e-9 * self.weights.sum() * np.eye(len(terms))
        covariances = np.array([inverse, inverse @ gram.meat @ inverse, np.linalg.inv(plain)])
        return model.slopes @ information @ inverse, covariances, deviations


def rows_to_fit(source: MemorySource) -> Ints:
    """Return the rows that the model needs."""
    return informative_rows(source, source.n_features, _INFORMATIVE_ROWS)


def classes_in_order(source: MemorySource, rows: Ints) -> tuple[list[str], Ints]:
    """Name the classes of some rows, and sort them as scikit-learn would."""
    names, target = spell(source.target_cells(rows)), source.n_features
    is_text = target in source.raw.categories
    return names, np.argsort(names if is_text else source.raw.numbers(target, rows))


def _renumbered(blocks: Iterable[Block], place: Mapping[int, int]) -> list[Block]:
    return [
        Block(tuple(sorted(place[x] for x in columns)), level)
        for columns, level in blocks
        if place.keys() >= set(columns)
    ]
