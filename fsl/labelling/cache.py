"""A disk cache of embeddings, keyed by the embedded content and the encoder."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from fsl.errors import FslError
from fsl.files import cache_dir, digest, writing


class EmbeddingCache:
    """One SQLite file for each encoder. Jobs can share it, and an interrupted job keeps what it has stored.

    diskcache is not used because it unpickles its entries, which could run code from a shared folder.
    """

    def __init__(self, encoder: Any) -> None:
        """`encoder` is plain data that identifies everything an embedding depends on, apart from the content."""
        self.path = cache_dir() / "embeddings" / f"{digest(encoder)[:32]}.sqlite"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute("PRAGMA synchronous = NORMAL")
                database.execute("CREATE TABLE IF NOT EXISTS embeddings (content BLOB PRIMARY KEY, vector BLOB)")
                yield database
        except sqlite3.Error as error:
            raise FslError(f"Cannot use the cache {self.path} ({error}). Delete it, or free some space.") from error

    def get(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """Return the cached embeddings. Keys that are not in the cache are left out."""
        query = "SELECT vector FROM embeddings WHERE content = ?"
        with self._open() as database:
            rows = ((key, database.execute(query, (key,)).fetchone()) for key in keys)
            return {key: np.frombuffer(row[0], "<f4") for key, row in rows if row}

    def put(self, vectors: Mapping[bytes, np.ndarray]) -> None:
        rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
        with self._open() as database:
            database.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?)", rows)
