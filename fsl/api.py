"""The public Python API. Every other name in the package is private, and may change."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from fsl import jobs
from fsl.errors import FslError
from fsl.settings.overrides import flatten, parse

__all__ = ["FslError", "run", "table"]


def run(*words: str, **settings: Any) -> dict[str, Any]:
    """Do what `python -m fsl.run` does. Returns what results.json holds, and its folder under "out".

    Settings are command-line words, keywords, or both: `run("task.shot=1", method="smile", task={"way": 3})`.
    """
    return jobs.run(_overrides(words, settings))


def table(*words: str, **settings: Any) -> dict[str, Any]:
    """Do what `python -m fsl.table` does, with settings as for `run`.

    Returns the rows of table.csv under "rows", what was not run under "problems", and the folder under "out".
    """
    return jobs.table(_overrides(words, settings))


def _overrides(words: tuple[str, ...], settings: Mapping[str, Any]) -> dict[str, Any]:
    return parse(words) | {
        key: str(value) if isinstance(value, PurePath) else value for key, value in flatten(settings)
    }
