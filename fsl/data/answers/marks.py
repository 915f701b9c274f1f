"""Feedback on items other than labels: rejected classes, confirmed labels and skipped items."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, get_args

from fsl.data.answers.index import ItemIndex, Key
from fsl.data.answers.journal import Event

# "reject": the item is not of this class. "keep": its label is right, although it looks wrong. "skip": ask about other
# items first.
Action = Literal["reject", "keep", "skip"]


def mark_event(action: Action, key: Key, label: str | None, *, on: bool) -> Event:
    return Event(action if on else f"un{action}", key, label)


class Marks:
    """The marks in a journal, matched to the current items."""

    def __init__(self, index: ItemIndex) -> None:
        self._index, self._read = index, 0
        self.all: frozenset[tuple[str, int, str | None]] = frozenset()  # (action, item, class)

    def follow(self, events: Sequence[Event]) -> None:
        news = [event for event in events[self._read :] if event.action.removeprefix("un") in get_args(Action)]
        self._read = len(events)
        if not news:
            return
        marks = set(self.all)
        for event, items in zip(news, self._index.matches([event.key for event in news]), strict=True):
            change = marks.difference_update if event.action.startswith("un") else marks.update
            change((event.action.removeprefix("un"), item, event.label) for item in items)
        self.all = frozenset(marks)

    @property
    def skipped(self) -> set[int]:
        return {item for action, item, _ in self.all if action == "skip"}

    @property
    def rejected(self) -> dict[int, set[str]]:
        classes = defaultdict(set)
        for action, item, label in self.all:
            if action == "reject" and label:
                classes[item].add(label)
        return dict(classes)
