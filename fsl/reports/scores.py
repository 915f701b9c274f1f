"""A table's figures: seeds pooled, the best marked, and the published figure found."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import ttest_rel

from fsl.published import published_scores
from fsl.results import Results
from fsl.settings.schema import RunConfig
from fsl.settings.table import Cell, Column, Plan

METRICS = ("accuracy", "macro_f1")
VALIDATION = "validation"


@dataclass
class Place:
    """One data set, row and column, over all the seeds."""

    dataset: str
    row: str
    column: Column
    runs: list[Results]  # empty if any seed was not run
    problem: str | None
    published: dict[str, float]
    marks: dict[str, str] = field(default_factory=dict)  # by metric: "best" or "second"
    one_protocol: bool = False

    @property
    def protocols(self) -> list[str]:
        """The one that the table is about comes first. Runs that left test classes unseen have "validation"."""
        if not self.runs:
            return []
        main = self.runs[0]["config"]["task"]["queries"]
        names = sorted(self.runs[0]["protocols"], key=lambda name: name != main)
        return names[: 1 if self.one_protocol else None] or [VALIDATION]

    @property
    def unfinished(self) -> bool:
        """Whether a run was still improving when its schedule ended."""
        return any(0 < run["steps"] == run["best_step"] for run in self.runs)

    def by_seed(self, protocol: str) -> list[dict[str, Any]]:
        return [run["val"] if protocol == VALIDATION else run["protocols"][protocol] for run in self.runs]

    def pooled(self, protocol: str, metric: str) -> tuple[float, float]:
        return pool(self.by_seed(protocol), metric)

    def per_episode(self, metric: str) -> np.ndarray:
        return np.concatenate([run["test"]["per_episode"][metric] for run in self.runs])


def pool(scores: Sequence[dict[str, Any]], metric: str) -> tuple[float, float]:
    """The mean and 95% half-width over all the runs' episodes together, from each run's own."""
    n, means, widths = (np.array([each[key] for each in scores]) for key in ("episodes", metric, f"{metric}_ci95"))
    mean = float(n @ means / n.sum())
    squares = (widths / 1.96) ** 2 * n * (n - 1) + n * (means - mean) ** 2
    return mean, float(1.96 * np.sqrt(squares.sum() / max(n.sum() - 1, 1) / n.sum()))


def collect(plan: Plan, outcomes: Sequence[Results | str]) -> list[Place]:
    seeds: dict[tuple[str, str, Column], list[tuple[Cell, Results | str]]] = defaultdict(list)
    for cell, outcome in zip(plan.cells, outcomes, strict=True):
        seeds[cell.dataset, cell.row, cell.column].append((cell, outcome))
    places = []
    for (dataset, row, column), ended in seeds.items():
        problem = next((outcome for _, outcome in ended if isinstance(outcome, str)), None)
        runs = [outcome for _, outcome in ended if not isinstance(outcome, str) and problem is None]
        places.append(Place(dataset, row, column, runs, problem, _published(plan, dataset, row, ended[0][0].config)))
    for dataset in plan.table.datasets:
        here = [place for place in places if place.dataset == dataset]
        # Unless they are asked for, the other protocols matter only where a method can be misled by them.
        every = plan.table.settings.get("task.all_protocols") or any(r["transductive"] for p in here for r in p.runs)
        for place in here:
            place.one_protocol = not every
        for column in plan.columns:
            mark([place for place in here if place.column == column and place.row in plan.rivals])
    return places


def _published(plan: Plan, dataset: str, row: str, config: RunConfig | None) -> dict[str, float]:
    if config is None or not config.task.test_episodes or config.task.queries != "balanced":
        return {}
    if config.backbone and config.backbone.name == "pretrained":  # It has probably seen the test classes.
        return {}
    task = config.task
    return published_scores(plan.table.published, row, dataset, task.way, task.shot, task.train_tasks)


def mark(rivals: Sequence[Place]) -> None:
    """Underline the runner-up. The best is bold only if a paired t-test against it is significant at 95%."""
    tested = [place for place in rivals if place.runs and place.runs[0]["test"]]
    if len(tested) < 2:
        return
    for metric in METRICS:
        best, second, *_ = sorted(tested, key=lambda place: -place.per_episode(metric).mean())
        second.marks[metric] = "second"
        ours, theirs = best.per_episode(metric), second.per_episode(metric)
        hashes = [[run["episodes_sha256"] for run in place.runs] for place in (best, second)]
        if hashes[0] != hashes[1] or len(ours) < 2:  # Only the same episodes can be paired.
            continue
        lead = ours - theirs
        if lead.mean() > 0 and (np.ptp(lead) < 1e-9 or ttest_rel(ours, theirs).pvalue < 0.05):
            best.marks[metric] = "best"
