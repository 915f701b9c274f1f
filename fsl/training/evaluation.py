"""A method's logits on fixed episodes, with every item embedded once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from fsl.console import waiting
from fsl.data.loaders import rank_and_size
from fsl.episodes.batches import EvaluationBatch, ItemSet
from fsl.episodes.seeds import seed_torch
from fsl.episodes.task import send
from fsl.errors import FslError, term
from fsl.hardware import full_precision
from fsl.methods.base import Method


@contextmanager
def evaluating(device: torch.device) -> Iterator[None]:
    """Full precision and no gradients, but not inference mode, in which a method could not adapt to its support."""
    with torch.inference_mode(False), torch.no_grad(), full_precision(device):
        yield


def _spread(title: str, function: Callable[[Tensor], Tensor], pieces: Sequence[Tensor]) -> list[Tensor]:
    """Divide the pieces among the ranks, and give every rank all the results in order."""
    rank, size = rank_and_size()
    mine = []
    with waiting(title, sum(map(len, pieces[rank::size])), show=rank == 0) as update:
        for piece in pieces[rank::size]:
            mine.append(function(piece))
            update(advance=len(piece))
    if size == 1:
        return mine
    everyone: list[Any] = [None] * size
    dist.all_gather_object(everyone, mine)
    return [everyone[i % size][i // size] for i in range(len(pieces))]


def _looked_up(embeddings: Tensor, ids: Tensor, wanted: Tensor) -> Tensor:
    """The embeddings of the wanted items. `index_select` copies rows much faster than indexing does."""
    return embeddings.index_select(0, send(torch.searchsorted(ids, wanted), embeddings.device))


class Evaluator:
    """Caches the embeddings of a loader's items. Make a new one whenever the weights change."""

    def __init__(self) -> None:
        self._embeddings: dict[ItemSet, Tensor] = {}

    def _embed(self, method: Method, items: ItemSet, device: torch.device) -> Tensor:
        if items not in self._embeddings:
            pieces = items.ids.clone().split(items.at_once or len(items.ids))
            x = torch.cat(_spread("Embedding", lambda ids: method.embed(items.inputs(ids, device)).cpu(), pieces))
            # A method that adapts its encoder to each task passes node ids through.
            self._embeddings[items] = x.to(device) if x.is_floating_point() else x
        return self._embeddings[items]

    def logits(self, method: Method, batch: EvaluationBatch, device: torch.device) -> Tensor:
        """(episodes, queries, way)."""
        episodes, ids = batch.episodes, batch.items.ids
        size = method.tasks_at_once(episodes.support.shape[1] + episodes.query.shape[1])
        with evaluating(device):
            embeddings = self._embed(method, batch.items, device) if method.embeds_once else None
            pieces = [torch.empty(0, episodes.query.shape[1], episodes.way, device=device)]
            for start in range(0, len(episodes), size):
                seed_torch(device, *batch.seed_key, batch.first + start)
                task = episodes[start : start + size].task().to(device)
                if embeddings is None:
                    pieces.append(method.predict(task))
                else:
                    pieces.append(method(task.map(partial(_looked_up, embeddings, ids))))
            logits = torch.cat(pieces)
        if logits.isnan().any():
            rate = term("the optimizer's lr")
            raise FslError(f"The method's scores on the {batch.seed_key[1]} episodes are not finite. Lower {rate}.")
        return logits
