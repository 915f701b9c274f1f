"""Locate a model on the Hugging Face Hub or in a local folder. `name@revision` pins a branch, tag or commit."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from fsl.errors import FslError, first_line, term
from fsl.files import digest

MODEL_FILES = (".safetensors", ".bin", ".json", ".txt", ".model")


def located(model: str) -> str:
    """Return a folder's absolute path, or a hub name unchanged. As a path, its slash would be changed on Windows."""
    folder = Path(model).expanduser()
    return str(folder.resolve()) if folder.is_dir() else model


def source_of(model: str, revision: str | None = None) -> tuple[str, str | None]:
    """Return the name and the revision, in the form that the hub's libraries take."""
    if Path(source := located(model)).is_dir():
        return source, None
    name, _, pinned = source.partition("@")
    return name, revision or pinned or None


def revision_of(model: str, argument: str) -> str:
    """Identify a version of a model by its commit on the hub, or by a hash of the files in its folder."""
    if (folder := Path(located(model))).is_dir():
        hashes = {}
        for path in folder.rglob("*"):
            name = path.relative_to(folder)
            if path.suffix in MODEL_FILES and path.is_file() and not name.parts[0].startswith("."):
                with path.open("rb") as file:
                    hashes[name.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
        return digest(hashes)
    try:
        return _snapshot(*source_of(model)).name
    except Exception as error:
        raise FslError(
            f"Cannot use {term(argument)}={model} ({first_line(error)}). "
            "Name a model on huggingface.co, or a folder that holds one."
        ) from error


def _snapshot(name: str, revision: str | None) -> Path:
    """Return the model's folder in the hub's cache. A sentence encoder may have modules.json but no config.json."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    def is_cached(file: str) -> bool:
        return isinstance(try_to_load_from_cache(name, file, revision=revision), str)

    # Try a cached file first. Offline, the hub's client waits a long time for one that is not cached.
    if is_cached("config.json") or not is_cached("modules.json"):
        with suppress(errors.RemoteEntryNotFoundError):
            return Path(hf_hub_download(name, "config.json", revision=revision)).parent
    return Path(hf_hub_download(name, "modules.json", revision=revision)).parent


def model_type(model: str, revision: str | None) -> str | None:
    """Return the architecture's name in `transformers`, or None if the config cannot be read. Loading reports why."""
    name, revision = source_of(model, revision)
    with suppress(OSError, ValueError):
        folder = Path(name) if Path(name).is_dir() else _snapshot(name, revision)
        return json.loads((folder / "config.json").read_bytes()).get("model_type")
    return None


def only_cached(name: str, revision: str | None, file: str) -> bool:
    """Whether the model is cached and the hub cannot be reached, so that it should be loaded offline.

    Otherwise the libraries would retry five times for each optional file. The cache must record whether the model has
    `file`, because offline they treat an uncached file as absent.
    """
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if Path(name).is_dir() or try_to_load_from_cache(name, file, revision=revision) is None:
        return False
    try:
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision))
    except Exception as error:
        return not isinstance(error, errors.RemoteEntryNotFoundError)
    return False


def loading_options(name: str, revision: str | None) -> dict[str, Any]:
    """Return the keyword arguments for `from_pretrained` in `transformers`."""
    return {"revision": revision, "local_files_only": only_cached(name, revision, "config.json")}


def hush_transformers() -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
