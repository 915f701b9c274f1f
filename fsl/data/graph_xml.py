"""Read a GraphML or GEXF file as a table of nodes and a table of edges."""

import io
import warnings
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from fsl.console import say
from fsl.data.cells import cell_text, column_name
from fsl.data.dataset import check_size
from fsl.data.records import from_records
from fsl.data.source import Columns
from fsl.errors import FslError, first_line, term

DRAWING = ("viz", "pid", "parents", "spells", "slices")  # GEXF's own attributes, which are not features
OWN_LABEL = "attribute:label"


def read_graph_xml(path: Path, columns: Columns, *, edges: bool) -> pd.DataFrame:
    """Return the table of nodes or edges, with a column per attribute. An undirected edge is listed both ways."""
    graph = _parsed(path)
    check_size(path, nodes=len(graph), edges=graph.number_of_edges())
    id_, default = column_name(columns.id), graph.graph.get("node_default", {})
    rows = from_records(path, (default | cells for _, cells in graph.nodes(data=True)))
    if id_ == "id":  # igraph stores the user's own ids in an attribute called "id".
        rows = rows.rename(columns={"id": "id attribute"}).assign(id=list(graph))
    if not edges:
        if path.suffix.lower() == ".gexf":
            rows = _without_captions(path, rows, list(graph))
        _check_labels(path, rows.get(column_name(columns.label)))
        return rows

    ids = dict(zip(graph, map(cell_text, rows[id_]), strict=True))
    source, target, weight = map(column_name, (columns.source, columns.target, columns.weight))
    listed = [*graph.edges(data=True)]
    listed += [] if graph.is_directed() else [(v, u, cells) for u, v, cells in listed]
    default = graph.graph.get("edge_default", {})
    rows = from_records(path, (default | cells for *_, cells in listed)).filter([weight])
    ends = {source: [ids[u] for u, _, _ in listed], target: [ids[v] for _, v, _ in listed]}
    return rows.where(rows.notna(), 1).assign(**ends)


def _parsed(path: Path) -> Any:
    import networkx as nx

    try:
        root = ElementTree.parse(path).getroot()
        # networkx would overwrite an attribute called "label" with the node's caption.
        for attribute in root.iterfind(".//{*}attributes[@class='node']/{*}attribute"):
            if column_name(attribute.get("title", "")) == "label":
                attribute.set("title", OWN_LABEL)
        with warnings.catch_warnings(action="ignore"):
            gexf = path.suffix.lower() == ".gexf"
            graph = nx.read_gexf(io.BytesIO(ElementTree.tostring(root))) if gexf else nx.read_graphml(path)
    except (nx.NetworkXError, ElementTree.ParseError) as error:
        raise FslError(
            f"Cannot read {path} as a graph ({first_line(error)}). Fix it, or export tables of nodes and edges."
        ) from None

    # networkx silently merges repeated nodes, adds undeclared ones that edges name, and skips all but the first graph.
    declared = Counter(node.get("id") for node in root.iterfind(".//{*}node"))
    for node in [*declared, *graph]:
        if declared[node] > 1:
            raise FslError(f"{path} repeats the node '{node}'. Keep one.")
        if not declared[node]:
            raise FslError(f"{path} has an edge to '{node}', which is not a node. Add that node, or remove the edge.")
        if node not in graph:
            raise FslError(f"{path} has the node '{node}' in a second or nested graph. Put all nodes in one graph.")
    return graph


def _without_captions(path: Path, rows: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """Separate class labels from GEXF's captions, which are also called "label" and default to the node's id."""
    rows = rows[[name for name in rows if name.partition(".")[0] not in DRAWING]]
    if "label" not in rows:
        return rows
    filler = rows["label"] == pd.Series(ids, rows.index, object)
    # If the classes are numbers, node 1 may really be of class 1.
    doubtful = filler & rows["label"].isin(rows["label"][~filler])
    if (filler != doubtful).any():
        if doubtful.any():
            say(f"Node {rows['label'][doubtful].iloc[0]} of {path} has its id as its label, and counts as unlabelled.")
        rows = rows.assign(label=rows["label"].mask(filler))
    return rows.rename(columns={"label": "caption", OWN_LABEL: "label"}) if OWN_LABEL in rows else rows


def _check_labels(path: Path, labels: pd.Series | None) -> None:
    if labels is not None and labels.notna().all() and labels.nunique() > max(2, 0.9 * len(labels)):
        raise FslError(
            f"The nodes of {path} each have their own '{labels.name}', such as '{labels.iloc[0]}', so it is a name. "
            f"Say which attribute holds the classes with {term('columns.label')}."
        )
