from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm

from benchmarks.blankets.survival import make_study
from mbselect import FitCache, MarkovBlanketSelector, STMBSelector
from mbselect._cli.held_out import _concordance
from mbselect._data.reading.source import open_targets
from mbselect._data.reading.targets import Survival, read_survival
from mbselect._engine.plan import Settings
from mbselect._engine.steps import encoded
from mbselect._explain.profiles import Outcome
from mbselect.ci import MixedTest, Queries
from mbselect.exceptions import DataWarning
from tests.rows.samples import cohort, cox_at, records

pytestmark = pytest.mark.filterwarnings("error")
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def cut(X, y, step):
    """Cut each row at every multiple of `step`; return the pieces and their subjects."""
    starts = step * np.arange(y["exit"].max() / step)
    entry = np.maximum(y["entry"][:, None], starts)
    end = np.minimum(y["exit"][:, None], starts + step)
    subjects, at = np.nonzero(entry < end)[0], entry < end
    event = y["event"][subjects] & (end[at] == y["exit"][subjects])
    return X.iloc[subjects], records(event, entry[at], end[at]), subjects


def at_risk(survival):
    """Return a row for each event, and a column for each row."""
    times = survival.time[survival.event, None]
    return (survival.entry < times) & (times <= survival.time)


def test_a_flag_that_follows_the_age_at_entry_is_dropped():
    fits = [MarkovBlanketSelector(alpha=0.01).fit(*cohort(seed)) for seed in range(5)]
    assert [(fit.target_type_, fit.blanket_.members) for fit in fits] == [("survival", ("x0",))] * 5
    X, y = cohort(0)
    assert "flag" in MarkovBlanketSelector().fit(X, y[["event", "exit"]]).blanket_.members


@pytest.mark.parametrize("n_times", [2, 3, 8, 13, 200])
def test_risk_sets_are_those_of_a_plain_comparison(n_times):
    random = np.random.default_rng(n_times)
    entry = random.integers(n_times, size=90)
    survival = Survival(random.random(90) < 0.6, random.integers(entry, n_times) + 1.0, 1.0 * entry)
    sets = survival.risk_sets()
    members = at_risk(survival.take(sets.order))
    # No difference of running totals could keep the digits of these.
    by_row, by_event = (np.exp(random.uniform(-150, 0, (2, 3, n))) for n in members.shape[::-1])
    np.testing.assert_allclose(sets.totals(by_row), by_row @ members.T, rtol=1e-12)
    np.testing.assert_allclose(sets.endured(by_event), by_event @ members, rtol=1e-12)

    weights, members = random.uniform(0.5, 3, 90), at_risk(survival)
    expected = weights[survival.event] / (members @ weights) @ members - survival.event
    assert survival.log_rank_scores(weights) == pytest.approx(expected)


@pytest.mark.parametrize(("design", "tolerance"), [("changing", 1e-3), ("tied", 0.01)])
def test_the_likelihood_is_that_of_statsmodels(design, tolerance):
    (X, y, _), slopes = make_study(design, 0.2, seed=0, n_subjects=200), np.array([-0.2, 0.1])
    # statsmodels has a row at risk at its entry too.
    peer = sm.PHReg(y["exit"], X, y["event"], entry=y["entry"] + 1e-9, ties="efron")
    point = cox_at(read_survival(y), X @ slopes)
    assert point.gradient[0] @ X == pytest.approx(peer.score(slopes), rel=tolerance)
    assert point.information(X.T) == pytest.approx(-peer.hessian(slopes), rel=tolerance)


def test_the_influences_are_those_of_lin_and_wei():
    X, y, _ = make_study("recurrent", 0.2, seed=0, n_subjects=60)
    survival, x, risks = read_survival(y), X[:, 0], np.exp(X[:, 1])
    shares = at_risk(survival) * risks / (at_risk(survival) @ risks)[:, None]
    expected = -(shares * (x - (shares @ x)[:, None])).sum(axis=0)
    expected[survival.event] += x[survival.event] - shares @ x
    point = cox_at(survival, X[:, 1])
    assert point.influences(x[None], point.gradient[0])[0] == pytest.approx(expected)


def test_an_entry_before_every_event_changes_nothing():
    X, y = cohort(0, 300)
    y["entry"] = 1
    with_entry, without = (STMBSelector().fit(X, own) for own in (y, y[["event", "exit"]]))
    assert with_entry.scores_ == pytest.approx(without.scores_)


