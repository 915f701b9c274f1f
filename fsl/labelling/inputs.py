"""Validate and convert the `X`, `y` and `sample_weight` that callers pass."""

import warnings
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from sklearn.exceptions import DataConversionWarning

from fsl.data.cells import column_name
from fsl.errors import FslError
from fsl.labelling.views import Matrix

Table: TypeAlias = pd.DataFrame | Matrix


class InputError(FslError, ValueError):
    """Invalid input. scikit-learn's checks expect a ValueError, and match some phrases in its message."""


def _to_numpy(values: Any) -> Any:
    if isinstance(values, torch.Tensor):
        return values.detach().cpu().to(torch.float32 if values.is_floating_point() else values.dtype).numpy()
    return (
        values
        if isinstance(values, pd.Series | pd.DataFrame) or not hasattr(values, "__array__")
        else np.asarray(values)
    )


def as_table(items: Any) -> Table:
    """Convert `X` to a DataFrame or a matrix. A list of texts becomes one column, and a list of dicts several."""
    if sp.issparse(items):
        matrix: Matrix = sp.csr_array(items)
        return matrix
    if isinstance(items, str):
        raise InputError("Give a table or a list of texts, even for one item.")
    if hasattr(items, "to_pandas"):  # polars and Arrow
        items = items.to_pandas()
    if isinstance(items := _to_numpy(items), pd.Series):
        items = items.to_frame("text" if items.name is None else items.name)
    if isinstance(items, pd.DataFrame):
        return _normalise_columns(items)
    if isinstance(items, np.ndarray) and items.dtype.kind in "biufc":
        return _matrix(items)
    rows: Any = items if isinstance(items, np.ndarray | dict) else list(items)
    frame = pd.DataFrame(rows).infer_objects()
    if frame.columns.dtype.kind == "i" and all(dtype.kind in "biufc" for dtype in frame.dtypes) and frame.size:
        return _matrix(frame.to_numpy().astype(np.result_type(*frame.dtypes, float)).reshape(np.shape(rows)))
    return _normalise_columns(frame.set_axis(["text"], axis=1) if [*frame.columns] == [0] else frame)


def _matrix(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported. Give real numbers.")
    if values.ndim != 2:
        raise InputError(f"X has the shape {values.shape}. Reshape your data to a row of numbers for each item.")
    return values if values.dtype.kind == "f" else values.astype(np.result_type(values, np.float32))


def _normalise_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Normalise the column names as the file readers do."""
    names = pd.Index([column_name(str(name)) for name in frame.columns], object)
    if names.has_duplicates:
        raise InputError(f"The table has two columns called '{names[names.duplicated()][0]}'. Rename one.")
    frame = frame.set_axis(names, axis=1)
    for name in names[(frame.dtypes == np.dtype(object)).to_numpy()]:
        if pd.api.types.infer_dtype(frame[name]).startswith("mixed"):  # Convert lists, such as tags, to text.
            frame[name] = frame[name].map(lambda cell: cell if pd.api.types.is_scalar(cell) else str(cell))
    return frame


def as_labels(y: Any, items: int, *, minus_one: bool = True) -> pd.Series:
    """Return each item's label, or None. None, NaN and "" mark an unlabelled item, as does −1 among integers."""
    if y is None:
        raise InputError("A labeller requires y to be passed, but the target y is None. Give a label for each item.")
    y = _to_numpy(y)
    if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Its one column is used."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        y = np.asarray(y)[:, 0]
    if getattr(y, "ndim", 1) != 1:
        raise InputError(f"y has the shape {y.shape}. Give one label for each item.")
    cells = y.tolist() if hasattr(y, "tolist") else [each.item() if torch.is_tensor(each) else each for each in y]
    if len(cells) != items:
        raise InputError(f"There are {items} items and {len(cells)} labels. Give None for an unlabelled item.")
    labels = pd.Series(cells, dtype=object)
    unlabelled = labels.isna()
    kind = pd.api.types.infer_dtype(labels[~unlabelled])
    if kind in ("floating", "mixed-integer-float"):
        numbers = labels[~unlabelled].to_numpy(float)
        # A few repeated non-integers, such as 0.5 and 1.5, can be classes.
        if np.isinf(numbers).any() or ((numbers % 1 != 0).any() and len({*numbers}) > max(len(numbers) / 2, 2)):
            raise InputError("Unknown label type: y is continuous. Give classes, as text or whole numbers.")
    elif kind.startswith("mixed") and not all(map(pd.api.types.is_scalar, cells)):
        raise InputError("Unknown label type: y holds lists. Give one label for each item, or set multilabel=True.")
    if minus_one and kind in ("integer", "floating") and not unlabelled.any():
        unlabelled = labels == -1
    return labels.where(~unlabelled & (labels.where(~unlabelled, "") != ""), None)


def as_label_sets(y: Any, items: int) -> list[frozenset | None]:
    """Return each item's set of labels, or None if it is unlabelled. In an indicator matrix, columns are labels."""
    y = _to_numpy(y)
    if getattr(y, "ndim", 1) == 2:
        frame = pd.DataFrame(y.toarray() if sp.issparse(y) else y)
        unlabelled = (frame.isna() | (frame == -1)).all(axis=1)
        if not frame[~unlabelled].isin([0, 1]).all(axis=None):
            raise InputError("y is a matrix, but not of 0 and 1. Give a list of labels for each item.")
        y = [None if skip else frame.columns[row == 1] for row, skip in zip(frame.to_numpy(), unlabelled, strict=True)]
    if y is None or len(cells := list(y)) != items:
        raise InputError(f"There are {items} items. Give each a list of labels, or None if it is unlabelled.")

    def labels(cell: Any) -> frozenset | None:
        if isinstance(cell, str):
            return frozenset(filter(None, map(str.strip, cell.split(";")))) if cell else None
        if pd.api.types.is_scalar(cell):
            return None if pd.isna(cell) else frozenset([cell])
        return frozenset(cell.tolist() if hasattr(cell, "tolist") else cell)

    return [labels(cell) for cell in cells]


def as_weights(sample_weight: Any, items: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(items)
    weights = np.asarray(_to_numpy(sample_weight), float)
    if weights.shape != (items,):
        raise InputError(f"sample_weight has the shape {weights.shape}, for {items} items. Give a number for each.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("sample_weight is negative, not finite or all zero. Give at least one weight above zero.")
    return weights
