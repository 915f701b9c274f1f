"""Run one of experiments/commands.yaml, and keep what it reports in experiments/results.

python -m experiments.measure NAME [key=value ...]. Further words go to the command: give only those that leave its
scores alone, such as jobs= and threads=.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

from fsl.app.reports import formats, layout
from fsl.app.results import read_metrics, read_results

HERE = Path(__file__).parent
COMMANDS: dict[str, str] = yaml.safe_load((HERE / "commands.yaml").read_text())
RESULTS = HERE / "results"
WITH_FIGURE = ("smile_figure", "trpn_semi", "trpn_ablation", "trpn_relations")
WITH_CURVE = ("trpn_cifar_fs", "protonet_cifar_fs", "trpn_mini_42")
CURVE = "curve.csv"


def _keep_table(out: Path, kept: Path) -> None:
    for name in ("table.md", "table.csv", *["figure.png"] * kept.name.startswith(WITH_FIGURE)):
        if (out / name).exists():
            shutil.copy(out / name, kept)


def _keep_run(out: Path, kept: Path, seconds: float) -> None:
    results = read_results(out)
    assert results is not None
    hardware, page = results["hardware"], layout.run_table(results)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    stages = ", ".join(f"{stage} {value:,.0f}" for stage, value in results["seconds"].items())
    page.notes.append(
        f"Seconds by stage: {stages}. It used {hardware['threads']} thread(s) and precision {hardware['precision']}. "
        f"The command took {seconds:,.0f} seconds, less any stage that it reused, and at most {peak:.1f} GB."
    )
    (kept / "table.md").write_text(formats.markdown(page), encoding="utf-8")
    if kept.name.startswith(WITH_CURVE):
        validations = [row for row in read_metrics(out) if "val/accuracy" in row]
        lines = [f"{row['step']:.0f},{100 * row['val/accuracy']:.2f}\n" for row in validations]
        (kept / CURVE).write_text("".join(["step,validation_accuracy\n", *lines]))


def main(name: str, *extra: str) -> None:
    words, out, kept = COMMANDS[name].split(), Path("runs") / name, RESULTS / name
    ours = words[0].startswith("fsl.")
    command = [sys.executable, "-m", *words, *extra, *([f"out={out}", "logger=none"] * ours)]
    start = time.monotonic()
    quiet = os.environ | {"WANDB_MODE": "disabled"}  # In offline mode, transformers prints a line into the table.
    printed = subprocess.run(command, env=quiet, check=True, stdout=None if ours else subprocess.PIPE).stdout
    kept.mkdir(parents=True, exist_ok=True)
    if words[0] == "fsl.table":
        _keep_table(out, kept)
    elif words[0] == "fsl.run":
        _keep_run(out, kept, time.monotonic() - start)
    else:
        (kept / "table.md").write_bytes(printed)


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in COMMANDS:
        sys.exit(f"{__doc__}\nNames: {', '.join(COMMANDS)}.")
    main(*sys.argv[1:])
