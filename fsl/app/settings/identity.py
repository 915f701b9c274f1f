"""A run's identity: the settings and data that determine its result."""

import glob
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fsl.app.settings.keys import flatten, keys_of
from fsl.app.settings.schema import RunConfig
from fsl.errors import FslError
from fsl.files import digest
from fsl.migrations import DATA

# These keys set a run's folder, logging and length, and are not part of its identity. Data is identified by its
# contents, not by its path.
IGNORED: tuple[str, ...] = ("out", "logger", "wandb", "about", "threads", "checkpoint", "trainer.max_steps")
IGNORED += ("trainer.enable_progress_bar", "trainer.max_time", "trainer.profiler", "report", "save_every")
IGNORED += tuple(f"{data}.{key}" for data in ("data", "test_data") for key in ("path", "split", "url", "files"))

Identity = dict[str, Any]


def without(values: Mapping[str, Any], *keys: str) -> Identity:
    """Return `values` without the given keys and the keys nested under them."""
    below = tuple(f"{key}." for key in keys)
    return {key: value for key, value in values.items() if key not in keys and not key.startswith(below)}


def identity(config: RunConfig, data_sha256: str) -> Identity:
    """Return the config's values by dotted key, with the hash of the data and its split."""
    settings = dict(flatten(config.plain()))
    # Identify a class by its name, not its module, so that files can move. `provenance` hashes a user's code.
    for section, part in config.parts.items():
        del settings[f"{section}._target_"]
        settings[f"{section}'s class"] = part.target.rpartition(".")[2]
    return without(settings, *IGNORED) | {DATA: data_sha256}


def differences(stored: Identity, wanted: Identity) -> list[str]:
    """Describe how two identities differ. A key that the stored run lacks counts as having its default, so that stored
    runs stay valid when a key is added.
    """
    keys = keys_of(RunConfig)
    stored = {key: keys[key].default for key in wanted.keys() & keys} | stored
    return [
        key if "contents" in key else f"{key} ({stored.get(key)} there, {wanted.get(key)} here)"
        for key in sorted(stored.keys() | wanted.keys(), key=lambda key: (not key.endswith(".name"), key))
        if stored.get(key) != wanted.get(key)
    ]


def migrated_sibling(folder: Path, wanted: Identity, identity_in: Callable[[Path], Identity]) -> Path:
    """Return `folder`, or the existing folder in which an older format stored the same run.

    A folder's name ends in the hash of the run's identity, and that hash depends on the format.
    """
    prefix = glob.escape(folder.name.rpartition("-")[0])
    for sibling in (
        [] if folder.exists() else sorted(folder.parent.glob(f"{prefix}-{'?' * len(folder.name.rpartition('-')[2])}"))
    ):
        with suppress(FslError):
            if not differences(identity_in(sibling), wanted):
                return sibling
    return folder


def folder_name(config: RunConfig, run: Identity) -> str:
    """Return a readable folder name that is unique to the run."""
    task = config.task
    data = config.data.name + (f"-to-{config.test_data.name}" if config.test_data else "")
    pool = f"-{task.train_tasks}tasks" if task.train_tasks else ""
    return f"{config.method.name}-{data}-{task.way}way-{task.shot}shot{pool}-seed{config.seed}-{digest(run)[:8]}"
