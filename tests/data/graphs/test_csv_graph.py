import csv
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fsl.data import spreadsheet
from fsl.data.dataset import LIMITS
from fsl.data.graphs.csv_graph import read_csv_graph
from fsl.data.graphs.load import load_graph
from fsl.data.source import find_source
from fsl.errors import FslError
from tests.helpers import config_of

NODES = "id,label,a,b\n007,chat,1,2\n7,狗,3.5,-4\nNA,,5,6\n"
EDGES = "source,target\n007,7\n"


def read(nodes=NODES, edges=EDGES, *words, folder=None):
    folder = Path(folder or tempfile.mkdtemp(dir="."))
    for name, content in (("nodes.csv", nodes), ("edges.csv", edges)):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_graph(config_of("data=graph", f"data.path={folder}", *words).data)


def test_ids_and_labels_are_text():
    dataset = read()
    assert dataset.ids == ["7", "NA", "007"]
    assert (dataset.class_names, dataset.labels.tolist()) == (["狗", "chat"], [0, -1, 1])
    assert dataset.inputs.features.tolist() == [[3.5, -4], [5, 6], [1, 2]]
    assert dataset.inputs.edge_index.tolist() == [[0, 2], [2, 0]]


@pytest.mark.parametrize(
    ("nodes", "edges"),
    [
        (NODES.replace(",", ";"), EDGES.replace(",", "\t")),
        ("\ufeff" + NODES.replace("\n", "\r\n"), EDGES.replace("\n", "\r")),
        (NODES.replace("id,label,a", " ID , Label,A "), "Source, TARGET\n007, 7 "),
        ("My nodes, by id and label\n\n" + NODES.replace("\n7", "\n\n,,,\n  \n7") + "\n\n", "sep=,\n" + EDGES),
        ('"b","label","id","a"\n"6","","NA","5"\n-4,"狗",7,3.5\n2,chat ,"007",1\n', "target,source,kind\n007,7,x\n"),
        (",id,label,a,b,\n0,007,chat,1,2,\n1,7,狗,3.5,-4,\n2,NA,,5,6,\n", EDGES + "7,007\n007,7\nNA,NA\n"),
        (NODES.replace(",", ";").replace(".", ","), EDGES),
        (NODES.encode("utf-16"), EDGES.encode("utf-16-le")),
        (NODES, "source,target,weight\n007,7.0,1\n7,NA,0\n"),
    ],
    ids=[
        "separators",
        "line ends",
        "headers",
        "blank rows and a title",
        "order and quotes",
        "extras",
        "commas",
        "utf-16",
        "weights",
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(nodes, edges):
    messy, clean = read(nodes, edges), read()
    assert (messy.sha256, messy.ids) == (clean.sha256, clean.ids)


@given(
    st.lists(
        st.text(st.sampled_from('ab0 ,;"\n\t=é犬'), min_size=1).map(str.strip).filter(bool), min_size=2, unique=True
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_is_an_id(ids, separator):
    assume(not any("\n" in name and separator in name for name in ids))  # That can look like rows.
    with tempfile.TemporaryDirectory() as folder:
        files = {"nodes.csv": [("id", "label"), *((i, "x") for i in ids)], "edges.csv": [("source", "target"), ids[:2]]}
        for name, rows in files.items():
            with Path(folder, name).open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, delimiter=separator).writerows(rows)
        dataset = load_graph(config_of("data=graph", f"data.path={folder}").data)
    assert sorted(dataset.ids) == sorted(ids)
    assert {dataset.ids[node] for node in dataset.inputs.edge_index[0]} == set(ids[:2])


def test_a_text_column_becomes_word_counts_and_columns_can_be_named():
    nodes = 'Paper,Topic,Title,Year\n1,a,"Graphs, graphs! 深度",x\n2,b,,y\n'
    columns = {"id": "paper", "label": "Topic", "text": "title", "source": "from", "target": "to", "ignore": "Year"}
    dataset = read(nodes, "from,to\n", *(f"data.columns.{key}={name}" for key, name in columns.items()))
    assert dataset.feature_names == ["word:graphs", "word:度", "word:深"]
    assert dataset.inputs.features.toarray().tolist() == [[2, 1, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NODES + "\n7,,0,0\n", EDGES, r"Row 6 of .*nodes.csv repeats the id '7'"),
        (NODES + ",chat,0,0\n", EDGES, r"Row 5 of .*nodes.csv has no id"),
        (NODES, EDGES + "7,07\n", r"Row 3 of .*edges.csv has the target '07', which is not an id"),
        (NODES + "8,,tall,0\n", EDGES, r"Row 5 of .*nodes.csv has 'tall' in the column 'a'"),
        (NODES + "8,,inf,0\n", EDGES, r"Row 5 of .*nodes.csv has 'inf' in the column 'a'"),
        (NODES + "8,,0,\n", EDGES, r"Row 5 of .*nodes.csv has a missing value in the numeric column 'b'"),
        (NODES + "8,Chat,0,0\n", EDGES, r"Row 5 of .*nodes.csv has the label 'Chat', and another has 'chat'"),
        (NODES + "8,chat.,0,0\n", EDGES, r"Row 5 of .*nodes.csv has the label 'chat.', and another has 'chat'"),
        (NODES + "8,ｃｈａｔ,0,0\n", EDGES, r"Row 5 of .*nodes.csv has the label 'ｃｈａｔ', and another has 'chat'"),
        (NODES + "8,ch at,0,0\n", EDGES, r"Row 5 .* 'ch at'"),
        (NODES.replace(".", ","), EDGES, r"Row 3 .* has 5 cells, and its header 4"),
        (NODES.replace(",b", ",A"), EDGES, "two columns called 'a'"),
        (NODES, "007,7\n", "edges.csv lacks at least one of the columns 'source' and 'target'"),
        ("id,label\n", EDGES, "lists no items"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_fault_is_named_with_its_file_and_row(nodes, edges, message):
    with pytest.raises(FslError, match=message):
        read(nodes, edges)


def test_a_graph_past_the_limits_is_refused(monkeypatch):
    monkeypatch.setitem(LIMITS, "nodes", 2)
    with pytest.raises(FslError, match="3 nodes, over the limit of 2"):
        read()
    monkeypatch.setattr(spreadsheet, "MAX_BYTES", 10)
    with pytest.raises(FslError, match=r"nodes\.csv is over the limit"):
        read()


def test_a_type_that_only_the_labeller_reads_is_refused():
    source = find_source("graph", path=".", columns={"category": "a"})
    with pytest.raises(FslError, match=r"Only the default method .* columns\.category"):
        read_csv_graph(Path("nodes.csv"), Path("edges.csv"), source)
