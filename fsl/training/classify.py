"""Build one task from a user's own tensors, for `FewShotModule.classify`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fsl.episodes.task import Task
from fsl.errors import FslError


def _items(given: Any, size: int | None, unit_scale: bool) -> Tensor:
    items = torch.as_tensor(given)
    if items.ndim == 1 and not items.is_floating_point():
        return items.long().cpu()  # node ids
    if items.ndim == 2:
        return items.float()
    if items.ndim != 4 or items.shape[1] not in (1, 3):
        raise FslError(
            f"The items have the shape {tuple(items.shape)}. Give node ids (items,), vectors (items, dim), or images "
            "(items, 3, height, width)."
        )
    images = items.float().expand(-1, 3, -1, -1) * (255 if unit_scale else 1)
    if size is None or images.shape[-2:] == (size, size):
        return images
    from torchvision.transforms.v2.functional import center_crop, resize

    return center_crop(resize(images, [size]), [size])


def _is_unit_scale(items: Any) -> bool:
    items = torch.as_tensor(items)
    return items.ndim == 4 and items.is_floating_point() and bool(items.min() >= -0.01) and bool(items.max() <= 1.01)


def task_of(support: Any, support_labels: Any, query: Any, size: int | None) -> Task:
    """Build a task, with classes in sorted order. Images are scaled to 0–255, and resized if `size` is given."""
    labels = support_labels.cpu().numpy() if isinstance(support_labels, Tensor) else np.asarray(support_labels)
    if labels.shape != (len(support),) or not len(query):
        raise FslError(
            f"There are {len(support)} supports, labels of the shape {labels.shape} and {len(query)} queries. "
            "Give one task: a label for each support, and at least one query."
        )
    classes, numbers = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise FslError("support_labels has a single class. Give examples of at least two.")
    supports, queries = (_items(each, size, _is_unit_scale(each))[None] for each in (support, query))
    if supports.shape[2:] != queries.shape[2:]:
        shapes = f"{tuple(supports.shape[2:])} and {tuple(queries.shape[2:])}"
        raise FslError(f"A support and a query have the shapes {shapes}. Make them equal.")
    return Task(supports, torch.from_numpy(numbers)[None], queries, len(classes))
