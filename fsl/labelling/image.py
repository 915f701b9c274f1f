"""The labeller for photos."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
from PIL import Image

from fsl.console import say
from fsl.data.images.decode import Framing
from fsl.errors import FslError, term
from fsl.labelling.base import Labeller
from fsl.labelling.embed import Encoder
from fsl.labelling.names import align_means
from fsl.labelling.neighbours import Smoother
from fsl.labelling.photos import Photo, embed_captions, embed_photos, fit_framing
from fsl.labelling.views import View

IMAGE_TEXT_SIZE = 224
IMAGE_TEXT = "image–text features"


class ImageLabeller(Labeller):
    """Labels photos from a few examples, using the features of a pretrained model.

    A photo can be a path, a PIL image, an array or the bytes of a file. An unreadable photo is reported and gets the
    label None, and `skipped_` maps its position in the latest call to the reason. The model sees the whole photo,
    resized to a square. All 16-bit photos share one brightness scale, stored in `framing_`. See `Labeller` for the
    other methods and attributes.

    Args:
        backbone: the image model, as a name on the Hugging Face Hub or a folder.
        size: the side length, in pixels, to which photos are resized.
        classes: the class names, or a dict from names to descriptions. An image–text model then compares them with the
            photos, so a class needs no example.
        image_text_model: that image–text model, as a name on the Hugging Face Hub or a folder.
        multilabel: whether each photo has a list of labels. [] means that none applies, and None marks a photo as
            unlabelled.
        reject: turns on outlier rejection. It is the expected fraction of valid photos that are rejected too. A
            rejected photo gets the label None.
    """

    _RECORDS = (Encoder, Framing, Smoother)

    def __init__(
        self,
        backbone: str | PathLike = "facebook/dinov2-small",
        *,
        size: int = 168,
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        image_text_model: str | PathLike = "google/siglip-base-patch16-224",
        multilabel: bool = False,
        reject: float = 0.0,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.backbone, self.size, self.reject, self.seed, self.device = backbone, size, reject, seed, device
        self.classes, self.image_text_model, self.multilabel = classes, image_text_model, multilabel

    def fit(self, X: Iterable[Photo], y: Iterable[Any], sample_weight: Any = None) -> Self:
        """Fit on the photos `X`. `y` has a label for each photo, or None for an unlabelled one."""
        return self.prepare(X).relabel(y, sample_weight=sample_weight)

    def prepare(self, X: Iterable[Photo]) -> Self:
        """Embed the photos, which is the part of `fit` that needs no labels. Call `relabel` next."""
        self._checked_reject()
        if not isinstance(self.size, int | np.integer) or self.size < 1:
            raise FslError(f"{term('size')}={self.size} is not valid. Give a number of pixels.")
        self._clear_fit()
        self._encoder, self._size = Encoder.named(str(self.backbone), "model"), int(self.size)
        self._image_text = (
            Encoder.named(str(self.image_text_model), "image_text_model") if self._class_descriptions() else None
        )
        photos = _listed(X)
        self.framing_ = fit_framing(photos)
        vectors = self._embed(photos)
        self._readable = np.asarray(vectors.any(axis=1))
        if not self._readable.any():
            raise FslError(f"No photo can be read. {next(iter(self.skipped_.values()), 'Give some.')}")
        self._smoother = Smoother.fit(vectors[self._readable])
        self._views = self._as_views(photos, vectors)
        return self

    def _embed(self, photos: list[Photo]) -> np.ndarray:
        vectors, self.skipped_ = embed_photos(photos, self._encoder, self._size, self.device, self.framing_)
        for reason in self.skipped_.values():
            say(f"Skipped: {reason}")
        return vectors

    def _as_views(self, photos: list[Photo], vectors: np.ndarray) -> list[View]:
        views = [View("photo", "photo", vectors, 0.3, plain=True), self._smoother.view("photo", vectors)]
        if self._image_text:
            joint = embed_photos(
                photos, self._image_text, IMAGE_TEXT_SIZE, self.device, self.framing_, image_text=True
            )[0]
            if not joint.any():  # No photo could be read.
                joint = np.zeros((len(photos), self._captions(["nothing"]).shape[1]), np.float32)
            views.append(View(IMAGE_TEXT, IMAGE_TEXT, joint, 1.0, plain=True))
        return views

    def _captions(self, texts: list[str]) -> np.ndarray:
        assert self._image_text
        return embed_captions([f"a photo of {text.rstrip('.')}." for text in texts], self._image_text, self.device)

    def _with_names(self, texts: list[str]) -> list[View]:
        if not self._image_text:
            return self._views
        *others, last = self._views
        return [*others, replace(last, names=align_means(self._captions(texts), np.asarray(last.values)))]

    def _views_of(self, items: Any) -> list[View]:
        vectors = self._embed(photos := _listed(items))
        blank = np.zeros((len(photos), self._smoother.anchors.shape[1]), np.float32)
        return self._as_views(photos, vectors if vectors.any() else blank)

    def _usable(self) -> np.ndarray:
        self._prepared()
        return self._readable.copy()

    def _predict(self, items: Any) -> tuple[np.ndarray, np.ndarray]:
        self.skipped_ = {}
        probabilities, kept = super()._predict(_listed(items))
        kept[list(self.skipped_)] = False
        return probabilities, kept

    def _state(self) -> dict[str, Any]:
        state = {"encoder": self._encoder, "size": self._size, "smoother": self._smoother, "framing": self.framing_}
        return state | {"image_text": self._image_text}

    def _restore(self, state: dict[str, Any], encoder: str | None) -> None:
        self._encoder = state["encoder"].confirmed(encoder)
        self.backbone, self._size, self._smoother = self._encoder.name, state["size"], state["smoother"]
        self.framing_, self._image_text = state["framing"], state["image_text"] and state["image_text"].confirmed(None)


def _listed(photos: Any) -> list[Photo]:
    """Return the photos as a list. A single photo becomes a list of one."""
    one_array = isinstance(photos, np.ndarray) and photos.ndim == 3 and photos.shape[2] <= 4
    return [photos] if one_array or isinstance(photos, str | bytes | PathLike | Image.Image) else list(photos)
