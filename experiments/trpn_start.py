"""How fast +exp=trpn_mini starts to learn, with and without self-pairs in its loss. It prints a Markdown table.

Usage: python -m experiments.trpn_start STEPS [key=value ...]

Both models start from the same weights, and get the same episodes and dropout. They are scored on validation classes.
"""

import sys

import torch

from experiments.benchmarks.timing import built
from fsl.data.module import EpisodeDataModule
from fsl.episodes.batches import CPU
from fsl.hardware import keeping_freed_memory, using_threads
from fsl.methods.base import Method

ROWS = {"With self-pairs": "method.self_pairs=true", "Without self-pairs": "method.self_pairs=false"}
CHECKS, EPISODES, AT_ONCE = 4, 1000, 20


@torch.no_grad()
def _accuracy(model: Method, data: EpisodeDataModule) -> float:
    batches = (data.sampler("val").draw(range(first, first + AT_ONCE)) for first in range(0, EPISODES, AT_ONCE))
    right = [model.eval().predict(data.task("val", each, CPU)).argmax(dim=-1) == each.query_labels for each in batches]
    return torch.cat(right).float().mean().item()


def _row(model: Method, data: EpisodeDataModule, steps: int) -> str:
    optimizer, cells = torch.optim.Adam(model.parameters(), lr=1e-3, weight_decay=1e-6, fused=True), []
    for stretch in torch.arange(steps).chunk(CHECKS):
        for step in stretch.tolist():
            task, labels, _ = data.training_task(step, CPU)  # This also seeds the dropout.
            optimizer.zero_grad()
            torch.stack([*model.train().raw_loss(task, labels).values()]).sum().backward()
            optimizer.step()
        cells.append(f"{100 * _accuracy(model, data):.1f}")
    return " | ".join(cells)


def main(steps: int, *words: str) -> None:
    ends = [f"Step {stretch[-1] + 1:,}" for stretch in torch.arange(steps).chunk(CHECKS)]
    print(f"| Validation accuracy, % | {' | '.join(ends)} |\n| --- |{' ---: |' * len(ends)}")
    for name, setting in ROWS.items():
        with using_threads(1), keeping_freed_memory():
            print(f"| {name} | {_row(*built('+exp=trpn_mini', *words, setting), steps)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
