"""Convert a user's tables of nodes and edges to a graph with numeric features, for the few-shot methods."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from fsl.data.cells import column_name, texts
from fsl.data.dataset import Dataset
from fsl.data.graphs.graph import Graph, Matrix, labelled_graph
from fsl.data.numbers import number_formats, read_numbers
from fsl.data.source import Columns, Source
from fsl.data.tables import ItemTable, read_edges, read_items
from fsl.errors import FslError, term

WORD = "word:"  # the prefix of a word-count feature's name
# Chinese and Japanese are written without spaces, so each of their characters is a word. Indic and Thai vowel
# signs are not \w, but belong to their word.
WORDS = r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W\u3040-\u30ff\u3400-\u9fff]|[\u0900-\u0963\u0966-\u0e4e])+"


def read_csv_graph(nodes_path: Path, edges_path: Path, source: Source) -> Dataset[Graph]:
    """Read a graph. Nodes are sorted by id and features by name, so the order in the files does not matter."""
    columns = source.columns or Columns()
    for kind in ("category", "date", "photo"):
        if getattr(columns, kind):
            raise FslError(f"Only the default method of fsl.predict takes {term(f'columns.{kind}')}. Leave it out.")
    nodes, text = read_items(nodes_path, source), column_name(columns.text)
    names = sorted(set(nodes.frame.columns) - {text})
    features: Matrix = _numbers(nodes, names)
    if text in nodes.frame and (prose := texts(nodes.cells[text])).str.contains(r"\w").any():
        from sklearn.feature_extraction.text import CountVectorizer

        words = CountVectorizer(token_pattern=WORDS, dtype=np.float32)
        features = sp.hstack([sp.csr_array(features), words.fit_transform(prose)], format="csr")
        names += [WORD + word for word in words.get_feature_names_out()]

    edges, given = read_edges(edges_path, source, nodes), nodes.frame.index.tolist()
    order = sorted(range(len(given)), key=lambda i: (len(given[i]), given[i]))  # 2 before 10
    ids, labels = nodes.frame.index[order], [nodes.labels[i] for i in order]
    ends = np.stack([ids.get_indexer(edges[end]) for end in ("source", "target")])
    dataset = labelled_graph(nodes_path, features[order], ends, labels, weights=edges["weight"].to_numpy())
    return replace(dataset, ids=ids.tolist(), feature_names=names)


def _numbers(nodes: ItemTable, names: list[str]) -> np.ndarray:
    features = np.empty((len(nodes.frame), len(names)), np.float32)
    for i, (name, form) in enumerate(number_formats(nodes.cells, names, forced=names).items()):
        features[:, i], unread = read_numbers(nodes.cells[name], form)
        if (faulty := unread if unread.any() else np.isnan(features[:, i])).any():
            cell = str(nodes.cells[name].iloc[faulty.argmax()])[:60]
            fault = f"'{cell}' in the column '{name}', which is not a finite number"
            raise FslError(
                f"Row {nodes.rows[faulty.argmax()]} of {nodes.path} has "
                f"{fault if unread.any() else f'a missing value in the numeric column {name!r}'}. Only the default "
                f"method of fsl.predict takes that. Fix it, or set {term('columns.ignore')}=[{name}]."
            )
    return features
