"""A snapshot of the labeller, fitted on one set of answers."""

import copy
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Self

from fsl.app.predict.session import Session
from fsl.labelling.active_learning import rule_out


class Fit:
    """It is immutable, so requests can read it while the next fit is running.

    Attributes:
        right: for each label that can be held out, whether cross-validation predicts it correctly.
        suspects: the labels that cross-validation contradicts.
    """

    def __init__(self, base: Session, answers: dict[int, str | None]) -> None:
        self.answers, self.session = answers, copy.copy(base)
        session = self.session
        session.labeller = copy.copy(base.labeller)
        session.refit({base.ids[item]: label for item, label in answers.items()})
        self.classes, labels = session.classes, session.labels
        self.probabilities, self.predicted, self.counts = (
            session.probabilities,
            session.predicted,
            Counter[str | None](),
        )

        self.suspects = session.labeller.doubtful_ if session.fitted else []
        items, held_out = session.held_out()
        if session.config.multilabel:  # The page shows the labeller's own F1 estimate instead.
            items, held_out = items[:0], held_out[:0]
        self.right = {
            item: self.classes[row.argmax()] == labels[item] for item, row in zip(items.tolist(), held_out, strict=True)
        }

    def without(self, rejected: Mapping[int, Collection[str]]) -> Self:
        """Return a copy in which no item is predicted as a class that the user rejected for it."""
        fit, session = copy.copy(self), self.session
        rejected = {} if session.config.multilabel else rejected
        rejected = {item: names for item, names in rejected.items() if session.labels[item] is None}
        fit.predicted, fit.probabilities = rule_out(session.predicted, session.probabilities, self.classes, rejected)
        guesses = (guess for guess, label in zip(fit.predicted, session.labels, strict=True) if not label)
        fit.counts = Counter(name for guess in guesses for name in session.classes_in(guess))
        return fit
