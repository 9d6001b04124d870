"""Fits and their tests, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2, zscore
from statsmodels.multivariate.manova import MANOVA

from mbselect._data.reading.targets import Survival
from mbselect._model.families import Binomial, Cox, Gaussian
from mbselect._model.state import State

KINDS = ("number", "several", "classes", "survival", "tied survival")
PLACES = {"a": [0, 1], "b": [2], "c": [3, 4, 5]}
# Logistic and Cox fits have a slight penalty, which statsmodels lacks.
PENALISED = 2e-3
quick = settings(max_examples=8, deadline=None, derandomize=True)


def draw(kind, seed=0, n_rows=400):
    """Return six correlated terms and a target, with the rows along the last axis."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, n_rows)) + 0.5 * rng.normal(size=n_rows)
    signal = np.array([0.5, -0.3, 0.25, 0.15, 0, -0.1]) @ x
    if kind == "classes":
        return x, 1.0 * (signal + rng.logistic(size=(1, n_rows)) > 0.5)
    if "survival" in kind:
        life, follow_up = rng.exponential(np.exp(-signal)), rng.exponential(2, n_rows)
        time = np.minimum(life, follow_up).round(1 if kind == "tied survival" else 12)
        return x, np.array([life < follow_up, time])
    return x, zscore(signal + rng.normal(size=(3 if kind == "several" else 1, n_rows)), axis=1)


def fit(kind, x, y, names="abc", weights=None):
    weights = np.ones(x.shape[1]) if weights is None else weights
    if "survival" in kind:
        state = State(Cox(Survival(y[0] > 0, y[1]), weights, None))
    else:
        state = State(
            Binomial(y[0], weights, None) if kind == "classes" else Gaussian(y, weights, None)
        )
    state.add({name: x[PLACES[name]] for name in names})
    return settled(state)


def settled(state):
    """Settle twice, since once stops within half a chi-square of the maximum."""
    state.settle()
    state.settle()
    return state


def reference(kind, x, y):
    """Return statsmodels' model, in which any intercept comes last."""
    if "survival" in kind:
        return sm.PHReg(y[1], x.T, status=y[0], ties="efron")
    design = sm.add_constant(x.T, prepend=False)
    return sm.Logit(y[0], design) if kind == "classes" else sm.OLS(y[0], design)


def reference_fit(kind, x, y):
    return reference(kind, x, y).fit(**({"disp": False} if kind == "classes" else {}))


def places(names):
    return [at for name in names for at in PLACES[name]]


def test_least_squares():
    x, y = draw("number")
    state, full = fit("number", x, y), reference_fit("number", x, y)
    assert len(state) == 7
    assert state.predictor[0] == pytest.approx(full.fittedvalues, abs=1e-6)
    assert state.residuals[0] == pytest.approx(full.resid / full.scale**0.5, abs=1e-6)


@pytest.mark.parametrize("n_rows", [40, 400])
@pytest.mark.parametrize("names", ["a", "b", "c", "bc"])
def test_a_look_at_a_number_is_the_f_test(names, n_rows):
    x, y = draw("number", n_rows=n_rows)
    expected = reference_fit("number", x, y).f_test(np.eye(7)[places(names)])
    verdict = fit("number", x, y).look(list(names))
    assert verdict.dof == expected.df_num
    assert verdict.log_p == pytest.approx(np.log(expected.pvalue), rel=5e-3)


@pytest.mark.parametrize("name", PLACES)
def test_a_look_at_several_responses_is_manova(name):
    x, y = draw("several")
    model = MANOVA(y.T, sm.add_constant(x.T, prepend=False))
    table = model.mv_test([(name, np.eye(7)[PLACES[name]])]).results[name]["stat"]
    wilks, trace = table.loc["Wilks' lambda"], table.loc["Hotelling-Lawley trace", "Value"]
    verdict, n_terms = fit("several", x, y).look([name]), len(PLACES[name])
    assert verdict.dof == wilks["Num DF"]
    if n_terms == 1:  # with one canonical correlation, MANOVA's tests all agree
        assert verdict.log_p == pytest.approx(np.log(wilks["Pr > F"]), rel=5e-3)
    # With more, it takes them to be alike, which gives the highest Wilks's test for their trace.
    bartlett = model.endog.shape[0] - 7 + (n_terms - 3 - 1) / 2
    assert verdict.statistic >= -bartlett * np.log(wilks["Value"]) * (1 - 1e-6)
    assert verdict.statistic == pytest.approx(bartlett * n_terms * np.log1p(trace / n_terms))


@pytest.mark.parametrize("kind", ["classes", "survival", "tied survival"])
def test_likelihood_fits_and_wald_tests(kind):
    x, y = draw(kind)
    state, full = fit(kind, x, y), reference_fit(kind, x, y)
    tolerance = 0.01 if kind == "tied survival" else PENALISED  # Efron's rule, at its midpoint
    slopes = np.linalg.lstsq(sm.add_constant(x.T), state.predictor[0], rcond=None)[0][1:]
    assert slopes == pytest.approx(full.params[:6], abs=tolerance)
    for name, at in PLACES.items():
        wald = full.params[at] @ np.linalg.solve(full.cov_params()[np.ix_(at, at)], full.params[at])
        expected = chi2.logsf(wald, len(at)), wald, len(at)
        assert state.look([name]) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_deviances_differ_by_the_likelihood_ratio(kind):
    x, y = draw(kind)
    ratio = 2 * (reference_fit(kind, x, y).llf - reference_fit(kind, x[2:], y).llf)
    gained = fit(kind, x, y, "bc").deviance - fit(kind, x, y).deviance
    assert gained == pytest.approx(ratio, rel=PENALISED)


