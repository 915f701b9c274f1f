import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from fsl.training import EpisodeScores


def score(predictions, labels, way):
    metric = EpisodeScores(way)
    for first in reversed(range(len(labels))):  # as ranks would deliver them: out of order
        metric.update(predictions[first : first + 1], labels[first : first + 1], first)
    return metric.scores().summary() | {"per_episode": metric.scores().per_episode}


def test_scores_are_per_episode_and_then_averaged():
    labels = torch.tensor([[0, 0, 0, 1], [2, 2, 2, 2]])
    scores = score(torch.tensor([[0, 0, 0, 0], [2, 2, 2, 2]]), labels, way=3)
    assert scores["accuracy"] == 0.875
    assert scores["accuracy_ci95"] == pytest.approx(1.96 * 0.125)
    # The first episode averages 6/7 and 0, and leaves out the class that is neither a label nor a prediction.
    assert scores["macro_f1"] == pytest.approx((3 / 7 + 1) / 2, abs=1e-6)


@pytest.mark.parametrize("episodes", [1, 30])
def test_macro_f1_matches_scikit_learn(episodes):
    predictions, labels = torch.randint(5, (2, episodes, 6))
    expected = [f1_score(y, p, average="macro") for y, p in zip(labels, predictions, strict=True)]
    assert np.allclose(score(predictions, labels, way=5)["per_episode"]["macro_f1"], expected, atol=1e-6)
