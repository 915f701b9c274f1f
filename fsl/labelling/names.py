"""Use a class's name or description as one more example of that class."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fsl.errors import term
from fsl.labelling.inputs import InputError
from fsl.labelling.views import Matrix, View, sample, unit

# Names get no weight below the first normalised zero-shot accuracy, and full weight from the second.
NO_WEIGHT_BELOW, FULL_WEIGHT_FROM = 0.2, 0.45


def as_descriptions(classes: Any) -> dict[Any, str]:
    """Map each class to the text that describes it, sorted by class. `classes` is a list of names, or a dict."""
    if isinstance(classes, str):
        raise InputError(f"{term('classes')}={classes} is not valid. Give a list of names.")
    names = [name.item() if isinstance(name, np.generic) else name for name in classes]
    if twice := [name for name, count in Counter(str(name).strip().casefold() for name in names).items() if count > 1]:
        raise InputError(f"{term('classes')} names '{twice[0]}' twice. Name each class once.")
    if len(names) < 2 or not all(str(name).strip() for name in names):
        raise InputError(f"{term('classes')}={names} is not valid. Name at least two classes, and none with ''.")
    given = classes if isinstance(classes, Mapping) else {}
    return {name: str(given.get(name) or readable(name)) for name in sorted(names)}


def readable(name: Any) -> str:
    """Split a name into words for an encoder, as in card_arrival, card/arrival or CardArrival."""
    return " ".join(re.sub(r"[_/]|(?<=[a-z])(?=[A-Z])", " ", str(name)).split()) or str(name)


def are_words(names: Sequence[Any]) -> bool:
    """Whether the labels look like meaningful words. Numbers and codes such as c0 and c1 do not."""
    words = {tuple(re.findall(r"[^\W\d_]{2,}|[^\W\x00-\x7f]", str(name).casefold())) for name in names}
    return all(isinstance(name, str) for name in names) and len(words - {()}) > len(names) / 2


def align_means(names: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Shift the name embeddings to the items' mean, to remove the offset between the style of names and of items."""
    some = items[sample(len(items), 5000)]
    return unit(names + some.mean(axis=0) - names.mean(axis=0))


def name_weights(views: Sequence[View], labelled: np.ndarray, has: np.ndarray) -> np.ndarray:
    """Return the sample weight of each class's name, from 0 to 1. `has` is the (labelled items, classes) indicator.

    The weight grows with the accuracy of classifying the examples by their nearest name, normalised so that chance is
    0. The name of a class with no example gets full weight.
    """
    named_views = [view for view in views if view.plain and view.names is not None]
    rows, accuracy = np.flatnonzero(has.any(axis=1)), 0.0
    rows = rows[sample(len(rows), 2000)]
    for view in named_views if len(rows) else ():
        names, chance = np.asarray(view.names), has[rows].mean()
        middle = names.mean(axis=0)
        nearest = ((view.values[labelled[rows]] - middle) @ unit(names - middle).T).argmax(axis=1)
        accuracy = max(accuracy, (has[rows, nearest].mean() - chance) / (1 - chance + 1e-9))
    return bool(named_views) * np.where(
        has.any(axis=0), np.clip((accuracy - NO_WEIGHT_BELOW) / (FULL_WEIGHT_FROM - NO_WEIGHT_BELOW), 0, 1), 1.0
    )


def examples_of(views: Sequence[View], labelled: np.ndarray, named: np.ndarray) -> list[View]:
    """Return views whose rows are the labelled items, followed by the names of the classes in `named`."""

    def rows(view: View) -> Matrix:
        if not len(named):
            return view.values[labelled]
        names = sp.csr_array((len(named), view.values.shape[1])) if view.names is None else view.names[named]
        if isinstance(view.values, np.ndarray):
            return np.vstack(
                [view.values[labelled], names.toarray() if sp.issparse(names) else names], dtype=np.float32
            )
        return sp.vstack([view.values[labelled], names], format="csr", dtype=np.float32)

    return [replace(view, values=rows(view)) for view in views]
