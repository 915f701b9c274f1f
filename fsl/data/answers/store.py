"""Write a review's answers to a labels file that users and other processes may be editing at the same time."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from fsl.console import silenced
from fsl.data.answers.cells import classes_in, joined
from fsl.data.answers.escaping import escaped
from fsl.data.answers.index import ItemIndex, Key
from fsl.data.answers.journal import SAMPLE, Event, History, Journal
from fsl.data.answers.labels_file import GIVEN, PREDICTED, REMOVED, LabelsFile, Row, read_file, say_absent
from fsl.data.dataset import lookalikes, tidy, visible
from fsl.data.delimited import rewritten
from fsl.data.labels import LIKELY_MARKS, NEVER_CLASSES, NONE
from fsl.data.source import Source
from fsl.data.tables import unescaped
from fsl.errors import FslError, reading, term
from fsl.files import replacing, write_text

MAX_NAME = 200  # characters
HEADER = "id,label,fingerprint\n"


class Offer(NamedTuple):
    """An answer that an edit of the file removed or reverted."""

    key: Key
    label: str | None
    item: int | None


def _number(name: str) -> float | str:
    """Return a label's numeric value, if it has one: a spreadsheet turns 01 and 1.0 into 1, and 1,5 into 1.5."""
    name = visible(name).strip()
    return float(name.replace(",", ".")) if re.fullmatch(r"-?[0-9]{1,15}([.,][0-9]+)?", name) else name


