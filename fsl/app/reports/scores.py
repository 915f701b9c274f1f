"""Compute a table's scores: pool the seeds, rank and compare the rows, and look up the published figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from fsl.app.published import published_scores
from fsl.app.reports.significance import Comparison, Estimate, Paired, compare, estimate
from fsl.app.results import Results
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table import Cell, Column, Plan
from fsl.app.settings.table_config import TableConfig

METRICS = ("accuracy", "macro_f1")
VALIDATION = "validation"
DATA_AND_ENCODER_KEYS = (
    "backbone",
    "encoder",
    "pretrain.",
    "svd_width",
    "data.path",
    "data.split",
    "data.size",
    "data.rotations",
)

Outcome = Results | str | None  # a cell's results, or why it was not run, or None if it is pending


@dataclass
class Aggregate:
    """The runs of one data set, row and column, for all the seeds."""

    dataset: str
    row: str
    column: Column
    runs: list[Results]  # empty if any seed was not run
    problem: str | None
    published: dict[str, float]
    one_protocol: bool = False
    waiting: int = 0  # the number of seeds still pending
    ranks: dict[str, int] = field(default_factory=dict)  # by protocol, in accuracy
    marks: dict[tuple[str, str], str] = field(default_factory=dict)  # by protocol and metric: "best" or "second"
    against: dict[str, dict[str, Comparison]] = field(default_factory=dict)  # by metric and row, in its main protocol

    @property
    def protocols(self) -> list[str]:
        """The query protocols, with the main one first. It is just "validation" if the runs were not tested."""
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

    def pooled(self, protocol: str, metric: str) -> Estimate:
        return estimate(self.by_seed(protocol), metric)

    def paired(self, metric: str) -> Paired:
        scores = np.array([run["test"]["per_episode"][metric] for run in self.runs])
        return Paired(scores, [run["episodes_sha256"] for run in self.runs])

    def tests(self, protocol: str) -> dict[str, Comparison]:
        """The accuracy tests against each other row. Only the main protocol has per-episode scores to test."""
        return self.against.get("accuracy", {}) if [protocol] == self.protocols[:1] else {}

    def better_than(self, protocol: str) -> list[str]:
        return [row for row, comparison in self.tests(protocol).items() if comparison.is_win]


def collect(plan: Plan, outcomes: Sequence[Outcome]) -> list[Aggregate]:
    seeds: dict[tuple[str, str, Column], list[tuple[Cell, Outcome]]] = defaultdict(list)
    for cell, outcome in zip(plan.cells, outcomes, strict=True):
        seeds[cell.dataset, cell.row, cell.column].append((cell, outcome))
    aggregates = []
    for (dataset, row, column), ended in seeds.items():
        problem = next((outcome for _, outcome in ended if isinstance(outcome, str)), None)
        runs = [outcome for _, outcome in ended if isinstance(outcome, dict) and problem is None]
        waiting = 0 if problem else len(ended) - len(runs)
        published = _published(plan, dataset, row, ended[0][0].config)
        aggregates.append(Aggregate(dataset, row, column, runs, problem, published, waiting=waiting))
    for dataset in plan.table.datasets:
        here = [aggregate for aggregate in aggregates if aggregate.dataset == dataset]
        # Show the other protocols only on request or if a row is transductive, since inductive scores do not depend on
        # them.
        every = plan.table.settings.get("task.all_protocols") or any(r["transductive"] for p in here for r in p.runs)
        for aggregate in here:
            aggregate.one_protocol = not every
    return aggregates


def departures(table: TableConfig) -> list[str]:
    """Return the keys with which the user changed the table's data or encoder."""
    typed = [key for key, value in table.asked.items() if key.startswith(DATA_AND_ENCODER_KEYS) and value is not None]
    return typed + [key for key in ("data.path", "data.split") if table.settings.get(key) and key not in typed]


def _published(plan: Plan, dataset: str, row: str, config: RunConfig | None) -> dict[str, float]:
    if config is None or not config.task.test_episodes or config.task.queries != "balanced":
        return {}
    if config.backbone and config.backbone.name == "pretrained":  # It has probably seen the test classes.
        return {}
    if departures(plan.table) or config.encoder or config.data.path or config.data.split:
        return {}
    task = config.task
    return published_scores(plan.table.published, row, dataset, task.way, task.shot, task.train_tasks)


def judge(plan: Plan, aggregates: Sequence[Aggregate]) -> None:
    """Rank, mark and test the rows of each data set and column. Skip grids, whose columns hold unrelated settings."""
    for dataset, column in product(plan.table.datasets, [] if plan.table.grid else plan.columns):
        here = [each for each in aggregates if (each.dataset, each.column) == (dataset, column) and each.runs]
        for protocol in {protocol for each in here for protocol in each.protocols}:
            _rank([each for each in here if protocol in each.protocols], protocol, plan.rivals)
        tested = {each.row: each for each in here if each.runs[0]["test"]}
        for metric in METRICS:
            for row, against in compare({row: each.paired(metric) for row, each in tested.items()}).items():
                tested[row].against[metric] = against


def _rank(aggregates: Sequence[Aggregate], protocol: str, rivals: Sequence[str]) -> None:
    """Rank the rows. Those with equal scores after rounding share a rank."""
    for metric in METRICS:
        means = {each.row: round(100 * each.pooled(protocol, metric).mean, 2) for each in aggregates}
        competing = [mean for row, mean in means.items() if row in rivals]
        for each in aggregates:
            if metric == "accuracy":
                each.ranks[protocol] = 1 + sum(mean > means[each.row] for mean in means.values())
            above = sum(mean > means[each.row] for mean in competing)
            if each.row in rivals and len(competing) > 1 and above < 2:
                each.marks[protocol, metric] = ("best", "second")[above]
