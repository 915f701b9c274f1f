"""TRPN's training step, its head alone, and its test."""

from collections.abc import Iterator
from functools import cache, partial

import torch
from torch.utils.flop_counter import FlopCounterMode

from experiments.benchmarks.plain_trpn import PlainTrpn, unfused
from experiments.benchmarks.timing import (
    PRECISIONS,
    Ratio,
    built,
    default_allocator,
    in_turns,
    real_run,
    step_seconds,
    timed,
)
from fsl.app.runs.ranks import choose_precision
from fsl.app.settings.compose import compose_run
from fsl.app.settings.overrides import parse
from fsl.data.module import EpisodeDataModule
from fsl.hardware import keeping_freed_memory
from fsl.methods.heads.trpn import Trpn

CPU = torch.device("cpu")
RECIPE = "+exp=trpn_mini"
EPISODES, PART = 10_000, 100
SIDE = 4096  # of the large matrices
AT_THE_RATE = "Its FLOPs at the rate of a large matrix product in that precision"


@cache
def _pair(*words: str) -> tuple[Trpn, PlainTrpn, EpisodeDataModule]:
    ours, data = built(*words)
    return ours, PlainTrpn(ours), data


@torch.no_grad()
def check(*words: str) -> None:
    """The plain form gives our loss and our answers."""
    ours, plain, data = _pair(*words, "task.per_step=3", "backbone.dropout=0,0")
    task, labels, _ = data.training_task(0, CPU)
    loss = sum(ours.train().raw_loss(task, labels).values())
    torch.testing.assert_close(plain.train().loss(task.map(plain.embed), labels), loss, rtol=1e-4, atol=1e-4)
    episodes = zip(task.support, task.support_labels, task.query, strict=True)
    answers = torch.stack([plain.eval().answers(*episode, task.way) for episode in episodes])
    logits = ours.eval().predict(task)
    torch.testing.assert_close(logits.gather(-1, answers.unsqueeze(-1)).squeeze(-1), logits.amax(dim=-1))


def plain_step(steps: int) -> float:
    _, plain, data = _pair(RECIPE)
    optimizer = torch.optim.Adam(plain.train().parameters())

    def step() -> None:
        task, labels, _ = data.training_task(0, CPU)
        optimizer.zero_grad()
        plain.loss(task.map(plain.embed), labels).backward()  # Batch norm sees the whole step, as in ours.
        optimizer.step()

    return timed(step, steps)


def plain_head(repeats: int) -> float:
    _, plain, data = _pair(RECIPE, "task.shot=5")
    task, labels, _ = data.training_task(0, CPU)
    embedded = task.map(lambda images: torch.randn(len(images), plain.parts.encoder.dim, requires_grad=True))
    return timed(lambda: plain.loss(embedded, labels).backward(retain_graph=True), repeats)


@torch.no_grad()
def plain_test(episodes: int) -> float:
    """The time of some episodes, scaled up to all of them."""
    _, plain, data = _pair(RECIPE)
    task = data.task("test", data.sampler("test").draw(range(episodes)), CPU)
    each = zip(task.support, task.support_labels, task.query, strict=True)
    plain.eval()
    return EPISODES * timed(lambda: plain.answers(*next(each), task.way), episodes)


def ratios() -> Iterator[Ratio]:
    check(RECIPE)
    ours, _, data = _pair(RECIPE)
    precision = choose_precision(compose_run(parse([RECIPE])), CPU)
    dtype = torch.bfloat16 if precision == "bf16-mixed" else torch.float32
    task, labels, _ = data.training_task(0, CPU)
    with FlopCounterMode(display=False) as counter:  # What fusing adds does not count.
        torch.stack([*unfused(ours).raw_loss(task, labels).values()]).sum().backward()
    with FlopCounterMode(display=False) as backbone:
        task.map(unfused(ours.encoder)).items.sum().backward()

    def product(work: FlopCounterMode = counter, dtype: torch.dtype = dtype) -> float:
        matrix = torch.randn(SIDE, SIDE, dtype=dtype)
        return timed(lambda: matrix @ matrix, 2) * work.get_total_flops() / (2 * SIDE**3)

    five_shot, five_labels, _ = _pair(RECIPE, "task.shot=5")[2].training_task(0, CPU)
    embedded = five_shot.map(lambda images: torch.randn(len(images), ours.encoder.dim, requires_grad=True))

    def head() -> None:
        with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
            loss = torch.stack([*ours.loss(embedded, five_labels).values()]).sum()
        loss.backward(retain_graph=True)

    def conv4(encoder: torch.nn.Module, dtype: torch.dtype) -> float:
        def forward_and_backward() -> None:
            with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
                embedded = task.map(encoder.train())
            embedded.items.square().sum().backward()

        return timed(forward_and_backward, 2)

    def test() -> float:
        words = ("trainer.max_steps=0", "task.val_episodes=1", "task.all_protocols=false")
        return real_run(RECIPE, *words, f"task.test_episodes={EPISODES}")["seconds"]["test"]

    with default_allocator() as call:
        for warm_up in (head, product, lambda: call(plain_step, 1), lambda: call(plain_head, 1)):
            warm_up()
        steps = {"ours": lambda: step_seconds(3, RECIPE), "product": product, "plain": lambda: call(plain_step, 1)}
        if dtype == torch.float32 and torch.cpu.get_capabilities().get("avx512_bf16"):
            steps["bf16"] = lambda: step_seconds(1, RECIPE, "trainer.precision=bf16-mixed")
        s, plain = in_turns(steps), "fp32, plain layers, default layout and allocator, a loop over episodes"
        yield Ratio(f"A TRPN Conv-4 step, 20 episodes, {PRECISIONS[precision]}", plain, s["ours"], s["plain"])
        yield Ratio("The same", AT_THE_RATE, s["ours"], s["product"])
        if "bf16" in s:
            yield Ratio("The same step in bf16, on a CPU without AMX", "The plain step", s["bf16"], s["plain"])
        for name, each in ({"32-true": torch.float32} | {precision: dtype}).items():
            with keeping_freed_memory():
                forms = {"ours": ours.encoder, "plain": unfused(ours.encoder)}
                blocks = {form: partial(conv4, encoder, each) for form, encoder in forms.items()}
                in_turns(blocks, rounds=2)  # A warm-up, in which they allocate their memory.
                s = in_turns(blocks | {"product": partial(product, backbone, each)}, rounds=5)
            work = f"Conv-4 on 200 images, forward and backward, {PRECISIONS[name]}"
            yield Ratio(work, "Its blocks as plain layers, in our layout and allocator", s["ours"], s["plain"])
            yield Ratio("The same", AT_THE_RATE, s["ours"], s["product"])
        s = in_turns({"ours": lambda: timed(head, 5), "plain": lambda: call(plain_head, 5)})
        work = f"TRPN's head, 5-shot, 20 episodes, forward and backward, {PRECISIONS[precision]}"
        yield Ratio(work, "fp32, the literal concatenations, a loop over episodes", s["ours"], s["plain"])
        s = in_turns({"ours": test, "plain": lambda: call(plain_test, PART)})
        baseline = f"Embedding each episode's images afresh, timed on {PART} episodes"
        yield Ratio(f"{EPISODES:,} test episodes, Conv-4, 1-shot", baseline, s["ours"], s["plain"])
