import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln, log_ndtr, logsumexp
from scipy.stats import chi2

from mbselect._stats.significance import log_chi2_tail


def tail(statistics, dof):
    return log_chi2_tail(statistics, np.full(len(statistics), float(dof)))


@pytest.mark.parametrize("dof", [1, 2.5, 40])
def test_near_tail_agrees_with_scipy(dof):
    statistics = np.linspace(0, 1000, 50)
    assert_allclose(tail(statistics, dof), chi2.logsf(statistics, dof), atol=1e-12)


def test_one_degree_of_freedom_is_the_normal_tail():
    statistics = np.geomspace(1, 1e12, 200)
    assert_allclose(tail(statistics, 1), np.log(2) + log_ndtr(-np.sqrt(statistics)), rtol=1e-9)


@pytest.mark.parametrize("dof", [2, 10, 200, 20_000])
def test_even_degrees_of_freedom_are_a_poisson_sum(dof):
    statistics, k = np.geomspace(dof, 1e4 * dof, 200), np.arange(dof // 2)[:, None]
    exact = logsumexp(k * np.log(statistics / 2) - gammaln(k + 1), axis=0) - statistics / 2
    assert_allclose(tail(statistics, dof), exact, rtol=1e-8)


def test_no_degrees_of_freedom_give_a_p_value_of_one():
    assert tail(np.array([0.0, 5.0]), 0).tolist() == [0, 0]
