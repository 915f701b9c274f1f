"""ProtoNet's training episodes on miniImageNet, beside easyfsl's.

easyfsl's TaskSampler fails on current PyTorch, so it is fed our episodes. It reads and augments each JPEG as it
needs it, with torchvision, as its own data sets do. It has no loader processes: the cores are busy already.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import torch
import torch.nn.functional as F
from torchvision import transforms
from torchvision.datasets import ImageFolder

from experiments.benchmarks.plain_trpn import unfused
from experiments.benchmarks.timing import (
    PRECISIONS,
    WARM_UP,
    Ratio,
    built,
    default_allocator,
    in_turns,
    step_seconds,
    timed,
)
from fsl.app.runs.ranks import choose_precision
from fsl.app.settings.compose import compose_run
from fsl.app.settings.overrides import parse
from fsl.encoders.image import STATISTICS
from fsl.episodes.sampler import Sampler
from fsl.files import data_dir

WAY, SHOT, QUERY = 5, 5, 15
WORDS = ("method=protonet", "data=mini_imagenet", f"task.shot={SHOT}", f"task.query={QUERY}", "task.per_step=1")


@cache
def _easyfsl() -> tuple[Any, ImageFolder, Sampler]:
    from easyfsl.methods import PrototypicalNetworks

    ours, data = built(*WORDS)
    task, _, _ = data.training_task(0, torch.device("cpu"))
    with torch.no_grad():
        expected = ours.eval().predict(task)[0]
        model = PrototypicalNetworks(unfused(ours.encoder.backbone).to(memory_format=torch.contiguous_format))
        support, query = (
            ((x[0] - ours.encoder.mean) / ours.encoder.std).contiguous() for x in (task.support, task.query)
        )
        model.process_support_set(support, task.support_labels[0])
        torch.testing.assert_close(
            -(model(query) ** 2), expected, rtol=1e-2, atol=1e-3
        )  # It leaves distances unsquared.

    steps = [
        transforms.RandomCrop(84, padding=4),
        transforms.RandomHorizontalFlip(),
        transforms.ColorJitter(0.4, 0.4, 0.4),
    ]
    steps += [transforms.ToTensor(), transforms.Normalize(STATISTICS["mean"], STATISTICS["std"])]
    images = ImageFolder(data_dir() / "mini_imagenet" / "train", transforms.Compose(steps))
    members = {c: torch.tensor(images.targets).eq(c).nonzero().flatten().numpy() for c in range(len(images.classes))}
    return model.train(), images, Sampler(members, "train", 0, WAY, SHOT, QUERY)


def easyfsl_episode(count: int) -> float:
    model, images, sampler = _easyfsl()
    optimizer, indices = torch.optim.Adam(model.parameters()), iter(range(count))

    def step() -> None:
        episode = sampler.draw([next(indices)])
        support, query = (
            torch.stack([images[i][0] for i in items[0].tolist()]) for items in (episode.support, episode.query)
        )
        optimizer.zero_grad()
        model.process_support_set(support, episode.support_labels[0])
        F.cross_entropy(model(query), episode.query_labels[0]).backward()
        optimizer.step()

    return timed(step, count)


def ratios() -> Iterator[Ratio]:
    precisions = ("32-true", choose_precision(compose_run(parse(WORDS)), torch.device("cpu")))
    ours = {name: partial(step_seconds, 6, *WORDS, f"trainer.precision={name}") for name in precisions}
    with default_allocator() as call:
        call(easyfsl_episode, WARM_UP)
        seconds = in_turns(ours | {"easyfsl": partial(call, easyfsl_episode, 3)})
    work = f"A ProtoNet training episode on miniImageNet, {SHOT}-shot, {QUERY} queries a class, loading included"
    baseline = "easyfsl in fp32, with `conv4_64` as plain layers, fed our episodes"
    for name in ours:
        yield Ratio(f"{work}, {PRECISIONS[name]}", baseline, seconds[name], seconds["easyfsl"])
