"""Feature extractors for columns. Their fitted state is plain data, and stores words and categories only as hashes."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from fsl.console import say
from fsl.data.graphs.csv_graph import WORDS
from fsl.data.images.decode import Framing
from fsl.labelling.embed import Encoder
from fsl.labelling.photos import embed_photos
from fsl.labelling.texts import embed_texts
from fsl.labelling.views import SAMPLE, Matrix, chunks, sample, unit

VOCABULARY = 50_000
FOURIER_FEATURES = 256  # random Fourier features
SQUASH_LIMIT = 4.0  # Standardised values are squashed by tanh to within this many standard deviations.
Unit: TypeAlias = Literal["words", "trigrams", "characters"]
NGRAM_RANGES = {"trigrams": (3, 3), "characters": (2, 4)}


def hashes(words: Iterable[str]) -> np.ndarray:
    """Hash each word to 62 bits, which makes collisions within a vocabulary negligible."""
    digests = b"".join(hashlib.blake2b(word.encode(errors="replace"), digest_size=8).digest() for word in words)
    return (np.frombuffer(digests, "<u8") >> np.uint64(2)).astype(np.int64)


def _indices_in(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The index of each of `asked` in `known`, or −1."""
    return pd.Index(known).get_indexer(asked)


@dataclass(frozen=True, eq=False)
class Counts:
    """TF-IDF of a sparse matrix. Only the columns in use are stored, so the nominal width costs nothing."""

    used: np.ndarray  # the indices of the kept columns
    rarity: np.ndarray  # their inverse document frequencies

    @classmethod
    def fit(cls, counts: sp.csr_array, min_rows: int = 1) -> "Counts":
        """Keep the columns that are non-zero in at least `min_rows` rows."""
        used, rows = np.unique(counts.indices[counts.data != 0], return_counts=True)
        kept = np.sort((-rows).argsort(kind="stable")[: min(VOCABULARY, (rows >= min_rows).sum() or len(rows))])
        return cls(used[kept], (1 + np.log((1 + counts.shape[0]) / (1 + rows[kept]))).astype(np.float32))

    def __call__(self, counts: Matrix) -> sp.csr_array:
        from sklearn.preprocessing import normalize

        counts = sp.csr_array(counts, dtype=np.float32)
        places = _indices_in(self.used, counts.indices)
        values = np.nan_to_num(np.sign(counts.data) * np.log1p(np.abs(counts.data)), posinf=0, neginf=0)
        values *= np.append(self.rarity, np.float32(0))[places]
        index = sp.get_index_dtype(maxval=counts.nnz)
        parts = (values, places.clip(0).astype(index), counts.indptr.astype(index))
        weighted = sp.csr_array(parts, shape=(counts.shape[0], len(self.used)))
        weighted.eliminate_zeros()
        weighted.sort_indices()
        return normalize(weighted, copy=False) if weighted.nnz else weighted


@dataclass(frozen=True, eq=False)
class Terms:
    """TF-IDF of words or of character n-grams. N-grams also work for scripts without spaces."""

    unit: Unit
    counts: Counts  # Its column indices are the hashes of the terms.

    @classmethod
    def fitted(cls, texts: Sequence[str], unit: Unit) -> tuple["Terms", sp.csr_array]:
        """Fit on `texts`, and return the extractor and their features."""
        found = _count(texts, unit)
        counts = Counts.fit(found, min_rows=2 if unit == "characters" else 1)
        return cls(unit, counts), counts(found)

    def __call__(self, texts: Sequence[str]) -> sp.csr_array:
        return self.counts(_count(texts, self.unit))


def _count(texts: Sequence[str], unit: Unit) -> sp.csr_array:
    """Return a (texts, 2⁶²) count matrix, in which a term's column is its hash."""
    counts, terms = _vectorised(texts, token_pattern=WORDS if unit == "words" else r"\S+")
    if unit != "words":  # Split each distinct word into n-grams only once.
        pieces, terms = _vectorised(terms, analyzer="char_wb", ngram_range=NGRAM_RANGES[unit])
        counts = counts @ pieces
    return sp.csr_array((counts.data, hashes(terms)[counts.indices], counts.indptr), shape=(len(texts), 2**62))


