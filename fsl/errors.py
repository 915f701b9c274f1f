"""The exceptions that end a command without a traceback, and helpers for their messages."""

import errno
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path

_TERMS: ContextVar[Mapping[str, str] | None] = ContextVar("terms", default=None)


class FslError(Exception):
    """An error that the user can fix. The message gives the cause and the remedy."""


class Damaged(FslError):
    """A file exists and can be opened, but its contents are not valid."""


class Interrupted(SystemExit):
    """Raised on SIGINT or SIGTERM. `except Exception` does not catch it, and the exit code is 130 or 143."""

    def __init__(self, signum: int) -> None:
        super().__init__(128 + signum)


def term(argument: str, section: str | None = None) -> str:
    """Name an argument, or `argument=value`, in a message.

    Library users see the argument's name. Command users see the matching key, in `section` if that is given.
    """
    if (terms := _TERMS.get()) is None:
        return argument
    name, equals, value = argument.partition("=")
    return (f"{section}.{name}" if section else terms.get(name, name)) + equals + value.lower()


@contextmanager
def using_terms(terms: Mapping[str, str]) -> Iterator[None]:
    token = _TERMS.set(terms)
    try:
        yield
    finally:
        _TERMS.reset(token)


def unknown(what: str, name: str, known: Iterable[str], *, list_all: bool = True) -> FslError:
    """Return the error for a name that is not in `known`. It suggests the closest match."""
    known = sorted(known)
    hint = "".join(f" Did you mean '{close}'?" for close in get_close_matches(name, known, n=1))
    choices = f"Choose from: {', '.join(known)}." if list_all else "See --help."
    return FslError(f"Unknown {what} '{name}'.{hint} {choices}")


def first_line(error: BaseException) -> str:
    """Shorten another library's exception to one line."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")


@contextmanager
def reading(path: Path | str, expected: str) -> Iterator[None]:
    """Turn any exception into an FslError that names `path`.

    Parsers raise all kinds of exceptions on damaged input. Wrap only the parsing, or a bug will be blamed on the file.
    """
    try:
        yield
    except (FslError, ImportError):
        raise
    except FileNotFoundError as error:
        raise FslError(f"{path} is missing. Expected {expected} there.") from error
    except Exception as error:
        if isinstance(error, MemoryError):
            raise FslError(f"There is not enough memory to read {path} as {expected}.") from None
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # A damaged offset gives EINVAL.
            raise FslError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
        raise Damaged(
            f"Cannot read {path} as {expected} ({first_line(error)}). It may be damaged or cut off: replace it."
        ) from error
