"""Simulate reviews of the steel photos, to measure how soon classes are found and whether the estimate is right.

python -m experiments.review_simulation. It prints Markdown.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from experiments.label_sets import steel_photos
from fsl.app.review.job import open_review
from fsl.app.review.queues import Queues
from fsl.app.review.review import Review
from fsl.app.review.settings import compose_review
from fsl.app.review.status import status
from fsl.app.review.steps import Change, Step, take
from fsl.console import silenced

DRAWS, CHECKED = 20, (20, 50, 100)


def _review(folder: Path, unsorted: Sequence[Path], examples: Sequence[Path], seed: int) -> tuple[Review, list[str]]:
    """Open a review on symlinks to these photos, and return it with each item's true class."""
    for name, photos in (("unsorted", unsorted), ("examples", examples)):
        (folder / name).mkdir()
        for i, photo in enumerate(photos):
            link = folder / name / (photo.parent.name if name == "examples" else "") / f"{i}{photo.suffix}"
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(photo)
    keys = {"data.path": "examples", "input": "unsorted", "labels": "labels.csv"}
    config = compose_review({"data": "images", "seed": seed} | {key: str(folder / name) for key, name in keys.items()})
    review = open_review(config.predict)
    return review, [photo.resolve().parent.name for photo in review.session.items.photos]


def _answers(review: Review, truth: list[str]) -> Iterator[str]:
    """Answer each card correctly. As on the page, the next card is chosen before the refit ends."""
    queues, holding = Queues(review), None
    while cards := queues.cards("tab", holding)[1]:
        (item, asked), holding = cards[0], cards[1] if cards[1:] else None
        take(
            review,
            Step.model_validate(
                {"changes": [Change(id=review.ids[item], label=truth[item], was=None)], "asked": asked}
            ),
        )
        review.latest_fit()
        yield truth[item]


def from_no_labels(photos: list[Path], seed: int) -> tuple[int, list[tuple[dict, float]]]:
    """Return the answers needed to find every class, and the estimated and true accuracy at each of `CHECKED`."""
    drawn = [photos[i] for i in np.random.default_rng(seed).permutation(len(photos))[:500]]
    with tempfile.TemporaryDirectory() as folder:
        review, truth = _review(Path(folder), drawn, [], seed)
        seen, scores = [], []
        for count, label in zip(range(1, CHECKED[-1] + 1), _answers(review, truth), strict=False):
            seen.append(label)
            if count in CHECKED:
                right = [review.fit.predicted[i] == truth[i] for i, given in enumerate(review.labels) if not given]
                scores.append((status(review)["estimate"], float(np.mean(right))))
    return max(seen.index(name) + 1 if name in seen else len(seen) + 1 for name in {*truth}), scores


def with_a_class_withheld(photos: list[Path], seed: int) -> int:
    """Return the answers needed to find a class that has 20 of 100 photos, if each other class has 5 examples."""
    shuffled = [photos[i] for i in np.random.default_rng(seed).permutation(len(photos))]
    names = sorted({photo.parent.name for photo in photos})
    members = {name: [photo for photo in shuffled if photo.parent.name == name] for name in names}
    unsorted = members.pop(withheld := names[seed % len(names)])[:20]
    unsorted += [photo for each in members.values() for photo in each[5:21]]
    with tempfile.TemporaryDirectory() as folder:
        answers = _answers(
            *_review(Path(folder), unsorted, [photo for each in members.values() for photo in each[:5]], seed)
        )
        return next(count for count, label in enumerate(answers, start=1) if label == withheld)


def _spread(cards: Sequence[int]) -> str:
    return f"median {np.median(cards):g}, worst {max(cards)}"


def main() -> None:
    photos = steel_photos()
    with silenced():
        cards, scores = zip(*(from_no_labels(photos, seed) for seed in range(DRAWS)), strict=True)
        withheld = [with_a_class_withheld(photos, seed) for seed in range(DRAWS)]
    rows = {"Answers until every class has appeared, starting with no labels": _spread(cards)}
    rows["Answers until a class with no example appears, if it has 20 of 100 photos"] = _spread(withheld)
    for count, each in zip(CHECKED, zip(*scores, strict=True), strict=True):
        table = np.array([[*(estimate[key] for key in ("accuracy", "low", "high")), true] for estimate, true in each])
        held = ((table[:, 1] <= table[:, 3]) & (table[:, 3] <= table[:, 2])).sum()
        means = "mean estimate {:.0%} ({:.0%} to {:.0%}), mean true accuracy {:.1%}".format(*table.mean(axis=0))
        rows[f"The interval contains the true accuracy after {count} answers"] = f"{held} of {DRAWS} reviews; {means}"
    print("| Measure | Result |\n| --- | --- |", *(f"| {what} | {result} |" for what, result in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
