import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch_geometric.data import Data

from fsl import api, examples
from fsl.app.reports.csv_text import as_csv
from fsl.data.graphs.generated import generated_graph
from fsl.errors import FslError
from tests.helpers import GRAPH, IMAGE, command, generated_parts, write_gpn

MY_GRAPH = ["data=graph", "data.path=my_graph"]
PHOTOS = ["data=images", "data.path=examples", "input=unsorted"]
pytestmark = pytest.mark.usefixtures("example_files")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp("modèle (1)")
    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(hidden_size=24, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return folder


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def edit(change, path="my_graph/nodes.csv"):
    Path(path).write_text(as_csv([change(row) for row in rows(path)], escape=False), encoding="utf-8")


def accuracy(predictions):
    return np.mean([list(examples.TOPICS)[int(p["id"][5:]) % 4] == p["label"] for p in predictions])


def test_every_unlabelled_node_is_labelled():
    outcome = api.predict(*MY_GRAPH, "out=labels.csv")
    written = rows("labels.csv")
    assert [*written[0]][:3] == ["id", "label", "confidence"]
    assert [row["id"] for row in written] == [f"page-{i:03}" for i in range(12, 200)]
    assert [(row["id"], row["label"], float(row["confidence"])) for row in written] == [
        tuple(row.values()) for row in outcome["predictions"]
    ]
    assert accuracy(written) > 0.9
    assert (sum(outcome["counts"].values()), outcome["estimate"]["held_out"]) == (188, 12)
    assert all(0.25 <= p["confidence"] <= 1 for p in outcome["predictions"])


def test_one_example_of_a_class_is_enough():
    edit(lambda row: row if row["id"] < "page-005" else row | {"label": ""})
    outcome = api.predict(*MY_GRAPH)
    assert (sorted(outcome["examples"].values()), outcome["estimate"]["held_out"]) == ([1, 1, 1, 2], 2)
    edit(lambda row: row if row["id"] < "page-004" else row | {"label": ""})
    outcome = api.predict(*MY_GRAPH)
    assert (outcome["estimate"], accuracy(outcome["predictions"]) > 0.7) == (None, True)


def test_meaningless_labels_get_a_low_estimate_and_low_confidence():
    rng = np.random.default_rng(0)
    edit(lambda row: row | {"label": rng.choice([*"wxyz"]) if row["id"] < "page-080" else ""})
    outcome = api.predict(*MY_GRAPH)
    assert outcome["estimate"]["low"] < 0.25 < outcome["estimate"]["high"]
    assert np.mean([p["confidence"] for p in outcome["predictions"]]) < 0.4


def test_names_stay_text_in_the_csv_and_the_page(capsys):
    names = {"astronomy": "<b>", "cooking": "=1+1", "music": "-12", "sailing": "007", "": ""}
    edit(lambda row: row | {"label": names[row["label"]]})
    api.predict(*MY_GRAPH, "out=a.csv", "report=a.html")
    assert {row["label"] for row in rows("a.csv")} == {"<b>", "'=1+1", "-12", "007"}
    assert "leading apostrophe" in capsys.readouterr().err
    page = Path("a.html").read_text(encoding="utf-8")
    assert ("&lt;b&gt;" in page, "<b>" in page, "http:" in page or "https:" in page) == (True, False, False)
    api.predict(*MY_GRAPH, "out=a.csv", "escape=false")
    assert "=1+1" in {row["label"] for row in rows("a.csv")}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("out=my_graph/../my_graph/nodes.csv", "one of the inputs"),
        ("report=my_graph/edges.csv", "one of the inputs"),
        ("out=my_graph", "is a folder"),
        ("report=a.csv", "both name"),
        ("report=my_graph/nodes.csv/page.html", "Cannot write"),
        ("method=smile", "method=smile needs training"),
        ("data.path=examples", "holds no graph"),
        ("data.path=nowhere", "does not exist"),
        ("input=unsorted", "input= is for photos"),
        ("reprot=a.html", "Did you mean 'report'"),
        ("data=cora70", "data=graph, data=table or data=images"),
    ],
)
def test_a_refusal_writes_nothing(words, message):
    before = Path("my_graph/nodes.csv").read_bytes()
    with pytest.raises(FslError, match=message):
        api.predict(*MY_GRAPH, "out=a.csv", words)
    assert (Path("a.csv").exists(), Path("my_graph/nodes.csv").read_bytes()) == (False, before)


