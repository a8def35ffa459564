import numpy as np
import pytest

from splitaudit.detection.formulas import find_formula_terms

X = np.random.default_rng(0).gamma(5, size=(12, 300)).round(2)
NOISE = np.random.default_rng(1).normal(size=300)


@pytest.mark.parametrize(
    ("number", "terms"),
    [
        (X[1] - X[7], {1, 7}),
        (2 * X[0] + X[2] + X[3] - X[8] + 5, {0, 2, 3, 8}),
        ((X[4] * X[5]).round(1), {4, 5}),
        (np.log(X[4] / X[6]), {4, 6}),
        (np.where(np.arange(300) % 10, X[1] + X[2], 3), {1, 2}),
        (np.where(np.arange(300) % 10, X[1] + X[2], np.nan), {1, 2}),
        (X[1] + X[2] + 0.3 * NOISE, set()),
        (X[:6].sum(axis=0), set(range(6))),
        (X.sum(axis=0), set()),
        (NOISE, set()),
        (np.ones(300), set()),
    ],
)
def test_only_a_short_and_nearly_exact_formula_is_found(number, terms):
    assert set(find_formula_terms(number, X)) == terms
