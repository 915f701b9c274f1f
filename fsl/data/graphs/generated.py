"""The demo graph: generated documents that link mostly within their class."""

import numpy as np
import scipy.sparse as sp

from fsl.data.dataset import Dataset
from fsl.data.graphs.graph import Graph, labelled_graph

CLASSES = {"train": 16, "val": 8, "test": 8}
NODES_PER_CLASS, WORDS, TOPICS, WORDS_PER_NODE = 80, 400, 12, 20


def generated_graph() -> Dataset[Graph]:
    rng = np.random.RandomState(0)  # The legacy generator's stream is frozen across NumPy versions.
    names = {split: [f"{split}_{c:02}" for c in range(count)] for split, count in CLASSES.items()}
    classes = [name for split in names.values() for name in split]
    labels = np.repeat(np.arange(len(classes)), NODES_PER_CLASS)
    nodes = len(labels)

    # Classes are mixtures of shared topics, so that learning on some classes transfers to others.
    topics = rng.dirichlet(np.full(WORDS, 0.1), TOPICS)
    vocabulary = 0.6 * rng.dirichlet(np.full(TOPICS, 0.3), len(classes)) @ topics + 0.4 / WORDS
    counts = np.stack([rng.multinomial(WORDS_PER_NODE, vocabulary[c]) for c in labels])

    # Few enough edges that some nodes are isolated, as in the real graphs.
    sources = rng.randint(nodes, size=2 * nodes)
    classmates = labels[sources] * NODES_PER_CLASS + rng.randint(NODES_PER_CLASS, size=len(sources))
    targets = np.where(rng.rand(len(sources)) < 0.75, classmates, rng.randint(nodes, size=len(sources)))
    edges = np.stack([sources, targets])
    return labelled_graph("the built-in graph", sp.csr_array(counts), edges, [classes[c] for c in labels], names)
