import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from fsl import FslError, ImageLabeller, TableLabeller
from fsl.encoders.hub import located
from fsl.encoders.pretrained import Pretrained
from fsl.labelling import embed, store
from fsl.labelling.base import Labeller
from fsl.labelling.texts import embed_texts
from tests.helpers import ROOT, Payload
from tests.labelling.made import coloured, mixed, planted, write_backbone, write_sentence_encoder

COLOURS = ["red", "blue"] * 10


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture
def embedded(monkeypatch, data_dir):
    """The size of each batch that a backbone is given, except for the trial run on zeros."""
    sizes, forward = [], Pretrained.forward
    monkeypatch.setattr(Pretrained, "forward", lambda self, x: (x.any() and sizes.append(len(x)), forward(self, x))[1])
    return sizes


def test_columns_need_no_preprocessing():
    labeller = TableLabeller("words").fit(*mixed())
    kinds = {"text": "text", "size": "numbers", "flag": "flags", "region": "category", "seen": "date", "name": "name"}
    assert labeller.columns_ == kinds | {"empty": "unused"}
    assert labeller.transduction_.tolist() == ["fox", "whale"] * 24
    with pytest.raises(FslError, match="lacks the column 'size'"):
        labeller.predict(mixed()[0].drop(columns="size"))


@pytest.mark.parametrize("edges", [None, [(i, i + 2) for i in range(46)]])
def test_a_row_gets_the_same_prediction_alone_in_a_batch_and_after_saving(edges):
    labeller, new = TableLabeller("words", reject=0.1).fit(*mixed(), edges), mixed(60)[0][48:]
    labeller.save("a.fsl")
    loaded = TableLabeller.load("a.fsl")
    alone = np.vstack([loaded.predict_proba(new[i : i + 1]) for i in range(12)])
    assert alone == pytest.approx(labeller.predict_proba(new), abs=1e-5)
    assert loaded.predict(new).tolist() == labeller.predict(new).tolist()
    assert loaded.get_params() == labeller.get_params()


def test_they_work_with_scikit_learns_tools(backbone):
    for labeller, x in (
        (ImageLabeller(backbone, size=28), coloured(20)),
        (TableLabeller("words"), mixed(20)[0].drop(columns="seen")),
    ):
        assert cross_val_score(labeller, x, [0, 1] * 10, cv=2, scoring="accuracy").min() > 0.8
        assert labeller.fit(x, COLOURS).score(x, [None, "red"] * 10) == 0
        with pytest.raises(NotFittedError):
            clone(labeller).predict(x)


@pytest.mark.parametrize(("version", "expected"), [(1, [0.93452, 0.05859]), (2, [0.92261, 0.07621])])
def test_every_format_still_opens(version, expected):
    labeller = TableLabeller.load(ROOT / f"tests/pinned/labeller-{version}.fsl")
    labels, probabilities = labeller.answer(mixed(50)[0][48:])
    assert labels.tolist() == ["fox", "whale"]
    assert probabilities[:, 0] == pytest.approx(expected, abs=1e-4)


def test_a_damaged_newer_or_foreign_file_is_refused(monkeypatch):
    labeller = TableLabeller("words").fit(*mixed())
    labeller.save("a.fsl")
    with pytest.raises(FslError, match="holds a saved TableLabeller"):
        ImageLabeller.load("a.fsl")
    whole, pickled = Path("a.fsl").read_bytes(), io.BytesIO()
    np.savez(pickled, format=1, state=np.array([Payload("ran")]))
    at = whole.index(b"whale")
    for content in (whole[:-40], whole[:at] + b"W" + whole[at + 1 :], b"", pickled.getvalue()):
        Path("b.fsl").write_bytes(content)
        with pytest.raises(FslError, match=r"^Cannot read b\.fsl as a labeller.*$"):
            TableLabeller.load("b.fsl")
    assert not Path("ran").exists()
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT", 3)
        labeller.save("a.fsl")
    with pytest.raises(FslError, match="has format 3"):
        TableLabeller.load("a.fsl")


def test_a_photo_is_embedded_once_whatever_it_is_called(backbone, embedded):
    for i, photo in enumerate(coloured(20)):
        photo.save(f"{i}.png")
    shutil.copy("0.png", "copy.png")
    paths = [f"{i}.png" for i in range(20)]
    ImageLabeller(backbone, size=28).fit([*paths, "copy.png"], [*COLOURS, None])
    labeller = ImageLabeller(backbone, size=28).fit(paths, COLOURS[:6] + [None] * 14)
    labeller.predict([Path("copy.png").read_bytes()])
    assert (sum(embedded), labeller.transduction_.tolist()) == (20, COLOURS)


