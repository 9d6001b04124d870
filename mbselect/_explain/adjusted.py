"""The target in its own units, regressed on the kept columns; and what that fit expects."""

from collections.abc import Callable, Mapping, Sequence, Set
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._data.coding import encode
from .._data.coding.kinds import Options
from .._data.reading.raw import ALL_ROWS
from .._data.reading.source import MemorySource
from .._data.reading.targets import SURVIVAL
from .._model.additive.bases import Terms
from .._model.additive.design import MOST_DENSE_TERMS, Design
from .._model.families import Family, Gaussian, family_for
from .._model.model import Model
from .._model.terms import Columns, Factors, product
from .._typing import Array, Bools, Floats, Ints
from .rows import some_rows
from .shaping import add_curves, add_joint_terms, by_chance, deepen_if_room
from .spelling import spell

_INFORMATIVE_ROWS = 2**13  # which give an effect to 1.5% of the unexplained deviation
_MOST_TERMS = 512  # a fit with more takes longer than the search, and no one reads so many effects
_UNKNOWABLE = 1e5  # a variance of so many times one row's: the other columns determine this one


class Kinds(NamedTuple):
    """What a fit has found out that the model starts from. Columns go by their position."""

    is_categorical: Bools
    target_type: str
    joint_terms: Mapping[Factors, int]

    def among(self, columns: Sequence[int]) -> "Kinds":
        """Return the same for a table of these columns alone."""
        joint_terms = _renumbered(self.joint_terms, columns)
        return Kinds(self.is_categorical[list(columns)], self.target_type, joint_terms)


class Estimates(NamedTuple):
    """The mean outcome if all rows had each of some values in one column.

    For survival it is the log hazard, less that of the average row.
    """

    means: Floats  # (outcomes, values)
    covariances: Floats  # (2, values, values): by the model, and by what the rows or groups show
    deviations: Floats  # of each outcome, by which its errors are multiplied
    least_unknowable: float  # variance

    def errors(self, contrasts: Floats) -> Floats:
        """Return the standard errors of sums of the means; NaN where the rows cannot give one."""
        variances = (contrasts @ self.covariances * contrasts).sum(axis=-1).max(axis=0)
        variances[variances > self.least_unknowable] = np.nan
        errors: Floats = self.deviations[:, None] * np.sqrt(variances.clip(0))
        return errors


