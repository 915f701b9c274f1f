import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.utils.estimator_checks import parametrize_with_checks

from fsl import FslError, TableLabeller
from fsl.labelling import experts

WEIGHTS = "A row of weight 0 is unlabelled and still informs the fit, and repeated rows are held out together."
NOT_APPLICABLE = {
    "check_classifiers_classes": "It has a class -1, which marks an unlabelled item, as in sklearn.semi_supervised.",
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS,
}
TRUTH = np.arange(90) % 3
X = 5 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(size=(90, 3))
Y = np.where(np.arange(90) < 15, TRUTH, -1)


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr(experts, "TREES", 8)
    monkeypatch.setattr(experts, "TREES_PER_FOLD", 2)


@pytest.mark.slow
@parametrize_with_checks([TableLabeller()], expected_failed_checks=lambda _: NOT_APPLICABLE)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize(
    "form", [list, torch.tensor, pd.Series, pd.DataFrame, lambda y: y[:, None], lambda y: [*torch.tensor(y)]]
)
def test_minus_one_is_unlabelled_in_any_integer_y(form):
    labeller = TableLabeller().fit(torch.tensor(X, requires_grad=True), form(Y))
    assert (labeller.classes_.tolist(), labeller.transduction_.tolist()) == ([0, 1, 2], TRUTH.tolist())
    assert labeller.score(X, form(Y)) == 1


def test_minus_one_is_a_class_beside_none():
    y = [c - 1 if i < 15 else None for i, c in enumerate(TRUTH)]
    assert TableLabeller().fit(X, y).score(X, TRUTH - 1) == 1
    with pytest.raises(FslError, match="−1 marks an unlabelled item"):
        TableLabeller().fit(X, np.where(TRUTH, 1, -1))


def test_weights_decide_between_labels_that_disagree():
    x, y = np.repeat(X[:30], 2, axis=0), np.stack([TRUTH[:30], (TRUTH[:30] + 1) % 3], axis=1).ravel()
    for weights, shift in (([9, 1], 0), ([1, 9], 1), ([1, 0], 0)):
        labeller = TableLabeller().fit(x, y, sample_weight=weights * 30)
        assert labeller.score(X, (TRUTH + shift) % 3) > 0.9
    assert labeller.examples_.tolist() == [10, 10, 10]