@pytest.mark.parametrize("seed", range(2))
def test_cutting_follow_up_into_pieces_keeps_the_evidence(seed):
    X, y = cohort(seed, effect=0.3)
    whole = MarkovBlanketSelector(alpha=0.05).fit(X, y)
    X, y, subjects = cut(X, y, step=2)
    pieces = MarkovBlanketSelector(alpha=0.05).fit(X, y, groups=subjects)
    assert pieces.blanket_.members == whole.blanket_.members == ("x0",)
    one, other = (fit.explain()[0] for fit in (pieces, whole))
    assert one["probability"] == pytest.approx(other["probability"], abs=0.05)
    # Only among groups may the sandwich fall below the model's own variance.
    assert 0.95 < np.log(one["p_value"]) / np.log(other["p_value"]) < 1.15


def test_a_column_that_changes_over_time_is_found_and_its_first_value_is_not():
    X, y, subjects = make_study("changing", 0.5, seed=0, n_subjects=600)
    X = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "first x": X[subjects, 0]})
    assert MarkovBlanketSelector().fit(X, y, groups=subjects).blanket_.members == ("x", "z")


@pytest.mark.parametrize("design", ["ages", "recurrent"])
def test_the_error_rate_holds(design):
    X, y, subjects = make_study(design, 0, seed=0)
    # Each of these follows z and age, and the rest of it stays with the subject.
    own = np.random.default_rng(1).normal(size=(400, 600))[subjects]
    unrelated = own + (0.5 * X[:, 1] + y["entry"] / 24)[:, None]
    (source,) = open_targets(np.column_stack([unrelated, X[:, 1]]), y, "auto", groups=subjects)
    with encoded(Settings(), source, source.target) as memo:
        log_p = memo.test.compute_many(Queries.of(np.arange(600), source.target, [600]))[:, 0]
    assert 0.02 <= np.mean(log_p < np.log(0.05)) <= 0.07


def test_omitted_and_weightless_rows_take_their_entries_along():
    X, y = cohort(0, 300)
    is_kept = np.arange(300) % 5 > 0
    fits = (
        STMBSelector().fit(X[is_kept], y[is_kept]),
        STMBSelector().fit(X, y, sample_weight=is_kept),
        STMBSelector(missing="omit").fit(X.assign(x0=X["x0"].where(is_kept)), y),
    )
    kept, weighted, omitted = (fit.explain()[0] for fit in fits)
    assert np.log(weighted["p_value"]) == pytest.approx(np.log(kept["p_value"]))
    alone = MixedTest().fit(X[is_kept], y=y[is_kept]).test("x0", fits[0].explain().target)
    assert np.log(omitted["p_value"]) == pytest.approx(alone.log_p)


def test_a_cache_tells_entries_apart():
    (X, y), cache = cohort(0, 200), FitCache()
    STMBSelector(cache=cache).fit(X, y)
    # The same events are endured, and so only the entry itself differs.
    STMBSelector(cache=cache).fit(X, records(y["event"], y["entry"] - 1e-9, y["exit"]))
    assert len(cache) == 2


def test_a_profile_compares_rows_of_one_age():
    X, y = cohort(0, 3000)
    (profile,) = Outcome(X, y, "auto", None, None).profiles([4], np.ones(5, bool))
    assert profile.means[0] == pytest.approx([1, 1], abs=0.1)


def test_the_report_compares_only_rows_that_were_at_risk_together():
    class Model:
        predict = staticmethod(np.asarray)

    survival = Survival(
        np.array([True, False, False]), np.array([2.0, 3, 9]), np.array([0.0, 1, 2])
    )
    assert _concordance(survival, Model(), np.array([1.0, 2, 0]), None) == 1


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    "names", ["event entry exit", "entry exit event", "event exit", "exit event"]
)
def test_every_frame_is_read_with_its_boolean_column_anywhere(frame, names):
    y = cohort(0, 20)[1]
    read = read_survival(frame({name: y[name].copy() for name in names.split()}))
    np.testing.assert_equal(read, (y["event"], y["exit"], y["entry"] if "entry" in names else None))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("unit", ["M8[us]", "m8[us]"])
