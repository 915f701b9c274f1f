"""Save a workspace for SMILE and one for TRPN in your W&B project.

python -m fsl.dashboards wandb.entity=my-team wandb.project=fsl
python -m fsl.dashboards dry_run=true runs=runs
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, ClassVar

from fsl.app import cli
from fsl.app.reports.workspaces import DASHBOARDS, keys, workspace
from fsl.app.settings.keys import assign, defaults_of, validate
from fsl.app.settings.schema import WandbConfig
from fsl.arguments import Record, path_setting, setting
from fsl.errors import FslError, first_line
from fsl.training.wandb_logger import choose_mode, import_wandb


class Settings(Record):
    unlisted: ClassVar = ("wandb.group", "wandb.pictures", "wandb.artifact")

    dry_run: bool = setting(False, "`true` builds the workspaces without saving them, and needs no account")
    runs: str | None = path_setting(
        None,
        "A folder of runs and tables to check. Every metric that a panel shows must have been logged by one of them",
    )
    wandb: WandbConfig


def _settings(overrides: dict[str, Any]) -> Settings:
    assign(tree := defaults_of(Settings), overrides, Settings)
    return validate(Settings, tree)


def read_back(log: Path) -> dict[str, Any]:
    """Return the summary that W&B reads from a run's .wandb file."""
    command = [sys.executable, "-m", "wandb", "leet", "summary", str(log.absolute())]
    shown = subprocess.run(command, capture_output=True, text=True)
    if shown.returncode:
        raise FslError(f"W&B cannot read {log}. Delete it, or name another folder with runs=.")
    return json.loads(shown.stdout)


def _check(folder: Path) -> None:
    missing = {dashboard.kind: set(keys(dashboard)) for dashboard in DASHBOARDS.values()}
    # Read a table's runs last: there are many, and each logs only some of the metrics.
    for log in sorted(folder.rglob("*.wandb"), key=lambda path: len(path.parts)):
        run = read_back(log)
        for kind in missing.keys() & set(run["tags"]):
            missing[kind] -= {
                key for key in missing[kind] for name in run["summary"] if f"{name}.".startswith(f"{key}.")
            }
        if not any(missing.values()):
            print(f"Every key was logged by a run in {folder}")
            return
    kind, absent = next((kind, absent) for kind, absent in missing.items() if absent)
    raise FslError(
        f"No {kind} run or table in {folder} logged {', '.join(sorted(absent))}. Their panels would be empty."
    )


def _job(overrides: dict[str, Any]) -> int:
    settings = _settings(overrides)
    if not settings.dry_run and choose_mode() != "online":
        raise FslError("Saving a workspace needs a W&B account. Run wandb login, or set dry_run=true.")
    wandb = import_wandb()
    if settings.runs:
        _check(Path(settings.runs))
    for name in DASHBOARDS:
        if settings.dry_run:
            sections = workspace(name, settings.wandb.entity or "you", settings.wandb.project).sections
            print(f"{name}: {sum(len(each.panels) for each in sections)} panels in {len(sections)} sections, not saved")
            continue
        try:
            entity = settings.wandb.entity or wandb.Api().default_entity
            print(f"{name}: {workspace(name, entity, settings.wandb.project).save().url}")
        except Exception as error:
            raise FslError(
                f"W&B did not save {name}'s workspace ({first_line(error)}). The project must exist: log a run first."
            ) from error
    return 0


if __name__ == "__main__":
    cli.main(_job, lambda overrides: _settings(overrides).model_dump(), __doc__, Settings)