class AnswerStore:
    """A labels file with its journal. The journal records every answer, so that one lost from the file can be restored.

    Read and write it inside `held`, from one thread at a time.

    Attributes:
        labels: the labels by item position. When the file changes, this dictionary is replaced, not modified.
        asked: why each of those items was shown on the review page, in the order of the answers.
        offers: the answers that the file has lost, which the page offers to restore.
    """

    keeps_rows = False  # whether a row stays in the file when its answer is undone

    def __init__(
        self,
        path: Path,
        index: ItemIndex,
        source: Source,
        classes: Collection[str] = (),
        *,
        multilabel: bool | None = False,
    ) -> None:
        self.multilabel = multilabel
        self.path, self.index, self.source, self.classes = path.resolve(), index, source, classes
        self.journal, self.history = Journal(path), History()
        self.labels: dict[int, str] = {}
        self.asked: dict[int, str] = {}
        self.offers: list[Offer] = []
        self._file: LabelsFile | None = None
        self._content: bytes | None = None
        self._events = -1  # the number of journal events when the file was last read
        with self.journal.held():
            self._begin()
            self._follow()
        if self._file:
            say_absent(self._file)

    def _begin(self) -> None:
        if any(event.action == SAMPLE for event in self.journal.events):
            raise FslError(f"{self.path} is the random sample of a review. Name another file for the labels.")
        if not self.path.exists():  # Report a read-only folder now, not at the first answer.
            write_text(self.path, HEADER)

    @property
    def removed(self) -> bool:
        return self._file is None

    @property
    def rows(self) -> list[Row]:
        return self._file.rows if self._file else []

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock out other reviews of the same file, and read any changes."""
        with self.journal.held():
            with silenced():  # Any messages were already printed at the start.
                self._follow()
            yield

    def _bytes(self) -> bytes | None:
        with reading(self.path, "a CSV file"):
            return self.path.read_bytes() if self.path.exists() else None

    def _follow(self) -> None:
        """Read the file if it has changed, and record its edits."""
        while (content := self._bytes()) != self._content or len(self.journal.events) != self._events:
            self.history.follow(self.journal.events)
            file = None
            if content is not None:
                file = read_file(
                    self.path, self.index, self.source, self.classes, self.history, multilabel=self.multilabel
                )
                self._keep_encoding(file)
            if self._bytes() != content:  # An editor saved it meanwhile.
                continue
            now, before = {row.key: row.label for row in (file.rows if file else ()) if row.label}, self.history.labels
            self.journal.add(
                [Event("edit", key, now.get(key)) for key in before | now if now.get(key) != before.get(key)]
            )
            self.history.follow(self.journal.events)
            self._file, self._content, self._events = file, content, len(self.journal.events)
            if (labels := file.labels if file else {}) != self.labels:
                self.labels = labels
            items = {row.key: row.item for row in self.rows if row.label and row.item is not None}
            self.asked = {items[key]: asked for key, asked in self.history.asked.items() if key in items}
            self.offers = self._offers()

    def _keep_encoding(self, file: LabelsFile) -> None:
        """Keep the detected code page, because detection could give another once the file has changed."""
        if (layout := file.sheet.layout) and not layout.encoding.startswith("utf"):
            self.source = self.source.model_copy(update={"encoding": layout.encoding})

    def _offers(self) -> list[Offer]:
        lost, present = self.history.lost, {row.key: row.item for row in self.rows if row.label}
        missing = [key for key in lost if key not in present]
        items = present | dict(zip(missing, self.index.locate(missing, self.labels), strict=True))
        # Its item may have a label in a row with another id.
        displaced = [key for key in missing if items[key] is None]
        items |= zip(displaced, self.index.locate(displaced), strict=True)
        standing = {(row.item, row.label) for row in self.rows if row.item is not None and row.key not in lost}
        return [Offer(key, label, items[key]) for key, label in lost.items() if (items[key], label) not in standing]

    def mark(self, events: Sequence[Event]) -> None:
        """Record events that change no label."""
        self.journal.add(events)
        self._events += len(events)

    def write(self, changes: Mapping[int, str | None], asked: str | None = None, marks: Sequence[Event] = ()) -> None:
        """Write the answers, which are on disk when this returns. A label of None removes an answer."""
        keys = {row.item: row.key for row in self.rows if row.item in changes}
        settled = [Event("forget", offer.key) for offer in self.offers if offer.item in changes]
        labels = {keys.get(item) or self.index.key(item): label for item, label in changes.items()}
        self._write(labels, asked, [*settled, *marks])

    def restore(self, keys: Collection[Key]) -> None:
        offers = [offer for offer in self.offers if offer.key in keys]
        claimed = {offer.item for offer in offers if offer.label and offer.item is not None}
        rivals = {row.key: None for row in self.rows if row.label and row.item in claimed}
        self._write({**rivals, **{offer.key: offer.label for offer in offers}})

    def forget(self, keys: Collection[Key]) -> None:
        """Give up these lost answers, and keep what the file says."""
        self.journal.add([Event("forget", offer.key) for offer in self.offers if offer.key in keys])
        self._follow()

    def _write(self, changes: Mapping[Key, str | None], asked: str | None = None, marks: Sequence[Event] = ()) -> None:
        if not changes:
            return self.mark(marks)
        with silenced():
            if self.removed:
                write_text(self.path, HEADER)
                self._follow()
            content = self._edited(changes)
            events = [*marks, *(Event("answer", key, label, asked) for key, label in changes.items())]
            # Write the journal first. If the process is killed between the two writes, the answer can be restored.
            with self.journal.adding(events), replacing(self.path) as file:
                file.write(content)
                if self._bytes() != self._content:
                    raise FslError(f"{self.path} was saved by another program just now. Answer again.")
            return self._follow()

    def _edited(self, changes: Mapping[Key, str | None]) -> bytes:
        """Return the file's bytes with these changes, and all other rows unchanged."""
        assert self._file
        sheet, index = self._file.sheet, self.index
        assert sheet.layout
        rows = {row.key: row for row in sorted(self.rows, key=lambda row: bool(row.label))}
        labelled = [key for key, row in rows.items() if row.label and key not in changes]
        labelled += [key for key, label in changes.items() if label]
        # Add a fingerprint column only once the ids alone no longer identify the items.
        with_prints = self._file.fingerprinted or any(
            key.fingerprint and item not in index.with_content(key.fingerprint)
            for key, item in zip(labelled, index.named([key.id for key in labelled]), strict=True)
        )
        if with_prints and not self._file.fingerprinted and "fingerprint" in sheet.rows:
            raise FslError(
                f"{self.path} has its own column called fingerprint, and fsl now needs that name. Rename yours."
            )

        changed: dict[int, dict[str, str] | None] = {}
        if with_prints:
            written = dict(sheet.rows.get("fingerprint", {}))
            changed = {
                row.number: {"fingerprint": row.key.fingerprint}
                for row in self.rows
                if (row.label or row.key in changes) and not written.get(row.number)
            }
        ours = "original" in sheet.rows and "source" in sheet.rows
        notes = sheet.rows.drop(columns=["id", "label", "fingerprint"], errors="ignore").fillna("") != ""
        added = []
        for key, label in changes.items():
            cells = {"label": escaped(label or "")} | ({"source": GIVEN if label else PREDICTED} if ours else {})
            if row := rows.get(key):
                bare = label is None and "" not in sheet.layout.names and not notes.loc[row.number].any()
                changed[row.number] = None if bare and not self.keeps_rows else (changed.get(row.number) or {}) | cells
            elif label:
                added.append(
                    {"id": escaped(key.id), **cells} | ({"fingerprint": key.fingerprint} if with_prints else {})
                )
        return rewritten(self.path, sheet.layout, changed=changed, added=added)

    def checked(self, label: str, changing: Collection[int] = ()) -> str:
        """Return the label to store, or raise FslError if it would not be read back as the same classes.

        The current labels of the `changing` items are ignored, because they are about to be replaced.
        """
        changing = set(changing)
        known = {*self.classes, *(row.label for row in self.rows if row.label and row.item not in changing)}
        if self.multilabel is None and ";" in label and label not in known:
            raise FslError(f"'{label}' may be read as several labels. Set {term('multilabel')} to true or false first.")
        if not self.multilabel:
            return self._checked_class(label, known)
        if label in known or label == NONE:
            return label
        known = {NONE, *(name for each in known for name in classes_in(each, multilabel=True))}
        names: list[str] = []
        for name in classes_in(label, multilabel=True) or [""]:
            if name in (NONE, REMOVED):
                raise FslError(f"'{name}' cannot be one of an item's labels. Choose another name.")
            names.append(self._checked_class(name, {*known, *names}))
        return joined(names)

    def _checked_class(self, label: str, known: Collection[str]) -> str:
        if label in known or (label := tidy(label)) in known:
            return label
        unprintable = any(unicodedata.category(char) in ("Cc", "Cs") for char in label)
        if not visible(label).strip() or len(label) > MAX_NAME or unprintable or unescaped(label) != label:
            raise FslError(f"A class needs a name of one line and at most {MAX_NAME} characters, with no ' before it.")
        marks = self.source.missing
        if label in marks if marks is not None else label in NEVER_CLASSES or label.casefold() in LIKELY_MARKS:
            raise FslError(f"'{label}' would be read as no label. Skip the item, or choose another name.")
        for other in known:
            if lookalikes([other, label]) or _number(other) == _number(label):
                raise FslError(f"'{label}' is too similar to the class '{other}'. Use that, or choose another name.")
        return label


class SampleStore(AnswerStore):
    """The labels file of a random sample. Its rows record the draw, so it is created then, and no row is deleted."""

    keeps_rows = True

    def _begin(self) -> None:
        if not any(event.action == SAMPLE for event in self.journal.events):
            self.journal.add([Event(SAMPLE, Key(""))])

    def extend(self, items: Sequence[int]) -> None:
        """Append an unlabelled row for each item."""
        assert self._file and self._file.sheet.layout
        added = [
            {"id": escaped(key.id), "label": ""}
            | ({"fingerprint": key.fingerprint} if self._file.fingerprinted else {})
            for key in map(self.index.key, items)
        ]
        content = rewritten(self.path, self._file.sheet.layout, changed={}, added=added)
        with replacing(self.path) as file:
            file.write(content)
            if self._bytes() != self._content:
                raise FslError(f"{self.path} was saved by another program just now. Draw again.")
