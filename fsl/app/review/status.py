"""The status that the page polls for its side panels: progress, classes and the accuracy estimate."""

from pathlib import Path
from typing import Any

from fsl.app.review.review import Review
from fsl.errors import FslError
from fsl.labelling.active_learning import sampled_accuracy
from fsl.labelling.estimate import Estimate
from fsl.labelling.multilabel import F1

MIN_RANDOM = 5  # random items needed for an estimate
MIN_HELD_OUT = 20  # labels needed before a cross-validated score is shown
MAX_LISTED = 20  # the maximum number of unreadable photos listed


def status(review: Review) -> dict[str, Any]:
    with review.lock:
        error = review.error
        try:
            with review.locked():
                if review.file.removed:
                    error = f"{review.file.path} was removed. The next answer starts it again."
        except FslError as failure:
            error = f"{failure} No answer is saved until then."
        fit, own = review.fit, review.fit.session.estimate
        held_out = own if isinstance(own, Estimate) else None
        scores = zip(fit.classes, own.by_class, strict=True) if own else ()
        accuracy = {name: score["recall" if review.multilabel else "accuracy"] for name, score in scores if score}
        (right, accepted), left = _sample(review), review.examples[None]
        enough = len(right) >= MIN_RANDOM and fit.session.fitted and left and not review.multilabel
        sampled = sum(bool(label and not review.labels[item]) for item, label in review.sampled.items())
        return {
            "run": review.run,
            "job": review.job,
            "serial": review.serial,
            "fitted": review.fits,
            "busy": review.busy,
            "error": error,
            "title": Path(str(review.session.config.data.path or review.session.config.input)).resolve().name,
            "file": str(review.file.path),
            "items": len(review.ids) - len(review.unreadable),
            "left": left - sampled,
            "multilabel": review.multilabel,
            "sample": review.sample and review.sample.status(fit, review.answers, review.marks.rejected),
            "f1": {"micro": own.micro, "macro": own.macro, "held_out": own.held_out}
            if isinstance(own, F1) and own.held_out >= MIN_HELD_OUT
            else None,
            "answers": len(review.answers),
            "offers": [
                {"key": key, "id": key.id, "label": label} for file in review.files for key, label, _ in file.offers
            ],
            "unreadable": {"count": len(review.unreadable), "reasons": [*review.unreadable.values()][:MAX_LISTED]},
            "suspects": len(review.suspects()),
            "predicts": fit.session.fitted,
            "checks": held_out is not None,
            "estimate": sampled_accuracy(right, accepted, left)._asdict() if enough else None,
            "wanted": max(MIN_RANDOM - len(right), 0),
            "held_out": held_out.accuracy if held_out and held_out.held_out >= MIN_HELD_OUT else None,
            "near_chance": bool(held_out and held_out.near_chance),
            "classes": [
                {
                    "name": name,
                    "examples": review.examples[name],
                    "predicted": fit.counts[name],
                    "accuracy": accuracy.get(name),
                }
                for name in sorted(review.classes)
            ],
        }


def _sample(review: Review) -> tuple[list[bool], list[int]]:
    """For each random item: whether cross-validation predicts it, and how many grid items were accepted after it.

    The only example of a class cannot be held out. It counts as wrong, to allow for classes that have not been found
    yet.
    """
    right, since, accepted, fit = [], [], 0, review.fit
    for item, asked in reversed(review.file.asked.items()):
        accepted += asked == "grid"
        if asked == "random" and fit.session.labels[item]:
            right.append(fit.right.get(item, False))
            since.append(accepted)
    return right, since
