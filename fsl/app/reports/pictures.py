"""Plot a run's confusion matrix, and what its method does on one episode."""

import textwrap
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fsl.app.reports.figures import COLOURS, MARKERS

MOST_CLASSES, MOST_IMAGES = 30, 10
RIGHT, WRONG = COLOURS[0], COLOURS[1]
LITERAL = {"parse_math": False}  # A class's name may hold dollar signs.


class Points(NamedTuple):
    names: list[str]  # of the first task's classes
    first: np.ndarray  # (samples, dim): the first task's real queries, then those mixed within it
    labels: np.ndarray
    real: int  # how many of `first` are real
    second: np.ndarray  # the second task's real queries
    across: np.ndarray  # the queries of a task made by mixup across tasks


class Answers(NamedTuple):
    names: list[str]
    examples: np.ndarray  # (way, size, size, 3): one support image per class
    queries: np.ndarray
    truths: np.ndarray
    answers: np.ndarray


def _short(name: str, width: int = 36) -> str:
    return name if len(name) <= width else f"…{name[1 - width :]}"


def plot_confusion(confusion: Mapping[str, Mapping[str, int]]) -> Figure:
    """Plot the percentage of each true class's queries that was predicted as each class."""
    recall = {name: row.get(name, 0) / sum(row.values()) for name, row in confusion.items()}
    names = sorted(sorted(recall, key=recall.__getitem__)[:MOST_CLASSES])
    shares = np.array([[confusion[a].get(b, 0) / sum(confusion[a].values()) for b in names] for a in names])
    labels = [_short(name) for name in names]
    side = 3.2 + 0.17 * len(names) + 0.06 * max(map(len, labels))
    figure = Figure(figsize=(side + 1.2, side), layout="constrained")
    ax = figure.subplots()
    figure.colorbar(ax.imshow(100 * shares, vmin=0, vmax=100, cmap="cividis"), shrink=0.8, label="% of the true class")
    ax.set_xticks(range(len(names)), labels, rotation=90, fontsize=8, **LITERAL)
    ax.set_yticks(range(len(names)), labels, fontsize=8, **LITERAL)
    ax.set(xlabel="Predicted class", ylabel="True class")
    which = f", the {len(names)} hardest of {len(recall)} classes" if len(names) < len(recall) else ""
    figure.suptitle(f"Confusion over the test episodes{which}")
    return figure


def plot_embeddings(points: Points, split: str) -> Figure:
    """Plot the first two principal components. The map is linear, so a mixed point stays between its two sources."""
    real = np.concatenate([points.first[: points.real], points.second])
    directions = np.linalg.svd(real - real.mean(axis=0), full_matrices=False).Vh[:2]

    def mapped(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        plane = np.pad((x - real.mean(axis=0)) @ directions.T, ((0, 0), (0, 2 - len(directions))))
        return plane[:, 0], plane[:, 1]

    figure = Figure(figsize=(9, 5), layout="constrained")
    ax, is_real = figure.subplots(), np.arange(len(points.first)) < points.real
    ax.scatter(*mapped(points.second), s=12, color="0.75", label="Second task, real")
    if len(points.across):
        ax.scatter(*mapped(points.across), s=18, color="black", marker="+", linewidths=0.8, label="Mixed across tasks")
    for label, name in enumerate(points.names):
        mine, colour, marker = points.labels == label, COLOURS[label % len(COLOURS)], MARKERS[label % len(MARKERS)]
        ax.scatter(
            *mapped(points.first[mine & is_real]), s=24, color=colour, marker=marker, label=f"Class {_short(name, 28)}"
        )
        ax.scatter(*mapped(points.first[mine & ~is_real]), s=24, facecolors="none", edgecolors=colour, marker=marker)
    if not is_real.all():
        ax.scatter([], [], facecolors="none", edgecolors="0.3", label="Hollow: mixed within the task")
    ax.set(xlabel="First principal component", ylabel="Second principal component")
    for text in figure.legend(loc="outside right center", frameon=False).get_texts():
        text.set(**LITERAL)
    figure.suptitle(f"SMILE's real and mixed embeddings: the queries of two {split} tasks")
    return figure


def plot_relations(matrices: Mapping[str, np.ndarray], data: str) -> Figure:
    """Plot TRPN's Fig. 3: for each query and support item, the probability that they share a class."""
    figure = Figure(figsize=(8, 1 + 1.7 * len(matrices)), layout="constrained")
    axes = figure.subplots(len(matrices), 1, sharex=True)
    for ax, (name, matrix) in zip(axes, matrices.items(), strict=True):
        picture = ax.imshow(matrix, vmin=0, vmax=1, cmap="cividis", aspect="auto")
        ax.set(title=name, ylabel="Query")
        ax.locator_params(integer=True)
    axes[-1].set_xlabel("Labelled support items, sorted by class")
    figure.colorbar(picture, ax=axes, label="Probability of the same class")
    figure.suptitle(f"TRPN's relations in the first test episode of {data}", **LITERAL)
    return figure


def plot_episode(episode: Answers) -> Figure:
    """Plot one support image per class, above the first queries with their predictions."""
    names = [textwrap.fill(_short(name), 18) for name in episode.names]
    answered = [
        (f"right: {names[answer]}", RIGHT) if answer == truth else (f"wrong: {names[answer]}\nis {names[truth]}", WRONG)
        for truth, answer in zip(episode.truths, episode.answers, strict=True)
    ]
    rows = {"Support": (episode.examples, [(name, "black") for name in names]), "Queries": (episode.queries, answered)}
    columns = min(MOST_IMAGES, max(len(images) for images, _ in rows.values()))
    figure = Figure(figsize=(max(6, 1.7 * columns), 5), layout="constrained")
    for part, (title, (images, captions)) in zip(figure.subfigures(2, squeeze=False).flat, rows.items(), strict=True):
        part.supylabel(title)
        for i, ax in enumerate(part.subplots(1, columns)):
            ax.set_axis_off()
            if i < len(images):
                ax.imshow(images[i])
                ax.set_title(captions[i][0], color=captions[i][1], fontsize=9, **LITERAL)
    figure.suptitle("The first test episode, with its predictions")
    return figure
