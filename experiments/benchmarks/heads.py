"""Each head that easyfsl has too, on the same test episodes of saved features.

The features are generated, and as wide as a ResNet-12's. Both sides normalise them once, and are timed from an
episode's indices to its answers, in CPU time.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from experiments.benchmarks.timing import Ratio
from fsl import methods
from fsl.data import FeatureDataModule
from fsl.encoders import FrozenEncoder
from fsl.episodes.episodes import Episodes

WAY, SHOT, QUERY, DIM = 5, 5, 15, 640
EPISODES, ROUNDS = 2000, 4  # Each round has its share of the episodes.


class Pair(NamedTuple):
    ours: methods.Method
    theirs: Any
    baseline: str


def pairs(dim: int) -> dict[str, Pair]:
    from easyfsl import methods as easyfsl

    class CentredPtMap(easyfsl.PTMAP):
        def compute_features(self, images: Tensor) -> Tensor:
            return F.normalize(images - images.mean(dim=0), dim=-1)

    class PlainMatching(easyfsl.MatchingNetworks):
        encode_support_features = encode_query_features = staticmethod(lambda features: features)

    encoder = FrozenEncoder(nn.Identity(), dim, normalise=False)
    # These settings are easyfsl's, whatever our defaults are.
    tim = methods.Tim(
        encoder, temperature=10, steps=50, lr=1e-4, support_weight=1, balance_weight=1, confidence_weight=0.1
    )
    pt_map = methods.PtMap(encoder, sharpness=10, rate=0.2, steps=20)
    laplacian_shot = methods.LaplacianShot(encoder, neighbours=2, smoothing=0.7, steps=20)
    matching = PlainMatching(feature_dimension=dim)
    return {
        "nearest_mean": Pair(methods.NearestMean(encoder), easyfsl.PrototypicalNetworks(), "`PrototypicalNetworks`"),
        "bd_cspn": Pair(methods.BdCspn(encoder, sharpness=1), easyfsl.BDCSPN(), "`BDCSPN`"),
        "laplacian_shot": Pair(laplacian_shot, easyfsl.LaplacianShot(), "`LaplacianShot`"),
        "tim": Pair(tim, easyfsl.TIM(), "`TIM`, both with its settings and 50 steps"),
        "pt_map": Pair(pt_map, CentredPtMap(fine_tuning_steps=20), "`PTMAP`, on features prepared as ours are"),
        "matching_net": Pair(methods.MatchingNet(encoder), matching, "`MatchingNetworks`, without its LSTMs"),
    }


def our_scores(method: methods.Method, x: Tensor, episodes: Episodes) -> Tensor:
    size = method.tasks_at_once(episodes.support.shape[1] + episodes.query.shape[1])
    tasks = (episodes[start : start + size].task() for start in range(0, len(episodes), size))
    return torch.cat([method(task.map(lambda ids: x.index_select(0, ids))) for task in tasks])


def their_scores(model: Any, x: Tensor, episodes: Episodes) -> Tensor:
    scores = []
    for support, labels, query in zip(episodes.support, episodes.support_labels, episodes.query, strict=True):
        model.process_support_set(x.index_select(0, support), labels)
        scores.append(model(x.index_select(0, query)))
    return torch.stack(scores)


def _answers(score: Callable[..., Tensor], model: Any, x: Tensor, episodes: Episodes) -> tuple[Tensor, float]:
    start = time.process_time()
    return score(model, x, episodes).argmax(dim=-1), time.process_time() - start


def generated(dim: int, noise: float, episodes: int) -> tuple[Tensor, Episodes]:
    """Overlapping classes, in which the heads err often enough to differ."""
    rng, labels = np.random.default_rng(0), np.arange(100).repeat(100)
    latent = rng.normal(size=(100, 32))[labels] + noise * rng.normal(size=(len(labels), 32))
    features = (latent @ rng.normal(size=(32, dim)) + 4 * rng.normal(size=(len(labels), dim))).astype(np.float32)
    data = FeatureDataModule(features, labels, way=WAY, shot=SHOT, query=QUERY, test_episodes=episodes)
    return F.normalize(torch.from_numpy(features), dim=-1), data.test_episodes()


@torch.no_grad()
def ratios() -> Iterator[Ratio]:
    features, episodes = generated(DIM, noise=2.0, episodes=EPISODES)
    parts = [episodes[rows] for rows in torch.arange(EPISODES).chunk(ROUNDS)]
    for name, pair in pairs(DIM).items():
        x = pair.ours.embed(features)
        sides: list[tuple[Callable[..., Tensor], Any]] = [(our_scores, pair.ours), (their_scores, pair.theirs)]
        for side in sides:
            _answers(*side, x, episodes[:20])  # to warm up
        rounds = [[_answers(*side, x, part) for side in sides] for part in parts]
        ours, theirs = (torch.cat([each[side][0] for each in rounds]) for side in range(2))
        seconds = ROUNDS * np.array([[each[side][1] for each in rounds] for side in range(2)])
        right = [f"{(answers == episodes.query_labels).float().mean():.2%}" for answers in (ours, theirs)]
        work = f"`{name}` on {EPISODES:,} {SHOT}-shot episodes of generated features, {DIM} wide; {right[0]} right"
        agreement = f"{right[1]} right, and {int((ours != theirs).sum()):,} of {ours.numel():,} answers differ"
        yield Ratio(work, f"easyfsl's {pair.baseline}; {agreement}", *seconds)