def _vectorised(texts: Sequence[str], **how: Any) -> tuple[sp.csr_array, Sequence[str]]:
    counter = CountVectorizer(dtype=np.float32, **how)
    counts = sp.csr_array(counter.fit_transform([*texts, "0"]))  # The extra text avoids an empty vocabulary.
    return counts[:-1], counter.get_feature_names_out()


@dataclass(frozen=True, eq=False)
class Sentences:
    """Sentence embeddings of a text column."""

    encoder: Encoder
    width: int = 0
    whole: bool = True  # False truncates texts at the encoder's length limit, as labellers in format 1 do.

    def __call__(self, texts: Sequence[str], device: str) -> np.ndarray:
        vectors = embed_texts(texts, self.encoder, device, whole=self.whole)
        return vectors if vectors.any() else np.zeros((len(texts), self.width), np.float32)


@dataclass(frozen=True, eq=False)
class Photos:
    """Image embeddings of a column of photo paths."""

    encoder: Encoder
    size: int
    framing: Framing
    width: int = 0

    def __call__(self, paths: Sequence[str], device: str) -> np.ndarray:
        filled = [i for i, path in enumerate(paths) if path]
        found, broken = embed_photos([paths[i] for i in filled], self.encoder, self.size, device, self.framing)
        for reason in broken.values():
            say(f"A photo counts as missing: {reason}")
        vectors = np.zeros((len(paths), self.width or found.shape[1]), np.float32)
        vectors[filled] = found
        return vectors


@dataclass(frozen=True, eq=False)
class Categories:
    """One-hot encoding. A value not seen in `fit` is encoded as all zeros."""

    values: np.ndarray  # the hashes of the categories

    @classmethod
    def fit(cls, cells: np.ndarray) -> "Categories":
        """Keep at most the 1,000 most frequent values."""
        values, counts = np.unique(_hashed(cells), return_counts=True)
        return cls(values[np.sort((-counts).argsort(kind="stable")[:1000])])

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        return (_indices_in(self.values, _hashed(cells))[:, None] == np.arange(len(self.values))).astype(np.float32)


def _hashed(cells: np.ndarray) -> np.ndarray:
    places, distinct = pd.factorize(cells, use_na_sentinel=False)
    return hashes(str(cell).casefold() for cell in distinct)[places]


@dataclass(frozen=True, eq=False)
class Numbers:
    """Standardises numeric columns and squashes outliers. A missing value is imputed with the column's mean."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> "Numbers":
        some: Any = np.ma.masked_invalid(values[sample(len(values), SAMPLE)].astype(float))
        # Winsorise, so that a few extreme values, such as 99999 for "unknown", do not set the scale.
        low, high = np.array([np.quantile(c.compressed() if c.count() else 0, [0.02, 0.98]) for c in some.T]).T
        some = some.clip(np.where(low < high, low, -np.inf), np.where(low < high, high, np.inf))
        spread = np.ma.filled(some.std(axis=0), 0)
        return cls(np.ma.filled(some.mean(axis=0), 0), np.where(spread > 0, spread, 1))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        scaled = np.empty(values.shape, np.float32)
        for rows in chunks(len(values)):
            standard = ((values[rows] - self.centre) / self.spread / SQUASH_LIMIT).astype(np.float32)
            # Add 1e-6, so that a mean value differs from a missing one, which is 0.
            scaled[rows] = np.where(np.isfinite(values[rows]), SQUASH_LIMIT * np.tanh(standard) + 1e-6, 0)
        return scaled


def fourier(values: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Random Fourier features, whose inner products approximate an RBF kernel (Rahimi and Recht 2007)."""
    angles = (values @ frequencies.astype(float)).astype(np.float32)
    return unit(np.hstack([np.cos(angles), np.sin(angles)]) * values.any(axis=1, keepdims=True))


def draw_frequencies(width: int) -> np.ndarray:
    """Draw Fourier frequencies for standardised columns, at a range of length scales."""
    directions = np.random.default_rng(0).standard_normal((width, FOURIER_FEATURES // 2))
    return (directions * np.geomspace(0.7, 2.5, FOURIER_FEATURES // 2) / width**0.5).astype(np.float32)


Coder: TypeAlias = Counts | Terms | Sentences | Photos | Categories | Numbers
