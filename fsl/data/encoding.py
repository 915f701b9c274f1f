"""Detect a text file's encoding, and open it."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import chardet

from fsl.console import say
from fsl.errors import FslError, term

SAMPLE = 2**17  # bytes
CLOSE = 0.9  # An encoding with this fraction of the best one's confidence counts as equally likely.


def encoding_of(path: Path, code_page: str | None = None) -> str:
    """Detect the encoding, or raise FslError if it is uncertain. `code_page` is used if the file is not Unicode."""
    with path.open("rb") as file:
        first = file.read(SAMPLE)
        later = (block for block in iter(partial(file.read, SAMPLE), b"") if not block.isascii())
        sample = next(later, first) if first.isascii() else first  # ASCII is the same in every code page.
    guesses = chardet.detect_all(sample, ignore_threshold=True, prefer_superset=True, compat_names=False)
    best, confidence = guesses[0]["encoding"] or "utf-8", guesses[0]["confidence"]
    if best.startswith("utf") and best != "utf-7":
        return best
    if code_page or sample.isascii():
        return code_page if code_page and not sample.isascii() else "utf-8"
    likely = [each["encoding"] or best for each in guesses if each["confidence"] >= CLOSE * confidence]
    if confidence < chardet.MINIMUM_THRESHOLD or len({sample.decode(name, "replace") for name in likely}) > 1:
        raise FslError(
            f"{path} is not UTF-8, and its encoding cannot be detected. Name it with {term('encoding')}, such as "
            'cp1252 for Western European Windows or cp1250 for Central European, or save the file as "CSV UTF-8".'
        )
    say(f"{path} is not UTF-8, and is read as {best}.")
    return best


@contextmanager
def opened(path: Path, encoding: str) -> Iterator[IO[str]]:
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise FslError(f"{term('encoding')}={encoding} is not a known encoding. Try utf-8, utf-16 or cp1252.") from None
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        advice = f'Give its encoding with {term("encoding")}, or save it as "CSV UTF-8".'
        raise FslError(f"{path} is not in the {encoding} encoding. {advice}") from None
