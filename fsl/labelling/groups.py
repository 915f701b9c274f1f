"""Group typed columns, fit a feature extractor for each group, and build the group's views."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from fsl.labelling import texts
from fsl.labelling.columns import MAX_CATEGORIES, Column
from fsl.labelling.dates import calendar
from fsl.labelling.embed import Encoder
from fsl.labelling.features import (
    Categories,
    Coder,
    Counts,
    Numbers,
    Photos,
    Sentences,
    Terms,
    draw_frequencies,
    fourier,
)
from fsl.labelling.photos import fit_framing
from fsl.labelling.views import COMPONENTS, SAMPLE, WIDTH, Matrix, View, principal, reduction, sample, times, unit

Cells: TypeAlias = Mapping[str, np.ndarray] | Matrix  # columns by name, or a numeric matrix
VECTOR_WIDTH = 32  # This many numeric columns or more are treated as one vector, or as counts.
MAX_TABULAR_WIDTH = 128  # A wider vector is treated as an embedding, whose individual columns have no meaning.
PHOTO_SIZE = 168
HIGH_DIMENSIONAL = ("text", "photo", "counts", "vector")
# `View.tabular` and the prior weight for each kind of group
TABULAR = {"numbers": 1, "flags": 1, "category": 1, "date": 1, "vector": 0.5, "counts": 0.5}
PRIORS = {"text": 1.0, "photo": 1.0, "counts": 1.0, "vector": 1.0, "numbers": 1.0, "characters": 0.3}
PRIORS |= {"flags": 0.05, "category": 0.03, "name": 0.03, "date": 0.02}


@dataclass(frozen=True, eq=False)
class Group:
    """Columns that are encoded together, with their fitted feature extractor."""

    kind: str  # a key of PRIORS
    columns: list[str]
    coder: Coder
    basis: np.ndarray | None = None  # the truncated SVD that reduces sparse features
    frequencies: np.ndarray | None = None  # for the RBF view of numbers
    components: np.ndarray | None = None  # the principal components of a high-dimensional group

    @property
    def name(self) -> str:
        return self.columns[0] if len(self.columns) == 1 else self.kind

    @property
    def prior(self) -> float:
        """The prior weight. It is lower for a few numeric columns, which could fit a few labels by chance."""
        narrow = min(1, self.frequencies.shape[0] / 8) ** 2 if self.frequencies is not None else 1
        return PRIORS[self.kind] * narrow

    def features(self, cells: Cells, device: str) -> Matrix:
        if isinstance(cells, Mapping):
            if isinstance(self.coder, Sentences | Photos):
                return self.coder(cells[self.name].tolist(), device)
            if isinstance(self.coder, Terms):
                return self.coder(cells[self.name].tolist())
            if isinstance(self.coder, Categories):
                return self.coder(cells[self.name])
        values = _numbers(cells, self.columns)
        if isinstance(self.coder, Counts):
            return self.coder(values)
        assert isinstance(self.coder, Numbers)
        values = values if isinstance(values, np.ndarray) else values.toarray()
        scaled = self.coder(calendar(values[:, 0]) if self.kind == "date" else values)
        return unit(scaled) if self.kind == "vector" else scaled

    def dense(self, features: Matrix) -> np.ndarray:
        if self.basis is not None:
            return unit(times(features, self.basis))
        return features if isinstance(features, np.ndarray) else features.toarray()

    def views(self, features: Matrix) -> list[View]:
        """Build the group's views. The first is the plain view, except for a text's extra character n-grams."""
        prior = 0.3 * self.prior
        if self.kind == "characters":
            return [View(self.name, self.name, features, prior, optional=True)]
        dense = self.dense(features)
        tabular = TABULAR.get(self.kind, 0) * (features.shape[1] <= MAX_TABULAR_WIDTH)
        more = [features] if self.basis is not None else []
        more += [dense @ self.components] if self.components is not None else []
        more += [fourier(dense, self.frequencies)] if self.frequencies is not None else []
        first = View(self.name, self.name, dense, prior, plain=True, tabular=tabular)
        return [first, *(View(self.name, self.name, each, prior) for each in more)]


@dataclass(frozen=True)
class Encoders:
    """The models that encode texts and photos, and their device."""

    text: str  # "auto", "words" or a model
    photo: str
    device: str


def fit_column(column: Column, cells: Mapping[str, np.ndarray], encoders: Encoders) -> Iterator[tuple[Group, Matrix]]:
    """Yield the groups of one non-numeric column, each with its features."""
    values, name, device = cells[column.name], [column.name], encoders.device
    if column.kind == "text":
        yield from _fit_text(name, values.tolist(), encoders)
    elif column.kind == "name":
        terms, features = Terms.fitted(values.tolist(), "trigrams")
        yield _reduced(Group("name", name, terms), features)
    elif column.kind == "photo":
        photos = Photos(Encoder.named(encoders.photo, "model"), PHOTO_SIZE, fit_framing([*filter(None, values)]))
        features = photos(values.tolist(), device)
        yield _reduced(Group("photo", name, replace(photos, width=features.shape[1])), features)
    else:
        coder = Numbers.fit(calendar(values)) if column.kind == "date" else Categories.fit(values)
        yield (group := Group(column.kind, name, coder)), group.features(cells, device)


def _fit_text(name: list[str], cells: list[str], encoders: Encoders) -> Iterator[tuple[Group, Matrix]]:
    """Yield several encodings of a text for the labels to weight, because none is best in every language."""
    if encoders.text == "words":
        terms, features = Terms.fitted(cells, "words")
        if features.nnz:
            yield _reduced(Group("text", name, terms), features)
        if not (features.nnz and texts.has_spaces(cells)):
            terms, features = Terms.fitted(cells, "characters")
            yield _reduced(Group("text", name, terms), features)
        return
    models = [encoders.text]
    if encoders.text == "auto":
        models = [texts.ENGLISH] if texts.is_english(cells) else [texts.ENGLISH, texts.MULTILINGUAL]
    for model in models:
        sentences = Sentences(Encoder.named(model, "text_encoder"))
        vectors = sentences(cells, encoders.device)
        yield _reduced(Group("text", name, replace(sentences, width=vectors.shape[1])), vectors)
    terms, features = Terms.fitted(cells, "characters")
    yield Group("characters", name, terms), features


def fit_numbers(cells: Cells, names: list[str]) -> Iterator[tuple[Group, Matrix]]:
    """Yield the groups of the numeric columns, each with its features."""
    for group in _number_groups(_numbers(cells, names), names):
        yield _reduced(group, group.features(cells, "cpu"))


def _number_groups(values: Matrix, names: list[str]) -> Iterator[Group]:
    some = values[sample(values.shape[0], 5000)]
    if values.shape[1] >= VECTOR_WIDTH and (abs(some) > 0).sum() <= some.shape[0] * some.shape[1] / 2:
        if len((counts := Counts.fit(sp.csr_array(values))).used):
            yield Group("counts", names, counts)
        return
    values = values if isinstance(values, np.ndarray) else values.toarray()
    if values.shape[1] >= VECTOR_WIDTH:
        yield Group("vector", names, Numbers.fit(values))
        return
    flags = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=0)
    if flags.any():
        yield Group("flags", np.compress(flags, names).tolist(), Numbers.fit(values[:, flags]))
    if others := np.compress(~flags, names).tolist():
        yield Group("numbers", others, Numbers.fit(values[:, ~flags]), frequencies=draw_frequencies(len(others)))
    for name, column in zip(names, values.T, strict=True):
        if _may_be_codes(column):
            yield Group("category", [name], Categories.fit(column))


def _may_be_codes(values: np.ndarray) -> bool:
    """Whether a column has a few repeated, widely spaced integers, like branch codes. It is then also a category."""
    distinct = np.unique(values[np.isfinite(values)])
    few = 2 < len(distinct) <= min(MAX_CATEGORIES, len(values) / 8)
    return bool(few and (distinct % 1 == 0).all() and np.median(np.diff(distinct)) >= 10)


def _reduced(group: Group, features: Matrix) -> tuple[Group, Matrix]:
    if sp.issparse(features) and features.shape[1] > WIDTH:
        group = replace(group, basis=reduction(features))
    if group.kind in HIGH_DIMENSIONAL and features.shape[1] > COMPONENTS:
        group = replace(group, components=principal(group.dense(features[sample(features.shape[0], SAMPLE)])))
    return group, features


def _numbers(cells: Cells, names: Sequence[str]) -> Matrix:
    if not isinstance(cells, Mapping):
        return cells
    return np.stack([cells[name] for name in names], axis=1, dtype=np.float32 if len(names) >= VECTOR_WIDTH else float)