def test_fewer_than_two_classes_are_refused():
    edit(lambda row: row | {"label": row["label"] and "same"})
    with pytest.raises(FslError, match="my_graph has only the class 'same'"):
        api.predict(*MY_GRAPH)


def test_a_trained_run_predicts_or_says_why_it_cannot():
    topics = list(examples.TOPICS)
    shutil.copytree("my_graph", "known")
    edit(
        lambda row: row | {"label": f"{topics[int(row['id'][5:]) % 4]} {int(row['id'][5:]) // 100}"}, "known/nodes.csv"
    )
    training = [*GRAPH, "data=graph", "data.path=known", "task.way=2", "task.query=5"]
    for method in ("smile", "maml"):
        api.run(*training, f"method={method}", f"out={method}")
    first = api.predict(*MY_GRAPH, "checkpoint=smile")
    assert (first["method"], len(first["predictions"])) == ("smile", 188)
    # A word that the run never saw comes first in the vocabulary, and must not shift the others.
    edit(lambda row: row | {"text": f"aardvark {row['text']}"})
    assert api.predict(*MY_GRAPH, "checkpoint=smile") == first
    with pytest.raises(FslError, match="one output for each of 2 classes"):
        api.predict(*MY_GRAPH, "checkpoint=maml")
    with pytest.raises(FslError, match="checkpoint is for graph data"):
        api.predict(*PHOTOS, "checkpoint=smile")
    edit(lambda row: {"id": row["id"], "label": row["label"]})
    with pytest.raises(FslError, match="has 0"):
        api.predict(*MY_GRAPH, "checkpoint=smile")


def test_gpn_files_keep_their_node_ids():
    labels, z, pairs = generated_parts(60, 30, 30, 3)
    write_gpn(Path("gpn"), "g", np.where(np.arange(60) < 20, labels, -1), z, pairs, test_classes=1)
    predictions = api.predict("data=graph", "data.path=gpn")["predictions"]
    assert [p["id"] for p in predictions] == [str(node) for node in range(20, 60)]
    assert np.mean([p["label"] == str(2 * labels[int(p["id"])] + 1) for p in predictions]) > 0.7


def test_the_api_takes_a_pyg_graph():
    dataset = generated_graph()
    x, y = torch.tensor(dataset.inputs.features.toarray()), torch.tensor(dataset.labels)
    whole = Data(x=x, edge_index=dataset.inputs.edge_index, y=y)
    first, second = (api.run(*GRAPH, "method=nearest_mean", data=whole, seed=seed) for seed in (0, 1))
    assert first["data_sha256"] != second["data_sha256"]  # The seed splits the classes.
    table = api.table("+table=smile_table2", *GRAPH, "methods=nearest_mean", "train_tasks=5", "seeds=1", data=whole)
    assert table["rows"][0]["accuracy"] == round(100 * first["test"]["accuracy"], 2)
    few = Data(x=x, edge_index=whole.edge_index, y=torch.where(torch.arange(len(y)) % 80 < 5, y, -1))
    predictions = api.predict(data=few)["predictions"]
    assert np.mean([int(p["label"]) == y[int(p["id"])] for p in predictions]) > 0.4  # of 32 classes


def test_photos_are_sorted_and_a_broken_one_is_skipped(tiny_model):
    for name, colour in (("red", (200, 30, 30)), ("blue", (30, 30, 200))):
        for path in (f"colours/{name}/a.png", f"colours/{name}/more/b.JPG", f"heap/déjà/{name}.png"):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (50, 30), colour).save(path)
    Path("heap/broken.jpg").write_bytes(b"\xff\xd8 no")
    words = ["data=images", "data.path=colours", "input=heap", f"backbone={tiny_model}", "data.size=28"]
    outcome = api.predict(*words, "report=page.html")
    assert [(p["id"], p["label"]) for p in outcome["predictions"]] == [
        ("déjà/blue.png", "blue"),
        ("déjà/red.png", "red"),
    ]
    assert ["broken.jpg" in reason for reason in outcome["skipped"]] == [True]
    assert Path("page.html").read_text(encoding="utf-8").count("data:image/jpeg") == 4

    shutil.copy("heap/broken.jpg", "colours/red")
    assert "red/broken.jpg" in api.predict(*words)["skipped"][0]
    shutil.copytree("colours/blue", "colours/blue ")
    with pytest.raises(FslError, match="both the folders"):
        api.predict(*words)


