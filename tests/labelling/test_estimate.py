import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from fsl.labelling.calibration import calibrate, fit_ceiling, fit_platt, rescaled
from fsl.labelling.estimate import estimate, folds, with_precision


def test_folds_hold_out_each_example_once_with_its_duplicates_and_never_a_whole_class():
    labels, groups = np.array([0, 0, 1, 1, 2, 2, 2, 2, 2, 2]), np.array([0, 0, 2, 3, 4, 4, 6, 7, 8, 9])
    masks = list(folds(labels, groups, seed=0))
    assert np.sum([held for _, held in masks], axis=0).tolist() == [0, 0] + [1] * 8
    assert all(set(labels[train]) == {0, 1, 2} and not {*groups[train]} & {*groups[held]} for train, held in masks)


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(2000, 3))
    truth = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert calibrate(5 * logits[None], truth, np.zeros(3), np.ones(1))[0] == pytest.approx(0.2, rel=0.15)


def test_platt_scaling_fixes_what_no_temperature_can_and_keeps_each_prediction():
    rng = np.random.default_rng(0)
    given = softmax(rng.normal(size=(4000, 20)) * rng.uniform(0.5, 8, size=(4000, 1)), axis=1)
    confidence = given.max(axis=1)
    right = rng.random(4000) < 0.3 + 0.4 * confidence
    answers = rescaled(given, fit_platt(given, np.where(right, given.argmax(axis=1), given.argmin(axis=1))), 1)
    for part in (confidence < 0.3, confidence > 0.8):
        assert abs(confidence[part].mean() - right[part].mean()) > 0.15
        assert answers[part].max(axis=1).mean() == pytest.approx(right[part].mean(), abs=0.05)
    assert answers.sum(axis=1) == pytest.approx(1) and (answers.argmax(axis=1) == given.argmax(axis=1)).all()
    assert rescaled(np.full((1, 20), 0.05), np.array([0.5, 0]), 1) == pytest.approx(0.05, abs=0.002)


def test_the_estimate_follows_the_class_proportions():
    truth, right = np.arange(20) // 10, np.arange(20) >= 6
    even, skewed = (
        estimate(right, truth, np.arange(20), np.array(proportions), 0) for proportions in ([0.5, 0.5], [0.9, 0.1])
    )
    assert (even.accuracy, skewed.accuracy) == pytest.approx((0.7, 0.9 * 0.4 + 0.1))
    assert (even.low, even.high) == pytest.approx(tuple(binomtest(14, 20).proportion_ci(method="wilson")), abs=1e-4)
    assert [each["accuracy"] for each in skewed.by_class] == [0.4, 1]


def test_a_rare_class_has_a_low_precision_despite_a_high_accuracy():
    truth, groups, proportions = np.arange(40) // 20, np.arange(40), np.array([0.98, 0.02])
    predicted = np.where(groups == 0, 1, truth)
    found = with_precision(
        estimate(predicted == truth, truth, groups, proportions, 0), predicted, truth, groups, proportions
    )
    common, rare = found.by_class
    assert (found.accuracy, rare["accuracy"], common["precision"]) == pytest.approx((0.951, 1, 1))
    assert rare["precision_low"] < rare["precision"] == pytest.approx(0.02 / (0.02 + 0.98 / 20))
    assert rare["precision"] < rare["precision_high"] < 1


@pytest.mark.parametrize(("count", "allowed"), [(35, False), (36, True)])
def test_a_confidence_of_95_takes_36_correct_predictions_in_a_row(count, allowed):
    held_out = np.tile([0.9, 0.1], (count, 1))
    ceiling = fit_ceiling(held_out, np.zeros(count, int))
    assert (rescaled(np.array([[1.0, 0]]), np.array([1, 0]), ceiling).max() >= 0.95) == allowed