def test_an_interrupted_job_keeps_what_it_had_embedded(backbone, embedded, monkeypatch):
    put = embed.EmbeddingCache.put

    def interrupt(*arguments):
        put(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(embed.EmbeddingCache, "put", interrupt)
        ImageLabeller(backbone, size=28).fit(coloured(20), COLOURS)
    ImageLabeller(backbone, size=28).fit(coloured(20), COLOURS)
    assert embedded == [16, 4]


def test_new_weights_in_a_folder_are_noticed(backbone, embedded):
    shutil.copytree(backbone, "model")
    ImageLabeller("model", size=28).fit(coloured(6), COLOURS[:6]).save("a.fsl")
    write_backbone(Path("model"), seed=1)
    ImageLabeller("model", size=28).fit(coloured(6), COLOURS[:6])
    assert embedded == [6, 6]
    with pytest.raises(FslError, match=r"was fitted with .*model at revision"):
        ImageLabeller.load("a.fsl")
    assert ImageLabeller.load("a.fsl", encoder=backbone).predict(coloured(2, seed=1)).tolist() == ["red", "blue"]


def test_a_hub_name_is_never_a_path():
    assert located("facebook//dinov2-small") == "facebook//dinov2-small"


def test_photos_are_accepted_in_any_form_and_outliers_are_rejected(backbone, capsys):
    labeller = ImageLabeller(backbone, size=28, reject=0.05).fit(coloured(20), COLOURS)
    (photo := Image.new("RGB", (30, 30), (200, 40, 40))).save("a.png")
    forms = [photo, np.asarray(photo), "a.png", Path("a.png").read_bytes(), Image.new("RGB", (9, 9), "lime"), b"no"]
    assert labeller.predict(forms).tolist() == ["red"] * 4 + [None, None]
    assert "Skipped: Cannot read photo 5" in capsys.readouterr().err
    assert labeller.predict_proba(photo)[0] == pytest.approx(labeller.predict_proba(forms)[2], abs=1e-5)


def test_suggestions_are_unlabelled_and_uncertain():
    frame, labels, edges, truth = planted([100] * 3)
    labeller = TableLabeller().fit(frame, labels, edges)
    picks, confidence = labeller.suggest(10), labeller.label_distributions_.max(axis=1)
    assert (len({*picks}), {labels[i] for i in picks}) == (10, {None})
    assert confidence[picks].max() < np.median(confidence)
    assert {truth[i] for i in labeller.similar(50, 3, "c1")} == {1}


@pytest.mark.slow
def test_a_sentence_encoder_keeps_its_pooling_and_reads_past_its_limit_in_windows(tmp_path):
    model = write_sentence_encoder(tmp_path / "encoder", ["red", "fox", "blue", "whale"], "cls_token", limit=4)
    encoder = embed.Encoder.named("encoder", "x")
    vectors = embed_texts(["red fox blue", "", "red fox"], encoder, "cpu", whole=False)
    first = model(torch.tensor([[2, 5, 6, 3]])).last_hidden_state[0, 0].detach()
    assert vectors == pytest.approx(np.outer([1, 0, 1], first / first.norm()), abs=1e-5)
    fox, whale, both = embed_texts(["red fox", "blue whale", "red fox blue whale"], encoder, "cpu")
    assert both == pytest.approx((fox + whale) / np.linalg.norm(fox + whale), abs=1e-4)
    TableLabeller("encoder").fit(["red fox", "blue whale"] * 3, ["a", "b"] * 3).save("a.fsl")
    assert TableLabeller.load("a.fsl").predict(["blue whale", "red fox"]).tolist() == ["b", "a"]


def readable(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(archive.read(name) for name in archive.namelist()).lower()


def test_a_migrated_labeller_reads_other_spellings_and_saves_without_words():
    old, new = ROOT / "tests/pinned/labeller-1.fsl", mixed(50)[0][48:]
    TableLabeller.load(old).save("a.fsl")
    respelled = new.assign(region=["North.", "SOUTH"], seen=["2025-04-21", "22 May 2025"], flag=["TRUE", "false"])
    assert TableLabeller.load("a.fsl").predict_proba(respelled)[:, 0] == pytest.approx([0.93452, 0.05859], abs=1e-4)
    assert b"north" in readable(old) and b"north" not in readable("a.fsl")


def test_a_saved_labeller_holds_no_word_of_the_rows_and_keeps_its_metadata():
    frame, labels = mixed()
    frame.loc[40, ["Text", "region", "size"]] = "ask zelda for pin 90210471", "gondor", None
    labeller = TableLabeller("words", category=["region"]).fit(frame, labels)
    labeller.metadata_ = {"columns": {"id": "Ticket"}}
    labeller.relabel(labels).save("a.fsl")
    assert [word for word in (b"zelda", b"90210471", b"gondor", b"north", b"item-") if word in readable("a.fsl")] == []
    assert TableLabeller.load("a.fsl").metadata_ == labeller.metadata_


def test_a_subclass_is_saved_as_the_labeller_that_it_derives_from():
    class Tickets(TableLabeller):
        def __init__(self, team="desk"):
            super().__init__("words")
            self.team = team

    Tickets("field").fit(*mixed()).save("a.fsl")
    own, ours = Tickets.load("a.fsl"), Labeller.load("a.fsl")
    assert (own.team, type(ours)) == ("field", TableLabeller)
    assert own.predict(mixed(4)[0]).tolist() == ours.predict(mixed(4)[0]).tolist() == ["fox", "whale"] * 2
