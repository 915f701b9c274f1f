"""Choose the items that each browser tab shows next."""

import threading
import time
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from fsl.app.review.fit import Fit
from fsl.app.review.review import Review
from fsl.episodes.seeds import generator
from fsl.labelling.active_learning import pick_novel

TURNS = ("novel", "doubtful", "random")
CARDS, TILES = 6, 24  # in one reply
CANDIDATES, KNOWN = 1000, 3000  # sample sizes for finding unlabelled regions
LEASE = 150  # seconds. Browsers may limit a hidden tab to one poll a minute.


class Queues:
    """Each tab reserves the items that it was last given. Other tabs get different items while any are left."""

    def __init__(self, review: Review) -> None:
        self.review = review
        self._shuffled: list[int] = generator(review.session.config.seed, "asked").permutation(len(review.ids)).tolist()
        self._reserved: dict[str, list[int]] = {}
        self._seen: dict[str, float] = {}
        self._lock = threading.Lock()

    def renew(self, tab: str) -> None:
        self._seen[tab] = time.monotonic()

    def release(self, tab: str) -> None:
        self._seen.pop(tab, None)

    def _others(self, tab: str) -> list[list[int]]:
        live = time.monotonic() - LEASE
        return [
            items
            for other, items in self._reserved.items()
            if other and other != tab and self._seen.get(other, live) > live
        ]

    def _reserve(self, tab: str, items: list[int]) -> None:
        self._reserved[tab] = items
        self.renew(tab)

    def cards(
        self, tab: str, holding: tuple[int, str] | None, skip: Collection[int] = ()
    ) -> tuple[Fit, list[tuple[int, str]]]:
        """Return the next items, each with the reason for asking about it.

        The item that the tab is `holding` on screen stays first, as long as it still needs an answer.
        """
        review, fit = self.review, self.review.fit
        reopened = any(label and not review.labels[item] for item, label in enumerate(fit.session.labels))
        if reopened or {*fit.classes} != review.examples.keys() - {None}:
            fit = review.latest_fit()
        with self._lock:
            closed = {*skip, *review.marks.skipped, *review.unreadable, *review.sampled}
            closed |= {item for item, label in enumerate(review.labels) if label}
            first = [holding] if holding and holding[0] not in closed else []
            closed |= {item for item, _ in first}
            others = self._others(tab)
            for taken in ([item for items in others for item in items], [items[0] for items in others if items], []):
                if chosen := first + self._chosen(fit, closed | {*taken}, len(first)):
                    break
            self._reserve(tab, [item for item, _ in chosen])
        return fit, chosen

    def sampled(self, holding: int | None) -> list[int]:
        """The next unlabelled items of the random sample. The one on screen stays first."""
        items = [item for item, label in self.review.sampled.items() if not label and not self.review.labels[item]]
        return sorted(items, key=lambda item: item != holding)[:CARDS]

    def _chosen(self, fit: Fit, closed: set[int], ahead: int) -> list[tuple[int, str]]:
        """Alternate novel, uncertain and random items. Random ones are drawn first, so that they are unbiased."""
        start = ahead + sum(asked in TURNS for asked in self.review.file.asked.values())
        turns = [TURNS[(start + i) % len(TURNS)] for i in range(CARDS)]
        turns = [kind if fit.session.fitted or kind != "doubtful" else "novel" for kind in turns]
        found = {"random": [*islice(self._open(closed), turns.count("random"))]}
        found["novel"] = self._novel(fit, closed | {*found["random"]}, closed, turns.count("novel"))
        found["doubtful"] = fit.session.suggest(turns.count("doubtful"), {*closed, *found["random"], *found["novel"]})
        return [(found[kind].pop(0), kind) for kind in turns if found[kind]]

    def _open(self, closed: Collection[int]) -> Iterator[int]:
        return (item for item in self._shuffled if item not in closed)

    def _novel(self, fit: Fit, closed: set[int], seen: set[int], count: int) -> list[int]:
        """Pick items far from all those that are labelled, skipped or on screen."""
        if not (candidates := [*islice(self._open(closed), CANDIDATES)]):
            return []
        known = islice((item for item in self._shuffled if item in seen and item not in self.review.unreadable), KNOWN)
        directions = fit.session.labeller.directions(np.array([*candidates, *known]))
        return [candidates[i] for i in pick_novel(directions[: len(candidates)], directions[len(candidates) :], count)]

    def tiles(self, tab: str, fit: Fit, label: str, skip: Sequence[int]) -> tuple[list[int], int]:
        """Return the most confident unlabelled items predicted as `label`, and the total number predicted as it."""
        labels, passed, skipped = self.review.labels, {*skip, *self.review.sampled}, self.review.marks.skipped
        items = [
            item
            for item, guess in enumerate(fit.predicted)
            if guess == label and not labels[item] and item not in passed
        ]
        if not items:
            return [], 0
        shares = fit.probabilities[:, fit.classes.index(label)]
        with self._lock:
            taken = {item for held in self._others(tab) for item in held}
            free = [item for item in items if item not in taken] or items
            self._reserve(tab, best := sorted(free, key=lambda item: (item in skipped, -shares[item]))[:TILES])
        return best, len(items)