def test_a_photo_past_the_limit_is_skipped_unread(tiny_model, monkeypatch):
    monkeypatch.setattr("fsl.data.images.decode.MAX_PIXELS", 224 * 224)
    Image.new("RGB", (225, 224)).save("unsorted/large.png")
    (reason,) = api.predict(*PHOTOS, f"backbone.model={tiny_model}", "data.size=28")["skipped"]
    assert "large.png is over the limit" in reason


def test_any_image_method_takes_a_pretrained_backbone(tiny_model):
    results = api.run(
        *IMAGE, "method=trpn_fast", f"backbone={tiny_model}", "data.size=28", "pretrain.epochs=0", "out=a"
    )
    assert (results["steps"], "pretrain" in results) == (6, False)
    outcome = api.predict(*PHOTOS, "checkpoint=a")  # three classes, for a head trained on five
    assert (outcome["method"], len(outcome["predictions"])) == ("trpn", 30)
    with pytest.raises(FslError, match=r"Cannot use backbone\.model=\S*examples"):
        api.predict(*PHOTOS, "backbone.model=examples")


@pytest.mark.parametrize("method", ["multiview", "nearest_mean"])
def test_photos_are_embedded_without_tf32(method, tiny_model, monkeypatch):
    seen, forward = set(), torch.nn.Conv2d.forward

    def watched(layer, x):
        if len(x) > 2:  # not the trial run that finds the width
            seen.add(torch.backends.cudnn.conv.fp32_precision)
        return forward(layer, x)

    monkeypatch.setattr(torch.nn.Conv2d, "forward", watched)
    monkeypatch.setenv("FSL_CACHE_DIR", "empty")
    api.predict(*PHOTOS, f"method={method}", f"backbone={tiny_model}", "data.size=28")
    assert seen == {"ieee"}
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"


def test_a_folder_per_class_trains():
    for i, photo in enumerate(sorted(Path("unsorted").iterdir())):
        Path(f"six/00{i % 6}").mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, f"six/00{i % 6}")
    results = api.run(*IMAGE, "method=protonet", "data=images", "data.path=six", "data.size=20", "task.way=2")
    assert (results["data"], results["steps"]) == ("images", 6)


@pytest.mark.slow
def test_the_command_prints_counts_and_an_estimate():
    done = command("fsl.predict", *MY_GRAPH)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(word in done.stdout for word in ("sailing", "Estimated accuracy", "Wrote labels.csv"))
    assert len(rows("labels.csv")) == 188


@pytest.mark.parametrize("method", ["diffusion", "nearest_mean", "pt_map encoder=diffused"])
def test_another_method_suggests_and_rejects_on_a_graph(method):
    outcome = api.predict(*MY_GRAPH, *f"method={method}".split(), "suggest=next.csv", "suggest_count=5", "reject=0.3")
    kept = [row for row in outcome["predictions"] if row["label"]]
    assert (outcome["method"], len(rows("next.csv"))) == (method.split()[0], 5)
    assert outcome["rejected"] > 0 and accuracy(kept) > 0.85


def test_a_head_labels_a_table():
    words = ["data=table", "data.path=my_graph/nodes.csv", "data.text_encoder=words", "method=pt_map"]
    usual, brief = (api.predict(*words, *more)["predictions"] for more in ([], ["method.steps=0"]))
    assert (
        accuracy(usual) > 0.4 and usual != brief
    )  # Chance is 0.25, and the default method gets 0.58 without the edges.


@pytest.mark.parametrize("trained", [False, True], ids=["pretrained", "checkpoint"])
def test_a_method_on_photos_predicts_the_same_after_saving(trained, tiny_model):
    if trained:
        api.run(*IMAGE, "method=protonet", "out=a")
    words = ["checkpoint=a"] if trained else ["method=nearest_mean", f"backbone={tiny_model}", "data.size=28"]
    fitted = api.predict(*PHOTOS, *words, "save=a.fsl")
    shutil.rmtree("a", ignore_errors=True)
    again = api.predict("labeller=a.fsl", "input=unsorted")
    assert again["method"] == fitted["method"] and len(again["predictions"]) == 30
    for old, new in zip(fitted["predictions"], again["predictions"], strict=True):
        assert new == pytest.approx(old, abs=2e-4)
