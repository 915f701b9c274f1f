"""Measure the gain from suggested labels, outlier rejection, and the time to refit and to label a new photo.

python -m experiments.label_loop. It prints Markdown.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

from experiments.label_sets import SETS, Labelled, steel_photos
from fsl import ImageLabeller, TableLabeller
from fsl.encoders.pretrained import Pretrained
from fsl.files import data_dir

DRAWS, ROUNDS, BATCH, REJECT = 5, 4, 50, 0.05


def _after_rounds(data: Labelled, seed: int, suggested: bool) -> float:
    known, rng = data.draw(2, seed), np.random.default_rng(seed)
    for _ in range(ROUNDS):
        free = np.flatnonzero(~known)
        known[data.fit(known).suggest(BATCH) if suggested else rng.choice(free, BATCH, replace=False)] = True
    return (data.fit(known).transduction_ == data.truth)[~known].mean()


def _outliers(steel: Labelled, seed: int) -> list[float]:
    """Return the fraction of steel photos kept, and the fractions of other photos and of an unseen class rejected."""
    photos, known = np.array(steel_photos()), steel.draw(5, seed)
    unrelated = [min(folder.iterdir()) for folder in sorted((data_dir() / "mini_imagenet").glob("*/*/"))]
    labeller = steel.labeller.set_params(reject=REJECT)
    kept, given = steel.fit(known).transduction_[~known], labeller.predict(unrelated)
    labeller.set_params(reject=0)
    withheld = steel.fit(known & (steel.truth != seed)).set_params(reject=REJECT).predict(photos[steel.truth == seed])
    rejected = [float(np.mean([label is None for label in labels])) for labels in (kept, given, withheld)]
    return [1 - rejected[0], *rejected[1:]]


def _seconds(work: Callable[[], object]) -> float:
    """The median CPU time of five runs, after one warm-up run."""
    ends = [(work(), time.process_time())[1] for _ in range(6)]
    return float(np.median(np.diff(ends)))


@torch.no_grad()
def _one_photo(steel: Labelled) -> float:
    with tempfile.TemporaryDirectory() as folder:
        steel.fit(steel.draw(5, 0)).save(Path(folder, "steel.fsl"))
        labeller = ImageLabeller.load(Path(folder, "steel.fsl"))
    backbone, rng = Pretrained(labeller.size, str(labeller.backbone)), np.random.default_rng()

    def label() -> None:  # New random pixels each time, to bypass the cache
        labeller.predict([Image.fromarray(rng.integers(256, size=(200, 200, 3), dtype=np.uint8))])

    return _seconds(label) / _seconds(lambda: backbone(torch.rand(1, 3, labeller.size, labeller.size)))


def _refit(way: int, labels: int, items: int = 5000) -> float:
    rng, truth = np.random.default_rng(0), np.arange(items) % way
    vectors = 0.3 * rng.standard_normal((way, 384))[truth] + rng.standard_normal((items, 384))
    labeller = TableLabeller().prepare(vectors)
    return _seconds(lambda: labeller.relabel([*truth[:labels], *[None] * (items - labels)]))


def _many_classes(words: bool, way: int = 1000, labels: int = 10_000, items: int = 20_000) -> float:
    """The CPU time of one whole fit. A text has three words of its class and six others."""
    rng, truth = np.random.default_rng(0), np.arange(items) % way
    if words:
        own, others = 10 * truth[:, None] + rng.integers(10, size=(items, 3)), rng.integers(20 * way, size=(items, 6))
        table = pd.DataFrame({"text": [" ".join(f"w{word}" for word in row) for row in np.hstack([own, others])]})
    else:
        table = pd.DataFrame(0.35 * rng.standard_normal((way, 384))[truth] + rng.standard_normal((items, 384)))
    start = time.process_time()
    TableLabeller("words").fit(table, np.where(np.arange(items) < labels, truth, -1))
    return time.process_time() - start


def main() -> None:
    banking, steel = SETS["banking77"](), SETS["steel"]()
    rows = {}
    for suggested, how in ((True, "suggested"), (False, "random")):
        accuracy = np.mean([_after_rounds(banking, seed, suggested) for seed in range(DRAWS)])
        rows[f"banking77 from 2 labels a class, after {ROUNDS} rounds of {BATCH} {how} labels"] = (
            f"{accuracy:.1%} right"
        )
    own, unrelated, unseen = np.mean([_outliers(steel, seed) for seed in range(6)], axis=0)
    rows[f"steel with 5 labels a class and `reject={REJECT}`: steel photos that are kept"] = f"{own:.1%}"
    rows["The same: 100 miniImageNet photos that are rejected"] = f"{unrelated:.1%}"
    rows["The same: photos of an unseen steel class that are rejected"] = f"{unseen:.1%}"
    rows["Time to label one new photo, as a multiple of the backbone's time"] = f"{_one_photo(steel):.2f}"
    for way, labels in ((10, 100), (50, 500)):
        rows[f"A refit on 5,000 generated vectors, with {labels} labels in {way} classes"] = (
            f"{_refit(way, labels):.2f} s"
        )
    for words, what in ((False, "vectors"), (True, "texts, as words")):
        rows[f"A fit on 20,000 generated {what}, with 10,000 labels in 1,000 classes"] = f"{_many_classes(words):.0f} s"
    print(
        "| Measure | Result |\n| --- | ---: |", *(f"| {what} | {result} |" for what, result in rows.items()), sep="\n"
    )


if __name__ == "__main__":
    main()
