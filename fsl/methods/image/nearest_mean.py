"""The control for images: no few-shot training at all."""

from torch import Tensor

from fsl.encoders.image import ImageEncoder
from fsl.episodes.task import Task
from fsl.methods.image.base import ImageMethod, require_frozen
from fsl.methods.prototypes import prototype_logits


class NearestMean(ImageMethod):
    """The nearest class mean, on a frozen backbone's centred and normalised features."""

    def __init__(self, encoder: ImageEncoder) -> None:
        super().__init__(require_frozen(encoder))

    def forward(self, task: Task) -> Tensor:
        return prototype_logits(task)
