import math

import pytest
import torch

from fsl.episodes.task import Task
from fsl.methods.graph.smile import Smile
from fsl.methods.graph.theory import discrepancy_bound, generalisation_bound, measure_pairs
from tests.helpers import random_graph


def test_the_bounds_by_hand():
    assert generalisation_bound(1, 4, 16, 4, epsilon=2 / math.e**2) == pytest.approx(2 * (0.5 + 2) + 3 * (0.25 + 0.5))
    assert discrepancy_bound(1, 4, 16, 4, epsilon=math.e**-2) == pytest.approx((4 + 1) * (0.25 + 0.5))


def test_one_pair_by_hand():
    method = Smile(random_graph(), hidden=2, degree=False)
    method.embed = lambda items: items
    # Prototypes at ±1 give θ = (2, 0). Queries at ±3 then score ±6, and vary along one direction only.
    items = torch.tensor([[[1.0, 0, 0], [-1, 0, 0], [3, 0, 0], [-3, 0, 0]]])
    labels = torch.tensor([[0, 1]])
    pairs = measure_pairs(method, Task(items[:, :2], labels, items[:, 2:], 2), labels)
    assert pairs == pytest.approx((36, 1, 1 / (1 + math.exp(6))))
