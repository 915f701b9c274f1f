"""Detect leaky columns: those that reveal which rows are labelled.

A comment that only the examples have, an annotator's name or a time stamp can predict every held-out label and still be
useless on the other rows. A column that really separates the classes is different: the unlabelled rows resemble the
examples of some class, however imbalanced the classes are.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.stats import binom

from fsl.labelling.columns import Column
from fsl.labelling.features import Terms
from fsl.labelling.groups import VECTOR_WIDTH
from fsl.labelling.views import sample

ROWS = 400  # the number of labelled rows compared. Twice as many unlabelled rows are used.
SIGNIFICANCE = 1e-3  # the accepted probability of flagging a column that does not leak
MODE_FRACTION = 0.8  # A column leaks if this fraction of the unlabelled rows share a value that the examples lack.
MIN_UNLABELLED = 10  # Fewer unlabelled rows than this may share a value by chance.
MIN_COVERAGE = 0.1  # A column leaks if a smaller fraction of the unlabelled rows lies in the examples' range.


def leaky_columns(columns: Iterable[Column], cells: Mapping[str, np.ndarray], labels: np.ndarray) -> set[str]:
    """Return the names of the columns that separate labelled from unlabelled rows. In `labels`, −1 is unlabelled."""
    known, others = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0)
    if len(known) < 2 or not len(others):
        return set()
    known, others = known[sample(len(known), ROWS)], others[sample(len(others), 2 * ROWS)]
    columns, y = list(columns), labels[known]
    if sum(column.kind == "number" for column in columns) >= VECTOR_WIDTH:  # They are treated as one vector.
        columns = [column for column in columns if column.kind != "number"]
    # The main text skips the neighbour test: hand-written examples differ in style from real rows, but are useful.
    main = max(
        (column.name for column in columns if column.kind == "text"),
        key=lambda name: sum(map(len, {*cells[name][others]})),
        default=None,
    )
    found = set()
    for column in columns:
        examples, rest = cells[column.name][known], cells[column.name][others]
        leaks = (column.name != main or len(rest) >= MIN_UNLABELLED) and _examples_lack_mode(examples, y, rest)
        if column.kind in ("number", "date"):
            leaks = leaks or _outside_examples_range(examples, y, rest)
        if column.kind in ("category", "name", "date") or _is_serial(column, examples, rest):
            leaks = leaks or _examples_cluster(column, examples, y, rest)
        if column.kind == "text" and column.name != main:
            leaks = leaks or _examples_cluster(column, examples, y, rest)
        if leaks:
            found.add(column.name)
    return found


def _in_every_class(holds: np.ndarray, y: np.ndarray) -> bool:
    """Whether most examples of each class have a property."""
    return bool((pd.Series(holds).groupby(y).mean() > 0.5).all())


def _examples_lack_mode(examples: np.ndarray, y: np.ndarray, rest: np.ndarray) -> bool:
    """Whether nearly all unlabelled rows share a value, or are empty, while the examples of every class differ."""
    codes = pd.factorize(np.concatenate([examples, rest]), use_na_sentinel=False)[0]
    is_mode = codes == np.bincount(codes[len(examples) :]).argmax()
    among, share = is_mode[: len(examples)], is_mode[len(examples) :].mean()
    if share < MODE_FRACTION or not _in_every_class(~among, y):
        return False
    # The unlabelled rows may nearly all be of one class, so every class must differ from them.
    counts = pd.Series(among).groupby(y).agg(["sum", "size"])
    never = not among.any() and share > 0.99 and len(rest) >= 3
    return bool(
        never or (len(rest) >= MIN_UNLABELLED and (binom.cdf(counts["sum"], counts["size"], share) < 0.1).all())
    )


def _outside_examples_range(examples: np.ndarray, y: np.ndarray, rest: np.ndarray) -> bool:
    """Whether nearly all unlabelled rows lie outside the span of the classes' interquartile ranges."""
    rest, by_class = rest[np.isfinite(rest)], pd.Series(examples).groupby(y)
    if np.isfinite(examples).sum() < 6 or len(rest) < MIN_UNLABELLED:
        return False
    low, high = by_class.quantile(0.25, "lower").min(), by_class.quantile(0.75, "higher").max()
    return bool(((rest >= low) & (rest <= high)).mean() < MIN_COVERAGE)


def _is_serial(column: Column, examples: np.ndarray, rest: np.ndarray) -> bool:
    """Whether the values are distinct integers, like ticket numbers.

    Other numeric columns skip the neighbour test, because a user may well have labelled the extreme cases.
    """
    values = np.concatenate([examples, rest])
    return column.kind == "number" and bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)


def _examples_cluster(column: Column, examples: np.ndarray, y: np.ndarray, rest: np.ndarray) -> bool:
    """Whether, in every class, an example's nearest neighbour is another example far more often than by chance."""
    values = np.concatenate([examples, rest])
    if column.kind in ("number", "date"):
        near = np.nan_to_num(-np.abs(examples[:, None] - values), nan=-np.inf)
    elif column.kind == "category":
        codes = pd.factorize(values)[0]
        near = (codes[: len(examples), None] == codes).astype(float)
    else:
        features = Terms.fitted([cell[:200] for cell in values], "trigrams")[1]
        near = (features[: len(examples)] @ features.T).toarray()
    np.fill_diagonal(near, -np.inf)
    together = near[:, : len(examples)].max(axis=1) > near[:, len(examples) :].max(axis=1) + 1e-6
    # Nearest neighbours are often mutual, so count each pair once.
    by_chance = binom.sf(together.sum() // 2 - 1, len(examples) // 2, len(examples) / len(values))
    return bool(together.mean() >= 0.8 and _in_every_class(together, y) and by_chance < SIGNIFICANCE)
