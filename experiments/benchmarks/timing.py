"""Timing several versions of some work in turns, and reporting their ratios."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from fsl import api
from fsl.app.results import read_metrics
from fsl.app.runs.build import fresh_method, open_data
from fsl.app.settings.compose import compose_run
from fsl.app.settings.overrides import parse
from fsl.console import silenced
from fsl.data.module import EpisodeDataModule

ROOT = Path(__file__).parents[2]
ROUNDS = 3
WARM_UP = 4  # steps
ON_CPU = ("trainer.accelerator=cpu", "logger=none")
PRECISIONS = {"32-true": "fp32", "bf16-mixed": "bf16"}  # Lightning's names, and the usual ones


class Ratio(NamedTuple):
    work: str
    baseline: str
    ours: np.ndarray  # seconds, for each round
    theirs: np.ndarray

    def line(self) -> str:
        ratios = self.theirs / self.ours
        low, middle, high = (f"{value:.3g}" for value in np.percentile(ratios, [0, 50, 100]))
        times = " | ".join(f"{float(f'{np.median(each):.3g}'):g}" for each in (self.ours, self.theirs))
        spread = f"{low} to {high}" if len(ratios) > 1 else "one round"
        return f"| {self.work} | {self.baseline} | {times} | **{middle}×** | {spread} |"


def in_turns(contestants: Mapping[str, Callable[[], float]], rounds: int = ROUNDS) -> dict[str, np.ndarray]:
    """Each contestant returns its seconds. Taking turns spreads any change in the machine's load over them all."""
    seconds = np.array([[contestant() for contestant in contestants.values()] for _ in range(rounds)])
    return dict(zip(contestants, seconds.T, strict=True))


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - start) / repeats


def cpu_seconds(*arguments: str, code: Path = ROOT, **variables: str) -> float:
    """The CPU time of a Python command that imports the fsl that is in `code`."""
    before, environment = os.times(), os.environ | variables | {"PYTHONPATH": str(code)}
    subprocess.run([sys.executable, "-P", *arguments], env=environment, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def built(*words: str) -> tuple[Any, EpisodeDataModule]:
    data = open_data(compose_run(parse(words)))
    return fresh_method(data), data.source


def real_run(*words: str) -> dict[str, Any]:
    """A run through the Trainer, with its metrics under "history"."""
    with tempfile.TemporaryDirectory() as folder, silenced():
        results = api.run(*ON_CPU, *words, out=folder)
        return results | {"history": read_metrics(Path(folder))}


def step_seconds(steps: int, *words: str) -> float:
    """The mean time of a real run's steps, once its memory has stopped growing."""
    short = ("task.val_episodes=1", "task.test_episodes=null", "trainer.log_every_n_steps=1")
    history = real_run(*words, *short, f"trainer.max_steps={WARM_UP + steps}")["history"]
    return float(np.mean([1 / row["train/steps_per_second"] for row in history[1 + WARM_UP :]]))


@contextmanager
def default_allocator() -> Iterator[Callable[..., Any]]:
    """Calls functions in a process without huge pages. PyTorch settles that once for each process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        with patch.dict(os.environ, THP_MEM_ALLOC_ENABLE="0"):
            pool.submit(int).result()
        yield lambda function, *arguments: pool.submit(function, *arguments).result()
