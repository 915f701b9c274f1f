"""Measure time and peak memory of whole commands, on large generated graphs and on images that exceed a memory cap.

Run it as python -m experiments.scale. It needs Linux, and omniglot in FSL_DATA_DIR. It prints Markdown.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

CLASSES, EDGES_PER_NODE, DENSE, SPARSE, WORDS = 30, 10, 128, 10_000, 20
CAP = 2_500_000_000  # bytes of private memory, which excludes the memory-mapped cache


def write_graph(path: Path, nodes: int, sparse: bool) -> None:
    """Generate a graph with power-law degrees. 80% of edges are within a class, and 1% of nodes are labelled."""
    rng = np.random.default_rng(0)
    labels, edges = np.arange(nodes) % CLASSES, EDGES_PER_NODE * nodes
    sources = rng.integers(nodes, size=edges)
    classes = np.where(rng.random(edges) < 0.8, labels[sources], rng.integers(CLASSES, size=edges))
    targets = (nodes // CLASSES * rng.random(edges) ** 3).astype(int) * CLASSES + classes
    matrices = {"adj": sp.csr_array((np.ones(edges, bool), (sources, targets)), shape=(nodes, nodes))}
    arrays: dict[str, Any] = {"labels": np.where(rng.random(nodes) < 0.01, labels, -1)}
    if nodes * 0.01 < 40 * CLASSES:  # Every class needs enough for an episode.
        arrays["labels"][-25 * CLASSES :] = labels[-25 * CLASSES :]
    if sparse:
        words = rng.integers(SPARSE, size=(nodes, WORDS))
        words[:, :2] = words[:, :2] % 100 + 100 * labels[:, None]
        rows = np.arange(nodes).repeat(WORDS)
        matrices["attr"] = sp.csr_array((np.ones(words.size, np.float32), (rows, words.ravel())), shape=(nodes, SPARSE))
    else:
        centres = rng.standard_normal((CLASSES, DENSE), np.float32)
        arrays["attr_matrix"] = 0.2 * centres[labels] + rng.standard_normal((nodes, DENSE), np.float32)
    for name, matrix in matrices.items():
        arrays |= {f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez(path, **arrays)


def measure(folder: Path, *words: str, cap: int = resource.RLIM_INFINITY) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in gigabytes."""
    start = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-m", *words, "trainer.accelerator=cpu", "logger=none"],
        env=os.environ | {"FSL_CACHE_DIR": str(folder / "cache")},
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(words)} failed.")
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e9


def main(folder: Path) -> None:
    print("| Command | Features | 100,000 nodes | 1,000,000 nodes | Ratio of time, of memory |")
    print("| --- | --- | ---: | ---: | ---: |")
    for sparse in (False, True):
        graphs = {nodes: folder / f"{nodes}-{sparse}.npz" for nodes in (100_000, 1_000_000)}
        with ProcessPoolExecutor(1) as pool:  # Otherwise a command's peak would include this process's.
            for nodes, path in graphs.items():
                pool.submit(write_graph, path, nodes, sparse).result()
        words = ["fsl.run", "method=smile", "budget=quick"]
        small, large = (
            measure(folder, *words, "data=graph", f"data.path={path}", f"out={path}-run") for path in graphs.values()
        )
        cells = [f"{seconds:.0f} s, {size:.1f} GB" for seconds, size in (small, large)]
        cells.append(f"{large[0] / small[0]:.1f}, {large[1] / small[1]:.1f}")
        features = f"{SPARSE:,} sparse" if sparse else f"{DENSE} dense"
        print(f"| `{' '.join(words)}` | {features} | {' | '.join(cells)} |", flush=True)

    words = ["method=protonet", "data=omniglot", "data.size=96", "task.per_step=2", "trainer.max_steps=20"]
    measure(folder, "fsl.run", *words, "task.val_episodes=10", "task.test_episodes=10", f"out={folder}/images", cap=CAP)
    size = sum(path.stat().st_size for path in folder.glob("cache/images/*/rows.bin")) / 1e9
    print(f"\nOmniglot at 96 pixels is {size:.1f} GB. It was decoded and trained on under a cap of {CAP / 1e9} GB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
