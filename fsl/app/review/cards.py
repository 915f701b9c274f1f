"""Convert items to the JSON that the page displays. A card is an item on the Label screen, and a tile one in a grid."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

from fsl.app.review.fit import Fit
from fsl.app.review.review import Review
from fsl.data.cells import column_name
from fsl.data.dataset import tidy
from fsl.data.labels import NONE
from fsl.data.source import Columns
from fsl.labelling.views import sample

GUESSES, CHOICES, NEIGHBOURS, FIELDS = 4, 9, 8, 100  # limits for one card
SIMILAR_PHOTOS, SIMILAR_ROWS = 5, 2  # similar examples shown for each class
SUMMARY, CELL = 240, 10_000  # characters
SUSPECTS, CLASSES, PER_CLASS, SINGLE_CLASS, ALL_NEIGHBOURS = 50, 20, 12, 96, 200  # limits for one page

Json = dict[str, Any]


def _truncate(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


class Cards:
    def __init__(self, review: Review) -> None:
        self.review, self.describe = review, review.session.describe
        self._main = self._main_column()
        self._searched = cache(self._searchable)

    def _main_column(self) -> str | None:
        """The column shown first: the `text` column, or else the text or name column with the most distinct text."""
        session = self.review.session
        if (named := column_name((session.config.data.columns or Columns()).text)) in session.items.columns:
            return named
        kinds = getattr(session.labeller, "columns_", {})
        rows = [self.describe(item).get("cells", {}) for item in sample(len(session.ids), 100).tolist()]

        def rank(name: str) -> tuple[bool, int]:
            return kinds[name] == "text", sum(map(str.isalpha, "".join({row.get(name, "") for row in rows})))

        return max((name for name, kind in kinds.items() if kind in ("text", "name")), key=rank, default=None)

    def _cells(self, about: Json) -> tuple[str, list[tuple[str, str]]]:
        """Return the main text, and the other cells."""
        cells = dict(about.get("cells", {}))
        return cells.pop(self._main, ""), list(cells.items())

    def preview(self, item: int) -> Json:
        review, about = self.review, self.describe(item)
        text, fields = self._cells(about)
        fields = [(column, cell) for column, cell in fields if column != review.session.photo_column]
        return {
            "id": review.ids[item],
            "fingerprint": review.index.fingerprints[item],
            "photo": f"photo/{item}?run={review.run}" if "photo" in about else None,
            "summary": _truncate(text or " · ".join(f"{column} {cell}" for column, cell in fields[:FIELDS]), SUMMARY),
            "label": review.label_of(item),
            "answer": review.file_of(item).labels.get(item),
            "guess": None if item in review.sampled else review.fit.predicted[item],
        }

    def whole(self, item: int, pages: int = 1) -> Json:
        about = self.describe(item)
        text, fields = self._cells(about)
        return self.preview(item) | {"text": text, "fields": fields} | self._neighbours(about, pages * ALL_NEIGHBOURS)

    def _neighbours(self, about: Json, count: int) -> Json:
        """List the labelled neighbours first, as they are most informative, and then sort by edge weight."""
        neighbours = sorted(about.get("neighbours", ()), key=lambda other: self.review.labels[other] is None)
        degree = len(neighbours) if "neighbours" in about else None
        return {"degree": degree, "neighbours": [self.preview(other) for other in neighbours[:count]]}

    def card(self, fit: Fit, item: int, asked: str) -> Json:
        about = self.describe(item)
        text, fields = self._cells(about)
        return (
            self.preview(item)
            | self._neighbours(about, NEIGHBOURS)
            | {
                "asked": asked,
                "text": _truncate(text, CELL),
                "fields": [(column, _truncate(cell, CELL)) for column, cell in fields[:FIELDS]],
                "guesses": self._guesses(fit, item, SIMILAR_PHOTOS if "photo" in about else SIMILAR_ROWS),
            }
        )

    def _guesses(self, fit: Fit, item: int, examples: int) -> list[Json]:
        review, session = self.review, fit.session
        if item in review.sampled:  # Showing a prediction would bias the label that is meant to test it.
            return [{"label": name, "share": None, "similar": []} for name in sorted(review.classes)[:CHOICES]]
        ranked = (-fit.probabilities[item]).argsort(kind="stable").tolist()
        if review.multilabel:
            shares, ticked = fit.probabilities[item].tolist(), session.classes_in(fit.predicted[item])
            return [
                {
                    "label": fit.classes[c],
                    "share": shares[c] if session.fitted else None,
                    "ticked": fit.classes[c] in ticked,
                }
                for c in ranked
            ]
        similar = session.similar(item, len(review.ids))

        def guess(c: int) -> Json:
            nearest = [other for other in similar if session.labels[other] == fit.classes[c]]
            return {
                "label": fit.classes[c],
                "share": float(fit.probabilities[item, c]) if session.fitted else None,
                "similar": [self.preview(other) for other in nearest[:examples]],
            }

        shown = GUESSES if session.fitted else CHOICES
        newest = [c for c in ranked[shown:] if fit.classes[c] == review.newest_class]
        return [guess(c) for c in ranked[:shown] + newest]

    def tiles(self, fit: Fit, label: str, items: Sequence[int]) -> list[Json]:
        skipped = self.review.marks.skipped
        return [
            self.preview(item)
            | {"share": float(fit.probabilities[item, fit.classes.index(label)]), "skipped": item in skipped}
            for item in items
        ]

    def suspects(self) -> list[Json]:
        self.review.latest_fit()
        found = self.review.suspects()[:SUSPECTS]
        return [self.preview(item) | {"guess": guess, "share": share} for item, _, guess, share in found]

    def _searchable(self, item: int) -> str:
        return tidy(" ".join([self.review.ids[item], *self.describe(item).get("cells", {}).values()])).casefold()

    def labelled(self, only: str | None, search: str, pages: int) -> Json:
        """The labelled items that contain every word of `search`, grouped by class.

        An item whose id equals `search` comes first, then the user's answers from newest to oldest.
        """
        review, words, members = self.review, tidy(search).casefold().split(), defaultdict(list)
        exact = [review.index.position[search]] if search in review.index.position else []
        for item in dict.fromkeys([*exact, *reversed(review.answers), *range(len(review.ids))]):
            if label := review.label_of(item):
                for name in review.session.classes_in(label) or [NONE]:
                    if only in (None, name) and all(word in self._searched(item) for word in words):
                        members[name].append(item)
        names, count = sorted(members)[: pages * CLASSES], pages * SINGLE_CLASS if only else PER_CLASS
        return {
            "classes": [
                {
                    "name": name,
                    "total": len(members[name]),
                    "items": [self.preview(item) for item in members[name][:count]],
                }
                for name in names
            ],
            "more": len(members.get(only, ())) > count if only else len(members) > len(names),
        }
