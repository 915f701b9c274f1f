"""Read a column of labels, which may have markers for "no label" and several spellings of one class."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import pandas as pd

from fsl.console import say
from fsl.data.dataset import lookalikes, visible
from fsl.data.spreadsheet import Spreadsheet
from fsl.errors import term

NEVER_CLASSES = {"?", "??", "???", "NaN", "nan", "<NA>", "\\N", "#N/A", "#NV", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!"}
# These usually mean "no label", but can be classes: NA is North America. The user must say which.
LIKELY_MARKS = {"na", "n/a", "n.a.", "null", "-", "--", "–", "—", "unlabelled", "unlabeled", "tbd", "todo"}
# These are classes, unless the table seems to use one of them to mark its unlabelled items.
LIKELY_CLASSES = {"none", "unknown", "missing", "-1"}
MARKER_RATIO = 3  # One of those looks like a marker if it is this many times as common as the largest class.


def whole(text: str) -> str:
    """Turn 7.0 into 7. Programs write a column of integers as floats when it has a missing value."""
    return re.sub(r"^(-?\d+)[.,](?!000$)0+$", r"\1", text)  # 7,000 may be seven thousand.


NONE = "(none)"  # In multi-label data, it says that no class applies to the item.


def read_label_column(
    sheet: Spreadsheet,
    name: str,
    missing: Sequence[str] | None,
    classes: Collection[str] = (),
    *,
    multilabel: bool | None = None,
    all_items: bool = False,
) -> list[str | None]:
    """Return each row's label, or None if it is unlabelled.

    Args:
        sheet: the table.
        name: the name of its label column.
        missing: the markers for "no label", if the user has listed them.
        classes: the classes that are already known. They keep their spelling.
        multilabel: whether a;b is two labels, or None if the user has not said. The cell is never split here.
        all_items: whether the table also lists the unlabelled items, and so must mark them somehow.
    """
    column = sheet.rows[name]
    marks = _missing_markers(sheet, column, classes, all_items) if missing is None else set(missing)
    found = [label for label in column.unique() if visible(label).strip() and label not in marks]

    spelling: dict[str, str] = {}
    for label in [*classes, *sorted(found, key=lambda label: (len(label), label))]:
        spelling.setdefault(whole(visible(label).strip()), label)
    meant = {label: label if label in classes else spelling[whole(visible(label).strip())] for label in found}
    if other := next((label for label in found if meant[label] != label), None):
        say(sheet.about(column == other, f"has the label {other!r}, which is taken as {meant[other]!r}."))

    names = dict.fromkeys([*classes, *meant.values()])
    parts = {name: [part.strip() for part in name.split(";")] if multilabel else [name] for name in names}
    single = dict.fromkeys(part for each in parts.values() for part in each if part)
    if similar := lookalikes(single) or _same_numbers(single, classes):
        rows = column.map(meant).isin([name for name in names if similar[1] in parts[name]])
        sheet.refuse(rows, f"has the label '{{value}}', and another has '{similar[0]}'. Spell them alike.")
    lists = (label for label in found if label not in classes and _is_list(label, names, all_items))
    if multilabel is None and (several := next(lists, None)):
        advice = f"If so, set {term('multilabel')}=true. If it is one class, set it to false."
        sheet.refuse(column == several, f"has the label '{{value}}', which may be several labels. {advice}")
    return [meant.get(label) for label in column.tolist()]


def _missing_markers(sheet: Spreadsheet, column: pd.Series, classes: Collection[str], all_items: bool) -> set[str]:
    counts = Counter(column.tolist())
    new = [label for label in counts if label and label not in classes]
    plain = [label for label in new if label not in NEVER_CLASSES and label.casefold() not in LIKELY_MARKS]
    plain = [*classes, *(label for label in plain if label.casefold() not in LIKELY_CLASSES)]
    largest = max((counts[label] for label in plain), default=0)

    def doubtful(label: str) -> bool:
        if label == "nan":  # It is also a language code.
            return bool(plain) and all(re.fullmatch("[a-z]{2,3}", other) for other in plain)
        if label in NEVER_CLASSES:
            return label == "?" and any(other in ".,!" for other in plain)
        if label.casefold() not in LIKELY_CLASSES:
            return label.casefold() in LIKELY_MARKS
        signs = label == "-1" and {*plain} in ({"1"}, {"0", "1"})
        return all_items and (counts[label] > MARKER_RATIO * largest or not (counts[""] or signs))

    marks = [label for label in new if label in NEVER_CLASSES]
    if unsure := [label for label in new if doubtful(label)]:
        key, sure = term("missing"), [mark for mark in marks if mark not in unsure]
        sheet.refuse(
            column == unsure[0],
            f"has the label '{{value}}'. If that means no label, set {key}=[{','.join([*unsure, *sure])}]. "
            f"If it is a class, set {key}=[{','.join(sure)}].",
        )
    if marks:
        rows, listed = sum(counts[mark] for mark in marks), " or ".join(map(repr, sorted(marks)))
        say(f"{rows:,} row(s) of {sheet.path} have {listed} as their label, and count as unlabelled.")
    return set(marks)


def _same_numbers(names: Collection[str], classes: Collection[str]) -> tuple[str, str] | None:
    """Return two labels that a spreadsheet would turn into each other, such as 01 and 1, or 1,5 and 1.5."""
    seen: dict[str, str] = {}
    for name in names:
        if number := re.fullmatch(r"0*(\d+)(?:[.,]000|[.,](\d+))?", whole(name)):
            first = seen.setdefault(f"{number[1]}.{number[2]}", name)
            if first != name and name not in classes:
                return first, name
    return None


def _is_list(label: str, names: Collection[str], all_items: bool) -> bool:
    """Whether a label looks like several. & and / are common in names, so they count only if each part is a class."""
    parts = [part.strip(" '\"[]") for part in re.split(r"[;,|/+&\n]", label)]
    if len(parts) < 2 or not all(parts):
        return False
    return all(part in names for part in parts) or (all_items and bool(re.search(r";|^\[.*\]$", label)))
