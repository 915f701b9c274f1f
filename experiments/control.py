"""Measure how `nearest_mean` on graphs depends on the width of its features, and on normalising them.

Run it as python -m experiments.control. It scores validation classes, and prints Markdown.
"""

from collections.abc import Iterator
from itertools import product

import torch
import torch.nn.functional as F

from experiments.benchmarks.timing import built
from fsl.methods.prototypes import prototype_logits

GRAPHS, EPISODES = ("clothing20", "cora70", "coauthor_cs"), 50
FORMS = list(product((16, 256, None), (False, True)))  # a random projection's width, and whether rows are normalised


def accuracies(name: str) -> Iterator[float]:
    data = built("method=nearest_mean", f"data={name}")[1]
    episodes = data.sampler("val").draw(range(EPISODES))
    task = data.task("val", episodes, torch.device("cpu"))
    rows = task.map(lambda nodes: torch.from_numpy(data.dataset.inputs.propagated(nodes.numpy(), 2))).items
    for width, unit in FORMS:
        x = rows @ torch.randn(rows.shape[-1], width, generator=torch.Generator().manual_seed(0)) if width else rows
        answers = prototype_logits(task.with_items(F.normalize(x, dim=-1) if unit else x)).argmax(dim=-1)
        yield (answers == torch.as_tensor(episodes.query_labels)).float().mean().item()


if __name__ == "__main__":
    print(f"| Width | Rows | {' | '.join(GRAPHS)} |\n| --- | --- |{' ---: |' * len(GRAPHS)}")
    for (width, unit), *scores in zip(FORMS, *map(accuracies, GRAPHS), strict=True):
        cells = " | ".join(f"{100 * score:.1f}" for score in scores)
        print(f"| {width or 'Every feature'} | {'Unit length' if unit else 'As they are'} | {cells} |")
