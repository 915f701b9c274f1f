"""Read a labels file: find which rows hold the user's labels, and which item each belongs to."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from fsl.console import say
from fsl.data.answers.fingerprints import FINGERPRINT
from fsl.data.answers.index import ItemIndex, Key
from fsl.data.answers.journal import Event, History, Journal
from fsl.data.answers.marks import Marks
from fsl.data.labels import read_label_column
from fsl.data.source import Source
from fsl.data.spreadsheet import Spreadsheet, read_spreadsheet
from fsl.data.tables import unescaped
from fsl.errors import FslError, term

GIVEN, PREDICTED = "given", "predicted"
RECORD = ("source", "original", "fingerprint")  # the last columns of an `out` file
REMOVED = "(removed)"  # a label that removes the item's label in the data
MAX_LISTED = 5  # the most ids to list in one message


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet shows it
    key: Key
    label: str | None  # also None for a prediction that the user has not changed
    item: int | None


@dataclass(frozen=True)
class LabelsFile:
    sheet: Spreadsheet
    rows: list[Row]
    fingerprinted: bool  # whether it has fsl's fingerprint column

    @property
    def labels(self) -> dict[int, str]:
        """The labels, by item position."""
        return {row.item: row.label for row in self.rows if row.label and row.item is not None}

    @property
    def absent(self) -> list[Row]:
        """The labelled rows whose item is not in the current data."""
        return [row for row in self.rows if row.label and row.item is None]


def read_labels(
    path: Path, index: ItemIndex, source: Source, classes: Collection[str] = (), *, multilabel: bool | None = False
) -> dict[int, str | None]:
    """Return the labels by item position. Pass the data's own `classes`, so that the labels take their spelling."""
    (history := History()).follow(_events(path))
    file = read_file(path, index, source, classes, history, multilabel=multilabel)
    say_absent(file)
    present = {row.key: row.label for row in file.rows if row.label}
    if lost := [key for key, label in (history.labels | history.lost).items() if label and key not in present]:
        say(f"{len(lost):,} earlier answer(s) are no longer in {path}, and are not used. fsl.review can restore them.")
    return as_corrections(file.labels)


def read_rejections(path: Path, index: ItemIndex) -> dict[int, set[str]]:
    """Return the classes that the user rejected for each item, in reviews that used this labels file."""
    (marks := Marks(index)).follow(_events(path))
    return marks.rejected


def _events(path: Path) -> list[Event]:
    journal = Journal(path)
    return journal.read() if os.access(journal.path, os.R_OK) else []


def as_corrections(labels: Mapping[int, str]) -> dict[int, str | None]:
    return {item: None if label == REMOVED else label for item, label in labels.items()}


def say_absent(file: LabelsFile) -> None:
    if absent := file.absent:
        names = ", ".join(repr(row.key.id) for row in absent[:MAX_LISTED]) + ", …" * (len(absent) > MAX_LISTED)
        say(
            f"{len(absent):,} label(s) in {file.sheet.path} are for items that are gone or have changed: {names}. They "
            "are kept, and not used. To apply one by its id, leave its cell empty in a column called fingerprint."
        )


