"""Embed texts as unit vectors, and detect a column's language and script to choose its encoders."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from fsl.encoders.text import SentenceEncoder
from fsl.labelling.cache import EmbeddingCache
from fsl.labelling.embed import VERSION, Encoder, batched, chosen_device, embedded
from fsl.labelling.views import sample

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BATCH = 128
MARGIN = 15  # A text counts as another language if the log-odds against English exceed this.
MIN_FRACTION = 0.05  # Another language or script gets its own views above this fraction of a column's texts.
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words.
UNSPACED = "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"


def _sample_texts(texts: Sequence[str]) -> list[str]:
    distinct = sorted({*texts} - {""})
    return [distinct[i][:500] for i in sample(len(distinct), 500)]


def is_english(texts: Sequence[str]) -> bool:
    import py3langid

    def is_other_language(text: str) -> bool:
        scores = dict(py3langid.rank(" ".join(word for word in text.lower().split() if not word.isdigit())))
        return max(scores.values()) - scores["en"] > MARGIN

    return bool(np.mean([is_other_language(text) for text in _sample_texts(texts)]) <= MIN_FRACTION)


def has_spaces(texts: Sequence[str]) -> bool:
    """Whether the script puts spaces between words."""
    return bool(np.mean([re.search(UNSPACED, text) is not None for text in _sample_texts(texts)]) <= MIN_FRACTION)


@lru_cache(maxsize=2)
def _model(encoder: Encoder, device: str) -> SentenceEncoder:
    return SentenceEncoder(encoder.name, encoder.revision, device, encoder.prefix)


def embed_texts(texts: Sequence[str], encoder: Encoder, device: str, *, whole: bool = True) -> np.ndarray:
    """Embed the texts. An empty text is all zeros. Unless `whole`, texts are truncated at the encoder's limit."""

    def make_batches(places: Mapping[bytes, int]) -> list[list[int]]:
        # Texts of similar length need little padding.
        return batched(sorted(places.values(), key=lambda i: -len(texts[i])), BATCH)

    def embed(batch: list[int]) -> dict[int, np.ndarray]:
        model = _model(encoder, chosen_device(device))
        return dict(zip(batch, (model.whole if whole else model)([texts[i] for i in batch]), strict=True))

    keys = [hashlib.sha256(text.encode(errors="replace")).digest() if text else None for text in texts]
    cache = EmbeddingCache(["whole text" if whole else "text", VERSION, *encoder.key])
    return embedded(cache, keys, make_batches, embed, "Reading the texts")
