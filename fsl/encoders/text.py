"""A sentence encoder, from the Hugging Face Hub or a local folder."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from fsl.encoders.hub import hush_transformers, only_cached, source_of
from fsl.errors import FslError, first_line, term


def prefix_for(model: str) -> str:
    """Return the prefix that E5 models need. Only their model cards state it, so they are recognised by name."""
    name = Path(source_of(model)[0]).name.lower()
    return "query: " if re.search(r"(^|[-_])e5[-_](small|base|large)", name) and "instruct" not in name else ""


class SentenceEncoder:
    """Any model that sentence-transformers loads from safetensors, with its own pooling, prompt and length limit.

    Code in the model's repository is never run. `prefix` is put before each text, unless the model has a default
    prompt.
    """

    def __init__(self, model: str, revision: str | None = None, device: str = "cpu", prefix: str = "") -> None:
        from sentence_transformers import SentenceTransformer

        hush_transformers()
        source, revision = source_of(model, revision)
        try:
            self.model = SentenceTransformer(
                source,
                revision=revision,
                local_files_only=only_cached(source, revision, "modules.json"),
                device=device,
                trust_remote_code=False,
                model_kwargs={"use_safetensors": True, "dtype": torch.float32},
            )
            self.prompt = self.model.prompts.get(self.model.default_prompt_name or "") or prefix
            self(["a trial"])
        except Exception as error:
            raise FslError(
                f"Cannot use {term('text_encoder')}={model} ({first_line(error)}). "
                "Name a sentence encoder on huggingface.co, a folder that holds one in safetensors, or words."
            ) from error

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text, truncated to the model's length limit."""
        return np.asarray(self.model.encode(list(texts), prompt=self.prompt or None, show_progress_bar=False))

    def whole(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text in full, as the mean over windows that fit the model's length limit."""
        windows = [self._windows(text) for text in texts]
        counts = np.array([len(each) for each in windows])
        vectors = self([window for each in windows for window in each])
        return np.add.reduceat(vectors, counts.cumsum() - counts) / counts[:, None].astype(np.float32)

    def _windows(self, text: str) -> list[str]:
        """Split a text into the fewest equal pieces that fit the limit."""
        limit = self.model.max_seq_length
        if not limit or math.isinf(limit):
            return [text]
        room = max(limit - len(self.model.tokenizer(self.prompt)["input_ids"]), 1)
        tokens = self.model.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        if len(spans := tokens["offset_mapping"]) <= room:
            return [text]
        starts = [piece[0, 0] for piece in np.array_split(np.array(spans), math.ceil(len(spans) / room))]
        return [text[start:end] for start, end in pairwise([*starts, len(text)])]