def read_file(
    path: Path,
    index: ItemIndex,
    source: Source,
    classes: Collection[str],
    history: History,
    *,
    multilabel: bool | None = False,
) -> LabelsFile:
    """Read a labels file, and match its rows to items. `history` supplies the fingerprints for a plain id,label file.

    If `multilabel` is None, the user has not set it, and a label such as a;b is rejected.
    """
    sheet = read_spreadsheet(
        path, ["id", "label"], [*RECORD, "confidence"], code_page=source.encoding
    ).without_headers()
    cells = sheet.rows["label"].map(unescaped).astype(object).mask(_unchanged_predictions(sheet), "")
    named = replace(sheet, rows=sheet.rows.assign(label=cells))
    labels = read_label_column(named, "label", source.missing, classes, multilabel=bool(multilabel))
    if multilabel is None:
        lists = [";" in (label or "") and label not in classes for label in labels]
        advice = f"If so, set {term('multilabel')}=true. If it is one class, set it to false."
        fault = f"has the label '{{value}}', which may be several labels. {advice}"
        sheet.refuse(pd.Series(lists, sheet.rows.index, bool, "label"), fault)
    ids = [name if name in index.position else unescaped(name) for name in sheet.rows["id"]]
    by_id = index.named(ids)

    # In a file that fsl wrote, the first row's fingerprint is followed by a full stop and the file's checksum.
    prints = [cell.partition(".")[0].lower() for cell in sheet.rows.get("fingerprint", ())]
    fingerprinted = "fingerprint" in sheet.rows and (not any(prints) or any(map(FINGERPRINT.fullmatch, prints)))
    if not fingerprinted:
        prints = _remembered(sheet, ids, labels, by_id, index, history)
    numbers = sheet.rows.index
    if not index.of_files:  # A photo may have been moved, but any other unknown id is a typo.
        unknown = [
            bool(label) and not each and item is None for label, each, item in zip(labels, prints, by_id, strict=True)
        ]
        fault = "has the id '{value}', which is not among the items. "
        if index.own_ids:
            fault += "Correct it, or remove the row."
        else:
            fault += f"Their ids are row numbers. Use those, or set {term('columns.id')}=NAME to name a column of ids."
        sheet.refuse(pd.Series(unknown, numbers, bool, "id"), fault)
    keys = [
        Key(name, each if each or item is None else index.fingerprints[item])
        for name, each, item in zip(ids, prints, by_id, strict=True)
    ]
    labelled, blank = ([i for i, label in enumerate(labels) if bool(label) == wanted] for wanted in (True, False))
    repeated = pd.Series([keys[i] for i in labelled], numbers[labelled], object, "id").duplicated()
    sheet.refuse(repeated, "repeats the id '{value}'. Keep one row for each item.")

    items = dict(zip(labelled, index.locate([keys[i] for i in labelled]), strict=True))
    taken = {item for item in items.values() if item is not None}
    items |= zip(blank, index.locate([keys[i] for i in blank], taken), strict=True)
    rows = [Row(number, keys[i], labels[i], items[i]) for i, number in enumerate(numbers.tolist())]
    return LabelsFile(sheet, rows, fingerprinted)


def _unchanged_predictions(sheet: Spreadsheet) -> pd.Series:
    """Mark the rows of an `out` file that still hold fsl's prediction."""
    rows = sheet.rows
    predicted = rows.get("source", pd.Series("", rows.index)).map(str.casefold) == PREDICTED
    if "original" in rows:
        return predicted & (rows["label"].map(unescaped) == rows["original"].map(unescaped))
    if "fingerprint" in rows:
        remedy = f"Put that column back, or write {GIVEN} as the source of your own labels and remove the other rows."
        sheet.refuse(predicted, f"is marked as {PREDICTED}, but lacks the column 'original' to show a change. {remedy}")
    if "confidence" in rows and (pd.to_numeric(rows["confidence"], errors="coerce") < 1).any():
        say(f"{sheet.path} has confidences, but does not mark its predictions. Every row counts as your own label.")
    return pd.Series(False, rows.index)


def _remembered(
    sheet: Spreadsheet,
    ids: list[str],
    labels: list[str | None],
    by_id: list[int | None],
    index: ItemIndex,
    history: History,
) -> list[str]:
    """Return the fingerprint that each row's item had when the journal last saw the row, or ""."""
    known = defaultdict(list)
    for key in dict.fromkeys([*history.labels, *history.lost, *history.known]):
        known[key.id].append(key)
    prints = []
    for number, name, label, item in zip(sheet.rows.index, ids, labels, by_id, strict=True):
        keys = (known.get(name) or known.get(name if item is None else index.ids[item], [])) if label else []
        same = [key for key in keys if history.labels.get(key) == label]
        same = same or [key for key in keys if history.had(key, label)]
        here = [key for key in same or keys if item in index.with_content(key.fingerprint)]
        if not same and not here and (moved := [key for key in keys if key in history.labels]):
            raise FslError(
                f"Row {number} of {sheet.path} has a new label, but its id '{name}' now belongs to another item. Add "
                f"a column called fingerprint, with {moved[0].fingerprint} for the earlier item, or empty for the new."
            )
        prints.append((here or same or [Key(name)])[0].fingerprint)
    return prints
