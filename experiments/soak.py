"""Kill runs at seeded random moments, resume them, and compare each result with an uninterrupted run's.

Run it as python -m experiments.soak [KILLS]. It uses the generated demo data.
"""

import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from fsl import api
from fsl.app import cli
from fsl.app.results import read_metrics, read_results
from fsl.app.runs import checkpoints
from fsl.console import silenced

# Saving after every step makes many of the kills land inside a write.
COMMON = ["logger=none", "trainer.accelerator=cpu", "threads=1", "save_every=0", "task.val_episodes=10"]
COMMON += ["task.test_episodes=20", "trainer.val_check_interval=7", "trainer.log_every_n_steps=3"]
IMAGES = ["+exp=trpn_demo", "data.size=16", "task.per_step=4", "pretrain.epochs=0.4", "pretrain.val_episodes=10"]
TABLE = ["+table=smile_table2", "datasets=demo_graph", "methods=smile,gpn", "train_tasks=5", "seeds=2"]
JOBS = {
    "SMILE": [*COMMON, "method=smile", "trainer.max_steps=40"],
    "TRPN, frozen": [*COMMON, *IMAGES, "trainer.max_steps=20"],
    "TRPN, fine-tuned": [*COMMON, *IMAGES, "backbone.mode=finetune", "trainer.max_steps=20"],
    "table": [*COMMON, *TABLE, "jobs=1", "trainer.max_steps=15"],
    "table, two jobs": [*COMMON, *TABLE, "jobs=2", "trainer.max_steps=100"],
}


def _work(words: list[str], folder: Path) -> None:
    os.environ["FSL_CACHE_DIR"] = str(folder / "cache")  # so that kills also hit decoding and pre-training
    cli.hush_libraries()
    with silenced():
        outcome = (api.table if TABLE[0] in words else api.run)(*words, out=folder / "out")
    sys.exit("\n".join(outcome.get("problems", ())) or 0)


def _attempt(words: list[str], folder: Path, kill_after: float | None = None) -> tuple[int | None, float]:
    """Run a job, and return its exit code and how many seconds it ran."""
    context = multiprocessing.get_context("forkserver")  # so that each process need not repeat the imports
    context.set_forkserver_preload(
        ["fsl.api", "fsl.app.tables.build", "fsl.app.tables.workers", "fsl.app.runs.visualise", "torch_geometric.nn"]
    )
    process = context.Process(target=_work, args=(words, folder))
    process.start()
    start = time.monotonic()
    process.join(kill_after)
    process.kill()
    process.join()
    return process.exitcode, time.monotonic() - start


def outcome(folder: Path) -> dict[tuple[str, str], Any]:
    """Collect everything that must be the same with and without a kill."""
    found: dict[tuple[str, str], Any] = {("table", p.name): p.read_text() for p in folder.rglob("table.csv")}
    for run in (path.parent for path in folder.rglob(checkpoints.LAST)):
        name, results = str(run.relative_to(folder)), read_results(run) or {}
        found[name, "scores"] = [results.get(key) for key in ("steps", "best_step", "val", "test", "protocols")]
        found[name, "metrics"] = [row | {"train/steps_per_second": 0} for row in read_metrics(run)]
        for file in (checkpoints.BEST, checkpoints.LAST):
            found[name, file] = [x.numpy().tobytes() for x in checkpoints.load(run / file)["state_dict"].values()]
    return found


def soak(name: str, kills: int, root: Path) -> list[str]:
    """For each kill, return what differed from the uninterrupted run, or "" if nothing did."""
    words, rng, faults = JOBS[name], random.Random(name), list[str]()
    code, span = _attempt(words, root / "unbroken")
    assert code == 0, f"{name} fails even without a kill."
    expected = outcome(root / "unbroken")
    while len(faults) < kills:
        folder = Path(tempfile.mkdtemp(dir=root))
        code, seconds = _attempt(words, folder, rng.uniform(0, span))
        if code == 0:  # It finished before the kill, so try again.
            span = seconds
            continue
        if code != -signal.SIGKILL or _attempt(words, folder)[0]:
            faults.append(f"killed after {seconds:.2f} s, it did not resume")
            continue
        found = outcome(folder)
        differing = [" ".join(key) for key in expected.keys() | found.keys() if expected.get(key) != found.get(key)]
        faults.append(f"killed after {seconds:.2f} s, it differs in {', '.join(differing)}" if differing else "")
    return faults


def main(kills: int) -> int:
    shares = dict.fromkeys(JOBS, 0)
    for name in random.Random(0).choices(list(JOBS), weights=[4, 3, 3, 2, 1], k=kills):
        shares[name] += 1
    identical = 0
    for name, count in shares.items():
        with tempfile.TemporaryDirectory() as root:
            faults = soak(name, count, Path(root))
        identical += faults.count("")
        print(f"- {name}: {faults.count('')} of {count}", *filter(None, faults), sep="; ", flush=True)
    print(f"\n{identical} of {kills} killed jobs ended as the uninterrupted one did, bit for bit.")
    return int(identical < kills)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 50))
