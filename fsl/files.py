"""Where things live on disk, and writing them whole or not at all."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import platformdirs
from filelock import FileLock, Timeout

from fsl.console import say
from fsl.errors import FslError


def data_dir() -> Path:
    return Path(os.environ.get("FSL_DATA_DIR") or platformdirs.user_data_dir("fsl")).expanduser()


def cache_dir() -> Path:
    return Path(os.environ.get("FSL_CACHE_DIR") or platformdirs.user_cache_dir("fsl")).expanduser()


def shipped(folder: str) -> Path:
    """A folder that lies at the top of a checkout, and inside the package once that is installed."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def digest(value: Any) -> str:
    """The SHA-256 of plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def fingerprint(paths: Iterable[Path]) -> str:
    """Changes when any of the files does, without reading them."""
    stats = ((path, path.stat()) for path in paths)
    return digest([(str(path.absolute()), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats])


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk or a forbidden folder by the name of what could not be written."""
    try:
        yield
    except OSError as error:
        raise FslError(
            f"Cannot write {path}: {error.strerror or error}. Free some space, or choose another folder."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a sibling file that takes the place of `path` only once it is complete.

    Its name is fixed, so that the next attempt clears what a kill left. Hold the folder's lock.
    """
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def locked(folder: Path, *, wait: bool) -> Iterator[None]:
    """Keep other processes out of `folder`. The system frees the lock if its holder dies."""
    lock = FileLock(folder / ".lock")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if not wait:
                raise FslError(f"Another process is using {folder}. Wait for it, or set another out=.") from None
            say(f"Waiting for the process that is building {folder}")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
