"""The journal of a labels file: an SQLite log of every answer, edit, rejection, confirmation and skip.

It is stored beside the labels file, and only its owner can read it. It is append-only. It also serves as the lock that
lets several reviews share one labels file.
"""

import os
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from fsl.data.answers.index import Key
from fsl.errors import FslError
from fsl.files import writing

FORMAT = 1
SAMPLE = "sample"  # the action that marks the labels file as a random sample
WAIT = 60  # seconds to wait for another process to release the lock
TABLES = (
    "events (number INTEGER PRIMARY KEY, time REAL, action TEXT, id TEXT, fingerprint TEXT, label TEXT, asked TEXT)",
    "secrets (name TEXT PRIMARY KEY, value TEXT)",
)


class Event(NamedTuple):
    """A journal entry. `action` is "answer", "edit" (a change found in the file), "forget" (a lost answer that the user
    gave up), SAMPLE, or one of the marks in marks.py.
    """

    action: str
    key: Key
    label: str | None = None
    asked: str | None = None  # why the item was shown, such as "random", "doubtful" or "grid"


def journal_path(labels: Path) -> Path:
    labels = labels.resolve()
    return labels.with_name(f".{labels.name}.sqlite")


class Journal:
    """A journal's events. Use it inside `held`, from one thread at a time."""

    def __init__(self, labels: Path) -> None:
        self.path = journal_path(labels)
        self.events: list[Event] = []
        self.token = secrets.token_urlsafe(24)  # The stored token replaces it, so an open page survives a restart.
        self._database: sqlite3.Connection

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock the journal and read its new events. The operating system releases the lock if this process dies."""
        if not self.path.exists():
            with writing(self.path):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        with self._connected():
            self._database.execute("BEGIN EXCLUSIVE")
            self._database.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keep the lock after each commit.
            if not self._version():
                self._create()
            self._catch_up()
            self._database.execute("COMMIT")
            yield

    def read(self) -> list[Event]:
        """Return the events, without creating or changing the journal."""
        with self._connected():
            if self._version():
                self._catch_up()
        return self.events

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            with closing(sqlite3.connect(self.path, WAIT, isolation_level=None)) as self._database:
                yield
        except sqlite3.Error as error:
            remedy = (
                "Check its owner and the disk's space. If it is damaged, delete it: the labels file is not affected."
            )
            raise FslError(f"Cannot use the journal {self.path} ({error}). {remedy}") from error

    def _version(self) -> int:
        if (version := self._database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise FslError(f"{self.path} has format {version}, and this fsl reads up to {FORMAT}. Upgrade fsl.")
        return version

    def _create(self) -> None:
        for table in TABLES:
            self._database.execute(f"CREATE TABLE {table}")
        self._database.execute(f"PRAGMA user_version = {FORMAT}")
        self._database.execute("INSERT INTO secrets VALUES ('token', ?)", [self.token])
        self._insert(self.events)  # Not empty if the journal was deleted during a review.

    def _catch_up(self) -> None:
        run = self._database.execute
        token = run("SELECT value FROM secrets WHERE name = 'token'").fetchone()[0]
        if self.events and token != self.token:
            raise FslError(f"The journal {self.path} was replaced by another. Start the review again.")
        self.token = token
        news = run("SELECT action, id, fingerprint, label, asked FROM events WHERE number > ?", [len(self.events)])
        self.events += [Event(action, Key(name, content), *rest) for action, name, content, *rest in news]

    def _insert(self, events: Sequence[Event]) -> None:
        rows = [(time.time(), action, *key, label, asked) for action, key, label, asked in events]
        self._database.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    @contextmanager
    def adding(self, events: Sequence[Event]) -> Iterator[None]:
        """Commit the events before the block runs, and delete them again if it fails."""
        self._database.execute("BEGIN")
        self._insert(events)
        self._database.execute("COMMIT")
        try:
            yield
        except Exception:
            self._database.execute("DELETE FROM events WHERE number > ?", [len(self.events)])
            raise
        self.events += events

    def add(self, events: Sequence[Event]) -> None:
        with self.adding(events):
            pass


class History:
    """The state of a labels file, replayed from its journal.

    Attributes:
        labels: the labels in the file when it was last read.
        lost: the answers that an edit of the file removed or reverted, until they are restored or forgotten. None means
            that the user had removed a label, and the edit brought it back.
        known: every item that the file has ever labelled.
        asked: why each answered item was shown, in the order of the answers.
    """

    def __init__(self) -> None:
        self.labels: dict[Key, str] = {}
        self.lost: dict[Key, str | None] = {}
        self.asked: dict[Key, str] = {}
        self.known: dict[Key, None] = {}
        self._answered: set[tuple[Key, str | None]] = set()  # the part of `_earlier` given on the review page
        self._earlier: set[tuple[Key, str | None]] = set()
        self._read = 0

    def had(self, key: Key, label: str | None) -> bool:
        return (key, label) in self._earlier

    def follow(self, events: Sequence[Event]) -> None:
        for event in events[self._read :]:
            if event.action == "forget":
                self.lost.pop(event.key, None)
            elif event.action in ("answer", "edit"):
                self._change(event)
        self._read = len(events)

    def _change(self, event: Event) -> None:
        action, key, label, asked = event
        before = self.labels.pop(key, None)
        if label is not None:
            self.labels[key] = label
        # An editor that opened the file earlier saves the label that the file had then, or no label.
        stale = label is None or self.had(key, label)
        if action == "answer" or not stale or self.lost.get(key, "") == label:
            self.lost.pop(key, None)
        elif label is None or (key, before) in self._answered:
            self.lost.setdefault(key, before)
        self._earlier.add((key, label))
        self.known[key] = None
        if action == "answer":
            self._answered.add((key, label))
            if asked:
                self.asked.pop(key, None)
                self.asked[key] = asked