class AdjustedModel:
    """Each column has a line or indicators, and the curves and joint terms that the rows show.

    Attributes
    ----------
    columns : list of int
        The kept columns that have a term. There are none if the rows are too few for them all.
    rows : ndarray of int
        The source's rows that were fitted. The methods count rows among these.
    classes : list of str
        The classes whose chances are the outcomes. Of two, it is the later in sorted order.
    """

    def __init__(
        self,
        source: MemorySource,
        kept: Sequence[int],
        kinds: Kinds,
        depths: Mapping[Factors, int] | None = None,
    ) -> None:
        """Choose the terms, unless their `depths` are given."""
        self.rows = rows_to_fit(source)
        self.classes: list[str] = []
        self._place = {column: place for place, column in enumerate(kept)}
        part = source.part(kept, self.rows)
        declared = dict(enumerate(kinds.is_categorical[list(kept)].tolist()))
        table = encode(part, Options(declared, part.target))
        self._columns = Columns(Terms(Design(table), table))
        self._centres, self._units = np.zeros(1), np.ones(1)
        self._model = Model(self._columns, self._family(part, kinds.target_type))
        usable = table.schema.usable(besides=[len(kept)])
        n_terms = np.minimum(self._columns.design.n_leading[usable], MOST_DENSE_TERMS).sum()
        is_fitted = n_terms <= min(table.n_rows / 2, _MOST_TERMS) and self._is_varied
        self.columns = [kept[at] for at in usable] if is_fitted else []
        if self.columns:
            self._columns.terms.prepare(usable, self._columns.design.n_terms)
            self._model.deepen(((at,), 1) for at in usable.tolist())
            self._model.state.settle()
        if self.columns and depths is None:
            add_curves(self._model)
            add_joint_terms(self._model, self._among_columns(kinds.joint_terms))
        elif self.columns and depths:
            deepen_if_room(self._model, self._among_columns(depths))

    @property
    def weights(self) -> Floats:
        """Each row's."""
        return self._columns.weights

    @property
    def depths(self) -> dict[Factors, int]:
        """How deep each column and each combination goes."""
        kept, depths = list(self._place), self._model.depths().items()
        return {tuple(sorted(kept[at] for at in factors)): depth for factors, depth in depths}

    @property
    def predictor(self) -> Floats:
        """The linear predictor, with a row for each outcome."""
        predictor: Floats = self._centres[:, None] + self._units[:, None] * self._fitted
        return predictor

    def values(self, column: int) -> Floats:
        """Return a column's numbers or codes, with NaN where it has none or only a sentinel."""
        table, at = self._columns.table, self._place[column]
        values = table.values(at)
        if table.is_continuous(at) and (sentinels := self._columns.design.scale(at).sentinels):
            values[np.isin(values, sentinels)] = np.nan
        return values

    def partners(self, column: int) -> list[int]:
        """Return the columns with which one has a joint term."""
        at, kept = self._place[column], list(self._place)
        joined = {other for factors in self._model.joint if at in factors for other in factors}
        return [kept[other] for other in sorted(joined - {at})]

    def at(self, column: int, rows: Ints, others: Mapping[int, int] = {}) -> Estimates:
        """Give every row the value that each of some rows has in a column, and average the fit.

        The `others` are columns that have the value of one row throughout.
        """
        state, shares = self._model.state, self.weights / self.weights.sum()
        (design, slopes, _), family = self._fit, state.family
        places, pinned = self._pinned([{column: row, **others} for row in rows.tolist()])
        if family.has_link:
            by_block = [slopes[0, at] for at in places]
            rest = self._fitted[0] - sum(slopes[0, at] @ design[at] for at in places)
            predictors = [rest + sum(map(np.matmul, by_block, own)) for own in pinned]
            by_row, rises = family.means(np.array(predictors))
            means, rises = (by_row @ shares)[None], rises * shares
            gradients = rises @ design.T
            gradients[:, np.concatenate(places)] = list(map(_weighted_sums, pinned, rises))
        else:
            gradients = np.tile(self._mean_row, (len(rows), 1))
            gradients[:, np.concatenate(places)] = [_weighted_sums(own, shares) for own in pinned]
            gradients -= self._mean_row * family.is_relative
            means = self._centres[:, None] + self._units[:, None] * (slopes @ gradients.T)
        covariances, deviations = self._uncertainty
        unknowable = _UNKNOWABLE / family.n_informative
        return Estimates(means, gradients @ covariances @ gradients.T, deviations, unknowable)

    def losses(self, item_of: Ints) -> Callable[[Set[int]], float]:
        """Return minus the chi-square of any items' terms, beyond chance, in the quadratic form."""
        state, kept = self._model.state, list(self._place)
        design, slopes, _ = state.fit
        products = state.point.curvature(design) @ design.T
        gradients = products @ (slopes * (self._units / self._uncertainty[1])[:, None]).T
        products[np.diag_indices(len(design))] += state.ridge
        blocks = [
            ({int(item_of[kept[at]]) for at in term.factors}, state.places[term].tolist())
            for term in chain(*self._model.terms.values())
        ]

        def loss(items: Set[int]) -> float:
            present = [places for own, places in blocks if own <= items]
            at = np.array([0, *chain(*present)])
            gain = np.vdot(gradients[at], np.linalg.solve(products[at[:, None], at], gradients[at]))
            return float(sum(by_chance(len(slopes) * len(own)) for own in present) - gain)

        return loss

    def _family(self, part: MemorySource, target_type: str) -> Family:
        weights, groups = self.weights, self._columns.groups
        y, shares = part.raw.numbers(part.n_features), weights / weights.sum()
        # A sample may lack a very rare class, or any event.
        self._is_varied = bool(part.survival.event.any() if part.survival else np.ptp(y) > 0)
        outcomes, is_number = y[None], target_type in ("continuous", SURVIVAL)
        if not is_number:
            _, firsts, codes = np.unique(y, return_index=True, return_inverse=True)
            names, order = classes_in_order(part, firsts)
            by_size = order[np.argsort(-np.bincount(codes, weights)[order], kind="stable")]
            shown = order[-1:] if len(order) <= 2 else by_size[:MOST_DENSE_TERMS]
            self.classes = [names[at] for at in shown]
            outcomes = 1.0 * (codes == shown[:, None])
        own = family_for(outcomes[0], is_number, part.survival, weights, groups)
        if own and len(outcomes) == 1:
            return own
        scale = np.abs(outcomes).max() or 1.0  # lest the squares overflow
        centres = outcomes / scale @ shares
        centred = outcomes / scale - centres[:, None]
        deviations = np.maximum(np.sqrt(centred**2 @ shares), 1e-300)
        self._centres, self._units = scale * centres, scale * deviations
        return Gaussian(centred / deviations[:, None], weights, groups)

    def _among_columns(self, joint: Mapping[Factors, int]) -> dict[Factors, int]:
        fitted = {
            factors: depth for factors, depth in joint.items() if {*factors} <= {*self.columns}
        }
        return _renumbered(fitted, list(self._place))

    def _pinned(self, settings: list[dict[int, int]]) -> tuple[list[Ints], list[list[Array]]]:
        """Return the places of some columns' blocks of terms, and their rows under each setting."""
        model, columns, pinned = self._model, self._columns, []
        at = [self._place[column] for column in settings[0]]
        depths = {key: depth for key, depth in model.depths().items() if set(key) & set(at)}
        singles = {x: columns.curves((x,), depths[x,]).rows for x in at}
        for setting in settings:
            rows = dict(zip(at, np.array([*setting.values()])[:, None], strict=True))
            blocks = [
                product([columns.codes[x].curves(depth, rows.get(x, ALL_ROWS)) for x in key]).rows
                if len(key) > 1
                else singles[key[0]][:, rows[key[0]]]
                for key, depth in depths.items()
            ]
            pinned.append(blocks)
        places = ([model.state.places[term] for term in model.terms[key]] for key in depths)
        return list(map(np.concatenate, places)), pinned

    @cached_property
    def _fit(self) -> tuple[Floats, Floats, Floats]:
        """The terms' rows, their slopes, and the inverse of the curvature.

        An average over the rows reaches combinations of values that no row has, where a surface is
        unknown. So its slopes get a normal prior, as wide as what it adds among the rows.
        """
        model, (design, slopes, inverse) = self._model, self._model.state.fit
        if not model.joint:
            return design, slopes, inverse
        products = model.state.point.curvature(design) @ design.T
        precisions = np.full(len(design), model.state.ridge)
        for terms in map(model.terms.__getitem__, model.joint):
            at, added = (
                np.concatenate([model.state.places[t] for t in terms]),
                model.state.look(terms),
            )
            share = added.dof / max(added.statistic - added.dof, 1)
            precisions[at] += share * model.state.point.variances.sum()
        inverse = np.asarray(np.linalg.inv(products + np.diag(precisions)), np.float64)
        return design, slopes @ products @ inverse, inverse

    @cached_property
    def _fitted(self) -> Floats:
        return self._fit[1] @ self._fit[0]

    @cached_property
    def _mean_row(self) -> Floats:
        means: Floats = self._fit[0] @ (self.weights / self.weights.sum())
        return means

    @cached_property
    def _uncertainty(self) -> tuple[Floats, Floats]:
        """Return two covariances of the first outcome's slopes, and each outcome's deviation."""
        state, (design, _, inverse) = self._model.state, self._fit
        family, deviations = state.family, np.ones(1)
        if family.is_quadratic:
            errors = family.at(self._fitted).residuals
            deviations = np.sqrt((errors**2 / self.weights).sum(axis=1) / state.n_left + 1e-30)
        scores = family.influences(self._fitted, design) / deviations[0]
        if family.groups:
            scores = family.groups.sums(scores / family.groups.weights)
        elif self._columns.table.has_whole_counts:  # repeated rows, each with a score of its own
            scores /= np.sqrt(self.weights)
        sandwich = inverse @ (scores @ scores.T) @ inverse
        return np.array([inverse, sandwich]), deviations * self._units


def rows_to_fit(source: MemorySource) -> Ints:
    """Return the rows that the model needs."""
    return some_rows(source, source.n_features, _INFORMATIVE_ROWS)


def classes_in_order(source: MemorySource, rows: Ints) -> tuple[list[str], Ints]:
    """Name the classes of some rows, and sort them as scikit-learn would."""
    names, target = spell(source.target_cells(rows)), source.n_features
    is_text = target in source.raw.categories
    return names, np.argsort(names if is_text else source.raw.numbers(target, rows))


def _renumbered(depths: Mapping[Factors, int], columns: Sequence[int]) -> dict[Factors, int]:
    place = {column: at for at, column in enumerate(columns)}
    return {
        tuple(sorted(map(place.__getitem__, factors))): depth
        for factors, depth in depths.items()
        if place.keys() >= set(factors)
    }


def _weighted_sums(blocks: list[Array], weights: Floats) -> Floats:
    """Sum over the rows; terms with one entry have it in all of them."""
    total, narrow = np.array([weights.sum()]), weights.astype(np.float32)  # as joint terms are
    return np.concatenate([own @ (total if own.shape[1] == 1 else narrow) for own in blocks])
