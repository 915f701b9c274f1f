"""Training steps beside those of fsl 0.1.0, whose code comes from git's history."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiments.benchmarks.timing import ROOT, Ratio, in_turns

RELEASE, BASELINE = "8ff8b5d", "fsl 0.1.0"  # the commit, and its version
ANSWER = "timing "  # begins each answer of timed_runs.py
IMAGES = ["data=mini_imagenet", "data.size=42", "task.per_step=10"]
# A run's settings, and how many of its steps are timed.
WORK = {
    "A SMILE step, 5 tasks, coauthor_cs": (["method=smile", "data=coauthor_cs"], 600),
    "A TRPN step, 10 episodes at 42 pixels": (["method=trpn", *IMAGES], 8),
    "A ProtoNet step, 10 episodes at 42 pixels": (["method=protonet", *IMAGES], 16),
}


class Timing(NamedTuple):
    """A run's CPU seconds, and its test accuracy."""

    total: float
    steps: list[float]  # each training step but the last
    validations: list[float]
    accuracy: float | None


def _ask(process: subprocess.Popen, request: object) -> Any:
    assert process.stdin and process.stdout
    print(json.dumps(request), file=process.stdin, flush=True)
    for line in process.stdout:
        if line.startswith(ANSWER):
            return json.loads(line.removeprefix(ANSWER))
    raise RuntimeError(f"The run failed: {request}")


@contextmanager
def both_versions() -> Iterator[dict[str, Callable[[list[str]], Timing]]]:
    """For "ours" and "theirs", a function that times a run. Each version has its own process and an empty cache."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        subprocess.run(["git", "archive", "-o", f"{folder}/code.tar", RELEASE], cwd=ROOT, check=True)
        with tarfile.open(f"{folder}/code.tar") as archive:
            archive.extractall(folder, filter="data")

        def started(side: str, code: Path | str) -> Callable[[list[str]], Timing]:
            command, pipe = [sys.executable, "-P", str(Path(__file__).with_name("timed_runs.py"))], subprocess.PIPE
            environment = os.environ | {"PYTHONPATH": str(code), "FSL_CACHE_DIR": f"{folder}/cache-{side}"}
            process = stack.enter_context(
                subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)
            )
            return lambda words: Timing(**_ask(process, words))

        yield {"ours": started("ours", ROOT), "theirs": started("theirs", folder)}


def _step_seconds(run: Callable[[list[str]], Timing], words: list[str], steps: int) -> float:
    short = ["task.val_episodes=1", "task.test_episodes=null", "trainer.val_check_interval=100000"]
    return float(np.mean(run([*words, *short, f"trainer.max_steps={steps + 5}"]).steps[-steps:]))


def ratios() -> Iterator[Ratio]:
    with both_versions() as versions:
        for name, work in WORK.items():
            seconds = in_turns({side: partial(_step_seconds, run, *work) for side, run in versions.items()}, 7)
            yield Ratio(f"{name}, in CPU time on one thread", BASELINE, seconds["ours"], seconds["theirs"])