def test_scores_of_a_number_are_the_squares_that_each_candidate_takes_up():
    x, y = draw("number")
    small, candidates = reference_fit("number", x[:2], y), x[2:].reshape(2, 2, -1)
    standard, squares = fit("number", x, y, "a").score(candidates)
    for rows, basis, own in zip(candidates, standard, squares, strict=True):
        large = reference_fit("number", np.vstack([x[:2], rows]), y)
        assert own.sum() == pytest.approx((small.ssr - large.ssr) / small.scale, rel=1e-5)
        assert basis @ basis.T == pytest.approx(np.eye(2), abs=1e-5)
        assert basis @ x[:2].T == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_scores_are_raos(kind):
    x, y = draw(kind)
    slopes = np.insert(reference_fit(kind, x[:3], y).params, 3, np.zeros(3))
    large = reference(kind, x, y)
    rao = large.score(slopes) @ np.linalg.solve(-large.hessian(slopes), large.score(slopes))
    assert fit(kind, x, y, "ab").score(x[None, 3:])[1].sum() == pytest.approx(rao, rel=PENALISED)


@pytest.mark.parametrize("kind", KINDS)
def test_a_redundant_row_adds_nothing(kind):
    x, y = draw(kind)
    state, redundant = fit(kind, x, y), x[:1] - 2 * x[2:3]
    assert state.score(redundant[None])[1].sum() == 0
    state.add({"sum": redundant})
    assert state.look(["sum"]).log_p == pytest.approx(0, abs=0.01)
    # Least squares counts the row against its residuals' degrees of freedom, which are about 400.
    expected = fit(kind, x, y).look(["c"]).statistic
    assert state.look(["c"]).statistic == pytest.approx(expected, rel=3e-3)


def test_uneven_noise_gets_whites_variance():
    x, _ = draw("number", n_rows=4000)
    y = zscore(0.1 * x[2:3] + x[2] * np.random.default_rng(1).normal(size=4000), axis=1)
    robust = reference("number", x, y).fit(cov_type="HC0").tvalues[2] ** 2
    state = fit("number", x, y)
    assert state.test(["b"]).statistic == pytest.approx(robust, rel=0.03)
    assert state.look(["b"]).statistic > 2 * robust


def test_terms_whose_noise_lies_in_one_direction_count_as_one():
    """Each term is a level's indicator, and one level has nearly all of the noise."""
    rng, levels = np.random.default_rng(0), np.arange(2000) % 10
    indicators, p_values = 1.0 * (levels == np.arange(1, 10)[:, None]), []
    for _ in range(1000):
        y = zscore(rng.normal(0, np.where(levels == 9, 30, 1)))[None]
        state = State(Gaussian(y, np.ones(2000), None))
        state.add({"levels": indicators})
        verdict = state.test(["levels"])
        assert 1 < verdict.dof < 1.3
        p_values.append(np.exp(verdict.log_p))
    assert np.mean(np.array(p_values) < 0.05) == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize("kind", KINDS)
def test_where_the_family_is_right_a_test_is_a_little_short_of_a_look(kind):
    state = fit(kind, *draw(kind, n_rows=3000))
    for name in PLACES:
        test, look = state.test([name]), state.look([name])
        assert test.dof == look.dof
        assert 0.8 < test.statistic / look.statistic <= 1


@pytest.mark.parametrize("kind", KINDS)
@quick
@given(seed=st.integers(0, 1000), names=st.permutations("abc"))
def test_adding_and_dropping_is_never_adding(kind, seed, names):
    x, y = draw(kind, seed)
    extra, *kept = names
    never = fit(kind, x, y, kept)
    state = never.copy()
    state.add({extra: x[PLACES[extra]]})
    state.drop([extra])
    assert (list(state.places), list(never.places), len(state)) == (kept, kept, len(never))
    assert state.residuals == pytest.approx(never.residuals, abs=1e-5)
    for name in kept:
        assert state.look([name]) == pytest.approx(tuple(never.look([name])), rel=1e-5, abs=1e-6)
        assert state.test([name]) == pytest.approx(tuple(never.test([name])), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("dropped", "kept"), [("a", "bc"), ("b", "ac"), ("ac", "b")])
def test_settling_after_a_drop_is_a_fresh_fit(kind, dropped, kept):
    x, y = draw(kind)
    state, fresh = fit(kind, x, y), fit(kind, x, y, kept)
    state.drop(list(dropped))
    assert settled(state).deviance == pytest.approx(fresh.deviance, abs=1e-3)
    assert state.look([kept[0]]) == pytest.approx(tuple(fresh.look([kept[0]])), rel=1e-3)
    assert np.array_equal(state.rows(list(kept)), x[places(kept)])


@pytest.mark.parametrize("kind", KINDS)
@quick
@given(seed=st.integers(0, 1000))
def test_whole_weights_are_repeated_rows(kind, seed):
    x, y = draw(kind, seed, n_rows=150)
    counts = np.random.default_rng(seed).integers(1, 5, 150)
    long_x, long_y = x.repeat(counts, axis=1), y.repeat(counts, axis=1)
    weighted, repeated = fit(kind, x, y, "ab", 1.0 * counts), fit(kind, long_x, long_y, "ab")
    assert weighted.deviance == pytest.approx(repeated.deviance)
    assert weighted.score(x[None, 3:])[1] == pytest.approx(repeated.score(long_x[None, 3:])[1])
    for name in "ab":
        assert weighted.look([name]) == pytest.approx(tuple(repeated.look([name])))
        assert weighted.test([name]) == pytest.approx(tuple(repeated.test([name])))
