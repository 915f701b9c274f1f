"""Scores that a table's cells have in common."""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar

from fsl.app.settings.identity import Identity, without
from fsl.files import digest
from fsl.methods.base import Method

T = TypeVar("T")


def weights_sha256(method: Method) -> str:
    parts = (tensor.cpu().numpy().tobytes() for tensor in method.state_dict().values())
    return hashlib.sha256(b"".join(parts)).hexdigest()


class SharedScores:
    """A cache of scores for runs that differ only in `task.train_tasks` and have the same weights.

    That happens at step 0, and for methods that do not train on tasks. With `known=None`, nothing is cached.
    """

    def __init__(self, known: dict[str, Any] | None = None) -> None:
        self._known = known

    def of(self, split: str, run: Identity, method: Method, score: Callable[[], T]) -> T:
        # A user's method may learn something that is not among its weights.
        if self._known is None or not type(method).__module__.startswith("fsl."):
            return score()
        key = digest([split, without(run, "task.train_tasks"), weights_sha256(method)])
        if key not in self._known:
            self._known[key] = score()
        return self._known[key]

    def clear(self) -> None:
        if self._known:
            self._known.clear()
