"""Fit, correct, save, and label tomorrow's items."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from fsl import FslError, api, examples, predict
from tests.helpers import ROOT
from tests.labelling.made import write_backbone

TABLE = ["data=table", "data.path=my_graph/nodes.csv", "data.text_encoder=words"]
GRAPH = ["data=graph", "data.path=my_graph"]
pytestmark = pytest.mark.usefixtures("example_files")


def read(path):
    return pd.read_csv(path, index_col="id", keep_default_na=False)


@pytest.mark.parametrize("words", [TABLE, GRAPH, [*GRAPH, "method=diffusion"]])
def test_corrections_add_and_override(words):
    Path("fix.csv").write_text("id,label\npage-000,music\npage-050,knitting\npage-051,\n")
    outcome = api.predict(*words, "labels=fix.csv", "probabilities=true", "out=a.csv", "report=a.html")
    out, page = read("a.csv"), Path("a.html").read_text(encoding="utf-8")
    assert Counter(outcome["counts"]) == Counter(out.query("source == 'predicted'")["label"])
    assert outcome["given"] == ["page-000", "page-050"] and "<h1>187 predictions" in page
    assert out.loc[["page-000", "page-050"], ["label", "confidence"]].to_numpy().tolist() == [
        ["music", 1],
        ["knitting", 1],
    ]
    assert (len(out), {*out.columns[2:-3]}) == (189, {*examples.TOPICS, "knitting"})
    assert (out.iloc[:, 2:-3].idxmax(axis=1) == out["label"]).all()
    api.predict(*words, "labels=a.csv", "out=b.csv")
    assert read("b.csv")[["label", "source"]].to_dict() == out[["label", "source"]].to_dict()


def test_a_saved_table_labels_tomorrows_rows():
    outcome = api.predict(*TABLE, "save=a.fsl", "suggest=next.csv", "suggest_count=7")
    assert read("next.csv")["label"].to_dict() == dict.fromkeys(outcome["suggested"], "")
    assert len(outcome["suggested"]) == 7
    Path("new.csv").write_text("id,text\na,star orbit galaxy comet\nb,nothing known here\n")
    new = api.predict("labeller=a.fsl", "input=new.csv", "reject=0.05", "report=a.html")
    assert ([row["label"] for row in new["predictions"]], new["rejected"]) == (["astronomy", ""], 1)
    assert "None of these" in Path("a.html").read_text(encoding="utf-8")
    with pytest.raises(FslError, match="one of the inputs"):
        api.predict("labeller=a.fsl", "input=new.csv", "out=a.fsl")


def test_saved_photos_get_the_same_prediction_one_by_one(tmp_path):
    model = write_backbone(tmp_path / "model")
    api.predict("data=images", "data.path=examples", f"backbone={model}", "data.size=28", "save=a.fsl")
    for row in api.predict("labeller=a.fsl", "input=unsorted")["predictions"][:3]:
        (alone,) = api.predict("labeller=a.fsl", f"input=unsorted/{row['id']}")["predictions"]
        assert alone == pytest.approx(row, abs=2e-4)


def test_a_transductive_method_says_so(capsys):
    assert api.predict(*GRAPH, "method=diffusion", "method.width=16")["method"] == "diffusion"
    assert "use method=nearest_mean" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("out=soft.csv", "one of the inputs"),
        ("save=hard.csv", "one of the inputs"),
        ("suggest=linked/edges.csv", "one of the inputs"),
        ("labels=fix.csv out=fix.csv", "one of the inputs"),
        ("out=linked/new.csv save=my_graph/new.csv", "both name"),
        ("labels=fix.csv", "Row 3 of fix.csv has the id 'nobody'"),
        ("labels=absent.csv", "is not a file"),
        ("task.shot=1", "task.shot=1 has no effect"),
        ("data.size=32", "no effect with data=graph"),
        ("suggest_count=3", "no effect without suggest="),
        ("method=diffusion save=a.fsl", "diffusion is transductive, and so cannot be saved"),
        ("method.width=16", "no effect with method=multiview"),
        ("method=multiview svd_width=8", "no effect with method=multiview"),
        ("labeller=a.fsl", "no effect with labeller="),
        ("reject=1", "reject=1 is not valid"),
    ],
)
def test_refusals(words, message):
    Path("soft.csv").symlink_to("my_graph/nodes.csv")
    Path("hard.csv").hardlink_to("my_graph/nodes.csv")
    Path("linked").symlink_to("my_graph")
    Path("fix.csv").write_text("id,label\npage-020,music\nnobody,music\n")
    with pytest.raises(FslError, match=message):
        api.predict(*GRAPH, *words.split())


def test_a_table_cannot_be_trained_on():
    with pytest.raises(FslError, match=r"data=table is for fsl\.predict"):
        api.run("data=table", "data.path=my_graph/nodes.csv")


@pytest.mark.slow
def test_the_default_imports_nothing_of_training():
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from fsl import predict;"
    code += "predict._job({'data': 'graph', 'data.path': 'my_graph'}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "fsl.labelling.multiview" in modules
    assert not {"lightning", "torch_geometric", "transformers", "fsl.training", "fsl.app.runs"} & {*modules}


def test_a_doubtful_label_is_named_beside_each_classs_recall_and_precision(capsys):
    rows = [(f"i{i}", ["low", "high"][i % 2 or not i] if i < 40 else "", f"kind{i % 2} own{i}") for i in range(50)]
    pd.DataFrame(rows, columns=["id", "label", "text"]).to_csv("a.csv", index=False)
    predict._job({"data": "table", "data.path": "a.csv", "data.text_encoder": "words", "report": "a.html"})
    printed, page = capsys.readouterr().out, Path("a.html").read_text(encoding="utf-8")
    assert "i0 is labelled high, but looks like low" in printed
    assert re.search(r"21 +95% \(\d+% to \d+%\) +100% \(\d+% to 100%\)  high", printed)
    assert "<td><bdi>i0</bdi><td><bdi>high</bdi><td><bdi>low</bdi>" in page


def test_columns_can_be_given_a_type(tmp_path):
    photos = sorted(Path("examples").rglob("*.png"))
    labels = [photo.parent.name if i % 2 else "" for i, photo in enumerate(photos)]
    pd.DataFrame({"label": labels, "Code": [1, 2, 3] * 5, "file": photos}).to_csv("a.csv", index=False)
    words = ["data=table", "data.path=a.csv", f"backbone={write_backbone(tmp_path / 'model')}"]
    outcome = api.predict(*words, "data.columns.category=Code", "data.columns.photo=file", "save=a.fsl")
    assert outcome["columns"] == {"code": "category", "file": "photo"}
    assert len(api.predict("labeller=a.fsl", "input=a.csv")["predictions"]) == 8
    with pytest.raises(FslError, match="no effect without photos"):
        api.predict(*words, "data.columns.ignore=file")
