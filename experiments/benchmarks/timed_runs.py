"""Time one run for each line of standard input, which is a JSON list of the run's settings.

release.py starts this file with either version of fsl on the path, so it uses only what both have.
"""

import json
import sys
import tempfile
import time
from itertools import pairwise
from typing import Any
from unittest.mock import patch

from fsl import api
from fsl.app import cli
from fsl.app.settings.compose import compose_run
from fsl.app.settings.overrides import parse
from fsl.console import silenced
from fsl.data import load
from fsl.training.module import FewShotModule

# Runs save by the wall clock, so on a busy machine they would save more often for the same CPU time.
COMMON = ["threads=1", "trainer.accelerator=cpu", "logger=none", "save_every=1000000"]


def timed(words: list[str]) -> dict[str, Any]:
    starts: list[float] = []  # of the steps, on a clock that stops during validation
    validations: list[float] = []

    def step(*arguments: Any, original: Any = FewShotModule.training_step) -> Any:
        starts.append(time.process_time() - sum(validations))
        return original(*arguments[:2])

    def begin_validation(module: Any, original: Any = FewShotModule.on_validation_epoch_start) -> None:
        validations.append(-time.process_time())
        original(module)

    def end_validation(module: Any, original: Any = FewShotModule.on_validation_epoch_end) -> None:
        original(module)
        validations[-1] += time.process_time()

    hooks: dict[str, Any] = {"training_step": step}
    hooks |= {"on_validation_epoch_start": begin_validation, "on_validation_epoch_end": end_validation}
    with tempfile.TemporaryDirectory() as out, patch.multiple(FewShotModule, **hooks), silenced():
        start = time.process_time()
        test = api.run(*words, *COMMON, out=out)["test"]
        total = time.process_time() - start
    steps = [later - earlier for earlier, later in pairwise(starts)]
    return {"total": total, "steps": steps, "validations": validations, "accuracy": test and test["accuracy"]}


if __name__ == "__main__":
    cli.hush_libraries()
    graphs = {}  # They stay loaded, as in a table's worker.
    for line in sys.stdin:
        data = compose_run(parse(words := json.loads(line))).data
        if data.kind == "graph":
            graphs[data.name] = load(data.name)
        print("timing", json.dumps(timed(words)), flush=True)
