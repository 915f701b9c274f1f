"""Small runs, small graphs and generated files that several test modules use."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
import torch

from fsl.app.runs import checkpoints
from fsl.app.runs.build import fresh_method, open_data
from fsl.app.settings.compose import compose_run
from fsl.app.settings.overrides import parse
from fsl.data.graphs.graph import Graph
from fsl.encoders.image import FrozenEncoder
from fsl.episodes.task import Task

ROOT = Path(__file__).parent.parent
CPU = torch.device("cpu")

SHORT = ["logger=none", "trainer.accelerator=cpu", "task.val_episodes=5", "task.test_episodes=7"]
GRAPH = [*SHORT, "trainer.max_steps=6", "trainer.val_check_interval=2", "trainer.log_every_n_steps=1"]
IMAGE = [*GRAPH, "data=demo_images", "backbone=conv4_64", "task.per_step=3", "pretrain.epochs=0.1"]
IMAGE += ["pretrain.batch_size=16", "pretrain.validations=2", "pretrain.val_episodes=3"]


def config_of(*words):
    return compose_run(parse(words))


def built(*words):
    """A fresh method with its data."""
    data = open_data(config_of(*words))
    return fresh_method(data), data.source


def start(module, *words, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-m", module, *map(str, words)], env=environment, **pipes | options)


def command(module, *words):
    with start(module, *words) as process:
        stdout, stderr = process.communicate(timeout=900)
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


def weights(path):
    return checkpoints.weights_of(checkpoints.load(Path(path)))


def same_weights(a, b):
    a, b = weights(a), weights(b)
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


def random_graph(nodes=60, features=12, edges=90, *, dense=False):
    """The last node is isolated."""
    rng = np.random.default_rng(0)
    z = (rng.random((nodes, features)) * (rng.random((nodes, features)) < 0.5)).astype(np.float32)
    return Graph.from_edges(z if dense else sp.csr_array(z), rng.integers(nodes - 1, size=(2, edges)))


def dense_parts(graph):
    """Z, A and Â as tensors, worked out from the definitions."""
    a = torch.zeros(len(graph), len(graph))
    a[tuple(graph.edge_index)] = 1
    looped = a + torch.eye(len(graph))
    scale = looped.sum(1).rsqrt()
    return torch.tensor(sp.csr_array(graph.features).toarray()), a, scale[:, None] * looped * scale


def labelled_task(items, way, shot):
    """Lay items (tasks, n, ...) out as a task, and give its queries labels in random order."""
    tasks, queries = len(items), items.shape[1] - way * shot
    support_labels = torch.arange(way).repeat_interleave(shot).expand(tasks, -1)
    query_labels = torch.rand(tasks, queries).argsort(dim=1) % way
    return Task(items[:, : way * shot], support_labels, items[:, way * shot :], way), query_labels


def node_task(graph, tasks=2, way=3, shot=2, query=3):
    nodes = torch.stack([torch.randperm(len(graph))[: way * (shot + query)] for _ in range(tasks)])
    return labelled_task(nodes, way, shot)


def clustered_vectors(classes=20, each=8, dim=12, seed=0):
    """Return features that reveal their labels, and the labels."""
    rng, labels = np.random.default_rng(seed), np.arange(classes).repeat(each)
    return (rng.normal(size=(classes, dim))[labels] + 0.4 * rng.normal(size=(len(labels), dim))).astype("f4"), labels


def plain_features(dim):
    """An image encoder that returns its input vectors unchanged."""
    return FrozenEncoder(torch.nn.Identity(), dim, normalise=False)


def git_checksum(path):
    content = path.read_bytes()
    return "git:" + hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def generated_parts(nodes, edges, features, classes):
    """Labels, features that reveal them, and exactly that many undirected edges."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(nodes) % classes
    words = np.concatenate([labels[:, None] * 3 + np.arange(3), rng.integers(features, size=(nodes, 5))], axis=1)
    z = sp.csr_array((np.ones(words.size), (np.arange(nodes).repeat(8), words.ravel())), shape=(nodes, features))
    pairs = np.unique(np.sort(rng.integers(nodes, size=(2 * edges, 2)), axis=1), axis=0)
    return labels, z, rng.permutation(pairs[pairs[:, 0] != pairs[:, 1]])[:edges]


def write_gpn(folder, stem, labels, z, pairs, test_classes):
    folder.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / f"{stem}_network", np.concatenate([pairs, pairs[:, ::-1]]), fmt="%d", delimiter="\t")
    shuffled = np.random.default_rng(1).permutation(len(labels))
    for name, in_test in (("train", False), ("test", True)):
        ids = shuffled[(labels[shuffled] < test_classes) == in_test]
        content = {"Index": ids[None], "Attributes": sp.csc_matrix(z[ids]), "Label": 2.0 * labels[ids, None] + 1}
        scipy.io.savemat(folder / f"{stem}_{name}.mat", content)


def write_npz(path, labels, z, pairs, **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    adjacency = sp.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(labels), len(labels)))
    parts = {
        f"{name}_{part}": getattr(matrix, part)
        for name, matrix in (("adj", adjacency), ("attr", z))
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(path, labels=labels, **parts | more)


class Payload:
    """Creates a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")
