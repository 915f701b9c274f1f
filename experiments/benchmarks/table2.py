"""The quick Table 2 beside our code as it was before its methods were tuned for speed, taken from git's history."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from experiments.benchmarks.timing import ON_CPU, ROOT, Ratio, cpu_seconds, in_turns

# A rewritten history gives the commit another hash, and keeps its subject.
COMMIT, SUBJECT = "f99000a", "Say which figures are release 1's"
TABLE = ("+table=smile_table2", "seeds=1", "budget=quick", "jobs=1")
GRAPHS = ("clothing20", "cora70", "coauthor_cs")  # The two take turns, graph by graph.
CLOSE = 0.5  # points of accuracy


def extract_baseline(folder: Path) -> bool:
    """That commit's code under today's settings, if the history has it."""
    with tempfile.NamedTemporaryFile() as tar:
        for revision in (COMMIT, f"HEAD^{{/^{SUBJECT}}}") if shutil.which("git") else ():
            if not subprocess.run(
                ["git", "archive", "-o", tar.name, revision], cwd=ROOT, capture_output=True
            ).returncode:
                with tarfile.open(tar.name) as archive:
                    archive.extractall(folder, filter="data")
                shutil.rmtree(folder / "configs/method/graph")
                shutil.copytree(ROOT / "configs/method/graph", folder / "configs/method/graph")
                return True
    return False


def agreement(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
    """Most scores must agree. Not all can: large rates magnify rounding, and X-FNC draws other random numbers now."""
    ours, theirs = (table.set_index(["method", "train_tasks", "queries"]).sort_index() for table in (ours, theirs))
    gaps = (ours.accuracy - theirs.accuracy).abs()
    agree = gaps <= CLOSE
    assert gaps.notna().all() and agree.mean() > 2 / 3, f"The scores differ:\n{gaps[~agree]}"
    return f"{agree.sum()} of its {len(gaps)} scores are within {CLOSE} points of ours, and all within {gaps.max():.1f}"


def ratios() -> Iterator[Ratio]:
    scores: dict[str, list[pd.DataFrame]] = {"ours": [], "theirs": []}

    def table(name: str, code: Path) -> float:
        with tempfile.TemporaryDirectory() as folder:
            words = [*TABLE, f"datasets={GRAPHS[len(scores[name])]}", *ON_CPU, f"out={folder}/table"]
            seconds = cpu_seconds("-m", "fsl.table", *words, code=code, FSL_CACHE_DIR=f"{folder}/cache")  # for TLP
            scores[name].append(pd.read_csv(Path(folder, "table/table.csv")).query("status == 'measured'"))
        return seconds

    with tempfile.TemporaryDirectory() as folder:
        if not extract_baseline(Path(folder)):
            print("The row for Table 2 is left out: its baseline needs the repository's history.", file=sys.stderr)
            return
        codes = {"ours": ROOT, "theirs": Path(folder)}
        seconds = in_turns({name: partial(table, name, code) for name, code in codes.items()}, rounds=len(GRAPHS))
    ours, theirs = seconds["ours"], seconds["theirs"]
    yield Ratio(
        "The quick Table 2 on the three stand-in graphs, one seed, in CPU time",
        "Our code before it was tuned for speed",
        ours.sum(keepdims=True),
        theirs.sum(keepdims=True),
    )
    for i, graph in enumerate(GRAPHS):
        baseline = f"The same. {agreement(scores['ours'][i], scores['theirs'][i])}"
        yield Ratio(f"Its part on {graph}", baseline, ours[i : i + 1], theirs[i : i + 1])
