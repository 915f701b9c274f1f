"""The labeller for the rows of a table, which may be the nodes of a graph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from fsl.arguments import listed
from fsl.data.cells import column_name
from fsl.data.images.decode import Framing
from fsl.data.numbers import NumberFormat
from fsl.errors import FslError, term, unknown
from fsl.labelling.base import Labeller
from fsl.labelling.columns import Column, fit_columns, is_row_numbers, read_columns
from fsl.labelling.embed import Encoder
from fsl.labelling.features import Coder, Photos, Sentences
from fsl.labelling.graph_views import GraphViews, directed_adjacency
from fsl.labelling.groups import HIGH_DIMENSIONAL, VECTOR_WIDTH, Cells, Encoders, Group, fit_column, fit_numbers
from fsl.labelling.inputs import InputError, Table, as_table
from fsl.labelling.leakage import leaky_columns
from fsl.labelling.names import align_means
from fsl.labelling.neighbours import Smoother
from fsl.labelling.views import Matrix, View


@dataclass(frozen=True, eq=False)
class _Part:
    """A group of columns, with its views of the fitted rows."""

    group: Group
    smoother: Smoother | None
    views: list[View]


class TableLabeller(Labeller):
    """Labels the rows of a DataFrame, an array or a sparse matrix from a few examples.

    Columns may hold text, numbers, categories, dates, names and photo paths, with missing values. `fit` infers each
    column's type and format, and reports the types in `columns_`. `predict` applies them, and raises an error for a
    cell that it cannot parse. Edges are used for the rows passed to `fit`, whose predictions are in `transduction_`.
    `predict` uses only a row's own cells. See `Labeller` for the other methods and attributes.

    Args:
        text_encoder: "words" for TF-IDF, or a sentence encoder, as a name on the Hugging Face Hub or a folder. "auto"
            uses "words" if there are edges and no `classes`. Otherwise it uses all-MiniLM-L6-v2, and adds a
            multilingual encoder if the text is not English.
        text: the name of a column that is always read as text.
        category, number, date, photo: the names of columns to read as that type. Photo paths are relative to the folder
            in the DataFrame's `attrs["folder"]`, or else to the working directory.
        backbone: the image model for photo columns.
        classes: the class names, or a dict from names to descriptions. They are compared with the texts, so a class
            needs no example. If it is None and a sentence encoder is used, the labels serve as the names.
        multilabel: whether each row has a list of labels. [] means that none applies, and None marks a row as
            unlabelled.
        reject: turns on outlier rejection. It is the expected fraction of valid rows that are rejected too. A rejected
            row gets the label None.
    """

    _RECORDS = (Column, NumberFormat, Group, Smoother, Encoder, Framing, *get_args(Coder))

    def __init__(
        self,
        text_encoder: str | PathLike = "auto",
        *,
        text: str = "text",
        category: Sequence[str] = (),
        number: Sequence[str] = (),
        date: Sequence[str] = (),
        photo: Sequence[str] = (),
        backbone: str | PathLike = "facebook/dinov2-small",
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        multilabel: bool = False,
        reject: float = 0.0,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.text_encoder, self.backbone, self.classes, self.multilabel = text_encoder, backbone, classes, multilabel
        self.text, self.category, self.number, self.date, self.photo = text, category, number, date, photo
        self.reject, self.seed, self.device = reject, seed, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Iterable[Any], edges: Any = None, sample_weight: Any = None) -> Self:
        """Fit on the table `X`. `y` has a label for each row, or None for an unlabelled one.

        `edges` is a sparse matrix of weights, or has rows of (source, target) or (source, target, weight). Source and
        target are ids from the table's index.
        """
        return self.prepare(X, edges).relabel(y, sample_weight=sample_weight)

    def prepare(self, X: Any, edges: Any = None) -> Self:
        """Compute the features, which is the part of `fit` that needs no labels. Call `relabel` next."""
        self._checked_reject()
        self._class_descriptions()
        self._clear_fit()
        table = as_table(X)
        if not table.shape[0]:
            raise InputError("The table has no rows. Give it some.")
        ids = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(table.shape[0])
        directed = None if edges is None else directed_adjacency(edges, ids)
        self._graph = GraphViews(directed) if directed is not None and directed.nnz else None
        if not (table.shape[1] or self._graph):
            shape = f"0 feature(s) (shape={table.shape}) while a minimum of 1 is required"
            raise InputError(f"No column tells the items apart: X has {shape}. Add columns or edges.")
        as_words = self.text_encoder == "auto" and edges is not None and self._class_descriptions() is None
        text = "words" if as_words else str(self.text_encoder)
        self._encoders = Encoders(text, str(self.backbone), self.device)

        self.n_features_in_, self._width = table.shape[1], None if isinstance(table, pd.DataFrame) else table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = X.columns.to_numpy(object)
        self._type_columns(_as_frame(table) if table.shape[1] < VECTOR_WIDTH else table)
        self._parts: dict[tuple[str, ...], list[_Part]] = {}
        self._build_views(set())
        if not self._views:
            del self._views
            rows = f"n_samples={table.shape[0]}"
            raise InputError(f"No column tells the items apart ({rows}), and there are no edges. Add either.")
        return self

    def _named_types(self, have: Iterable[str]) -> dict[str, str]:
        named: dict[str, str] = {}
        for kind in ("category", "number", "date", "photo"):
            for name in (column_name(str(each)) for each in listed(getattr(self, kind) or ())):
                if name not in have:
                    raise unknown(f"{term(kind)} column", name, have)
                if named.setdefault(name, kind) != kind:
                    raise FslError(f"{term(named[name])} and {term(kind)} both name '{name}'. Give it one type.")
        return {column_name(self.text): "text"} | named

    def _type_columns(self, table: Table) -> None:
        self._cells: Cells
        if not isinstance(table, pd.DataFrame):
            self._named_types(())
            self._typed, self._cells, self._unused = [], table, {}
            return
        named = self._named_types(table.columns)
        columns = fit_columns(table, named)
        self._cells = cells = read_columns(table, columns)
        guessed = (column.name for column in columns if column.kind == "number" and column.name not in named)
        counters = [name for name in guessed if len(columns) > 1 and is_row_numbers(name, cells[name])]
        self._typed = [column for column in columns if column.name not in counters]
        self._unused = dict.fromkeys(table.columns, "unused") | dict.fromkeys(counters, "row numbers")

    def _choose_views(self, labels: np.ndarray) -> bool:
        leaky = leaky_columns(self._typed, self._cells, labels) if isinstance(self._cells, Mapping) else set()
        # If every column leaks and there are no edges, keep the columns but skip cross-validation.
        representative = not leaky or len(leaky) < len(self._typed) or self._graph is not None
        if (leaky := leaky if representative else set()) != self._leaky:
            self._build_views(leaky)
        return representative

    def _build_views(self, leaky: set[str]) -> None:
        """Build the views of all columns except the `leaky` ones. Groups that were built before are reused."""
        self._leaky, self._columns = leaky, [column for column in self._typed if column.name not in leaky]
        parts, numbers = [], [column.name for column in self._columns if column.kind == "number"]
        for column in self._columns:
            if column.kind != "number":
                assert isinstance(self._cells, Mapping)
                parts += self._parts_of([column.name], fit_column(column, self._cells, self._encoders))
        if numbers or not isinstance(self._cells, Mapping):
            parts += self._parts_of(numbers, fit_numbers(self._cells, numbers))
        self._used = parts
        self._groups, self._smoothers = [part.group for part in parts], [part.smoother for part in parts]
        self._views = [view for part in parts for view in part.views]
        if self._graph:
            self._views += self._graph.structural_views(max((group.prior for group in self._groups), default=None))
        self.columns_ = self._unused | self._column_types() | dict.fromkeys(leaky, "leaky")

    def _parts_of(self, names: list[str], groups: Iterator[tuple[Group, Matrix]]) -> list[_Part]:
        if tuple(names) not in self._parts:
            self._parts[tuple(names)] = [self._part(group, features) for group, features in groups]
        return self._parts[tuple(names)]

    def _part(self, group: Group, features: Matrix) -> _Part:
        views = group.views(features)
        if self._graph:
            linked = self._graph.views(group.name, features, group.prior) if views[0].plain else []
            return _Part(group, None, views + linked)
        smoother = Smoother.fit(views[0].values) if group.kind in HIGH_DIMENSIONAL else None
        return _Part(group, smoother, _with_neighbours(views, smoother))

    def _with_names(self, texts: list[str]) -> list[View]:
        named: dict[View, View] = {}
        encoded = self.classes is not None or any(isinstance(group.coder, Sentences) for group in self._groups)
        for part in self._used if encoded else ():
            if (group := part.group).kind in ("text", "characters"):
                features = group.features({group.name: np.array(texts, object)}, self.device)
                if isinstance(group.coder, Sentences):
                    features = align_means(np.asarray(features), np.asarray(part.views[0].values))
                pairs = zip(part.views, _with_neighbours(group.views(features), part.smoother), strict=False)
                named |= {view: replace(view, names=names.values) for view, names in pairs}
        return [named.get(view, view) for view in self._views]

    def _column_types(self) -> dict[str, str]:
        """The type of each column. A column that is in several groups gets the type of the first."""
        return {name: group.kind for group in reversed(self._groups) for name in group.columns or ["features"]}

    def _views_of(self, items: Any) -> list[View]:
        table = as_table(items)
        if self._width is not None:
            if table.shape[1] != self._width:
                raise InputError(
                    f"X has {table.shape[1]} features, but TableLabeller is expecting {self._width} features as input."
                )
            if isinstance(table, pd.DataFrame) and [*table.columns] != [*map(str, range(self._width))]:
                raise InputError(f"The labeller was fitted on a matrix of {self._width} columns. Give it one.")
        if self._columns:
            cells: Cells = read_columns(_as_frame(table), self._columns)
        else:
            cells = table.to_numpy(float) if isinstance(table, pd.DataFrame) else table
        return [
            view
            for group, smoother in zip(self._groups, self._smoothers, strict=True)
            for view in _with_neighbours(group.views(group.features(cells, self.device)), smoother)
        ]

    def _state(self) -> dict[str, Any]:
        return {"columns": self._columns, "groups": self._groups, "smoothers": self._smoothers, "width": self._width}

    def _restore(self, state: dict[str, Any], encoder: str | None) -> None:
        self._columns, self._smoothers, self._width = state["columns"], state["smoothers"], state["width"]
        self._groups = _with_encoders(state["groups"], None if encoder == "words" else encoder)
        self.columns_ = self._column_types()


def _with_encoders(groups: list[Group], moved: str | None) -> list[Group]:
    """Return the groups with their encoders checked. `moved` is the new location of one encoder, if given."""
    fitted = [group.coder.encoder for group in groups if isinstance(group.coder, Sentences | Photos)]
    found = {}
    if moved:
        if not fitted:
            raise FslError(f"The labeller was fitted with no sentence encoder. Leave out {term('encoder')}.")
        revision = Encoder.named(moved, "encoder").revision
        meant = next((encoder for encoder in fitted if encoder.revision == revision), fitted[0])
        found[meant] = meant.confirmed(moved)
    found |= {encoder: encoder.confirmed(None) for encoder in {*fitted} - {*found}}
    return [
        replace(group, coder=replace(group.coder, encoder=found[group.coder.encoder]))
        if isinstance(group.coder, Sentences | Photos)
        else group
        for group in groups
    ]


def _with_neighbours(views: list[View], smoother: Smoother | None) -> list[View]:
    return [*views, smoother.view(views[0].name, views[0].values)] if smoother else views


def _as_frame(table: Table) -> pd.DataFrame:
    """Convert a matrix with few columns to a DataFrame with numbered columns."""
    if isinstance(table, pd.DataFrame):
        return table
    return pd.DataFrame(table if isinstance(table, np.ndarray) else table.toarray()).rename(columns=str)
