"""Check which run a folder belongs to, and whether that run is finished."""

import json
import os
from pathlib import Path
from typing import Any

import yaml

from fsl import migrations
from fsl.app.results import METRICS, NAME, Results, read_results
from fsl.app.runs import checkpoints
from fsl.app.settings.identity import Identity, differences, folder_name, migrated_sibling
from fsl.app.settings.schema import RunConfig
from fsl.errors import FslError, reading
from fsl.files import write_text
from fsl.migrations import FORMAT, check_format

OWNER, CONFIG = "identity.json", "config.yaml"
FILES = (OWNER, CONFIG, NAME, METRICS, "report.html", checkpoints.BEST, checkpoints.LAST, checkpoints.PREVIOUS)


def _is_ours(folder: Path) -> bool:
    try:
        return {"format", "identity"} <= json.loads((folder / OWNER).read_bytes()).keys()
    except (OSError, ValueError, AttributeError):
        return False


def _owner(folder: Path) -> dict[str, Any]:
    with reading(folder / OWNER, "a run's identity"):
        owner = json.loads((folder / OWNER).read_bytes())
        check_format(folder / OWNER, owner["format"], FORMAT)
        return {"max_steps": owner["max_steps"], "identity": migrations.identity(owner["identity"], owner["format"])}


def default_folder(parent: Path, config: RunConfig, identity: Identity) -> Path:
    return migrated_sibling(parent / folder_name(config, identity), identity, lambda each: _owner(each)["identity"])


def obstacle(folder: Path, config: RunConfig, identity: Identity) -> str | None:
    """Return why this run may not use the folder, or None. A run that failed before its first save leaves it free."""
    if not _is_ours(folder) and (foreign := [name for name in FILES if os.path.lexists(folder / name)]):
        return f"holds {foreign[0]}, which does not appear to come from a run of fsl"
    saved = any((folder / name).exists() for name in (NAME, checkpoints.LAST, checkpoints.PREVIOUS))
    if not saved:
        return None
    owner = _owner(folder)
    planned, wanted = owner["max_steps"], config.trainer.max_steps
    if differing := differences(owner["identity"], identity):
        more = f" and {len(differing) - 6} more" if len(differing) > 6 else ""
        return f"holds another run, which differs in {', '.join(differing[:6])}{more}"
    if wanted != planned and config.optimizer.schedule == "one_cycle":
        return f"holds a run whose learning rate was scheduled for trainer.max_steps={planned}, not {wanted}"
    if wanted < planned and (reached := _steps_reached(folder)) > wanted:
        return f"holds a run that is at step {reached}, past trainer.max_steps={wanted}"
    return None


def _steps_reached(folder: Path) -> int:
    if results := read_results(folder):
        return results["steps"]
    # After a kill, best.ckpt can be ahead of last.ckpt.
    best = checkpoints.load(folder) if (folder / checkpoints.BEST).exists() else None
    return max((each or {}).get("global_step", 0) for each in (checkpoints.latest(folder), best))


def finished(folder: Path, config: RunConfig) -> Results | None:
    """Return the results in this run's folder, or None if there are none or the run has more steps to take."""
    results = read_results(folder)
    if results and results["trains"] and results["config"]["trainer"]["max_steps"] != config.trainer.max_steps:
        return None
    return results


def claim(folder: Path, config: RunConfig, identity: Identity) -> Results | None:
    """Assign the folder to this run. If the run is already finished, return its results."""
    if reason := obstacle(folder, config, identity):
        raise FslError(f"{folder} {reason}. Set another out=, or delete the folder.")
    if results := finished(folder, config):
        return results
    if (folder / NAME).exists() and config.train and checkpoints.latest(folder) is None:
        raise FslError(f"{folder} has results but no {checkpoints.LAST} to resume from. Set another out=.")
    (folder / NAME).unlink(missing_ok=True)
    owner = {"format": FORMAT, "max_steps": config.trainer.max_steps, "identity": identity}
    write_text(folder / OWNER, json.dumps(owner, indent=1))
    write_text(folder / CONFIG, yaml.safe_dump(config.plain(), sort_keys=False, allow_unicode=True))
    return None
