import numpy as np
import pytest

from fsl import FslError, TableLabeller
from fsl.labelling.certificate import certify
from tests.labelling.made import first, planted

TRUTH = np.arange(1200) % 2
X = 0.4 * TRUTH[:, None] + np.random.default_rng(0).normal(size=(1200, 40))


@pytest.mark.parametrize("overconfidence", [0, 0.06])
def test_the_precision_holds_in_95_percent_of_samples_even_if_confidences_are_too_high(overconfidence):
    rng, short, shares = np.random.default_rng(0), 0, []
    for _ in range(400):
        confidence = rng.uniform(0.6, 1, 200)
        found = certify(confidence, rng.random(200) < confidence - overconfidence, 0.85)
        # Above a threshold t, the true precision is the mean of t and 1, minus the overconfidence.
        short += found.threshold is not None and (max(found.threshold, 0.6) + 1) / 2 - overconfidence < 0.85
        shares.append(found.share)
    assert short <= 0.05 * 400
    assert np.mean(shares) > (0.02 if overconfidence else 0.3)


def test_a_small_sample_accepts_nothing_and_says_how_many_more_it_needs():
    small, enough = (certify(np.linspace(0.9, 1, size), np.ones(size, bool), 0.95) for size in (50, 59))
    assert (small.threshold, small.more, enough.share, enough.more) == (None, 9, 1, 0)


def test_equally_confident_predictions_are_accepted_together_or_not_at_all():
    assert certify(np.full(200, 0.9), np.arange(200) < 150, 0.9).threshold is None


def test_accepted_predictions_have_the_precision_until_the_next_fit():
    labeller = TableLabeller().fit(X[:400], first(TRUTH[:400], 30))
    labeller.certify(X[400:700], TRUTH[400:700], precision=0.9).save("a.fsl")
    accepted, right = TableLabeller.load("a.fsl").accepted(X[700:]), labeller.predict(X[700:]) == TRUTH[700:]
    assert accepted.mean() > 0.3 and right[accepted].mean() >= 0.9 > right.mean()
    assert labeller.accepted_[60:].tolist() == labeller.accepted(X[60:400]).tolist()
    with pytest.raises(FslError, match="No prediction is certified"):
        labeller.relabel(first(TRUTH[:400], 31)).accepted(X)


def test_a_sample_that_was_fitted_on_or_is_incomplete_is_refused():
    (labeller := TableLabeller().fit(X[:400], first(TRUTH[:400], 30))).save("a.fsl")
    with pytest.raises(FslError, match=r"fitted on the labels of 1 item\(s\) of the sample, such as item 0"):
        TableLabeller.load("a.fsl").certify(X[59:259], TRUTH[59:259])
    with pytest.raises(FslError, match="such as item 59"):
        labeller.certify_fitted(range(59, 259), TRUTH[59:259])
    with pytest.raises(FslError, match="have no label"):
        labeller.certify(X[400:402], [0, None])
    with pytest.raises(FslError, match="precision=95 is not valid"):
        labeller.certify(X[400:402], [0, 1], 95)


def test_a_certificate_for_the_nodes_of_a_graph_is_not_for_new_rows():
    frame, labels, edges, truth = planted([100] * 3)
    labeller, sample = TableLabeller().fit(frame, labels, edges), [i for i in range(0, 300, 2) if not labels[i]]
    assert labeller.certify_fitted(sample, [f"c{c}" for c in truth[sample]], 0.8).accepted_.mean() > 0.5
    labeller.save("a.fsl")
    for each in (labeller, TableLabeller.load("a.fsl")):
        with pytest.raises(FslError, match="Call certify"):
            each.accepted(frame)
