import numpy as np
import pytest
from scipy.stats import binomtest

from fsl.labelling.active_learning import pick_novel, rule_out, sampled_accuracy


def test_a_dense_region_with_no_label_comes_before_an_outlier():
    axes = np.eye(4)
    candidates = axes[[0] * 10 + [1] + [2] * 3 + [3] * 5]
    assert pick_novel(candidates, axes[:1], 3) == [14, 11, 10]
    assert pick_novel(candidates[:2], axes[:0], 5) == [0, 1]


@pytest.mark.parametrize("right", [0, 7, 10])
def test_the_interval_is_the_exact_binomial_one(right):
    found = sampled_accuracy([True] * right + [False] * (10 - right), [0] * 10, left=100)
    assert found == pytest.approx((right / 10, *binomtest(right, 10).proportion_ci(), 10))


def test_accepting_half_of_the_items_doubles_the_share_of_errors_in_the_rest():
    assert sampled_accuracy([True] * 9 + [False], [50] * 10, left=50).accuracy == pytest.approx(0.8)


def test_a_rejected_class_is_replaced_without_raising_the_confidence():
    labels, shares = rule_out([*"aaa"], np.array([[0.7, 0.1, 0.2]] * 3), [*"abc"], {0: {"a"}, 1: {*"abc"}})
    assert (labels, shares.max(axis=1).tolist()) == (["c", None, "a"], [0.2, 0, 0.7])
