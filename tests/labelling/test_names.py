"""Class names as extra examples."""

import numpy as np
import pandas as pd
import pytest
import torch

from fsl import FslError, ImageLabeller, TableLabeller
from fsl.encoders.image_text import ImageText
from fsl.labelling import photos, texts
from fsl.labelling.names import are_words
from tests.labelling.made import coloured, first, write_backbone

TOPICS = {
    "banking": ["banking", "loan", "credit", "cash", "lender"],
    "cooking": ["cooking", "oven", "flour", "broth", "dough"],
    "sailing": ["sailing", "mast", "tide", "keel", "hull"],
}
WORDS = [word for words in TOPICS.values() for word in words]
TRUTH = np.array([*TOPICS] * 30, object)
RNG = np.random.default_rng(0)
TEXTS = [" ".join([*RNG.choice(TOPICS[topic][1:], 3), RNG.choice(WORDS)]) for topic in TRUTH]
NONE = [None] * 90


class Topical:
    """A sentence encoder for which the words of a topic are alike."""

    def whole(self, sentences):
        def vector(word):
            noise = np.random.default_rng(list(word.encode())).normal(0, 0.1, 40)
            return noise + (np.eye(40)[WORDS.index(word) // 5] if word in WORDS else 0)

        return np.array([sum(map(vector, sentence.split())) for sentence in sentences])


@pytest.fixture
def encoder(monkeypatch, tmp_path, data_dir):
    monkeypatch.setattr(texts, "_model", lambda *_: Topical())
    (tmp_path / "encoder").mkdir()
    return "encoder"


def test_names_alone_label_a_table_with_no_estimate(encoder):
    labeller = TableLabeller(encoder, classes=["sailing", "cooking", "banking"]).fit(TEXTS, NONE)
    assert labeller.transduction_.tolist() == TRUTH.tolist()
    assert (labeller.estimate_, labeller.examples_.tolist(), len(labeller.suggest(5))) == (None, [0, 0, 0], 5)
    assert labeller.label_distributions_.max() < 0.95
    labeller.save("a.fsl")
    assert TableLabeller.load("a.fsl").predict(["mast tide", "oven"]).tolist() == ["sailing", "cooking"]


def test_descriptions_stand_for_names_even_as_words():
    classes = {i: " ".join(words) for i, words in enumerate(TOPICS.values())}
    TableLabeller("words", classes=classes).fit(TEXTS, NONE).save("a.fsl")
    assert (loaded := TableLabeller.load("a.fsl")).predict(TEXTS).tolist() == [0, 1, 2] * 30
    assert loaded.classes == classes


def test_a_class_needs_no_example_beside_those_that_have_some(encoder):
    y = [label if i < 24 and label != "sailing" else None for i, label in enumerate(TRUTH)]
    labeller = TableLabeller(encoder, classes=[*TOPICS]).fit(TEXTS, y)
    assert (labeller.transduction_ == TRUTH).mean() > 0.95
    assert labeller.estimate_ is None
    with pytest.raises(FslError, match="reject needs an example of every class"):
        labeller.set_params(reject=0.05).predict(TEXTS)


def test_names_are_weighted_by_their_agreement_with_the_labels(encoder):
    labeller, numbers = TableLabeller(encoder).prepare(TEXTS), first(np.arange(90) % 3, 2)

    def probabilities(*names):
        labeller.relabel([names[c] if c >= 0 else None for c in numbers])
        return labeller.label_distributions_[:, np.searchsorted(labeller.classes_, names)]

    plain = probabilities(0, 1, 2)
    assert probabilities("c0", "c1", "c2") == pytest.approx(plain)
    assert probabilities("banking", "cooking", "sailing") != pytest.approx(plain, abs=1e-4)
    assert (probabilities("cooking", "sailing", "banking").argmax(axis=1) == plain.argmax(axis=1)).all()
    assert not labeller._given.names.any()
    assert [are_words(names) for names in (["lost_card", "fees"], ["猫", "狗"], ["class1", "class2"])] == [1, 1, 0]


@pytest.mark.parametrize(
    ("classes", "x", "message"),
    [
        (["a", "b", "A "], TEXTS, "names 'a' twice"),
        (["a"], TEXTS, "at least two classes"),
        (["b", "c"], TEXTS, "The label 'a' is not among classes"),
        (["a", "b"], pd.DataFrame({"x": RNG.normal(size=90)}), "'b' has no example, and there is no text"),
    ],
)
def test_invalid_classes_get_a_clear_error(classes, x, message):
    with pytest.raises(FslError, match=message):
        TableLabeller("words", classes=classes).fit(x, ["a", *NONE[1:]])


class Colours:
    """An image–text model that knows two colours."""

    def __call__(self, images):
        return images.float().mean(dim=(2, 3))

    def texts(self, captions):
        return np.array([[1 + ("red" in caption), 2, 1 + ("blue" in caption)] for caption in captions], np.float32)


def test_photos_are_labelled_from_names_alone(monkeypatch, tmp_path, data_dir):
    monkeypatch.setattr(photos, "_image_text_model", lambda *_: Colours())
    (tmp_path / "both").mkdir()
    classes = {"warm": "something red", "cold": "something blue"}
    labeller = ImageLabeller(write_backbone(tmp_path / "model"), size=28, classes=classes, image_text_model="both")
    assert labeller.fit(coloured(20), [None] * 20).transduction_.tolist() == ["warm", "cold"] * 10
    labeller.save("a.fsl")
    assert ImageLabeller.load("a.fsl").predict([*coloured(2, seed=1), b"no"]).tolist() == ["warm", "cold", None]
    assert labeller.predict([b"no"]).tolist() == [None]


@pytest.mark.slow
def test_an_image_text_model_gives_its_own_logits(tmp_path):
    from transformers import BertTokenizer, SiglipConfig, SiglipModel

    size = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text, vision = size | {"vocab_size": 8, "max_position_embeddings": 6}, size | {"image_size": 16, "patch_size": 8}
    (model := SiglipModel(SiglipConfig(text_config=text, vision_config=vision)).eval()).save_pretrained(tmp_path)
    BertTokenizer({w: i for i, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red"])}).save_pretrained(
        tmp_path
    )
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}')
    ours, images = ImageText(str(tmp_path)), torch.randint(256, (2, 3, 16, 16))
    with torch.no_grad():
        theirs = model(torch.tensor([[2, 5, 3, 0, 0, 0]]), images / 127.5 - 1)
        cosines = torch.cosine_similarity(ours(images), torch.from_numpy(ours.texts(["red"])))
    assert cosines == pytest.approx((theirs.image_embeds @ theirs.text_embeds[0]).numpy(), abs=1e-4)
