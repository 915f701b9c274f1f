"""TRPN's Fig. 3, for one test episode of a trained run."""

from typing import Any

import numpy as np
import torch

from fsl.episodes.episodes import UNLABELLED
from fsl.errors import FslError
from fsl.methods.image.trpn import Trpn
from fsl.settings.schema import RunConfig
from fsl.training.build import restore_method
from fsl.training.run import open_data


@torch.no_grad()
def relation_matrices(config: RunConfig, saved: dict[str, Any]) -> dict[str, np.ndarray]:
    """φ, the final scores and the truth, each (queries, labelled supports), with the queries in class order."""
    data = open_data(config)
    data.check()
    method = restore_method(saved, data).eval()
    if not isinstance(method, Trpn):
        raise FslError(f"checkpoint={config.checkpoint} holds {config.method.name}. Only TRPN has relation matrices.")
    episode = data.sampler("test").draw([0])
    if episode.query.shape[1] != method.queries:
        raise FslError(f"The checkpoint relates {method.queries} queries at a time. Set task.query to match.")
    phi, scores = method.relate(data.task("test", episode, torch.device("cpu")).map(method.embed))
    labelled, order = int((episode.support_labels != UNLABELLED).sum()), episode.query_labels[0].argsort(stable=True)
    matrices = {
        "φ, before propagation": phi[0, episode.support.shape[1] :].sigmoid(),
        "Scores, after propagation": scores[0].sigmoid(),
        "Truth": (episode.support_labels == episode.query_labels.T).float(),
    }
    return {name: matrix[order, :labelled].numpy() for name, matrix in matrices.items()}