def test_dates_and_durations_are_times(frame, unit):
    y = cohort(0, 50)[1]
    columns = {name: (1e12 * y[name]).astype(np.int64).view(unit) for name in ("entry", "exit")}
    read = read_survival(frame({"event": y["event"].copy()} | columns))
    assert read.log_rank_scores(None) == pytest.approx(read_survival(y).log_rank_scores(None))
    with pytest.raises(ValueError, match="of different types"):
        read_survival(frame({"event": y["event"].copy()} | columns | {"entry": y["entry"].copy()}))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ([0, 0, 3, 0], "'exit' is not after the entry 'entry' in row 2, counting from 0. Pass"),
        ([0, 5, 5, 5], "in row 1, counting from 0, and in 2 more"),
        ([0, -1, 0, 0], "'entry' holds a negative time"),
        ([0, np.nan, 0, 0], "'entry' of the survival target has missing"),
        ([0, 1, 2, 3], "No row outlasts an event"),
    ],
)
def test_a_bad_entry_names_its_cause(entry, message):
    with pytest.raises(ValueError, match=message):
        STMBSelector().fit(np.eye(4), records([True, False, True, False], entry, [1, 2, 3, 4]))


CONTAINERS = [
    *FRAMES,
    lambda columns: pd.DataFrame(columns).to_numpy(float),
    lambda columns: pd.DataFrame(columns).to_numpy().tolist(),
    lambda columns: pd.DataFrame(columns).to_records(index=False),
]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("names", ["ac", "ca", "abc", "bca", "dc", "dbc"])
def test_a_flag_with_times_is_never_several_targets_in_silence(container, names):
    X, y = cohort(0, 40)
    columns = {
        "a": 1 * y["event"],
        "b": y["entry"].copy(),
        "c": y["exit"].copy(),
        "d": 1 + y["event"],
    }
    y = container({name: columns[name] for name in names})
    with pytest.warns(DataWarning, match="target_type='survival'"):
        open_targets(X, y, "auto")
    assert len(open_targets(X, y, "multi-output")) == len(names)


def test_nor_is_it_on_dask():
    X, y = cohort(0, 40)
    lazy = partial(dd.from_pandas, npartitions=2)
    with pytest.warns(DataWarning, match="target_type='survival'"):
        open_targets(lazy(X), lazy(pd.DataFrame({"a": y["event"], "b": y["exit"]})), "auto")


def test_other_targets_draw_no_warning():
    X, y = cohort(0, 40)
    for columns in ([y["event"], X["x0"]], [y["event"], X["flag"]], [y["entry"], y["exit"]]):
        assert len(open_targets(X, np.column_stack(columns), "auto")) == 2


def stepped(seed, n_rows, step):
    """x0 drives the hazard, and x1 only the censoring. Times are rounded up, to at most 5."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    lifetime, limit = 3 * random.exponential(size=(2, n_rows)) / np.exp([0.7 * X[:, 0], X[:, 1]])
    time = np.minimum(lifetime, np.minimum(limit, 5))
    return X, np.rec.fromarrays([lifetime == time, np.ceil(time / step)])


@pytest.mark.parametrize("seed", range(5))
def test_times_rounded_to_five_steps_draw_a_warning(seed):
    with pytest.warns(DataWarning, match="many ties: the events fall on only 5 times"):
        open_targets(*stepped(seed, 3000, step=1), "auto")
    assert MarkovBlanketSelector(alpha=0.01).fit(*stepped(seed, 3000, 0.1)).blanket_.members == (0,)


@pytest.mark.parametrize("shares", [[0.2, 0.4, 0.6, 0.8], [0.96, 0.97, 0.98, 0.99]])
def test_so_do_fewer_rows_and_uneven_steps(shares):
    X, y = stepped(0, 600, step=1e-6)
    y["f1"] = 1 + np.quantile(y["f1"][y["f1"] < y["f1"].max()], shares).searchsorted(y["f1"])
    with pytest.warns(DataWarning, match="many ties"):
        open_targets(X, y, "auto")


def test_rounded_entries_draw_it_too():
    y = cohort(0, 5000)[1]
    y = records(y["event"], y["entry"] // 10, np.ceil(y["exit"] / 10))
    y["exit"][~y["event"]] = 20  # so that no censoring is tied
    with pytest.warns(DataWarning, match="censoring or entry"):
        open_targets(y["entry"][:, None], y, "auto")


def test_ties_that_set_no_row_apart_draw_none():
    random = np.random.default_rng(0)
    X, steps = pd.DataFrame(random.normal(size=(3000, 1))), random.geometric(0.2, 3000)
    y = records(steps <= 5, np.zeros(3000), np.minimum(steps, 5))  # all are censored at the end
    assert open_targets(X, y, "auto")[0].survival
    X, y, subjects = cut(X, y, step=1)  # the end of a piece is no censoring
    assert open_targets(X, y, "auto", groups=subjects)[0].survival
