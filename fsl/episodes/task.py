"""What a method is allowed to see of an episode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.utils._pytree import GetAttrKey, register_pytree_node

from fsl.errors import FslError

TENSORS = ("support_labels", "support", "query")  # An export's guards confuse a name with one that it begins.
DARKEST = 8  # A photo's brightest pixel is above this, unless the photo was scaled to 1 or normalised.


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Move a tensor to the device, without waiting for the work that a GPU has queued."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def _check_labels(labels: Tensor, way: int) -> None:
    low, high = map(int, labels.aminmax())
    if low < -1 or high >= way:
        raise FslError(
            f"support_labels run from {low} to {high}, but those of a Task with way={way} run from 0 to {way - 1}. "
            "Renumber them, or use FewShotModule.classify, which takes any labels."
        )
    present = (labels.unsqueeze(-1) == torch.arange(way, device=labels.device)).any(dim=-2)
    if not present.all():
        missing = int(present.logical_not().nonzero()[0, -1])
        raise FslError(f"support_labels have no example of class {missing}, with way={way}. Give each class one.")


def _check_pixels(*batches: Tensor) -> None:
    for images in (each for each in batches if each.is_floating_point() and each.numel()):
        low, high = map(float, images.detach().aminmax())
        if high < DARKEST:
            raise FslError(
                f"The images' values run from {low:.3g} to {high:.3g}, but a Task takes pixels from 0 to 255. "
                "Scale them to that, and leave Normalize out: the encoder does that."
            )


@dataclass(frozen=True)
class Task:
    """A batch of tasks. It holds no query label.

    Items are node ids, images or saved vectors until `map` turns them into embeddings. Images are (3, size, size), with
    values from 0 to 255. Labels or pixels outside their range are refused; `FewShotModule.classify` converts them.

    Args:
        support: (tasks, supports, ...).
        support_labels: (tasks, supports), from 0 to way − 1, or −1 if unlabelled.
        query: (tasks, queries, ...).
    """

    support: Tensor
    support_labels: Tensor
    query: Tensor
    way: int

    def __post_init__(self) -> None:
        if self.support_labels.numel() and not torch.compiler.is_compiling():  # An export cannot branch on values.
            _check_labels(self.support_labels, self.way)
            if self.support.ndim == 5 and self.support.shape[2] == 3:
                _check_pixels(self.support, self.query)

    @classmethod
    def unchecked(cls, support: Tensor, support_labels: Tensor, query: Tensor, way: int) -> Self:
        """Build a task from tensors that are known to be valid. The checks would make a GPU synchronise."""
        task = object.__new__(cls)
        vars(task).update(support=support, support_labels=support_labels, query=query, way=way)
        return task

    @property
    def items(self) -> Tensor:
        """The support and then the queries: (tasks, supports + queries, ...)."""
        return torch.cat([self.support, self.query], dim=1)

    def to(self, device: torch.device) -> Self:
        """Node ids stay on the CPU, where an encoder uses them to look up rows."""
        support, query = (x if x.dtype == torch.long else send(x, device) for x in (self.support, self.query))
        return self.unchecked(support, send(self.support_labels, device), query, self.way)

    def with_items(self, items: Tensor) -> Self:
        support, query = items.split([self.support.shape[1], self.query.shape[1]], dim=1)
        return self.unchecked(support, self.support_labels, query, self.way)

    def map(self, function: Callable[[Tensor], Tensor]) -> Self:
        """Pass every item of every task through `function` in one call, so batch norm sees them all."""
        items = self.items
        return self.with_items(function(items.flatten(0, 1)).unflatten(0, items.shape[:2]))


# For torch.export. Its public `register_dataclass` would make `way` an input, and run the checks on stand-in tensors.
register_pytree_node(
    Task,
    lambda task: ([getattr(task, name) for name in TENSORS], task.way),
    lambda tensors, way: Task.unchecked(**dict(zip(TENSORS, tensors, strict=True)), way=way),
    serialized_type_name="fsl.Task",
    flatten_with_keys_fn=lambda task: ([(GetAttrKey(name), getattr(task, name)) for name in TENSORS], task.way),
)
