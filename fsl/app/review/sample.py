"""The random sample of a review. Its labels are kept in their own file, so that they are never used for fitting."""

import copy
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from fsl.app.predict.audit import certify_with_sample, check_not_fitted_on, labels_of
from fsl.app.predict.destinations import write_all
from fsl.app.predict.outputs import items_writer
from fsl.app.predict.session import Session
from fsl.app.review.fit import Fit
from fsl.data.answers.store import SampleStore
from fsl.errors import FslError
from fsl.labelling.certificate import min_sample_size

Answers = Mapping[int, str | None]


class Sample:
    """Call its methods only inside `Review.locked`."""

    def __init__(self, session: Session) -> None:
        self.config, self.items = session.config, session.items
        path, index = Path(str(self.config.audit)), self.items.index
        self.file = SampleStore(path, index, self.config.data, self.items.known, multilabel=self.config.multilabel)
        # the training labels and the sample's labels at the last test
        self._tested: tuple[Answers, Answers] | None = None
        self._certified: Session | None = None

    @property
    def labels(self) -> dict[int, str | None]:
        """The label of each sampled item, in the order drawn. None means that it is still unlabelled."""
        return {row.item: row.label for row in self.file.rows if row.item is not None}

    @property
    def lacking(self) -> int:
        """The number of items that still have to be drawn."""
        if not (size := len(self.file.rows)):
            return self.config.audit_count
        return max(min_sample_size(self.config.precision) - size, 0) if self.config.precision else 0

    def draw(self, fit: Fit) -> None:
        """Draw the sample, or the extra items that `precision` needs."""
        drawn, free = self.labels, fit.session.labeller.draw_sample(len(self.items.ids)).tolist()
        if not (items := [item for item in free if item not in drawn][: self.lacking]):
            raise FslError("No unlabelled item is left to draw." if self.lacking else "The sample is drawn already.")
        if self.file.removed:
            write_all(self.config, {"audit": items_writer(self.config, str(self.config.audit), self.items, items)})
        else:
            self.file.extend(items)

    def retest(self) -> None:
        self._tested = None

    def certified(self, fit: Fit, answers: Answers) -> Session | None:
        """Return the session with its certificate, if one is valid for these `answers`.

        The sample is tested as soon as it is fully labelled. A later fit is tested only on request, because repeating
        the test until it passes would invalidate the 95% confidence.
        """
        labels = self.labels
        if not (self.config.precision and labels and all(labels.values())):
            return None
        labels = labels_of(self.file.rows, self.config)
        if (self._tested is None or self._tested[1] != labels) and fit.answers is answers and fit.session.fitted:
            session = copy.copy(fit.session)
            session.labeller = copy.copy(session.labeller)
            certify_with_sample(session, labels)
            self._tested, self._certified = (answers, labels), session
        return self._certified if self._tested == (answers, labels) else None

    def status(self, fit: Fit, answers: Answers, rejected: Collection[int]) -> dict[str, Any]:
        labels, accepted, problem = self.labels, None, None
        try:
            check_not_fitted_on(fit.session, labels)
            session = self.certified(fit, answers)
        except FslError as failure:
            session, problem = None, str(failure)
        if session:
            predictions = session.labeller.accepted_ & [label is None for label in session.labels]
            ours = session.predicted if rejected else []
            predictions[[*labels, *(item for item in rejected if fit.predicted[item] != ours[item])]] = False
            accepted = int(predictions.sum())
        return {
            "file": str(self.file.path),
            "precision": self.config.precision,
            "size": len(labels),
            "open": sum(label is None for label in labels.values()),
            "lacking": self.lacking,
            "accepted": accepted,
            "void": bool(not session and self._tested and self._tested[1] == labels),
            "problem": problem,
        }
