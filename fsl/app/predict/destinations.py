"""Write the outputs of `fsl.predict` without overwriting anything that the user made or edited."""

import os
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import IO

from fsl.app.settings.predict import PredictConfig
from fsl.console import say
from fsl.data.answers.journal import SAMPLE, Journal, journal_path
from fsl.data.answers.sheets import check_format, untouched
from fsl.errors import FslError
from fsl.files import replacing

Writer = Callable[[IO[bytes]], object]


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1000)
    return start.startswith(b"<!doctype html>") and b"<title>Predictions</title>" in start


def _is_labeller(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "state.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _is_sample(path: Path) -> bool:
    """Whether a review used this file for its random sample, rather than for its training labels."""
    return any(event.action == SAMPLE for event in Journal(path).read())


# For each output key, a test of whether an existing file is an unedited earlier output, and so safe to replace
OUTPUTS = {"out": untouched, "report": _is_report, "suggest": untouched, "save": _is_labeller, "audit": untouched}


def write_all(config: PredictConfig, writers: Mapping[str, Writer]) -> None:
    """Run `writers`, which maps output keys to functions. No file is replaced unless all of them succeed."""
    paths = {key: Path(getattr(config, key)) for key in writers}
    with ExitStack() as stack:
        # Lock in a fixed order, to avoid deadlock.
        for key in sorted(paths, key=lambda key: os.path.realpath(paths[key])):
            writers[key](file := stack.enter_context(replacing(paths[key])))
            file.flush()
        for key, path in paths.items():
            if path.exists() and path.stat().st_size and not OUTPUTS[key](path):
                say(f"{path} was edited, or was not written by fsl. It is kept as {_back_up(path)}.")


def _back_up(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.kept-{n}{path.suffix}") for n in count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    with replacing(kept) as file:
        kept.touch(path.stat().st_mode & 0o777)  # Keep the original's permissions.
        file.write(path.read_bytes())
    return kept


def _identities(path: Path) -> set[object]:
    """The real path and the inode. Two paths that share either refer to the same file."""
    found: set[object] = {os.path.normcase(os.path.realpath(path))}
    if path.exists() and (stat := path.stat()).st_ino:
        found.add((stat.st_dev, stat.st_ino))
    return found


def check_outputs(config: PredictConfig, files: Iterable[Path]) -> None:
    """Raise an error if an output would overwrite another output, one of the data `files`, or any other input."""
    taken: dict[object, str] = {}
    for key in OUTPUTS:
        if (name := getattr(config, key)) is None:
            continue
        if (path := Path(name)).exists() and not path.is_file():
            raise FslError(f"{key}={name} is {'a folder' if path.is_dir() else 'a device or a pipe'}. Name a file.")
        if path.exists() and journal_path(path).exists() and not (key == "audit" and _is_sample(path)):
            raise FslError(f"{key}={name} holds the answers of a review, and would be overwritten. Name another file.")
        if key in ("out", "suggest", "audit"):
            check_format(key, path)
        for identity in _identities(path):
            if (first := taken.setdefault(identity, key)) != key:
                raise FslError(f"{first}= and {key}= both name {name}. Give each its own file.")
    others = [config.labels, config.labeller, config.backbone, config.data.text_encoder]
    others += [config.classes] if isinstance(config.classes, str) else []
    if run := config.run:
        others += [run.checkpoint, run.backbone.arguments.get("model") if run.backbone else None]
    named = [Path(name).expanduser() for name in others if name and name != "words"]
    for path in (*files, *named, *(path for folder in named if folder.is_dir() for path in folder.rglob("*"))):
        for identity in _identities(path) & taken.keys():
            key = taken[identity]
            raise FslError(
                f"{key}={getattr(config, key)} is one of the inputs, and would be overwritten. Name another file."
            )
