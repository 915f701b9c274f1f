"""Finding each cell's folder, whose name depends on its data and its method's code."""

from collections.abc import Sequence
from pathlib import Path

from fsl.app.runs.build import open_data
from fsl.app.runs.folder import default_folder, finished, obstacle
from fsl.app.runs.provenance import run_identity
from fsl.app.settings.schema import RunConfig
from fsl.console import waiting
from fsl.errors import FslError


def find_places(configs: Sequence[RunConfig], parent: Path) -> list[tuple[Path, bool] | str]:
    """For each cell, its folder and whether the run there is finished, or else why it cannot be run."""
    hashes: dict[str, str | FslError] = {}
    lengths: dict[Path, int] = {}
    places: list[tuple[Path, bool] | str] = []
    for config in configs:
        try:
            folder = _folder(config, _data_sha256(config, hashes), parent, lengths)
            places.append((folder, bool(finished(folder, config))))
        except FslError as error:
            places.append(str(error))
    return places


def _data_sha256(config: RunConfig, known: dict[str, str | FslError]) -> str:
    """Each data set is fetched and read once, even if that fails."""
    own = any(data and data.is_own for data in (config.data, config.test_data))  # Their split is drawn.
    key = config.model_dump_json(include={"data", "test_data", "svd_width"}) + f"{config.seed} {config.task.way}" * own
    if key not in known:
        try:
            with waiting(f"Reading {config.data.name}"):
                known[key] = open_data(config).sha256
        except FslError as error:
            known[key] = error
    found = known[key]
    if isinstance(found, FslError):
        raise found
    return found


def _folder(config: RunConfig, data_sha256: str, parent: Path, lengths: dict[Path, int]) -> Path:
    """The folder is named by the cell's identity, so a changed config, data set or plug-in never finds a stale result.

    An identity leaves out the run's length. A cell gets another folder if this one holds a run that it cannot
    continue, or if `lengths` shows that a cell of another length has taken it.
    """
    key, steps = run_identity(config, data_sha256), config.trainer.max_steps
    folder = default_folder(parent, config, key)
    if obstacle(folder, config, key) or lengths.setdefault(folder, steps) != steps:
        return folder.with_name(f"{folder.name}-{steps}steps")
    return folder
