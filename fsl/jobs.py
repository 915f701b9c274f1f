"""The jobs behind the commands and the Python API. Settings are checked before torch is imported."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fsl.results import Results
from fsl.settings.compose import compose_run
from fsl.settings.schema import RunConfig


def configure(overrides: Mapping[str, Any]) -> tuple[RunConfig, dict[str, Any] | None]:
    """A run's config, and the checkpoint that it names, if any."""
    if overrides.get("checkpoint") is None:
        return compose_run(overrides), None
    from fsl.training import checkpoints

    saved = checkpoints.load(Path(overrides["checkpoint"]))
    return compose_run(overrides, saved["fsl"]["config"]), saved


def run(overrides: Mapping[str, Any]) -> Results:
    """What results.json holds, and its folder under "out"."""
    config, saved = configure(overrides)
    from fsl.training import run as runner

    results, folder = runner.run(config, saved)
    return {**results, "out": str(folder)}
