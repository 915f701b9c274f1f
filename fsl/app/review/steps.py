"""The user's actions on the page. Applying a step returns the step that undoes it."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from pydantic import Field

from fsl.app.review.review import Review
from fsl.arguments import Record
from fsl.data.answers.cells import joined
from fsl.data.answers.index import Key
from fsl.data.answers.labels_file import REMOVED
from fsl.data.answers.marks import Action, mark_event
from fsl.data.dataset import lookalikes
from fsl.data.labels import NONE
from fsl.errors import FslError

Asked = Literal["novel", "doubtful", "random", "grid", "sample"]


class Item(Record):
    id: str
    fingerprint: str = ""  # the fingerprint of the item as the page showed it


class Change(Item):
    label: str | None  # None deletes the answer. REMOVED also removes a label that the data gives.
    was: str | None  # the item's answer as the page last saw it, to detect conflicts


class Mark(Item):
    action: Action
    label: str | None = None
    on: bool = True


class Step(Record):
    changes: list[Change] = Field(default_factory=list)
    marks: list[Mark] = Field(default_factory=list)
    asked: Asked | None = None
    existing: bool = False  # whether the page expects these classes to exist already


class StepResult(NamedTuple):
    undo: Step
    conflicts: list[str]  # the reason for each change that was skipped


class Conflict(FslError):
    """The page is out of date."""


def take(review: Review, step: Step) -> StepResult:
    """Apply a step. Changes that conflict with another tab's are skipped, and the rest are saved."""
    with review.locked():
        return _apply(review, step)


def _apply(review: Review, step: Step) -> StepResult:
    file, index = review.file, review.index
    labels, conflicts = _split_conflicts(review, step)
    if conflicts and not labels:
        raise Conflict(conflicts[0])
    checked = {label: _checked(review, label, labels) for label in {*labels.values()} if label and label != REMOVED}
    classes = {name for label in checked.values() for name in review.session.classes_in(label)}
    if (named := review.session.items.classes) and (other := classes - {*named}):
        raise FslError(f"'{min(other)}' is not among classes=. Add it there, and start the review again.")
    if len(classes - review.classes) > 1 and (twins := lookalikes(sorted(classes))):
        raise FslError(f"'{twins[0]}' and '{twins[1]}' are too alike. Choose one.")
    labels = {item: label and checked.get(label, label) for item, label in labels.items()}
    back = [
        Change(**index.key(item)._asdict(), label=review.file_of(item).labels.get(item), was=now)
        for item, now in labels.items()
    ]

    found = index.matches([Key(mark.id, mark.fingerprint) for mark in step.marks])
    marks = [
        (mark, index.key(item))
        for mark, items in zip(step.marks, found, strict=True)
        for item in items
        if ((mark.action, item, mark.label) in review.marks.all) != mark.on
    ]
    if review.sample:
        sampled = {item: labels.pop(item) for item in [*labels] if review.file_of(item) is not file}
        review.sample.file.write(sampled, step.asked)
    file.write(labels, step.asked, [mark_event(mark.action, key, mark.label, on=mark.on) for mark, key in marks])
    return StepResult(
        Step(changes=back, marks=[mark.model_copy(update={"on": not mark.on}) for mark, _ in marks]), conflicts
    )


def _checked(review: Review, label: str, changing: Collection[int]) -> str:
    for file in review.files:
        label = file.checked(label, changing)
    return label


def _split_conflicts(review: Review, step: Step) -> tuple[dict[int, str | None], list[str]]:
    """Return the changes that can be applied, and a message for each one that conflicts."""
    labels, conflicts, classes = {}, [], review.classes
    items = review.index.locate([Key(change.id, change.fingerprint) for change in step.changes])
    for change, item in zip(step.changes, items, strict=True):
        if item is None:
            conflicts.append(f"'{change.id}' is not among the items, or is named twice.")
        elif step.asked and (step.asked == "sample") == (review.file_of(item) is review.file):
            now_is = "no longer" if step.asked == "sample" else "now"
            conflicts.append(f"{change.id} is {now_is} an item of the random sample.")
        elif (now := review.file_of(item).labels.get(item)) not in (change.was, change.label):
            became = f"labelled '{now}'" if now not in (None, REMOVED) else "unlabelled"
            conflicts.append(f"{change.id} was {became} in another tab, or in the file.")
        elif step.existing and (gone := {*review.session.classes_in(change.label)} - classes):
            conflicts.append(f"The class '{min(gone)}' was renamed or deleted.")
        else:
            overrides = review.session.given[item] and review.file_of(item) is review.file
            labels[item] = None if change.label == REMOVED and not overrides else change.label
    return labels, conflicts


def rename(review: Review, name: str, to: str | None) -> StepResult:
    """Rename a class, or merge it into `to` if that exists. If `to` is None, remove its labels.

    With multilabel, each item keeps its other labels.
    """
    with review.locked():
        key, given = review.index.key, review.session.given
        classes = [review.session.classes_in(review.label_of(item)) for item in range(len(given))]
        if not (members := [item for item, names in enumerate(classes) if name in names]):
            raise Conflict(f"The class '{name}' was renamed or deleted.")
        if review.multilabel and to and (";" in to or to.strip() == NONE):
            raise FslError(f"'{to}' cannot be the name of one label. Choose another.")
        to = to and _checked(review, to, members)
        moved = dict.fromkeys(members, to)
        if review.multilabel:
            moved = {item: joined({*classes[item]} - {name} | ({to} if to else set())) for item in members}
        changes = [
            Change(
                **key(item)._asdict(),
                label=None if label == given[item] and item not in review.sampled else label or REMOVED,
                was=review.file_of(item).labels.get(item),
            )
            for item, label in moved.items()
        ]
        # Rejections carry over to a renamed class. They do not carry over in a merge, where the item may belong to
        # `to`.
        renamed = to is not None and to not in review.examples
        marks = [
            Mark.model_validate(key(item)._asdict() | {"action": action, "label": to})
            for action, item, label in review.marks.all
            if label == name and (renamed or (to and action == "keep"))
        ]
        return _apply(review, Step(changes=changes, marks=marks))
