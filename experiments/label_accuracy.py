"""Compare the default labeller's accuracy with standard baselines, and measure its calibration and its own estimate.

  python -m experiments.label_accuracy

It prints Markdown. The labeller's settings were chosen on seeds from 100 up, and this uses seeds 0 to 4.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph

from experiments.label_sets import SETS, TABLES, Labelled
from fsl.data.graphs.graph import Graph
from fsl.encoders.diffused import weighted_features
from fsl.episodes.task import Task
from fsl.labelling.views import Matrix
from fsl.methods.graph.diffusion import Diffusion

DRAWS, SHOTS, HIGH_CONFIDENCE = 5, (1, 5, 20), 0.95
TOOLS = ("Regression", "2-hop regression", "Spreading", "`diffusion`", "Forest")
MEANS = ("`multiview`", *TOOLS, "Calibration error", "Estimate")


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error, with ten bins of equal width."""
    return np.abs(np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)).sum() / len(right)


def _graph(data: Labelled) -> Graph:
    links = kneighbors_graph(data.features, 10) if data.adjacency is None else data.adjacency
    return Graph.from_edges(data.features, np.stack(links.nonzero()))


def _baselines(graph: Graph, x: Matrix, known: np.ndarray, y: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each baseline's scores for every item."""
    a, rows = graph.normalised, np.flatnonzero(known)
    for hops, train in ((0, x[rows]), (2, a[rows] @ a @ x)):
        used = np.flatnonzero(abs(train).sum(axis=0))
        with warnings.catch_warnings(action="ignore"):
            regression = LogisticRegression(C=10, max_iter=50).fit(train[:, used], y)
        scores = x[:, used] @ regression.coef_.T
        yield (a @ (a @ scores) if hops else scores) + regression.intercept_
    start = np.zeros((len(known), y.max() + 1), np.float32)
    start[rows, y] = 1
    spread = start
    for _ in range(30):
        spread = 0.9 * (a @ spread) + 0.1 * start
    yield spread
    task = Task(torch.from_numpy(rows)[None], torch.from_numpy(y)[None], torch.arange(len(known))[None], y.max() + 1)
    yield Diffusion(graph).predict(task)[0].numpy()


def _tools(name: str, data: Labelled) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """Return a function that maps the mask of the given labels to each baseline's scores for every item."""
    if name in TABLES:
        models = {"Regression": LogisticRegression(max_iter=1000), "Forest": RandomForestClassifier(random_state=0)}
        x = data.features
        return lambda known: {
            tool: model.fit(x[known], data.truth[known]).predict_proba(x) for tool, model in models.items()
        }
    graph = _graph(data)
    x = sp.csr_array(weighted_features(graph), dtype=np.float32) if sp.issparse(data.features) else data.features
    return lambda known: dict(zip(TOOLS, _baselines(graph, x, known, data.truth[known]), strict=False))


def _row(data: Labelled, tools: Callable[[np.ndarray], dict[str, np.ndarray]], shots: int) -> list[str]:
    figures: dict[str, list[float]] = defaultdict(list)
    confident, covered = [], 0
    for seed in range(DRAWS):
        known = data.draw(shots, seed)
        labeller, truth = data.fit(known), data.truth[~known]
        ours = labeller.label_distributions_[~known]
        right, confidence = ours.argmax(axis=1) == truth, ours.max(axis=1)
        figures["`multiview`"].append(right.mean())
        with warnings.catch_warnings(action="ignore"):
            for tool, scores in tools(known).items():
                figures[tool].append((scores[~known].argmax(axis=1) == truth).mean())
        figures["Calibration error"].append(calibration_error(confidence, right))
        confident += right[confidence >= HIGH_CONFIDENCE].tolist()
        if estimate := labeller.estimate_:
            figures["Estimate"].append(estimate.accuracy)
            covered += estimate.low <= right.mean() <= estimate.high
    cells = [f"{100 * np.mean(figures[name]):.1f}" if figures[name] else "–" for name in MEANS]
    cells.append(f"{covered} of {DRAWS}" if figures["Estimate"] else "–")
    return [*cells, f"{len(confident):,}", f"{100 * np.mean(confident):.1f}" if confident else "–"]


def main() -> None:
    header = [
        "Data",
        "Labels per class",
        *MEANS,
        "Interval holds",
        f"Predictions at {HIGH_CONFIDENCE} or more",
        "Of those, right",
    ]
    print(f"| {' | '.join(header)} |\n| --- |" + " ---: |" * (len(header) - 1))
    for name, load in (SETS | TABLES).items():
        tools = _tools(name, data := load())
        for shots in SHOTS:
            print(f"| {name} | {shots} | {' | '.join(_row(data, tools, shots))} |", flush=True)


if __name__ == "__main__":
    main()
