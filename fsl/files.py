"""The data and cache folders, atomic writes, and file locks."""

import hashlib
import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import platformdirs
from filelock import FileLock, Timeout

from fsl.console import say
from fsl.errors import FslError

IN_USE = (5, 32)  # Windows' ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION


def data_dir() -> Path:
    return Path(os.environ.get("FSL_DATA_DIR") or platformdirs.user_data_dir("fsl")).expanduser()


def cache_dir() -> Path:
    return Path(os.environ.get("FSL_CACHE_DIR") or platformdirs.user_cache_dir("fsl")).expanduser()


def shipped(folder: str) -> Path:
    """Locate a folder that is at the top of a checkout, and inside the package when fsl is installed."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def digest(value: Any) -> str:
    """The SHA-256 of plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def fingerprint(paths: Iterable[Path]) -> str:
    """Hash the files' paths, sizes and times, to detect changes without reading them."""
    stats = ((path, path.stat()) for path in paths)
    return digest([(str(path.absolute()), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats])


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an OSError, such as a full disk or a denied permission, into an FslError that names `path`."""
    try:
        yield
    except OSError as error:
        raise FslError(
            f"Cannot write {path}: {error.strerror or error}. Free some space, or choose another folder."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write `path` atomically: open a temporary file beside it, which replaces it once complete and keeps its mode.

    The temporary file has a fixed name, so the next write cleans up after a killed one. A second writer waits for the
    first.
    """
    target = Path(os.path.realpath(path))  # Write through a symbolic link, and keep the link.
    partial = target.with_name(f".{target.name}.partial")
    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        with _claimed(partial, private=target.exists()):
            try:
                with partial.open("wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                _copy_permissions(target, partial)
                _move(partial, target)
            except BaseException:
                partial.unlink(missing_ok=True)
                raise


def _move(source: Path, target: Path) -> None:
    """Replace `target`, retrying for five seconds, because Windows cannot replace a file that is open."""
    for tries_left in reversed(range(100)):
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if not tries_left or getattr(error, "winerror", None) not in IN_USE:
                raise
            time.sleep(0.05)


@contextmanager
def _claimed(path: Path, *, private: bool) -> Iterator[None]:
    """Create the file and lock it. Locking the file itself leaves no separate lock file behind."""
    if sys.platform == "win32":
        with FileLock(f"{path}.lock"):
            yield
        return
    import fcntl

    while True:
        with os.fdopen(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600 if private else 0o666), "wb") as file:
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(file, fcntl.LOCK_EX)
            try:
                current = os.path.samestat(os.fstat(file.fileno()), path.stat())
            except FileNotFoundError:  # The writer that we waited for has moved it into place.
                current = False
            if current:
                yield
                return


def _copy_permissions(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # Some file systems have no permissions.
        shutil.copymode(source, target)
        if (group := source.stat().st_gid) != target.stat().st_gid:
            shutil.chown(target, group=group)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def locked(folder: Path, *, wait: bool) -> Iterator[None]:
    """Lock `folder` against other processes. The operating system releases the lock if this process dies."""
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
