"""The two saved W&B workspaces."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple


class Dashboard(NamedTuple):
    kind: str  # the tag of the runs that it shows
    sections: dict[str, dict[str, list[str]]]  # the keys of each kind of panel


_VALIDATION = {"line": ["val/accuracy", "val/macro_f1"]}
_SCORES = ["test/accuracy", "test/macro_f1", "test/accuracy_ci95", "best_val/accuracy"]
_COST = {"line": ["train/steps_per_second"], "bar": ["seconds/train", "seconds/test", "best_step"]}
_TABLES = {"table": ["table/scores"], "picture": ["table/figure", "table/curves"]}

DASHBOARDS = {
    "SMILE": Dashboard(
        "graph",
        {
            "Scores": {"bar": _SCORES},
            "Validation": _VALIDATION,
            "Training": {"line": ["train/loss", "train/loss_query", "train/lr"]},
            "Pictures": {"picture": ["test/confusion", "smile/embeddings"]},
            "Cost": _COST,
            "Tables": _TABLES,
        },
    ),
    "TRPN": Dashboard(
        "image",
        {
            "Scores": {"bar": [*_SCORES, "test_independent/accuracy", "test_dirichlet/accuracy"]},
            "Validation": _VALIDATION,
            "Training": {"line": ["train/loss", "train/loss_nodes", "train/loss_phi", "train/lr"]},
            "Pre-training": {"line": ["pretrain/train/loss", "pretrain/val/accuracy"]},
            "Pictures": {"picture": ["test/confusion", "trpn/relations", "test/episode"]},
            "Cost": _COST,
            "Tables": _TABLES,
        },
    ),
}


def _axis(key: str) -> str:
    return "pretrain/step" if key.startswith("pretrain/") else "step"


def keys(dashboard: Dashboard) -> Iterator[str]:
    """Yield every logged key that the dashboard's panels read."""
    for panels in dashboard.sections.values():
        yield from (key for each in panels.values() for key in each)
        yield from map(_axis, panels.get("line", ()))


def workspace(name: str, entity: str, project: str) -> Any:
    """Build a workspace. This does not contact the server."""
    import wandb_workspaces.reports.v2 as wr
    import wandb_workspaces.workspaces as ws

    make: dict[str, Callable[[str], Any]] = {
        "line": lambda key: wr.LinePlot(title=key, x=_axis(key), y=[key], groupby_rangefunc="minmax"),
        "bar": lambda key: wr.BarPlot(title=key, metrics=[key], max_bars_to_show=40),
        "picture": lambda key: wr.MediaBrowser(title=key, media_keys=[key]),
        "table": lambda key: wr.WeavePanelSummaryTable(table_name=key),
    }
    dashboard = DASHBOARDS[name]
    sections = [
        ws.Section(name=title, panels=[make[kind](key) for kind in panels for key in panels[kind]], is_open=True)
        for title, panels in dashboard.sections.items()
    ]
    # Group by everything except the seed, so that each curve is one entry of a table.
    cell = [ws.Config(key) for key in ("data.name", "method.name", "task.shot", "task.train_tasks")]
    runs = ws.RunsetSettings(filters=[ws.Tags().isin([dashboard.kind])], groupby=[ws.Metric("Group"), *cell])
    return ws.Workspace(entity=entity, project=project, name=name, sections=sections, runset_settings=runs)
