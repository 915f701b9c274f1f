"""Plot what a trained method does on one episode."""

import numpy as np
import torch
from matplotlib.figure import Figure

from fsl.app.reports.pictures import Answers, Points, plot_embeddings, plot_episode, plot_relations
from fsl.app.settings.schema import RunConfig
from fsl.data.images.module import ImageDataModule
from fsl.data.module import EpisodeDataModule
from fsl.episodes.batches import CPU
from fsl.episodes.episodes import UNLABELLED
from fsl.episodes.seeds import seed_torch
from fsl.methods.base import Method
from fsl.methods.graph.smile import Smile
from fsl.methods.heads.trpn import Trpn
from fsl.methods.mixing import Samples


def draw(method: Method, config: RunConfig, source: EpisodeDataModule, data: EpisodeDataModule) -> dict[str, Figure]:
    """Return the figures for this method and data, by their W&B keys."""
    drawn = {}
    if isinstance(method, Smile):
        split = "train" if config.train and source is data else "test"
        drawn["smile/embeddings"] = plot_embeddings(mixed_points(method, data, split), split)
    if isinstance(method, Trpn):
        drawn["trpn/relations"] = plot_relations(relation_matrices(method, data), data.dataset.name)
    if isinstance(data, ImageDataModule):
        drawn["test/episode"] = plot_episode(answered_episode(method, data))
    return drawn


@torch.no_grad()
def mixed_points(method: Smile, data: EpisodeDataModule, split: str) -> Points:
    """Embed the queries of a split's first two tasks, and the samples that mixup makes from them."""
    episodes = data.sampler(split).draw([0, 1])
    support, x = method.refine(data.task(split, episodes).map(method.embed))
    real = Samples(x, episodes.query_labels)
    seed_torch(CPU, data.seed, "picture")
    within = method.mix_within(real, episodes.way) if method.mixup == "dual" else real
    across = x[0, :0]
    if method.across_ratio and method.mixup != "vanilla":
        across = method.mix_across(support, real, episodes.way, 1)[1].x[0]
    names = [data.dataset.class_names[c] for c in episodes.classes[0]]
    return Points(names, within.x[0].numpy(), within.labels[0].numpy(), x.shape[1], x[1].numpy(), across.numpy())


@torch.no_grad()
def relation_matrices(method: Trpn, data: EpisodeDataModule) -> dict[str, np.ndarray]:
    """Return φ, the final scores and the ground truth, for TRPN's Fig. 3.

    Each has the shape (queries, labelled support items), with the queries sorted by class.
    """
    episode = data.sampler("test").draw([0])
    task = data.task("test", episode, CPU).map(method.embed)
    phi, scores = method.relate(method.in_groups(task))
    shown = min(episode.query.shape[1], scores.shape[1])  # the first group
    labels, labelled = episode.query_labels[0, :shown], int((episode.support_labels != UNLABELLED).sum())
    matrices = {
        "φ, before propagation": phi[0, episode.support.shape[1] :].sigmoid(),
        "Scores, after propagation": scores[0].sigmoid(),
        "Truth": (episode.support_labels == labels.unsqueeze(1)).float(),
    }
    return {name: matrix[labels.argsort(stable=True), :labelled].numpy() for name, matrix in matrices.items()}


@torch.no_grad()
def answered_episode(method: Method, data: EpisodeDataModule) -> Answers:
    """Return the first test episode's images, with the method's predictions."""
    episode, dataset = data.sampler("test").draw([0]), data.dataset
    seed_torch(CPU, data.seed, "test", 0)
    answers = method.predict(data.task("test", episode, CPU)).argmax(dim=-1)
    examples = episode.support[0, episode.support_labels[0].clamp_min(0).diff(prepend=torch.tensor([-1])) > 0]
    return Answers(
        [dataset.class_names[c] for c in episode.classes[0]],
        dataset.inputs[examples.numpy()],
        dataset.inputs[episode.query[0].numpy()],
        episode.query_labels[0].numpy(),
        answers[0].numpy(),
    )
