"""Label all of coauthor_cs from 5 labels a class, and compare fsl.predict with two standard baselines.

  python -m experiments.label_graph

The graph is exported to the CSV form, with each author's keywords as a text column. fsl.predict runs as a user
would run it, in a process of its own. It prints Markdown.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from torch_geometric.nn import LabelPropagation

from experiments.bands import confidence_bands
from fsl.app.settings.compose import compose_run
from fsl.data.download import locate
from fsl.data.graphs.load import load_graph

SEEDS, SHOTS = 3, 5


def main() -> None:
    config = compose_run({"data": "coauthor_cs"}).data
    dataset = load_graph(config)
    z, edges, truth = dataset.inputs.features, dataset.inputs.edge_index, dataset.labels
    (file,) = locate(config).values()
    with np.load(file) as archive:
        keywords = np.char.replace(archive["attr_names"], " ", "_").astype(object)
    counts = sp.csr_array(z)
    spans = map(slice, counts.indptr[:-1], counts.indptr[1:])
    text = [" ".join(keywords[counts.indices[span]].repeat(counts.data[span].astype(int))) for span in spans]
    tfidf = TfidfVectorizer().fit_transform(text)

    scores: dict[str, list[float]] = {}
    confidences, correct, seconds = [], [], []
    for seed in range(SEEDS):
        rng, known = np.random.default_rng(seed), np.zeros(len(truth), bool)
        known[np.concatenate([rng.choice(members, SHOTS, replace=False) for members in dataset.members])] = True
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            nodes = {"id": range(len(truth)), "label": np.where(known, truth.astype(str), ""), "text": text}
            pd.DataFrame(nodes).to_csv(folder / "nodes.csv", index=False)
            pd.DataFrame(edges.T.numpy(), columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)
            command = [
                sys.executable,
                "-m",
                "fsl.predict",
                "data=graph",
                f"data.path={folder}",
                f"out={folder}/out.csv",
            ]
            start = time.monotonic()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds.append(time.monotonic() - start)
            ours = pd.read_csv(folder / "out.csv").sort_values("id")
        regression = LogisticRegression(max_iter=1000).fit(tfidf[known], truth[known])
        spread = LabelPropagation(num_layers=50, alpha=0.9)(torch.from_numpy(truth), edges, torch.from_numpy(known))
        answers = {
            "`fsl.predict`": ours["label"].to_numpy(),
            "scikit-learn's logistic regression on TF-IDF": regression.predict(tfidf[~known]),
            "PyG's label propagation, 50 layers at α = 0.9": spread.argmax(dim=1).numpy()[~known],
        }
        for tool, labels in answers.items():
            scores.setdefault(tool, []).append(100 * (labels == truth[~known]).mean())
        confidences.append(ours["confidence"].to_numpy())
        correct.append(ours["label"].to_numpy() == truth[~known])

    print("| Tool | Accuracy, % | For each draw of the labels |\n| --- | ---: | ---: |")
    for tool, values in scores.items():
        print(f"| {tool} | {np.mean(values):.1f} | {', '.join(f'{value:.1f}' for value in values)} |")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(f"\nThe command took {min(seconds):.0f} to {max(seconds):.0f} seconds, and at most {peak:.1f} GB.\n")
    print(confidence_bands(np.concatenate(confidences), np.concatenate(correct)))


if __name__ == "__main__":
    main()
