"""Find a data set's files, and download those that are missing."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from fsl.console import progress
from fsl.data.source import Source
from fsl.errors import FslError, first_line, reading, term
from fsl.files import cache_dir, data_dir, shipped, writing

ATTEMPTS = 3
TIMEOUT = (3.05, 30)  # seconds to connect, and between two packets


def matches(path: Path, checksum: str | None) -> bool:
    """Check a file against "md5:…", "sha256:…" or "git:…". The last is the hash that `git hash-object` prints."""
    if checksum is None:
        return True
    algorithm, expected = checksum.split(":")
    blob = partial(hashlib.sha1, b"blob %d\0" % path.stat().st_size)
    with reading(path, "a data file"), path.open("rb") as file:
        return hashlib.file_digest(file, blob if algorithm == "git" else algorithm).hexdigest() == expected


def folder_of(source: Source) -> Path:
    return Path(source.path) if source.path else data_dir() / (source.folder or source.name)


def our_download(name: str) -> dict[str, Any]:
    """Return the `url` and `files` in fsl's own config. They replace a checkpoint's, which are not trusted."""
    entry = shipped("configs") / "data" / f"{Path(name).name}.yaml"
    ours = yaml.safe_load(entry.read_bytes()) if entry.is_file() else {}
    return {key: ours[key] for key in ("url", "files")} if "url" in ours else {"url": None}


def locate(source: Source) -> dict[str, Path]:
    """Return the path of each of `source.files`, downloading any that are missing."""
    folder = folder_of(source)
    spare = cache_dir() / "downloads" / folder.name  # for when FSL_DATA_DIR is read-only
    writable = os.access(next(path for path in (folder, *folder.absolute().parents) if path.exists()), os.W_OK)
    paths = {name: folder / name if (folder / name).exists() or writable else spare / name for name in source.files}
    missing = [name for name, path in paths.items() if not path.exists()]
    remedy = f"Put {', '.join(missing)} in {folder} (FSL_DATA_DIR names its parent)."
    for name in missing:
        if source.url is None:
            raise FslError(f"{source.name} has no download. {remedy}")
        url = f"{source.url.rstrip('/')}/{name}"
        if failure := download(url, paths[name], source.files[name] if source.verify else None):
            raise FslError(f"Cannot download {url} ({failure}). {remedy}")
    return paths


def verify(source: Source, paths: dict[str, Path]) -> None:
    for name, path in paths.items():
        if source.verify and not matches(path, source.files[name]):
            raise FslError(
                f"{path} fails its checksum: it is cut off, or is not {source.name}'s file. Delete it to "
                f"download it again, or set {term('verify=False')} to read it as it is."
            )


def download(url: str, path: Path, checksum: str | None) -> str | None:
    """Download `url`, and create `path` only if the checksum matches. Return the reason for a failure, or None."""
    import pooch
    import requests

    def downloader(url: str, partial_path: str, _: object, **__: object) -> None:
        """Pooch retries after a ValueError or a network error, and gives up after an FslError."""
        try:
            with progress(f"Downloading {path.name}", None) as update:
                bar = _Bar(update)
                pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=TIMEOUT)(url, partial_path, None)
        except requests.HTTPError as error:
            status = error.response.status_code
            raise (ValueError if status >= 500 else FslError)(f"HTTP {status}") from error
        except requests.ConnectionError as error:
            if error.request is not None:  # No transfer began, so fail at once: there is probably no network.
                raise FslError("no connection") from error
            raise
        with Path(partial_path).open("rb") as file:
            if file.read(200).lstrip().lower().startswith((b"<!doctype", b"<html")):
                raise ValueError("the server sent a web page")
        if not matches(Path(partial_path), checksum):
            raise ValueError("the download fails its checksum")

    pooch.get_logger().setLevel("WARNING")
    source = pooch.Pooch(path.parent, "", {path.name: None}, {path.name: url}, retry_if_failed=ATTEMPTS - 1)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            source.fetch(path.name, downloader=downloader)
        except (requests.RequestException, ValueError, FslError) as error:
            return first_line(error)
    return None


class _Bar:
    """Adapts fsl's progress bar to the interface that pooch expects."""

    total = 0

    def __init__(self, update: Callable[..., None]) -> None:
        self._update, self._done = update, 0

    def update(self, count: int) -> None:
        self._done += count
        self._update(completed=self._done // 1000, total=self.total // 1000 or None, note="kB")

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        pass
