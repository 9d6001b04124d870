"""The terms, against NumPy: they are orthonormal, span what they should, and multiply rightly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from mbselect._regression.basis import Block
from mbselect._regression.design import Design
from mbselect.ci import MixedTest

SEEDED = settings(max_examples=10, deadline=None, derandomize=True)


def varied(seed, n_rows=400):
    random = np.random.default_rng(seed)
    normal, holed, capped = random.normal(size=(3, n_rows))
    return pd.DataFrame(
        {
            "normal": normal,
            "heavy": random.standard_cauchy(n_rows),
            "holed": np.where(random.random(n_rows) < 0.2, np.nan, holed),
            "sentinel": np.where(random.random(n_rows) < 0.1, -999, capped),
            "rating": random.choice([1, 2, 3, 5, 80], n_rows),
            "town": random.choice(list("abcdefg"), n_rows),
            "flag": random.random(n_rows) < 0.3,
        }
    )


def terms_of(design, column):
    basis = design.basis
    return basis.evaluate(design.sample, np.arange(*basis.starts[column : column + 2]))


def spans(terms, values):
    rows = np.vstack([np.ones(len(values)), terms]).T
    return np.allclose(rows @ np.linalg.lstsq(rows, values)[0], values, atol=1e-4 * np.ptp(values))


@SEEDED
@given(st.integers(0, 2**16), st.booleans())
def test_each_columns_terms_are_centred_and_orthonormal(seed, is_weighted):
    frame = varied(seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(frame)) if is_weighted else None
    design = Design(MixedTest().fit(frame, sample_weight=weights).table_)
    shares = design.sample.weights / design.sample.weights.sum()
    for column in range(frame.shape[1]):
        terms = terms_of(design, column)
        np.testing.assert_allclose(terms @ shares, 0, atol=1e-6)
        np.testing.assert_allclose(terms * shares @ terms.T, np.eye(len(terms)), atol=1e-5)


def test_the_terms_span_values_flags_and_levels():
    frame = varied(0)
    design = Design(MixedTest().fit(frame).table_)
    terms = {name: terms_of(design, at) for at, name in enumerate(frame)}
    assert spans(terms["normal"][:1], frame["normal"].to_numpy())
    assert spans(terms["heavy"], frame["heavy"].to_numpy())
    assert np.corrcoef(terms["heavy"][0], frame["heavy"].rank())[0, 1] > 0.95
    assert spans(terms["holed"][:2], 1.0 * frame["holed"].isna().to_numpy())
    assert spans(terms["sentinel"][:2], frame["sentinel"].to_numpy())
    assert spans(terms["rating"][:1], frame["rating"].rank(method="dense").to_numpy())
    for name in ("rating", "town", "flag"):
        levels = pd.get_dummies(frame[name], dtype=float).to_numpy().T
        assert len(terms[name]) == len(levels) - 1
        assert all(spans(terms[name], level) for level in levels)


@SEEDED
@given(st.integers(0, 2**16), st.integers(1, 11))
def test_products_through_histograms_are_matrix_products(seed, n_vectors):
    design = Design(MixedTest().fit(varied(seed)).table_)
    vectors, columns = np.random.default_rng(seed).normal(size=(n_vectors, 400)), [5, 0, 3, 2]
    expected = np.vstack([terms_of(design, column) for column in columns]) @ vectors.T
    found = design.basis.multiply(design.sample, np.array(columns), vectors)
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_an_interactions_depths_make_up_the_tensor_product():
    design = Design(MixedTest().fit(varied(0)).table_)
    factors = np.vstack([design.basis.factors(Block((0, 4), depth)) for depth in range(3)])
    expected = terms_of(design, 0)[:3, None] * terms_of(design, 4)[:3]
    found = design.basis.evaluate(design.sample, factors[np.lexsort(factors.T[::-1])])
    np.testing.assert_allclose(found, expected.reshape(9, -1))


@pytest.mark.parametrize("density", [0.05, 0.6])
def test_a_sparse_column_has_the_terms_of_its_dense_form(density):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3)) * (random.random((2000, 3)) < density)
    wide = sparse.hstack([X, sparse.csr_array((2000, 9000))], format="csr")
    dense, stored = (Design(MixedTest().fit(table).table_) for table in (X, wide))
    assert stored.table.raw.sparse is not None
    for column in range(3):
        np.testing.assert_allclose(terms_of(stored, column), terms_of(dense, column), atol=1e-3)
