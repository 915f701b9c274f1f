"""The state of a review. Each answer is written to disk at once, and the labeller refits in the background."""

import contextvars
import secrets
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from fsl.app.predict.audit import with_sample
from fsl.app.predict.outputs import out_writer
from fsl.app.predict.session import Session
from fsl.app.review.fit import Fit
from fsl.app.review.sample import Sample
from fsl.data.answers.labels_file import as_corrections
from fsl.data.answers.marks import Marks
from fsl.data.answers.store import AnswerStore
from fsl.errors import FslError, first_line
from fsl.files import digest
from fsl.labelling.label_issues import LabelIssue


class Review:
    """One review. An item is identified by its position.

    Attributes are replaced rather than mutated, so a request can read them without the lock.

    Attributes:
        answers: the labels in the labels file. None removes a label that the data gives.
        labels: each item's label, from the data and the answers.
        examples: the number of readable items in each class. The key None counts the unlabelled ones.
        sampled: the label of each item in the random sample, or None. These labels are not in `labels`.
        unreadable: the reason for each unreadable photo.
    """

    def __init__(self, session: Session, path: Path) -> None:
        self.session, self.index = session, session.items.index
        self.ids = self.index.ids
        self.multilabel = session.config.multilabel
        self.file = AnswerStore(path, self.index, session.config.data, session.items.known, multilabel=self.multilabel)
        self.sample = Sample(session) if session.config.audit else None
        self.files = [self.file, *([self.sample.file] if self.sample else [])]
        self.sampled = self.sample.labels if self.sample else {}
        self.marks, self.token, self.unreadable = Marks(self.index), self.file.journal.token, session.skipped
        self.run = secrets.token_hex(4)  # lets the page detect a restart of the server
        self.job = digest([str(self.file.path), self.ids, self.index.fingerprints])[:16]
        self.lock = threading.Condition()
        self.serial = self.fits = 0
        self.error: str | None = None
        self._worker: threading.Thread | None = None
        self._load_labels()
        self.marks.follow(self.file.journal.events)
        self.fit = Fit(session, self.answers).without(self.marks.rejected)
        self._last_fitted = self.answers

    @property
    def busy(self) -> bool:
        return self._worker is not None

    @property
    def classes(self) -> set[str]:
        """All class names, including those that occur only in the random sample."""
        sampled = (name for label in self.sampled.values() for name in self.session.classes_in(label))
        return {*filter(None, self.examples), *sampled}

    def label_of(self, item: int) -> str | None:
        """The label that the user gave the item, either for fitting or in the random sample."""
        return self.labels[item] or self.sampled.get(item)

    def file_of(self, item: int) -> AnswerStore:
        """The file that stores the item's answer."""
        return self.sample.file if self.sample and item in self.sampled and not self.labels[item] else self.file

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the files and load any outside changes. Whatever is written inside the block is loaded at its end."""
        with self.lock, self.file.held(), self.sample.file.held() if self.sample else nullcontext():
            self._reload()
            try:
                yield
            finally:
                self._reload()

    def _load_labels(self) -> None:
        self._loaded, self.answers = self.file.labels, as_corrections(self.file.labels)
        self.labels = [self.answers.get(item, label) for item, label in enumerate(self.session.given)]
        examples = Counter[str | None](
            name
            for item, label in enumerate(self.labels)
            if item not in self.unreadable
            for name in (self.session.classes_in(label) if label else [None])
        )
        examples.update(dict.fromkeys(self.session.items.classes or (), 0))
        self.examples = examples
        latest = reversed(self.file.history.labels.values())
        self.newest_class = next((label for label in latest if self.examples[label] == 1), None)

    def _reload(self) -> None:
        """Load the state of the labels file and the journal, and start a refit if the answers changed."""
        self.serial += 1
        self.sampled = self.sample.labels if self.sample else {}
        marks = self.marks.all
        self.marks.follow(self.file.journal.events)
        if self.marks.all is not marks:
            self.fit = self.fit.without(self.marks.rejected)
        if self.file.labels is not self._loaded:
            self._load_labels()
        if self._last_fitted is not self.answers and not self._worker:
            self._worker = threading.Thread(target=contextvars.copy_context().run, args=[self._refit], daemon=True)
            self._worker.start()

    def _refit(self) -> None:
        """Refit until the fit is current. All answers that arrive during one fit go into the next."""
        while True:
            with self.lock:
                if self._last_fitted is self.answers:
                    self._worker, self.serial = None, self.serial + 1
                    self.lock.notify_all()
                    return
                answers = self.answers
            fit, error = self.fit, None
            try:
                fit = Fit(self.session, answers)
            except Exception as failure:  # The answers are already saved, and the next fit may succeed.
                error = f"The refit failed, so the predictions are out of date: {first_line(failure)}."
                if not isinstance(failure, FslError):
                    traceback.print_exc()
            with self.lock:
                self.fit, self.error, self._last_fitted = fit.without(self.marks.rejected), error, answers
                self.serial, self.fits = self.serial + 1, self.fits + 1

    def latest_fit(self) -> Fit:
        """Wait for a fit that includes every answer so far, and return it."""
        with self.lock:
            with self.locked():
                pass
            self.lock.wait_for(lambda: not self.busy)
            if self.error:
                raise FslError(self.error)
            return self.fit

    def suspects(self) -> list[LabelIssue]:
        """The doubtful labels, except those that the user has since changed or confirmed."""
        fit, labels, given = self.fit, self.labels, self.session.given

        def is_open(item: int) -> bool:
            confirmed = ("keep", item, labels[item]) in self.marks.all or self.answers.get(item, "") == given[item]
            return labels[item] == fit.session.labels[item] and not confirmed

        return [suspect for suspect in fit.suspects if is_open(suspect.position)]

    def draw(self) -> None:
        """Draw the random sample, or enlarge it if it is too small."""
        if not self.sample:
            raise FslError("This review has no random sample. Start it with audit=FILE.")
        with self.lock:
            fit = self.latest_fit()
            with self.locked():
                if fit.answers is not self.answers:
                    raise FslError("The labels changed just now. Draw again.")
                self.sample.draw(fit)

    def finished(self) -> Session:
        """Return the session with every answer so far, and with its certificate if it has a valid one."""
        with self.lock:
            fit = self.latest_fit()
            with suppress(FslError):  # The page already shows this error, and the export must still work.
                if self.sample and (certified := self.sample.certified(fit, self.answers)):
                    return certified
            return fit.session

    def export(self, file: IO[bytes]) -> None:
        """Write the same table as `fsl.predict`'s `out`, but including the items that are labelled in the data."""
        with self.lock:
            session, sampled = self.finished(), self.sampled
        given = {name for item, name in enumerate(session.ids) if session.labels[item] or sampled.get(item)}
        rejected = {session.ids[item]: names for item, names in self.marks.rejected.items()}
        predictions = with_sample(session, session.predictions(everything=True), sampled).without(rejected, given)
        out_writer(session.config, Path("labels.csv"), predictions, self.index, given)(file)
