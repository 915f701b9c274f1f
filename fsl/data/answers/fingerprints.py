"""Short hashes of each item's content. Users' files store them, so the way they are computed must never change.

A row's fingerprint is `r`, a tag for its column names, and a hash of its cells. It stays the same if rows or columns
are reordered, or a spreadsheet reformats numbers and dates. A photo's is `p` and a hash of its bytes. A graph node that
has no table row has the prefix `n`.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

FINGERPRINT = re.compile(r"(r[0-9a-f]{6}-|[pn])[0-9a-f]{12}")
TAGS = 16**6
MAX_SUBSETS = 50_000  # the most sets of columns to try when looking for the one that matches a tag
MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}  # pandas writes these back as empty cells.
DATE = r"^(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d))?)?$"
PHOTO = r"(?i).+\.(?:jpe?g|png|gif|bmp|tiff?|webp|hei[cf]|avif)"


def _hash(content: str | bytes) -> int:
    content = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def _mixed(bits: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64 (Steele et al. 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def _written(prefix: str, hashes: Iterable[int]) -> list[str]:
    return [f"{prefix}{each >> 16:012x}" for each in hashes]


def _file_hash(path: Path) -> int:
    try:
        with path.open("rb") as file:
            return _hash(hashlib.file_digest(file, "sha256").digest())
    except (OSError, ValueError):  # An unreadable photo cannot be labelled anyway.
        return _hash(path.name)


def of_photos(paths: Iterable[Path]) -> list[str]:
    return _written("p", map(_file_hash, paths))


def of_nodes(ids: Sequence[str], edges: sp.csr_array) -> list[str]:
    """Fingerprint nodes that have no cells, by their id. If the id is a number, hash the neighbours' ids too."""
    names = np.array([_hash(name) for name in ids], np.uint64)
    around, pairs = np.zeros_like(names), edges.tocoo()
    np.add.at(around, pairs.row, _mixed(names[pairs.col]))
    return _written("n", _mixed(names + np.where([name.isdigit() for name in ids], around, 0)).tolist())


def of_vectors(features: sp.csr_array) -> list[str]:
    sums, entries = np.zeros(features.shape[0], np.uint64), features.tocoo()
    cells = _mixed(_number_bits(entries.data.astype(float)) + _mixed(entries.col.astype(np.uint64)))
    np.add.at(sums, entries.row, np.where(entries.data != 0, cells, 0))
    return _written("n", _mixed(sums).tolist())


def _tag(names: Iterable[str]) -> int:
    return sum(map(_hash, names)) % TAGS


def of_rows(cells: pd.DataFrame, folder: Path) -> list[str]:
    """Fingerprint each row. A cell that names a photo in `folder` is hashed by that photo's bytes."""
    sums = np.zeros(len(cells), np.uint64)
    for name, column in cells.items():
        codes, values = pd.factorize(column)
        bits, filled = _cell_bits(pd.Series(values), folder)
        hashes = np.where(filled, _mixed(_mixed(bits) + np.uint64(_hash(name))), 0)
        sums += np.append(hashes, np.uint64(0))[codes]
    return _written(f"r{_tag(cells.columns):06x}-", _mixed(sums).tolist())


def columns_of(fingerprint: str, read: Sequence[str], present: Sequence[str]) -> list[str] | None:
    """Return the columns that a row's fingerprint was made from, or None if they are not found.

    The search tries subsets of `present`, starting with those that differ least from the columns now `read`.
    """
    wanted, tags = int(fingerprint[1:7], 16), {name: _hash(name) for name in present}
    steps, start = {name: -tag if name in read else tag for name, tag in tags.items()}, _tag(read)
    changes = chain.from_iterable(combinations(present, count) for count in range(len(present) + 1))
    for changed in islice(changes, MAX_SUBSETS):
        if (start + sum(steps[name] for name in changed)) % TAGS == wanted:
            return [name for name in present if (name in read) != (name in changed)]
    return None


def _number_bits(numbers: np.ndarray) -> np.ndarray:
    """Round non-integers to about ten digits, because programs differ in how they write the last ones."""
    mantissas, exponents = np.frexp(numbers)
    rounded = np.ldexp(np.round(mantissas * 2**32), exponents - 32)
    return (np.where(numbers == np.trunc(numbers), numbers, rounded) + 0.0).view(np.uint64)


def _cell_bits(values: pd.Series, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return 64 bits for each distinct value of a column, and a mask that is False for missing-value markers."""
    if values.dtype.kind in "bf":
        return _number_bits(values.to_numpy(float)), np.ones(len(values), bool)
    texts = values.astype(str).str.strip()
    plain = texts.str.lower().replace({"true": "1", "false": "0"}).str.replace(",", ".")
    # A float would merge long serial numbers.
    numeric = plain.str.fullmatch(r"[+-]?([0-9]{1,15}\.?|[0-9]{0,15}\.[0-9]+)(e[+-]?[0-9]{1,2})?").to_numpy(bool)
    bits = np.zeros(len(values), np.uint64)
    bits[numeric] = _number_bits(plain[numeric].to_numpy(object).astype(float))
    others = _with_iso_dates(texts[~numeric].astype(object))
    bits[~numeric] = [
        _file_hash(path) if is_photo and (path := photo_path(text, folder)) else _hash(" ".join(text.split()))
        for text, is_photo in zip(others, others.str.fullmatch(PHOTO), strict=True)
    ]
    return bits, ~plain.isin(MISSING).to_numpy()


def photo_path(cell: str, folder: Path) -> Path | None:
    """Return the file that a cell names, or None. It also tries Windows separators and macOS accents."""
    for spelling in (cell, cell.replace("\\", "/"), unicodedata.normalize("NFD", cell)):
        with suppress(OSError):  # The cell may be too long for a file's name.
            if (path := folder / spelling).is_file():
                return path
    return None


def _with_iso_dates(texts: pd.Series) -> pd.Series:
    parts = texts.str.extract(DATE).dropna(subset=[0])
    if parts.empty:
        return texts
    first, second, third, hour, minute, seconds = (parts[i].fillna("0").astype(int) for i in (0, 2, 3, 4, 5, 6))
    year_first = first > 31
    day_first = (first[~year_first] > 12).any() or ((second <= 12).all() and (parts[1] == ".").any())
    month, day = (second, first) if day_first else (first, second)
    year, month, day = first.where(year_first, third), second.where(year_first, month), third.where(year_first, day)
    fields = zip(year, month, day, hour, minute, seconds, strict=True)
    return texts.mask(texts.index.isin(parts.index), pd.Series([str(each) for each in fields], parts.index))
